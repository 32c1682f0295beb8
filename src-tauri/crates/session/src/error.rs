//! Errors as agents and people see them.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A stable code, and a message that names the cause and the next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
#[ts(rename = "Failure")]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unsupported, message)
    }

    /// What private data withholds. The agent gets `message` as it is, so it quotes no data.
    pub fn private(message: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::Private, format!("Data is private. {message}"))
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Failed, message)
    }
}

/// Part of the public contract: codes are added, never renamed or removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    AppNotRunning,
    CodeFailed,
    ColumnNotFound,
    ConsoleHistoryDisabled,
    Denied,
    HelpNotFound,
    InputRequested,
    Interrupted,
    InvalidArgument,
    LimitReached,
    LinkLost,
    LinkStalled,
    NoActiveRuntime,
    NoPlot,
    NotATable,
    NotCommitted,
    NothingToUndo,
    Private,
    ReadOnly,
    RepositoryNotReady,
    RunNotFound,
    RuntimeNotIdle,
    ServerStopped,
    SessionAmbiguous,
    SessionEnded,
    SessionNotFound,
    TaskNotFound,
    TimedOut,
    Unsupported,
    VariableNotFound,
    /// Any other fault. A code from a newer peer reads as this one.
    #[serde(other)]
    Failed,
}

impl std::fmt::Display for ErrorCode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
