//! What a session is and what it is doing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The languages that we have probes for. Positron may run others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    R,
    Python,
}

impl Language {
    pub fn id(self) -> &'static str {
        match self {
            Self::R => "r",
            Self::Python => "python",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::R => "R",
            Self::Python => "Python",
        }
    }
}

impl std::str::FromStr for Language {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        [Self::R, Self::Python]
            .into_iter()
            .find(|language| language.id().eq_ignore_ascii_case(id))
            .ok_or_else(|| format!("the language must be `r` or `python`, not `{id}`"))
    }
}

/// A session as its backend describes it. The names are those of `positron_session`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Runtime {
    pub session_id: String,
    /// Positron's language id.
    pub language: String,
    pub language_name: String,
    pub language_version: String,
    pub runtime: String,
    pub runtime_version: String,
    pub runtime_source: String,
    pub runtime_id: String,
    pub session_name: String,
    /// `console`, `notebook` or `background`.
    pub session_mode: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub working_directory: Option<String>,
    /// The path of the notebook or Quarto document that it serves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// It has no console, so visible code goes into a new cell of its document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs_in_cells: Option<bool>,
    pub state: SessionState,
    /// Idle, but code sent now would go to the debugger.
    #[serde(default)]
    pub at_debugger_prompt: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct SessionInfo {
    #[serde(flatten)]
    pub runtime: Runtime,
    pub source: Source,
    /// The window's first folder, or the folder that a kernel was started in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// Starts at 1 and rises at each restart.
    pub generation: u64,
}

impl SessionInfo {
    pub fn id(&self) -> &str {
        &self.runtime.session_id
    }

    pub fn language(&self) -> Option<Language> {
        self.runtime.language.parse().ok()
    }

    /// A short line by which an agent or a person can tell sessions apart.
    pub fn describe(&self) -> String {
        let Runtime { session_id, language_name, state, .. } = &self.runtime;
        let place = self.runtime.document.as_ref().or(self.workspace.as_ref());
        let place = place.map(|place| format!(", in {place}"));
        format!("`{session_id}` ({language_name}, {state}{})", place.unwrap_or_default())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Positron,
    Kernel,
}

/// Positron's runtime states.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum SessionState {
    Uninitialized,
    Initializing,
    Starting,
    Ready,
    Idle,
    Busy,
    Restarting,
    Exiting,
    Exited,
    Offline,
    Interrupting,
    #[default]
    #[serde(other)]
    Unknown,
}

impl SessionState {
    /// `Unknown` counts: a runtime need not report its state, and must still be usable.
    pub fn is_runnable(self) -> bool {
        matches!(self, Self::Ready | Self::Idle | Self::Unknown)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Exiting | Self::Exited)
    }
}

impl std::fmt::Display for SessionState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
