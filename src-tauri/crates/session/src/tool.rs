//! A tool call and its result, whatever transport carried them.

use std::path::PathBuf;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::{Error, ErrorCode, Image, Outcome};

/// The client name of `doctor`, whose calls are not listed. No MCP client can take it.
pub const DOCTOR_CLIENT: &str = "positron-codex doctor";
/// In a call's `_meta`, it turns the call into [`PING_TOOL`]. `doctor` has Codex send it.
pub const DOCTOR_META_KEY: &str = "positron-codex/doctor";
/// Gives the app's process id. It is not listed either, so it must give nothing of the user's.
pub const PING_TOOL: &str = "ping";

#[async_trait]
pub trait ToolService: Send + Sync {
    /// `cancel` fires when the client has gone. Keep polling the call: it winds down at once.
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Map<String, Value>,
    /// The agent's name for itself, such as `Codex`. Anyone can claim any name.
    pub client: String,
    pub agent_folders: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub text: String,
    pub images: Vec<Image>,
    /// Absent when a read tool succeeds.
    pub is_error: Option<bool>,
    #[serde(skip)]
    pub outcome: Outcome,
    #[serde(skip)]
    pub structured: Option<Value>,
}

impl ToolResult {
    pub fn new(text: String, outcome: Option<Outcome>) -> Self {
        let is_error = outcome.map(|outcome| matches!(outcome, Outcome::Failed(_)));
        let outcome = outcome.unwrap_or(Outcome::Success);
        Self { text, images: Vec::new(), is_error, outcome, structured: None }
    }
}

impl From<Error> for ToolResult {
    fn from(error: Error) -> Self {
        Self::new(error.refusal().to_string(), Some(Outcome::Failed(error.code)))
    }
}

impl Error {
    /// The body of a tool's refusal.
    pub fn refusal(&self) -> Value {
        let Self { code, message } = self;
        let name = match code {
            ErrorCode::NoActiveRuntime => "NoActiveRuntimeError".to_owned(),
            other => other.to_string(),
        };
        json!({"success": false, "error": {"code": code, "name": name, "message": message}})
    }
}
