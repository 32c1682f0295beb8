//! Packages on demand. Each request becomes a library of its own, laid over the earlier ones.

mod cache;
mod installer;
mod proxy;
pub mod relay;
mod request_head;

use std::path::PathBuf;

use kernel::{Kernel, string_literal};
use link::Client;
use os::Home;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use session::{Error, Language, Result, ToolCall, ToolService};
use tokio_util::sync::CancellationToken;

pub use self::cache::folder as cache_folder;
use self::installer::Installer;
use crate::shared::Shared;
use crate::workers::{PYTHON_MODULE, Workers, ask};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    R,
    Python,
    Duckdb,
}

/// What a call asks for.
pub struct Change {
    /// The libraries in use are put aside.
    pub replaces: bool,
    pub wanted: Vec<(Kind, Vec<String>)>,
}

/// A change that is allowed.
pub struct Plan {
    replaces: bool,
    steps: Vec<(Installer, Vec<String>)>,
}

/// Those in use, oldest first. They outlast a restart.
#[derive(Default)]
pub struct Libraries(Mutex<Vec<Library>>);

#[derive(Clone)]
struct Library {
    kind: Kind,
    names: Vec<String>,
    folder: PathBuf,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::R => "R",
            Self::Python => "Python",
            Self::Duckdb => "DuckDB",
        }
    }

    pub fn worker(self) -> Language {
        if self == Self::R { Language::R } else { Language::Python }
    }
}

impl Change {
    /// Fails unless the configuration or the user allows it. Only then may anything be fetched.
    pub async fn plan(self, workers: &Workers, cancel: &CancellationToken) -> Result<Plan> {
        let Self { replaces, mut wanted } = self;
        let in_use = workers.libraries.0.lock().clone();
        for (kind, names) in wanted.iter_mut().filter(|_| !replaces) {
            let of_kind = || in_use.iter().filter(|library| library.kind == *kind);
            names.retain(|name| !of_kind().any(|library| library.names.contains(name)));
        }
        wanted.retain(|(_, names)| !names.is_empty());
        let app = match (&workers.config.resolver, wanted.is_empty()) {
            (None, false) => Some(Client::connect(&Home::locate()?).await.map_err(|error| {
                Error::unsupported(format!(
                    "Installing needs the user's yes through the positron-codex app, or `resolver` \
                     in the workbench's configuration. {error}"
                ))
            })?),
            _ => None,
        };
        let mut steps = Vec::new();
        for (kind, names) in wanted {
            steps.push((Installer::find(kind, workers).await?, names));
        }
        if let Some(app) = app {
            let lines = steps.iter().map(|(installer, names)| installer.describe(names));
            ask_user(&app, lines.collect(), cancel).await?;
        }
        Ok(Plan { replaces, steps })
    }
}

async fn ask_user(app: &Client, lines: Vec<String>, cancel: &CancellationToken) -> Result<()> {
    let call = ToolCall {
        name: "allow_install".to_owned(),
        arguments: [("lines".into(), json!(lines))].into_iter().collect(),
        client: "Workbench".to_owned(),
        agent_folders: Vec::new(),
    };
    let answer = app.call_tool(call, cancel.clone()).await;
    let answer: Value = serde_json::from_str(&answer.text).unwrap_or_default();
    if answer["success"] == true {
        return Ok(());
    }
    let unreadable = |_| Error::failed("The app's answer could not be read.");
    let Error { code, message } = Error::deserialize(&answer["error"]).map_err(unreadable)?;
    Err(Error::new(code, format!("{code}: {message}")))
}

impl Plan {
    /// All of it takes effect, or none.
    pub async fn carry_out(self, shared: &Shared) -> Result<()> {
        let workers = &shared.workers;
        let before = workers.libraries.0.lock().clone();
        let mut libraries = if self.replaces { Vec::new() } else { before.clone() };
        let mut notes = Vec::new();
        for (installer, names) in self.steps {
            let (kind, listed) = (installer.kind, names.join(", "));
            let below = folders_of(&libraries, kind);
            let (folder, was_cached) = cache::library(&installer, &names, &below, workers).await?;
            let how = if was_cached { "taken from the cache" } else { "installed" };
            notes.push(format!("{how} for {}: {listed}", kind.name()));
            libraries.push(Library { kind, names, folder });
        }
        *workers.libraries.0.lock() = libraries;
        let running = [Language::R, Language::Python].map(|language| workers.running(language));
        for kernel in running.iter().flatten() {
            notes.extend(workers.libraries.lay_under(kernel).await);
        }
        if self.replaces && !before.is_empty() {
            notes.push("earlier packages are put aside; those loaded stay until a restart".into());
        }
        let notes = notes.iter().map(|note| format!("[{note}]\n"));
        shared.output.lock().line(&format!("{}[prepared]", String::from_iter(notes)));
        Ok(())
    }
}

impl Libraries {
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Has the worker use these libraries and no earlier ones. Gives what to say, if anything.
    pub async fn lay_under(&self, worker: &Kernel) -> Option<String> {
        let literal = |kind| {
            let folders = folders_of(&self.0.lock(), kind);
            let lines = Vec::from_iter(folders.iter().rev().map(|it| it.to_string_lossy()));
            string_literal(&lines.join("\n"))
        };
        let code = match worker.language() {
            Language::R => {
                format!(
                    "base::.AutoloadEnv$.positron_workbench$use_libraries({})",
                    literal(Kind::R)
                )
            }
            Language::Python => {
                let (packages, extensions) = (literal(Kind::Python), literal(Kind::Duckdb));
                format!("{PYTHON_MODULE}.use_libraries({packages}, {extensions})")
            }
        };
        let note = ask(worker, &code).await.unwrap_or_else(|error| error.message);
        Some(note).filter(|note| !note.is_empty())
    }
}

fn folders_of(libraries: &[Library], kind: Kind) -> Vec<PathBuf> {
    libraries.iter().filter(|it| it.kind == kind).map(|it| it.folder.clone()).collect()
}
