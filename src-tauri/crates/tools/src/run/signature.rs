//! Who sent a run, when, and what became of it. It is small, and is kept long after the run.

use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;
use session::{HistoryEntry, SessionInfo, milliseconds_now};
use toolkit::Call;

pub struct Signature {
    pub run_id: String,
    pub by: String,
    pub session_id: String,
    pub generation: u64,
    /// Milliseconds since the epoch.
    pub sent_at: u64,
    pub fate: Mutex<Fate>,
    code_hash: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub stopped_at: Option<u64>,
    pub has_failed: bool,
    /// It failed by no error of its own.
    pub was_stopped: bool,
    pub is_undone: bool,
    /// Its undo left options, packages or a random stream as the run had made them.
    pub left_state: bool,
}

impl Fate {
    pub fn mark_undone(&mut self, left_state: bool) {
        (self.is_undone, self.left_state) = (true, left_state);
    }
}

impl Signature {
    pub fn new(call: &Call, session: &SessionInfo) -> Self {
        Self {
            run_id: call.recorder.id(),
            by: call.client.clone(),
            session_id: session.id().to_owned(),
            generation: session.generation,
            sent_at: milliseconds_now(),
            fate: Mutex::default(),
            code_hash: hash(&call.recorder.code().unwrap_or_default()),
        }
    }

    /// The user may run the same code, but not while this run goes on.
    pub fn fits(&self, entry: &HistoryEntry) -> bool {
        let stopped_at = self.fate.lock().stopped_at.unwrap_or(u64::MAX);
        (self.sent_at..=stopped_at).contains(&entry.when) && hash(&entry.input) == self.code_hash
    }
}

/// A console may change line ends and trim.
fn hash(code: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    code.split_whitespace().for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}
