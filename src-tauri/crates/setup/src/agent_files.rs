//! The agents' own configuration files. We only ever read them.

use std::path::{Path, PathBuf};

use directories::BaseDirs;
use serde_json::{Map, Value};
use session::Agent;

/// The user-wide file that lists the agent's MCP servers.
pub fn config_file(agent: Agent) -> PathBuf {
    let app_data = || BaseDirs::new().map(|dirs| dirs.config_dir().to_owned()).unwrap_or_default();
    match agent {
        Agent::Codex => codex_folder().join("config.toml"),
        Agent::ClaudeCode => folder("CLAUDE_CONFIG_DIR", &[]).join(".claude.json"),
        Agent::Gemini => in_user_home(&[".gemini", "settings.json"]),
        Agent::Cursor => in_user_home(&[".cursor", "mcp.json"]),
        Agent::Vscode => app_data().join("Code").join("User").join("mcp.json"),
        Agent::Opencode => {
            folder("XDG_CONFIG_HOME", &[".config"]).join("opencode").join("opencode.json")
        }
        Agent::Pi => folder("PI_CODING_AGENT_DIR", &[".pi", "agent"]).join("mcp.json"),
        Agent::ClaudeDesktop => app_data().join("Claude").join("claude_desktop_config.json"),
    }
}

/// The key under which that file lists its servers.
pub fn servers_key(agent: Agent) -> &'static str {
    match agent {
        Agent::Codex => "mcp_servers",
        Agent::Vscode => "servers",
        // The form of version 1, which version 2 reads too.
        Agent::Opencode => "mcp",
        Agent::ClaudeCode | Agent::Gemini | Agent::Cursor | Agent::Pi | Agent::ClaudeDesktop => {
            "mcpServers"
        }
    }
}

pub fn codex_folder() -> PathBuf {
    folder("CODEX_HOME", &[".codex"])
}

/// The folder that `variable` names, else the usual one in the user's home.
pub fn folder(variable: &str, usual: &[&str]) -> PathBuf {
    let chosen = std::env::var_os(variable).filter(|value| !value.is_empty());
    chosen.map_or_else(|| in_user_home(usual), PathBuf::from)
}

pub fn in_user_home(names: &[&str]) -> PathBuf {
    let mut path = BaseDirs::new().map(|dirs| dirs.home_dir().to_owned()).unwrap_or_default();
    path.extend(names);
    path
}

/// One server in an agent's configuration.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry(pub Map<String, Value>);

impl Entry {
    /// `None` also if the file cannot be read or parsed, which is the agent's to report.
    pub async fn read(agent: Agent, name: &str) -> Option<Self> {
        let text = os::decode_text(&tokio::fs::read(config_file(agent)).await.ok()?).text;
        let root = match agent {
            Agent::Codex => toml_to_json(text.parse::<toml_edit::DocumentMut>().ok()?.as_item()),
            _ => serde_json::from_str(&text).ok()?,
        };
        let servers = &root[servers_key(agent)];
        // Version 2 of opencode writes them one level deeper.
        servers[name].as_object().or(servers["servers"][name].as_object()).cloned().map(Self)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// Whether it leads to the MCP server that is built into Positron.
    pub fn is_posits_own(&self) -> bool {
        let launches_it = |word: &str| {
            Path::new(word)
                .file_stem()
                .is_some_and(|stem| stem == "positron-mcp" || stem == "kcserver")
        };
        let whole = Value::Object(self.0.clone()).to_string();
        self.words("command").chain(self.words("args")).any(launches_it)
            || whole.contains("POSITRON_MCP_")
            || self.text("url").is_some_and(|url| url.contains("/mcp/w/"))
    }

    /// The value of a key that holds a string or a list of them.
    pub fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        let list = self.0.get(key).and_then(Value::as_array).into_iter().flatten();
        list.filter_map(Value::as_str).chain(self.text(key))
    }

    /// The user's keys, and keys within them, that `replacement` lacks.
    pub fn keys_missing_from(&self, replacement: &Self) -> Vec<String> {
        let missing = |(key, value): (&String, &Value)| match (value, replacement.0.get(key)) {
            (Value::Object(inner), _) => {
                let ours = ["Authorization", os::HOME_VARIABLE];
                let lost = inner.keys().filter(|name| !ours.contains(&name.as_str()));
                lost.map(|name| format!("{key}.{name}")).collect()
            }
            (_, None) => vec![key.clone()],
            (_, Some(_)) => Vec::new(),
        };
        self.0.iter().flat_map(missing).collect()
    }
}

/// Numbers and dates become null: nothing here looks at them.
fn toml_to_json(item: &toml_edit::Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, toml_to_json(item))).collect();
    }
    if let Some(array) = item.as_array() {
        return array.iter().map(|value| toml_to_json(&value.into())).collect();
    }
    item.as_str().map(Value::from).or(item.as_bool().map(Value::from)).unwrap_or_default()
}
