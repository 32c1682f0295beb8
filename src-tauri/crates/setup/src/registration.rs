//! What adds us to an agent: commands to run, or text for its file.

mod commands;
mod config;
mod transport;

use std::path::Path;

use os::{HOME_VARIABLE, Home};
use session::Agent;

pub use self::config::CODEX_RECOMMENDED_KEYS;
pub(crate) use self::config::to_toml;
pub use self::transport::{NoEndpoint, Transport, endpoint, prefers_http, usable_endpoint};
use crate::agent_files::{self, Entry};
use crate::{Shell, programs};

/// The keys by which agents say where a server is. A new entry is meant to replace these.
const ADDRESS_KEYS: [&str; 5] = ["type", "url", "httpUrl", "command", "args"];

#[derive(Clone, PartialEq, Eq)]
pub struct Registration {
    pub agent: Agent,
    /// The `client_entry` setting. The workbench and a toolset add their names to it.
    pub entry: String,
    /// `None` for the live session's tools.
    pub toolset: Option<String>,
    pub transport: Transport,
}

impl Registration {
    /// Lines to paste into a terminal. For an agent that has no such command, [`Self::config`].
    pub fn commands(&self) -> String {
        self.own_commands().unwrap_or_else(|| self.config())
    }

    /// The text for the agent's configuration file.
    pub fn config(&self) -> String {
        config::text(self.agent, &self.server())
    }

    /// What the user should know before using [`Self::commands`].
    pub async fn warnings(&self) -> Vec<String> {
        self.warnings_keeping(&[]).await
    }

    pub async fn config_warnings(&self) -> Vec<String> {
        self.warnings_keeping(&["omit_tools_from"]).await
    }

    /// What to do with [`Self::commands`].
    pub fn next_step(&self) -> String {
        match self.own_commands() {
            Some(_) => format!("Run it in {}, {}", Shell::NATIVE.place(), self.last_step()),
            None => self.config_next_step(),
        }
    }

    pub fn config_next_step(&self) -> String {
        let file = agent_files::config_file(self.agent);
        format!("Merge it into {}, {}", file.display(), self.last_step())
    }

    /// Whether the agent already has this entry, and starts our program for it.
    pub async fn is_started_by_agent(&self) -> bool {
        let entry = Entry::read(self.agent, &self.name()).await.unwrap_or_default();
        entry.words("command").next().is_some_and(programs::is_command_line)
    }

    /// What is wrong with the program that the entry would name.
    pub fn program_warning(&self) -> Option<String> {
        let Address::Program { program, .. } = self.server().address else { return None };
        program_warning(Path::new(&program))
    }

    pub(crate) fn name(&self) -> String {
        self.server().name
    }

    pub(crate) fn entry_for_file(&self) -> Entry {
        config::whole_entry(self.agent, &self.server())
    }

    pub(crate) fn name_clash(&self) -> String {
        format!(
            "{}'s `{}` entry belongs to Posit's own MCP server, and this would replace it. To keep \
             both, first run `positron-codex config set client_entry positron-codex`, or change \
             that name in Settings.",
            self.agent.name(),
            self.name()
        )
    }

    pub(crate) fn last_step(&self) -> String {
        let trial = match (&self.transport, self.agent) {
            (Transport::Workbench, _) => "ask it to try something in the workbench",
            _ if self.toolset.is_some() => "ask it to use the new tools",
            (_, Agent::Codex) => "try `$positron`",
            _ => "ask what is in your Positron session",
        };
        format!("reload {}, and {trial}.", self.agent.name())
    }

    fn own_commands(&self) -> Option<String> {
        commands::text(self.agent, &self.server(), Shell::NATIVE)
    }

    async fn warnings_keeping(&self, kept_keys: &[&str]) -> Vec<String> {
        let server = self.server();
        let existing = Entry::read(self.agent, &server.name).await.unwrap_or_default();
        let entry = format!("{}'s `{}` entry", self.agent.name(), server.name);
        let mut dropped = existing.keys_missing_from(&config::entry(self.agent, &server));
        dropped.retain(|key| !ADDRESS_KEYS.iter().chain(kept_keys).any(|kept| kept == key));

        let mut warnings = Vec::new();
        if existing.is_posits_own() {
            warnings.push(self.name_clash());
        } else if !dropped.is_empty() {
            warnings.push(format!(
                "This replaces {entry} and drops your `{}`. To keep them, use `positron-codex \
                 setup --apply`, or edit the entry in {}.",
                dropped.join("`, `"),
                agent_files::config_file(self.agent).display()
            ));
        }
        warnings.extend(self.program_warning());
        warnings
    }

    fn server(&self) -> Server {
        let launch = |name, arguments: &[&str]| Address::Program {
            program: programs::locate(name).to_string_lossy().into_owned(),
            arguments: arguments.iter().map(|word| (*word).to_owned()).collect(),
            home: moved_home(),
        };
        let (mut name, mut path, mut relay) = (self.entry.clone(), String::new(), vec!["stdio"]);
        if let Some(toolset) = &self.toolset {
            (name, path) = (format!("{name}-{toolset}"), format!("/{toolset}"));
            relay.extend(["--toolset", toolset]);
        }
        let address = match &self.transport {
            Transport::Http { endpoint, token } if self.agent != Agent::ClaudeDesktop => {
                let authorization = token.as_ref().map(|token| format!("Bearer {token}"));
                Address::Http { url: format!("{endpoint}{path}"), authorization }
            }
            Transport::Http { .. } | Transport::Stdio => launch(programs::COMMAND_LINE, &relay),
            Transport::Workbench => {
                name.push_str("-workbench");
                launch(programs::WORKBENCH, &["serve"])
            }
        };
        Server { name, address }
    }
}

/// A registration with all that depends on this machine filled in.
struct Server {
    name: String,
    address: Address,
}

enum Address {
    Http { url: String, authorization: Option<String> },
    Program { program: String, arguments: Vec<String>, home: Option<String> },
}

/// Agents clear the environment of the servers that they start, so the entry must carry this.
pub(crate) fn moved_home() -> Option<String> {
    std::env::var_os(HOME_VARIABLE).filter(|value| !value.is_empty())?;
    Some(Home::locate().ok()?.folder().to_string_lossy().into_owned())
}

fn program_warning(program: &Path) -> Option<String> {
    let fault = if !program.is_absolute() {
        "was found neither beside this program nor on PATH"
    } else if programs::is_temporary(program) {
        "is in a folder that goes away when the app quits"
    } else {
        return None;
    };
    Some(format!("{} {fault}. Install positron-codex, then set up again.", program.display()))
}
