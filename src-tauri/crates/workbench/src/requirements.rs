//! The `requirements` argument: we say what is installed, and install nothing.

use os::Shell;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use session::{Error, Language, Result};

use crate::workers::Workers;

/// Leaves room in a reply for the notes.
const BYTES_PER_LIST: usize = 3000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Requirements {
    action: Option<Action>,
    r: Option<Vec<String>>,
    python: Option<Vec<String>>,
    duckdb: Option<Vec<String>>,
    python_version: Option<Vec<String>>,
    exclude_newer: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Get,
    Add,
    Set,
    Reset,
}

impl Requirements {
    pub fn is_question(&self) -> bool {
        self.action == Some(Action::Get)
    }

    /// Fails, with what the user can run, if this asks for any change.
    pub async fn refuse_changes(&self, workers: &Workers) -> Result<()> {
        let mut steps = Vec::new();
        if let Some(names) = quoted(&self.r, ", ")? {
            steps.push(format!("in R: install.packages(c({names}))"));
        }
        if let (Some(_), Some(names)) = (quoted(&self.python, " ")?, &self.python) {
            let python = workers.interpreter(Language::Python).await?;
            steps.push(format!("in {}: {}", Shell::NATIVE.place(), python.pip_install(names)));
        }
        if let Some(names) = quoted(&self.duckdb, "; INSTALL ")? {
            steps.push(format!("in DuckDB: INSTALL {names};"));
        }
        if quoted(&self.python_version, " ")?.is_some() || self.exclude_newer.is_some() {
            steps.push("make such a Python, and set `python` in the configuration to it".into());
        }
        if steps.is_empty() && self.action != Some(Action::Set) {
            return Ok(());
        }
        let steps: String = steps.iter().map(|step| format!("\n- {step}")).collect();
        Err(Error::unsupported(format!(
            "The workbench installs and removes nothing, and this call ran no code. Use what is \
             installed (`requirements: {{\"action\": \"get\"}}` lists it), or ask the user.{steps}"
        )))
    }
}

pub async fn installed(workers: &Workers, languages: &[Language]) -> Value {
    let mut lists = json!({"r": [], "python": [], "duckdb": [], "python_version": []});
    let mut notes = Vec::new();
    for &language in languages {
        let lines = workers.installed(language).await.unwrap_or_else(|error| {
            notes.push(error.message.chars().take(600).collect());
            String::new()
        });
        for (kind, list) in lists.as_object_mut().into_iter().flatten() {
            let prefix = format!("{kind} ");
            let all: Vec<_> = lines.lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
            let mut used = 0;
            let fits = |name: &&&str| {
                used += name.len() + "\"\",".len();
                used <= BYTES_PER_LIST
            };
            let shown: Vec<_> = all.iter().take_while(fits).collect();
            if shown.len() < all.len() {
                let more = all.len() - shown.len();
                notes.push(format!("`{kind}` has {more} more. Try loading one in a cell."));
            }
            if !shown.is_empty() {
                *list = json!(shown);
            }
        }
    }
    lists["exclude_newer"] = Value::Null;
    json!({"requirements": lists, "notes": notes})
}

/// The user may paste the result, so a name can hold nothing that a shell or R would run.
fn quoted(names: &Option<Vec<String>>, separator: &str) -> Result<Option<String>> {
    let Some(names) = names.as_ref().filter(|names| !names.is_empty()) else { return Ok(None) };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-[],<>=!~*/@: ".contains(c);
    let is_name =
        |name: &&String| name.starts_with(|c: char| c != '-') && name.chars().all(is_plain);
    match names.iter().find(|name| !is_name(name)) {
        Some(name) => Err(Error::invalid_argument(format!("{name:?} is not a package's name."))),
        None => Ok(Some(format!("\"{}\"", names.join(&format!("\"{separator}\""))))),
    }
}
