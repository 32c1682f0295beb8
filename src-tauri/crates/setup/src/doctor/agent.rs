//! The agent's side: Codex's entry for us, and the skill.

use std::path::Path;

use os::{HOME_VARIABLE, Home};
use serde_json::{Map, Value};
use session::{Agent, Settings};

use super::{Check, PROGRAM_LIMIT, count};
use crate::agent_files::{self, Entry};
use crate::registration::moved_home;
use crate::{CODEX_RECOMMENDED_KEYS, programs, skill};

const SET_UP: &str = "Run `positron-codex setup --apply`, and reload Codex.";

/// What an entry must hold to reach us.
pub struct Expected<'a> {
    pub home: &'a Home,
    pub endpoint: String,
    pub token: Option<&'a str>,
}

pub enum Codex {
    Registered(Entry),
    /// The file has the entry, but Codex does not give it.
    RejectsItsConfiguration,
    NotRegistered,
    /// Not installed, or the user has set up another agent in its place.
    NotInUse,
}

impl Codex {
    pub async fn find(settings: &Settings) -> Self {
        let name = &settings.client_entry;
        let in_file = Entry::read(Agent::Codex, name).await;
        let program = which::which("codex").ok();
        let output = match &program {
            Some(program) => {
                programs::run(program, &["mcp", "get", name, "--json"], PROGRAM_LIMIT).await.ok()
            }
            None => None,
        };
        let effective = output.as_ref().and_then(|output| flattened(&output.stdout));
        match (effective, in_file) {
            // `get` knows Codex's other configuration layers, but leaves out or hides some keys.
            (Some(mut effective), in_file) => {
                let mut entry = in_file.unwrap_or_default();
                effective.retain(|key, value| value != "<redacted>" || !entry.0.contains_key(key));
                entry.0.extend(effective);
                Self::Registered(entry)
            }
            (None, Some(_)) if output.is_some() => Self::RejectsItsConfiguration,
            (None, Some(entry)) => Self::Registered(entry),
            (None, None) => {
                let is_installed = program.is_some() || agent_files::codex_folder().exists();
                let is_needed = is_installed && !any_agent_has(name).await;
                if is_needed { Self::NotRegistered } else { Self::NotInUse }
            }
        }
    }

    pub fn uses_stdio(&self) -> bool {
        matches!(self, Self::Registered(entry) if entry.words("args").eq(["stdio"]))
    }

    pub fn check(&self, expected: &Expected) -> Check {
        let entry = match self {
            Self::Registered(entry) => entry,
            Self::RejectsItsConfiguration => {
                let fix = "Run `codex mcp list` for the cause, and edit its config.toml.";
                return Check::failed("codex", "Codex cannot load its configuration.", fix);
            }
            Self::NotRegistered => {
                return Check::failed("codex", "It has no entry for us.", SET_UP);
            }
            Self::NotInUse => return Check::skipped("codex", "Codex is not in use here."),
        };
        if entry.is_posits_own() {
            let rename = "Run `positron-codex config set client_entry positron-codex` first.";
            let detail = "Its entry of our name belongs to Posit's own server.";
            return Check::failed("codex", detail, format!("{rename} {SET_UP}"));
        }
        if let Some(fault) = fault_in(entry, expected) {
            return Check::failed("codex", format!("Its entry {fault}."), SET_UP);
        }
        let way = if self.uses_stdio() { "stdio" } else { "HTTP" };
        if !entry.words("omit_tools_from").any(|place| place == "code_mode") {
            return Check::warning(
                "codex",
                format!("Set up over {way}, but code-mode models may not see plots."),
                format!(
                    "Run `positron-codex setup --apply`, which adds `{CODEX_RECOMMENDED_KEYS}`."
                ),
            );
        }
        Check::ok("codex", format!("Set up over {way}."))
    }
}

fn flattened(json: &[u8]) -> Option<Map<String, Value>> {
    let mut entry: Map<String, Value> = serde_json::from_slice(json).ok()?;
    if let Some(Value::Object(transport)) = entry.remove("transport") {
        entry.extend(transport);
    }
    Some(entry)
}

async fn any_agent_has(name: &str) -> bool {
    let entries = futures::future::join_all(Agent::ALL.map(|agent| Entry::read(agent, name))).await;
    entries.iter().flatten().any(|entry| !entry.is_posits_own())
}

fn fault_in(entry: &Entry, expected: &Expected) -> Option<&'static str> {
    if entry.0.get("enabled") == Some(&Value::Bool(false)) {
        return Some("is disabled");
    }
    if let Some(command) = entry.text("command") {
        if !programs::is_command_line(command) || !entry.words("args").eq(["stdio"]) {
            return Some("starts something other than `positron-codex stdio`");
        }
        if which::which(command).is_err() {
            return Some("starts a program that is not there");
        }
        return (!has_home(entry, expected.home)).then_some("has another POSITRON_CODEX_HOME");
    }
    let url = entry.text("url").unwrap_or_default().replace("//localhost:", "//127.0.0.1:");
    if url.trim_end_matches('/') != expected.endpoint {
        return Some("has another address than ours");
    }
    let authorization = format!("Bearer {}", expected.token?);
    let headers = entry.0.get("http_headers").and_then(Value::as_object);
    let has_token = headers.into_iter().flat_map(Map::values).any(|value| *value == authorization);
    (!has_token && !entry.has_token_source()).then_some("lacks the current token")
}

/// With another one, the program would start an app of its own, which has no sessions.
fn has_home(entry: &Entry, home: &Home) -> bool {
    let stated = entry.0.get("env").and_then(|variables| variables[HOME_VARIABLE].as_str());
    let real = |folder: &Path| os::expand_tilde(folder).canonicalize().ok();
    match stated {
        Some(folder) => real(Path::new(folder)) == real(home.folder()),
        None => moved_home().is_none() || entry.words("env_vars").any(|it| it == HOME_VARIABLE),
    }
}

pub fn skill() -> Check {
    let copies: Vec<_> = skill::copies().collect();
    let describe = |copy: &skill::Copy| match copy.age_in_days {
        0 => format!("{}, installed today", copy.place),
        days => format!("{}, installed {} ago", copy.place, count(days, "day")),
    };
    if let Some(old) = copies.iter().find(|copy| !copy.is_current) {
        return Check::warning(
            "skill",
            format!("The copy in {}, is not this version's.", describe(old)),
            format!("Run `positron-codex skill install --dir {}`.", old.place),
        );
    }
    match copies.first() {
        Some(copy) => Check::ok("skill", format!("Up to date in {}.", describe(copy))),
        None => Check::warning("skill", "Not installed.", "Run `positron-codex skill install`."),
    }
}
