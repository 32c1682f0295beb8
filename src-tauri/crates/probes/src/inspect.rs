//! Looks at a session without running any code of the agent's or the user's.

mod numbered;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Result, Session, Variable};
use tokio_util::sync::CancellationToken;

use self::numbered::Numbered;
use crate::{BINDINGS, Program, VALUES};

const REPRS: Program = Program::new("reprs", "", include_str!("python/reprs.py"), &[&BINDINGS]);

const CHILDREN: Program =
    Program::new("children", "", include_str!("python/children.py"), &[&REPRS]);

pub(crate) const PREVIEWS: Program = Program::new(
    "previews",
    include_str!("r/previews.R"),
    include_str!("python/previews.py"),
    &[&BINDINGS, &VALUES, &CHILDREN],
);

pub(crate) const VARIABLES: Program = Program::new(
    "variables",
    include_str!("r/variables.R"),
    include_str!("python/variables.py"),
    &[&BINDINGS, &PREVIEWS],
);

const SOURCE_HELP: Program =
    Program::new("source_help", "", include_str!("python/source_help.py"), &[]);

const MEMBERS: Program =
    Program::new("members", "", include_str!("python/members.py"), &[&BINDINGS]);

const HELP: Program = Program::new(
    "help",
    include_str!("r/help.R"),
    include_str!("python/help.py"),
    &[&BINDINGS, &VALUES, &MEMBERS, &SOURCE_HELP],
);

const CONTEXT: Program =
    Program::new("context", include_str!("r/context.R"), include_str!("python/context.py"), &[]);

/// Which variables to list.
#[derive(Debug, Clone, Default, Serialize)]
pub struct VariableQuery {
    /// Empty for the roots; else a root's name and the names of children below it.
    pub path: Vec<String>,
    /// Text that a name must hold, in any case.
    pub pattern: String,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct VariablePage {
    /// The node at the path. Absent for the roots.
    pub parent: Option<Variable>,
    pub variables: Vec<Variable>,
    /// How many match, on all pages.
    pub total: usize,
    /// Some text is not UTF-8, and is shown with bytes such as `<f6>`.
    #[serde(default)]
    pub has_invalid_text: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Listing {
    /// The children have numbers for names, and the pattern is ours to match.
    Numbered {
        numbered: Numbered,
    },
    Page(Box<VariablePage>),
}

pub async fn variables(
    session: &dyn Session,
    query: &VariableQuery,
    cancel: &CancellationToken,
) -> Result<VariablePage> {
    let names = match VARIABLES.call(session, "variables", json!(query), cancel).await? {
        Listing::Page(page) => return Ok(*page),
        Listing::Numbered { numbered } => numbered,
    };
    let (positions, total) = names.search(&query.pattern, query.offset, query.limit);
    let mut arguments = json!(VariableQuery { offset: 0, ..query.clone() });
    arguments["positions"] = positions.into();
    Ok(VariablePage { total, ..VARIABLES.call(session, "variables", arguments, cancel).await? })
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Help {
    pub package: Option<String>,
    pub version: Option<String>,
    pub text: String,
}

/// The installed version's help. It imports, loads and attaches none of the user's packages.
/// With `installed_only` it tells nothing of the user's own functions, modules and objects.
pub async fn help(
    session: &dyn Session,
    topic: &str,
    package: Option<&str>,
    installed_only: bool,
    cancel: &CancellationToken,
) -> Result<Help> {
    let arguments = json!({"topic": topic, "package": package, "installed_only": installed_only});
    HELP.call(session, "help_text", arguments, cancel).await
}

/// The live working directory and interpreter.
pub async fn environment(session: &dyn Session, cancel: &CancellationToken) -> Result<Value> {
    CONTEXT.call(session, "describe_environment", json!({}), cancel).await
}

/// `loaded` and `installed`, each from name to version; in R also `attached`.
pub async fn packages(session: &dyn Session, cancel: &CancellationToken) -> Result<Value> {
    CONTEXT.call(session, "list_packages", json!({}), cancel).await
}

/// The name in one of Positron's access keys for Python, `{"type": "str", "data": NAME}`. Any other
/// text is a name already.
pub fn variable_name(key: &str) -> String {
    let parsed: Value = serde_json::from_str(key).unwrap_or_default();
    parsed["data"].as_str().unwrap_or(key).to_owned()
}
