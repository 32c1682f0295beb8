//! Work that a second agent does in a git worktree, as the user sees it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Provisioning,
    Running,
    WaitingPermission,
    Verifying,
    ReviewRequired,
    Paused,
    Failed,
    CommitFailed,
    Completed,
    Cancelled,
    Closed,
}

impl TaskState {
    /// It will move on with nobody's help.
    pub fn is_working(self) -> bool {
        matches!(self, Self::Provisioning | Self::Running | Self::Verifying)
    }

    /// It has processes, which the app's end would cut short.
    pub fn is_under_way(self) -> bool {
        self.is_working() || self == Self::WaitingPermission
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled | Self::Closed)
    }
}

impl std::fmt::Display for TaskState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TaskSummary {
    pub task_id: String,
    pub state: TaskState,
    pub objective: String,
    pub repository: String,
    pub branch: String,
    /// Rises with each change, so a view knows when to ask for the detail again.
    pub revision: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TaskDetail {
    pub state: TaskState,
    /// Why it is paused or has failed.
    pub reason: Option<String>,
    pub worktree: String,
    pub user_outcome: String,
    /// The requirements that no check proves, which Approve vouches for.
    pub to_judge: Vec<String>,
    pub interactions: Vec<Interaction>,
    pub review: Option<TaskReview>,
    /// Of the review's tree.
    pub diff: String,
    pub events: Vec<String>,
    pub repairs_left: u32,
    pub commit: Option<String>,
}

/// The agent's request for a permission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Interaction {
    pub interaction_id: String,
    pub title: String,
    pub detail: String,
}

/// What was found in one git tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct TaskReview {
    pub tree: String,
    /// The agent's own last words, which prove nothing.
    pub summary: String,
    pub changed_files: Vec<ChangedFile>,
    /// Each one bars a commit.
    pub risks: Vec<String>,
    /// The one of them that is a guess, at a secret. The user can overrule it, and no agent can.
    pub suspicion: Option<String>,
    pub verification: Vec<Evidence>,
}

impl TaskReview {
    pub fn is_barred(&self, is_no_secret: bool) -> bool {
        self.risks.iter().any(|risk| !is_no_secret || Some(risk) != self.suspicion.as_ref())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ChangedFile {
    pub path: String,
    /// Git's letter: `A`, `M`, `D` or `T`.
    pub status: String,
    /// Lines added and removed. A binary file has none.
    pub lines: Option<[u64; 2]>,
}

/// One run of a verification command or of a git hook.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Evidence {
    pub id: String,
    pub argv: Vec<String>,
    pub passed: bool,
    /// Such as `exit status: 1`.
    pub ending: String,
    pub duration_ms: u64,
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum TaskAction {
    /// Gives the detail in the reply.
    Show,
    /// Commits the tree that the user saw, and answers when that has ended.
    Approve {
        tree: String,
        is_no_secret: bool,
    },
    /// Asks for changes, or resumes.
    Steer {
        message: String,
    },
    Respond {
        interaction_id: String,
        allow: bool,
    },
    Cancel,
    /// Deletes the worktree and the evidence. A branch that holds a commit stays.
    Remove,
}
