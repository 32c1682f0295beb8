//! A Positron window itself, which is there with or without a session.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{
    CellEdit, CellRange, EditedCell, Error, IdePart, Notebook, Result, SessionInfo, WindowSummary,
};

#[async_trait]
pub trait Ide: Send + Sync {
    fn summary(&self) -> WindowSummary;

    /// Asks afresh, since the user may switch sessions at any time.
    async fn foreground(&self) -> Result<Option<SessionInfo>>;

    async fn context(&self, part: IdePart) -> Result<Value>;

    async fn read_cells(&self, range: CellRange) -> Result<Notebook>;

    /// It is sent once. After a lost link it may have been made.
    async fn edit_cell(&self, path: &str, edit: CellEdit) -> Result<EditedCell>;

    /// Runs a command that Positron lists as allowed for agents, and no other. It waits for as long
    /// as the window shows signs of life.
    async fn command(&self, id: &str, args: &[Value], only_if: Option<Foreground>)
    -> Result<Value>;
}

/// Positron's session commands act on whichever session is in front. This says which that must be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Foreground {
    pub session_id: String,
    pub must_be_idle: bool,
}

pub fn only_in_positron() -> Error {
    Error::unsupported("Only Positron has this, and the session is a kernel outside Positron.")
}
