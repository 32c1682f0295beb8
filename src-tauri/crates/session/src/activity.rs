//! What agents ask to do and have done.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::{ErrorCode, Image, Result, Review, SessionInfo, ToolResult, Verdict};

/// The user's side of every call: the tools ask it before they act, and tell it what they did.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// Applies the access mode. In `ask`, and for `must_ask`, it waits for the user or `cancel`.
    async fn permit(&self, action: Action, cancel: &CancellationToken) -> Result<()>;

    /// Shows the user private output, and waits a while for their word on it.
    async fn review(&self, review: Review, cancel: &CancellationToken) -> Verdict;

    /// Called when a call starts, and again with the same `id` whenever more is known.
    fn record(&self, entry: ActivityEntry);

    /// The result of the call with this `id`, exactly as it goes to the agent.
    fn record_sent(&self, id: &str, result: &ToolResult);
}

/// A change that an agent wants to make.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Action {
    pub client: String,
    pub tool: String,
    #[serde(flatten)]
    pub subject: Subject,
    /// Exactly the code that will run, or a sentence on what the tool will do.
    pub code: String,
    /// It would destroy work that the user has in hand, so neither `full` nor a grant covers it.
    #[serde(skip)]
    pub must_ask: bool,
}

/// What an action would change. A grant for one subject covers no other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Session(Box<SessionInfo>),
    /// By its path.
    Worktree(String),
    Desktop {},
    /// The variables that are saved on disk.
    Snapshots {},
    /// The agent's sandboxed console.
    Workbench {},
    /// A Positron window that has no session.
    Window {
        window_id: String,
        name: String,
    },
}

impl Subject {
    pub fn name(&self) -> &str {
        match self {
            Self::Session(session) => &session.runtime.session_name,
            Self::Worktree(path) => path,
            Self::Desktop {} => "the desktop",
            Self::Snapshots {} => "your snapshots",
            Self::Workbench {} => "its workbench",
            Self::Window { name, .. } => name,
        }
    }

    /// Tells it from others of the same name.
    pub fn describe(&self) -> String {
        match self {
            Self::Session(session) => session.describe(),
            other => other.name().to_owned(),
        }
    }

    /// A restarted session is another subject.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Session(a), Self::Session(b)) => {
                (a.id(), a.generation) == (b.id(), b.generation)
            }
            _ => self == other,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct ActivityEntry {
    /// For an execute, its `run_id`.
    pub id: String,
    /// Milliseconds since the epoch.
    pub when: u64,
    pub client: String,
    /// One of our tools' names, never text of the caller's.
    pub tool: String,
    pub session_id: Option<String>,
    pub language: Option<String>,
    pub duration_ms: u64,
    pub outcome: Outcome,
    #[serde(default)]
    pub detail: ActivityDetail,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Running,
    Success,
    #[serde(untagged)]
    Failed(ErrorCode),
}

impl From<Option<ErrorCode>> for Outcome {
    fn from(failure: Option<ErrorCode>) -> Self {
        failure.map_or(Self::Success, Self::Failed)
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// The user's code and data: held in memory only, never written to a log or a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct ActivityDetail {
    pub code: Option<String>,
    /// As the agent gave them, each as text of a bounded length.
    #[serde(default)]
    pub arguments: BTreeMap<String, String>,
    /// What the session was called then.
    #[serde(default)]
    pub session_name: String,
    #[serde(default)]
    pub awaits_user: bool,
    pub changes: Option<Changes>,
    /// The tables that the run changed or made.
    #[serde(default)]
    pub shapes: BTreeMap<String, Shapes>,
    /// What it changed that is no variable, such as `option:digits`.
    #[serde(default)]
    pub state_changes: Vec<String>,
    /// The memory that its undo holds, which `Command::Forget` frees.
    #[serde(default)]
    pub held_mb: u64,
    pub plot: Option<Image>,
    /// A run that `Command::Interrupt` can stop now.
    pub interruptible: bool,
    /// A run that `Command::Undo` can take back.
    pub undoable: bool,
    pub undone: bool,
}

/// A table's rows and columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Shapes {
    /// Absent if the name held no table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub before: Option<[u64; 2]>,
    pub after: [u64; 2],
}

/// The names of the variables that a run touched.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Changes {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    /// May have been changed in place; we could not tell.
    pub unchecked: Vec<String>,
}
