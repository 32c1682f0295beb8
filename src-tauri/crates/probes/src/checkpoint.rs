//! What a run changed, and how to take it back. The old values stay in the session.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use session::{Changes, Result, Session, Shapes};
use tokio_util::sync::CancellationToken;

use crate::{BINDINGS, PANES, Program};

const LAYOUTS: Program = Program::new("layouts", "", include_str!("python/layouts.py"), &[]);

const RECORDS: Program =
    Program::new("records", "", include_str!("python/records.py"), &[&LAYOUTS]);

const ARRAY_RECORDS: Program = Program::new(
    "array_records",
    "",
    include_str!("python/array_records.py"),
    &[&BINDINGS, &RECORDS],
);

const RECORDER: Program =
    Program::new("recorder", "", include_str!("python/recorder.py"), &[&ARRAY_RECORDS]);

const FOOTPRINT: Program =
    Program::new("footprint", "", include_str!("python/footprint.py"), &[&RECORDER]);

const STATES: Program = Program::new("states", "", include_str!("python/states.py"), &[&FOOTPRINT]);

const REACH: Program = Program::new("reach", "", include_str!("python/reach.py"), &[]);

const SESSION_STATE: Program =
    Program::new("session_state", "", include_str!("python/session_state.py"), &[&RECORDS, &REACH]);

const SNAPSHOT: Program =
    Program::new("snapshot", "", include_str!("python/snapshot.py"), &[&STATES, &REACH]);

const KEPT: Program = Program::new("kept", "", include_str!("python/kept.py"), &[&SNAPSHOT]);

pub(crate) const LAST_ERROR: Program =
    Program::new("last_error", "", include_str!("python/last_error.py"), &[]);

const CHECKPOINT: Program = Program::new(
    "checkpoint",
    concat!(
        include_str!("r/contents.R"),
        include_str!("r/copies.R"),
        include_str!("r/scopes.R"),
        include_str!("r/footprint.R"),
        include_str!("r/states.R"),
        include_str!("r/reach.R"),
        include_str!("r/session_state.R"),
        include_str!("r/snapshot.R"),
        include_str!("r/kept.R"),
        include_str!("r/checkpoint.R"),
    ),
    include_str!("python/checkpoint.py"),
    &[&BINDINGS, &PANES, &KEPT, &SESSION_STATE, &LAST_ERROR],
);

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Finished {
    pub changes: Changes,
    pub shapes: BTreeMap<String, Shapes>,
    pub state_changes: Vec<String>,
    /// `undo` can take back at least one of the changes.
    pub undoable: bool,
    pub held_bytes: u64,
    /// The earlier runs whose old values had to make room.
    pub dropped: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undone {
    pub restored: Vec<String>,
    pub not_restored: Vec<NotRestored>,
    /// The run may have changed these in place, and we cannot tell.
    pub unchecked: Vec<String>,
    /// How many of the first `unchecked` names the run's code reached.
    #[serde(skip_serializing)]
    pub reached: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub state_restored: Vec<String>,
    /// What a second `undo`, with `state`, can still put back.
    #[serde(skip_serializing)]
    pub state_left: Vec<String>,
    /// Some variables can still be put back, once a later run has been undone.
    #[serde(skip_serializing)]
    pub waits: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NotRestored {
    pub name: String,
    pub reason: String,
}

/// Notes the session before `code` runs, in place of any checkpoint that was never finished.
/// Gives the reason if it was skipped. With no memory it still lets `finish` list the changes.
pub async fn take(
    session: &dyn Session,
    run_id: &str,
    code: &str,
    memory_mb: u64,
    cancel: &CancellationToken,
) -> Result<Option<String>> {
    let arguments = json!({"run_id": run_id, "code": code, "memory_mb": memory_mb});
    CHECKPOINT.call(session, "take", arguments, cancel).await
}

/// Compares the variables with the checkpoint, and keeps the old values of those that differ.
///
/// Call it as soon as the run ends: all that changed since `take` is put down to the run. A
/// second call gives the same answer.
pub async fn finish(
    session: &dyn Session,
    run_id: &str,
    memory_mb: u64,
    cancel: &CancellationToken,
) -> Result<Finished> {
    let arguments = json!({"run_id": run_id, "memory_mb": memory_mb});
    CHECKPOINT.call(session, "finish", arguments, cancel).await
}

/// Takes a finished run back. Fails with `NOTHING_TO_UNDO` if its checkpoint is gone.
pub async fn undo(
    session: &dyn Session,
    run_id: &str,
    state: bool,
    cancel: &CancellationToken,
) -> Result<Undone> {
    CHECKPOINT.call(session, "undo", json!({"run_id": run_id, "state": state}), cancel).await
}

/// Lets go of the values that a finished run holds.
pub async fn forget(session: &dyn Session, run_id: &str, cancel: &CancellationToken) -> Result<()> {
    CHECKPOINT.call(session, "forget", json!({"run_id": run_id}), cancel).await
}

/// Lets go of the values that an unfinished checkpoint holds. Does nothing if there is none.
pub async fn abandon(
    session: &dyn Session,
    run_id: &str,
    cancel: &CancellationToken,
) -> Result<()> {
    CHECKPOINT.call(session, "abandon", json!({"run_id": run_id}), cancel).await
}
