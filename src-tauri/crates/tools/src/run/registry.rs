//! The runs that can still be read, stopped or undone.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use session::{Error, ErrorCode, Result};

use super::{Mode, Run, Signature};

const MOST_RUNS: usize = 100;
/// Of text and plots together.
const MOST_BYTES: usize = 96 << 20;
const MOST_SIGNATURES: usize = 10_000;

pub struct Runs {
    output_folder: PathBuf,
    /// Oldest first.
    kept: Mutex<Vec<Arc<Run>>>,
    signatures: Mutex<VecDeque<Arc<Signature>>>,
}

impl Runs {
    pub fn new(output_folder: PathBuf) -> Self {
        Self { output_folder, kept: Mutex::default(), signatures: Mutex::default() }
    }

    pub fn output_folder(&self) -> &Path {
        &self.output_folder
    }

    pub fn add(&self, run: Arc<Run>) {
        if run.mode == Mode::Visible {
            let mut signatures = self.signatures.lock();
            if signatures.len() == MOST_SIGNATURES {
                signatures.pop_front();
            }
            signatures.push_back(run.signature.clone());
        }
        self.kept.lock().push(run);
    }

    /// Of the session's visible runs, oldest first.
    pub fn signatures(&self, session_id: &str) -> Vec<Arc<Signature>> {
        self.signatures.lock().iter().filter(|it| it.session_id == session_id).cloned().collect()
    }

    pub fn unfinished(&self, session_id: &str) -> Option<Arc<Run>> {
        self.matching(Some(session_id), |run| !run.has_ended()).pop()
    }

    pub fn forget(&self, run: &Run) {
        self.kept.lock().retain(|kept| kept.id != run.id);
    }

    /// With no `run_id`, the newest.
    pub fn find(&self, run_id: Option<&str>, session_id: Option<&str>) -> Result<Arc<Run>> {
        let mut found = self.matching(session_id, |run| run_id.is_none_or(|id| id == run.id));
        found.pop().ok_or_else(|| {
            let place = if session_id.is_some() { " in that session" } else { "" };
            let message = match run_id {
                Some(id) => format!(
                    "There is no run `{id}`{place}. Use a `run_id` that positron_execute gave. \
                     Only the last {MOST_RUNS} runs are kept, and none after the app has quit."
                ),
                None => format!("No code has been run{place} yet. positron_execute starts a run."),
            };
            Error::new(ErrorCode::RunNotFound, message)
        })
    }

    /// Even if it cannot be undone: taking back an older change in its place would be a surprise.
    pub fn last_change(&self, session_id: Option<&str>) -> Result<Arc<Run>> {
        let stands = |run: &Run| run.ending().is_none_or(|ending| ending.may_hold_a_change());
        self.matching(session_id, stands).pop().ok_or_else(|| {
            let place = if session_id.is_some() { " in this session" } else { "" };
            Error::new(
                ErrorCode::NothingToUndo,
                format!("There is no change by an agent to undo{place}."),
            )
        })
    }

    fn matching(&self, session_id: Option<&str>, wanted: impl Fn(&Run) -> bool) -> Vec<Arc<Run>> {
        let in_session = |run: &Run| session_id.is_none_or(|id| id == run.session.id());
        self.kept.lock().iter().filter(|run| in_session(run) && wanted(run)).cloned().collect()
    }

    pub fn drop_oldest(&self) {
        let mut kept = self.kept.lock();
        let mut count = kept.len();
        let mut bytes: usize = kept.iter().map(|run| run.bytes_kept()).sum();
        kept.retain(|run| {
            if (count <= MOST_RUNS && bytes <= MOST_BYTES) || count == 1 || !run.has_ended() {
                return true;
            }
            run.close_undo("The run is too old.");
            count -= 1;
            bytes = bytes.saturating_sub(run.bytes_kept());
            false
        });
    }
}
