//! The agents' own configuration files. Only `apply` writes them, at the user's word.

use std::path::{Path, PathBuf};

use directories::BaseDirs;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value};
use session::Agent;

const CLAUDE_DESKTOP_FILE: &str = "claude_desktop_config.json";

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
            let file =
                folder("XDG_CONFIG_HOME", &[".config"]).join("opencode").join("opencode.json");
            Some(file.with_extension("jsonc")).filter(|file| file.is_file()).unwrap_or(file)
        }
        Agent::Pi => folder("PI_CODING_AGENT_DIR", &[".pi", "agent"]).join("mcp.json"),
        Agent::ClaudeDesktop => {
            let local = BaseDirs::new().filter(|_| cfg!(windows));
            let packaged = local.and_then(|dirs| packaged_claude_file(dirs.data_local_dir()));
            packaged.unwrap_or_else(|| app_data().join("Claude").join(CLAUDE_DESKTOP_FILE))
        }
    }
}

/// Windows gives an app from an MSIX package a private copy of AppData. A file in that copy hides
/// the usual one, and with no file there the app reads the usual one.
fn packaged_claude_file(local_app_data: &Path) -> Option<PathBuf> {
    let packages = std::fs::read_dir(local_app_data.join("Packages")).ok()?.flatten();
    packages
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| {
            let mut file = package.path();
            file.extend(["LocalCache", "Roaming", "Claude", CLAUDE_DESKTOP_FILE]);
            file
        })
        .find(|file| file.is_file())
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

/// The keys that lead to the entry `name`, whether or not the file has it yet.
pub fn place_of<'a>(agent: Agent, root: &Value, name: &'a str) -> Vec<&'a str> {
    let servers = servers_key(agent);
    // Version 2 of opencode writes them one level deeper.
    let is_deeper = agent == Agent::Opencode
        && root[servers].get(name).is_none()
        && root[servers]["servers"].is_object();
    if is_deeper { vec![servers, "servers", name] } else { vec![servers, name] }
}

/// The error names the line, but does not quote it: it may hold a secret.
pub fn parse(agent: Agent, text: &str) -> Result<Value, String> {
    if agent != Agent::Codex {
        return Ok(parse_json(text)?.to_serde_value().unwrap_or_else(|| Map::new().into()));
    }
    let document = text.parse::<toml_edit::DocumentMut>().map_err(|error| {
        let line = crate::files::line_at(text, error.span().map_or(0, |span| span.start));
        format!("line {line} is not valid TOML ({})", error.message().trim().replace('\n', "; "))
    })?;
    Ok(toml_to_json(document.as_item()))
}

/// With the comments and trailing commas that several agents allow.
pub fn parse_json(text: &str) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options).map_err(|error| {
        format!("line {} is not valid JSON ({})", error.line_display(), error.kind())
    })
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
        let root = parse(agent, &text).ok()?;
        let entry = place_of(agent, &root, name).iter().fold(&root, |value, key| &value[key]);
        entry.as_object().cloned().map(Self)
    }

    /// Whether a variable or a helper gives Codex its token, which we cannot see from here.
    pub fn has_token_source(&self) -> bool {
        let sources = ["bearer_token_env_var", "env_http_headers", "http_headers_helper"];
        sources.iter().any(|key| self.0.get(*key).is_some_and(|value| !value.is_null()))
    }

    /// As a table for Codex, less what `codex mcp get` gives for a key that is not set.
    pub fn connection(&self) -> Map<String, Value> {
        let mut keys = self.0.clone();
        keys.retain(|key, value| {
            !value.is_null() && (key == "enabled_tools" || *value != Value::Array(Vec::new()))
        });
        keys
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

/// Dates and lists of tables become null: nothing here looks at them.
fn toml_to_json(item: &toml_edit::Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, toml_to_json(item))).collect();
    }
    if let Some(array) = item.as_array() {
        return array.iter().map(|value| toml_to_json(&value.into())).collect();
    }
    let number = item.as_integer().map(Value::from).or(item.as_float().map(Value::from));
    let text = item.as_str().map(Value::from);
    text.or(item.as_bool().map(Value::from)).or(number).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packaged_claude_desktop_reads_its_private_file_once_that_exists() {
        let local = tempfile::tempdir().unwrap();
        let [other, claude] = ["Other_8wekyb3d8bbwe", "Claude_pzs8sxrjxfjjc"].map(|package| {
            let folder = local.path().join(format!("Packages/{package}/LocalCache/Roaming/Claude"));
            std::fs::create_dir_all(&folder).unwrap();
            folder.join(CLAUDE_DESKTOP_FILE)
        });
        std::fs::write(other, "{}").unwrap();
        assert_eq!(packaged_claude_file(local.path()), None);
        std::fs::write(&claude, "{}").unwrap();
        assert_eq!(packaged_claude_file(local.path()), Some(claude));
    }
}
