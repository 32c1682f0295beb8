//! The `requirements` argument: what is installed, and what a call asks to change.

use std::collections::BTreeSet;

use os::Shell;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use session::{Error, Language, Result};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::packages::{Change, Kind, Plan};
use crate::workers::Workers;

/// Leaves room in a reply for the notes.
const BYTES_PER_LIST: usize = 3000;
const MAX_NAMES: usize = 50;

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

    pub fn names_a_change(&self) -> Result<bool> {
        Ok(self.change()?.is_some())
    }

    /// `None` if it asks for no change. A refusal says what the user can run themselves.
    pub async fn plan(
        &self,
        workers: &Workers,
        cancel: &CancellationToken,
    ) -> Result<Option<Plan>> {
        let Some(change) = self.change()? else { return Ok(None) };
        let planned = match self.obstacle(&change, &workers.config) {
            Some(why) => Err(Error::unsupported(why)),
            None => change.plan(workers, cancel).await,
        };
        let Error { code, message } = match planned {
            Ok(plan) => return Ok(Some(plan)),
            Err(error) => error,
        };
        let steps = self.steps_by_hand(workers).await?;
        Err(Error::new(
            code,
            format!(
                "{message}\nNothing was installed, and this call ran no code. Use what is installed \
             (`requirements: {{\"action\": \"get\"}}` lists it), or ask the user.{steps}"
            ),
        ))
    }

    fn change(&self) -> Result<Option<Change>> {
        let lists =
            [(Kind::R, &self.r), (Kind::Python, &self.python), (Kind::Duckdb, &self.duckdb)];
        let mut wanted = Vec::new();
        for (kind, names) in lists {
            if quoted(names, "")?.is_some() {
                let names = BTreeSet::from_iter(names.iter().flatten().cloned());
                wanted.push((kind, Vec::from_iter(names)));
            }
        }
        let is_empty = wanted.is_empty() && !self.chooses_python();
        match self.action.unwrap_or(Action::Add) {
            Action::Get | Action::Reset if !is_empty => Err(Error::invalid_argument(
                "`get` and `reset` take no packages. To install some, use `add` or `set`.",
            )),
            Action::Get | Action::Add if is_empty => Ok(None),
            action => Ok(Some(Change { replaces: action != Action::Add, wanted })),
        }
    }

    fn chooses_python(&self) -> bool {
        self.python_version.iter().flatten().next().is_some() || self.exclude_newer.is_some()
    }

    fn obstacle(&self, change: &Change, config: &Config) -> Option<String> {
        if self.chooses_python() {
            return Some("`python_version` and `exclude_newer` are not supported.".to_owned());
        }
        change.wanted.iter().find_map(|(kind, names)| {
            let is_offered = config.languages.iter().any(|cell| cell.worker() == kind.worker());
            if !is_offered || (*kind == Kind::R && config.r_resolution_disabled) {
                return Some(format!("The configuration allows no packages for {}.", kind.name()));
            }
            if names.len() > MAX_NAMES {
                return Some(format!("Name at most {MAX_NAMES} packages of a kind in one call."));
            }
            let name = names.iter().find(|name| !is_in_an_index(*kind, name))?;
            Some(format!(
                "Packages come from the configured indexes, by name. `{name}` is not one."
            ))
        })
    }

    async fn steps_by_hand(&self, workers: &Workers) -> Result<String> {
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
        if self.chooses_python() {
            steps.push("make such a Python, and set `python` in the configuration to it".into());
        }
        Ok(steps.iter().map(|step| format!("\n- {step}")).collect())
    }
}

/// And not a path, an address or a repository. Only Python's may have extras and a version.
fn is_in_an_index(kind: Kind, name: &str) -> bool {
    let marks = match kind {
        Kind::R => ".",
        Kind::Python => "._-[],<>=!~* ",
        Kind::Duckdb => "_",
    };
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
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
