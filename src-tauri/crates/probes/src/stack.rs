//! The frames of a debugger's prompt or of the user's last error.

use serde::{Deserialize, Serialize};
use serde_json::json;
use session::{Result, Session};
use tokio_util::sync::CancellationToken;

use crate::checkpoint::LAST_ERROR;
use crate::{Program, VARIABLES, VariablePage};

const STACK: Program = Program::new(
    "stack",
    include_str!("r/stack.R"),
    include_str!("python/stack.py"),
    &[&crate::BINDINGS, &crate::VALUES, &crate::inspect::PREVIEWS, &VARIABLES, &LAST_ERROR],
);

#[derive(Debug, Clone, Default, Serialize)]
pub struct StackQuery {
    /// The debugger's frames, and not the last error's.
    pub at_prompt: bool,
    /// The numbers of the frames whose locals are wanted.
    pub numbers: Vec<usize>,
    /// One local, with its children.
    pub name: Option<String>,
    /// The most locals or children.
    pub limit: usize,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Stack {
    pub error: Option<Raised>,
    pub frames: Vec<Frame>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Raised {
    pub name: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// From 1, outermost first.
    pub number: usize,
    pub call: String,
    /// Where the frame is, or was when it failed.
    pub file: Option<String>,
    pub line: Option<u64>,
    pub code: Option<String>,
    pub is_library: bool,
    /// The earlier error that this frame belongs to, which led to the last one.
    pub cause: Option<String>,
    pub locals: Option<VariablePage>,
}

/// R keeps only the calls of its last error, whoever caused it.
pub async fn stack(
    session: &dyn Session,
    query: &StackQuery,
    cancel: &CancellationToken,
) -> Result<Stack> {
    STACK.call(session, "stack", json!(query), cancel).await
}
