//! Our entry as each agent's configuration file spells it.

use os::HOME_VARIABLE;
use serde_json::{Map, Value, json};
use session::Agent;

use super::{Address, Server};
use crate::agent_files::{self, Entry};

/// For our table in Codex's `config.toml`. Without it, a model that calls tools from code gets a
/// plot as base64 text. `codex mcp add` cannot set it.
pub const CODEX_RECOMMENDED_KEYS: &str = r#"omit_tools_from = ["deferred", "code_mode"]"#;

pub(super) fn text(agent: Agent, server: &Server) -> String {
    let Entry(entry) = whole_entry(agent, server);
    if agent == Agent::Codex {
        let keys: String =
            entry.iter().map(|(key, value)| format!("{key} = {}\n", to_toml(value))).collect();
        return format!("[mcp_servers.{}]\n{}", server.name, keys.trim_end());
    }
    format!("{:#}", json!({ agent_files::servers_key(agent): { &server.name: entry } }))
}

pub(super) fn entry(agent: Agent, server: &Server) -> Entry {
    let fields = match &server.address {
        Address::Http { url, authorization } => {
            let headers = authorization.as_ref().map(|value| json!({"Authorization": value}));
            match agent {
                Agent::Codex => json!({"url": url, "http_headers": headers}),
                Agent::ClaudeCode | Agent::Gemini | Agent::Vscode => {
                    json!({"type": "http", "url": url, "headers": headers})
                }
                Agent::Cursor | Agent::ClaudeDesktop => json!({"url": url, "headers": headers}),
                Agent::Opencode => json!({"type": "remote", "url": url, "headers": headers}),
                Agent::Pi => json!({"url": url, "headers": headers, "exposure": "direct"}),
            }
        }
        Address::Program { program, arguments, home } => {
            let env = home.as_ref().map(|home| json!({HOME_VARIABLE: home}));
            match agent {
                Agent::Codex | Agent::Gemini | Agent::ClaudeDesktop => {
                    json!({"command": program, "args": arguments, "env": env})
                }
                Agent::ClaudeCode | Agent::Cursor | Agent::Vscode => {
                    json!({"type": "stdio", "command": program, "args": arguments, "env": env})
                }
                Agent::Opencode => {
                    let command: Vec<_> = std::iter::once(program).chain(arguments).collect();
                    json!({"type": "local", "command": command, "environment": env})
                }
                Agent::Pi => {
                    json!({"command": program, "args": arguments, "env": env, "exposure": "direct"})
                }
            }
        }
    };
    let mut fields: Map<_, _> = fields.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| !value.is_null());
    Entry(fields)
}

/// With the key of [`CODEX_RECOMMENDED_KEYS`], which only a file can hold.
pub(super) fn whole_entry(agent: Agent, server: &Server) -> Entry {
    let mut entry = entry(agent, server);
    if agent == Agent::Codex {
        entry.0.insert("omit_tools_from".to_owned(), json!(["deferred", "code_mode"]));
    }
    entry
}

pub(crate) fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, to_toml(value))).collect(),
        Value::Bool(is_on) => (*is_on).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        text => text.as_str().unwrap_or_default().into(),
    }
}
