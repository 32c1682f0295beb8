//! Our entry, merged into the one that the user has, whatever the file's format.

use os::HOME_VARIABLE;
use serde_json::{Map, Value};
use session::Agent;

use crate::agent_files::Entry;

const AUTHORIZATION: &str = "Authorization";
/// Codex refuses its whole file if an entry has keys of both kinds.
const PROGRAM_KEYS: [&str; 6] = ["command", "args", "env", "env_vars", "environment", "cwd"];
const HTTP_KEYS: [&str; 12] = [
    "url",
    "httpUrl",
    "headers",
    "http_headers",
    "env_http_headers",
    "http_headers_helper",
    "http_headers_helper_env_vars",
    "bearer_token",
    "bearer_token_env_var",
    "auth",
    "oauth",
    "oauth_resource",
];

/// The entry at the end of these keys, if there is one.
pub fn at(root: &Value, place: &[&str]) -> Result<Option<Entry>, String> {
    let mut table = root.as_object().ok_or("it holds no object of settings")?;
    for key in place {
        let Some(value) = table.get(*key) else { return Ok(None) };
        table =
            value.as_object().ok_or_else(|| format!("`{key}` does not hold keys and values"))?;
    }
    Ok(Some(Entry(table.clone())))
}

/// The user's keys stay, unless they cannot stand beside ours.
pub fn merged(agent: Agent, old: &Entry, Entry(ours): Entry) -> Entry {
    let mut entry = old.0.clone();
    let unfit = if ours.contains_key("url") { &PROGRAM_KEYS[..] } else { &HTTP_KEYS[..] };
    let is_outdated = |key: &str| {
        unfit.contains(&key) || key == "httpUrl" || (key == "type" && agent != Agent::Codex)
    };
    entry.retain(|key, _| ours.contains_key(key) || !is_outdated(key));
    // What an earlier set-up wrote must not outlive its reason.
    for key in ["env", "environment"] {
        if let Some(Value::Object(variables)) = entry.get_mut(key) {
            variables.shift_remove(HOME_VARIABLE);
        }
    }
    for (key, is_on) in [("enabled", true), ("disabled", false)] {
        entry.entry(key).and_modify(|value| *value = is_on.into());
    }
    for (key, value) in ours {
        match (entry.get_mut(&key), value) {
            (Some(Value::Object(theirs)), Value::Object(ours)) => {
                theirs.retain(|name, _| !ours.keys().any(|it| it.eq_ignore_ascii_case(name)));
                theirs.extend(ours);
            }
            (Some(Value::Array(theirs)), Value::Array(mut ours)) if key == "omit_tools_from" => {
                ours.retain(|place| !theirs.contains(place));
                theirs.extend(ours);
            }
            (_, value) => drop(entry.insert(key, value)),
        }
    }
    Entry(entry)
}

/// One key of the entry is added, changed or removed.
pub struct Edit {
    /// The tables within the entry that hold the key.
    pub within: Vec<String>,
    pub key: String,
    old: Option<Value>,
    pub new: Option<Value>,
}

/// Additions come first, so that a table is never empty on the way.
pub fn edits(old: &Map<String, Value>, new: &Map<String, Value>) -> Vec<Edit> {
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    keys.flat_map(|key| match (old.get(key), new.get(key)) {
        (old, new) if old == new => Vec::new(),
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let mut inner = edits(old, new);
            inner.iter_mut().for_each(|edit| edit.within.insert(0, key.clone()));
            inner
        }
        (old, new) => {
            vec![Edit {
                within: Vec::new(),
                key: key.clone(),
                old: old.cloned(),
                new: new.cloned(),
            }]
        }
    })
    .collect()
}

impl Edit {
    pub fn lines(&self) -> Vec<String> {
        let name = self.within.iter().chain([&self.key]).cloned().collect::<Vec<_>>().join(".");
        let old = self.old.iter().flat_map(|value| lines('-', &name, value));
        old.chain(self.new.iter().flat_map(|value| lines('+', &name, value))).collect()
    }
}

/// The user's variables and headers may hold secrets, and an agent may be reading this.
fn lines(sign: char, name: &str, value: &Value) -> Vec<String> {
    let is_nested = name.contains('.') && !name.ends_with(HOME_VARIABLE);
    match value {
        Value::Object(inner) if !inner.is_empty() => {
            let of = |(key, value)| lines(sign, &format!("{name}.{key}"), value);
            inner.iter().flat_map(of).collect()
        }
        _ if sign == '+' && name.ends_with(AUTHORIZATION) => {
            vec![format!("{sign} {name} = (the app's token)")]
        }
        _ if is_nested || ["bearer_token", "http_headers_helper"].contains(&name) => {
            vec![format!("{sign} {name} = (not shown)")]
        }
        _ => vec![format!("{sign} {name} = {}", crate::registration::to_toml(value))],
    }
}
