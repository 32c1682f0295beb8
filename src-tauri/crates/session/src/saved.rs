//! A snapshot of a session's variables, as it is listed.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::SessionInfo;

/// Part of a snapshot's manifest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SavedSnapshot {
    pub snapshot_id: String,
    /// Milliseconds since the epoch.
    pub when: u64,
    pub language: String,
    pub session_name: String,
    pub workspace: Option<String>,
    pub variables: usize,
    pub bytes: u64,
}

impl SavedSnapshot {
    /// Saved in the same project and language, so it may be restored without being named.
    pub fn belongs_to(&self, session: &SessionInfo) -> bool {
        self.language == session.runtime.language && self.workspace == session.workspace
    }
}
