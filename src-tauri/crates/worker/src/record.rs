//! A task as it is stored, and the places in its folder.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use session::{Error, Interaction, Result, TaskReview, TaskState};
use toolkit::text::cut_end;

use crate::contract::Contract;
use crate::git::Repository;

const VERSION: u64 = 1;
pub const MOST_REPAIRS: u32 = 2;
const MOST_EVENTS: usize = 200;
const LONGEST_EVENT: usize = 300;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    version: u64,
    pub task_id: String,
    /// Milliseconds since the epoch.
    pub created: u64,
    pub contract: Contract,
    pub contract_hash: String,
    pub repository: Repository,
    pub base: String,
    /// Where git keeps the worktree's index.
    pub git_dir: PathBuf,
    pub is_provisioned: bool,
    /// The user's ignored files that we put into the worktree.
    pub laid: Vec<PathBuf>,
    pub state: TaskState,
    pub reason: Option<String>,
    pub review: Option<TaskReview>,
    pub review_summary: Option<String>,
    /// Saved before the branch moves, so that a crash in between can be told.
    pub commit: Option<String>,
    pub usage: Usage,
    pub events: Vec<String>,
    #[serde(skip)]
    pub interactions: Vec<Interaction>,
    #[serde(skip)]
    pub revision: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    pub turns: u32,
    pub repairs: u32,
    pub tool_calls: u32,
    /// Tokens and cost, in the agent's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported: Option<String>,
}

impl Record {
    pub fn new(task_id: String, contract: Contract, repository: Repository, base: String) -> Self {
        Self {
            version: VERSION,
            task_id,
            created: session::milliseconds_now(),
            contract_hash: contract.hash(),
            contract,
            repository,
            base,
            git_dir: PathBuf::new(),
            is_provisioned: false,
            laid: Vec::new(),
            state: TaskState::Provisioning,
            reason: None,
            review: None,
            review_summary: None,
            commit: None,
            usage: Usage::default(),
            events: Vec::new(),
            interactions: Vec::new(),
            revision: 0,
        }
    }

    pub fn read(folder: &Folder) -> Result<Self> {
        let file = folder.record();
        let fault = |cause: &str| Error::failed(format!("{} {cause}", file.display()));
        let damaged = || fault("is damaged. Its worktree is untouched. Use another task_id.");
        let bytes = std::fs::read(&file).map_err(|error| os::file_error("read", &file, &error))?;
        let stored: Value = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        if stored["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(fault("was written by a later positron-codex. Update the app."));
        }
        let record = Self::deserialize(stored).ok();
        let is_whole =
            |it: &Self| it.contract.hash() == it.contract_hash && folder.0.ends_with(&it.task_id);
        record.filter(is_whole).ok_or_else(damaged)
    }

    pub fn branch(&self) -> String {
        format!("worker/{}", self.task_id)
    }

    /// Not while the branch has yet to move.
    pub fn published_commit(&self) -> Option<String> {
        self.commit.clone().filter(|_| self.state.has_ended())
    }

    pub fn repairs_left(&self) -> u32 {
        MOST_REPAIRS.saturating_sub(self.usage.repairs)
    }

    /// Answering an agent that only asked something is no repair.
    pub fn would_be_repair(&self) -> bool {
        self.review.as_ref().is_some_and(|review| !review.changed_files.is_empty())
    }

    pub fn log(&mut self, event: &str) {
        self.events.push(cut_end(event, LONGEST_EVENT));
        self.events.drain(..self.events.len().saturating_sub(MOST_EVENTS));
    }

    pub fn enter(&mut self, state: TaskState, reason: Option<String>) {
        self.log(format!("[{state}] {}", reason.as_deref().unwrap_or_default()).trim_end());
        (self.state, self.reason) = (state, reason);
    }
}

/// A real path, as the sandbox needs.
#[derive(Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn record(&self) -> PathBuf {
        self.0.join("task.json")
    }

    pub fn worktree(&self) -> PathBuf {
        self.0.join("worktree")
    }

    /// The agent's own state.
    pub fn agent(&self) -> PathBuf {
        self.0.join("agent")
    }

    /// An index and git objects of our own. The user's repository gets none before the commit.
    pub fn staging(&self) -> PathBuf {
        self.0.join("staging")
    }

    /// Where verification runs.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }

    pub fn diff(&self, tree: &str) -> PathBuf {
        self.0.join(format!("{tree}.diff"))
    }
}

/// Follows no link, so it is safe on what sandboxed code has made.
pub fn remove(folder: &Path) -> Result<()> {
    let again = |_| {
        unlock(folder);
        std::fs::remove_dir_all(folder)
    };
    match std::fs::remove_dir_all(folder).or_else(again) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(os::file_error("remove", folder, &error))
        }
        _ => Ok(()),
    }
}

/// Caches and careful scripts make their folders read-only.
fn unlock(path: &Path) {
    if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        #[cfg(unix)]
        let _ = std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        path.read_dir().into_iter().flatten().flatten().for_each(|entry| unlock(&entry.path()));
    }
}
