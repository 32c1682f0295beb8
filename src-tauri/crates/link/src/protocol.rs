//! The messages between a Positron window and the app: JSON-RPC 2.0, one message a line.
//!
//! A failure is a JSON-RPC error with code -32000 and a [`session::Error`] as its `data`. Unknown
//! fields and notifications are ignored and an unknown method is -32601, so that an older shim
//! keeps working with a newer app. `protocol.ts` is generated from this file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use session::{CellAddress, CellEdit, CellRange, EditedCell, Notebook};
use session::{
    Command, Evaluation, Foreground, HistoryEntry, IdePart, Image, NativeTableSummary,
    NewestDisplay, RunEvent, RunRequest, Running, Runtime, Snapshot, ToolCall, Variable,
};
use ts_rs::TS;

pub const PROTOCOL_VERSION: u32 = 1;
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// The content of the address file. It outlives the app.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Address {
    /// A socket's path or a pipe's name.
    pub address: String,
    /// The program that last served it, so that the shim can start it again.
    pub program: String,
    /// The app gives this in its `hello`. Once the app has ended, any account can take its pipe's
    /// name, and Node cannot ask who is at the other end.
    #[serde(default)]
    #[ts(optional)]
    pub secret: Option<String>,
}

/// The first request on a connection, and its answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Hello {
    pub protocol: u32,
    pub version: String,
    /// `window` marks a Positron window. It follows its `hello` with a `window/report`.
    pub capabilities: Vec<String>,
    /// In the app's answer: the one in its `Address`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub secret: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "method", content = "params")]
pub enum ToApp {
    /// Gives a `Hello`.
    #[serde(rename = "hello")]
    Hello(Hello),
    /// Gives a `Reply`.
    #[serde(rename = "app/command")]
    Command(Command),
    /// Gives a `HeldOutput`.
    #[serde(rename = "app/held_output")]
    HeldOutput { id: String },
    /// A notification, sent whenever any of it changes.
    #[serde(rename = "window/report")]
    Report(WindowReport),
    /// A notification.
    #[serde(rename = "run/event")]
    RunEvent { run_id: String, event: RunEvent },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "method", content = "params")]
pub enum ToWindow {
    /// It also shows that the link is alive.
    #[serde(rename = "window/describe")]
    Describe {},
    #[serde(rename = "session/variables")]
    Variables { session_id: String, access_keys: Vec<String> },
    #[serde(rename = "session/table_summary")]
    TableSummary { session_id: String, access_key: String },
    #[serde(rename = "session/history")]
    History { session_id: String, max_entries: usize },
    #[serde(rename = "session/running")]
    Running { session_id: String },
    /// See [`session::Session::runs_by_others`].
    #[serde(rename = "session/runs_by_others")]
    RunsByOthers { session_id: String },
    /// `run/interrupt` with this `run_id` interrupts it, also after `abandoned`, until the session
    /// is idle again.
    #[serde(rename = "session/evaluate")]
    Evaluate { session_id: String, run_id: String, code: String },
    /// Answered once the code is sent; `run/event`s may come before that. An error means that the
    /// code was not sent.
    #[serde(rename = "session/execute")]
    Execute { session_id: String, run: RunRequest },
    /// Asks for the rest of a run's events on this connection. It never runs the code.
    #[serde(rename = "run/resume")]
    Resume(RunProgress),
    /// A notification: the window need not keep the run's first `events` any longer.
    #[serde(rename = "run/acknowledge")]
    Acknowledge { run_id: String, events: u64 },
    /// A notification.
    #[serde(rename = "run/interrupt")]
    Interrupt { run_id: String },
    #[serde(rename = "session/display")]
    Display { session_id: String },
    /// Refused if the user keeps this file from all AI.
    #[serde(rename = "ide/check_file")]
    CheckFile { path: String },
    #[serde(rename = "ide/plot")]
    Plot {},
    #[serde(rename = "ide/context")]
    Context { part: IdePart },
    #[serde(rename = "ide/command")]
    Command { id: String, args: Vec<Value>, only_if: Option<Foreground> },
    #[serde(rename = "notebook/read")]
    ReadCells(CellRange),
    #[serde(rename = "notebook/edit")]
    EditCell { path: String, edit: CellEdit },
    /// As `session/execute`, for a cell whose source is the run's code.
    #[serde(rename = "notebook/run")]
    RunCell { session_id: String, run: RunRequest, cell: CellAddress },
    /// A notification, sent after `hello` and at each change.
    #[serde(rename = "app/snapshot")]
    Snapshot(Box<Snapshot>),
}

/// What each method of `ToWindow` gives; the others give null. The shim is checked against it.
#[derive(TS)]
pub struct WindowResults {
    #[ts(rename = "window/describe")]
    pub describe: WindowReport,
    #[ts(rename = "session/variables")]
    pub variables: Vec<Variable>,
    #[ts(rename = "session/table_summary")]
    pub table_summary: NativeTableSummary,
    #[ts(rename = "session/history")]
    pub history: Vec<HistoryEntry>,
    #[ts(rename = "session/running")]
    pub running: Running,
    #[ts(rename = "session/runs_by_others")]
    pub runs_by_others: u64,
    #[ts(rename = "session/evaluate")]
    pub evaluate: Evaluation,
    #[ts(rename = "session/display")]
    pub display: Option<NewestDisplay>,
    #[ts(rename = "ide/plot")]
    pub plot: Option<Image>,
    /// For the agent to read, or null if nothing of that kind is open.
    #[ts(rename = "ide/context", type = "unknown")]
    pub context: Value,
    #[ts(rename = "ide/command", type = "unknown")]
    pub command: Value,
    #[ts(rename = "notebook/read")]
    pub read_cells: Notebook,
    #[ts(rename = "notebook/edit")]
    pub edit_cell: EditedCell,
}

/// A run, and how much of it the app has heard.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RunProgress {
    pub session_id: String,
    pub run: RunRequest,
    /// Milliseconds since the epoch.
    pub sent_at: u64,
    pub events: u64,
    pub has_started: bool,
    /// Of both streams together, as the console's history keeps them.
    pub output_bytes: u64,
    pub output_end: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WindowReport {
    /// The same after a reload of the window, and different for each window.
    pub window_id: String,
    pub name: String,
    pub folders: Vec<String>,
    pub focused: bool,
    pub positron_version: String,
    pub missing_api: Vec<String>,
    pub sessions: Vec<Runtime>,
    pub foreground_session_id: Option<String>,
    /// By session id: how many restarts this run of the extension has seen, linked or not.
    #[serde(default)]
    pub restarts: BTreeMap<String, u64>,
    /// By session id: when the last of them was, in milliseconds since the epoch.
    #[serde(default)]
    pub restarted_at: BTreeMap<String, u64>,
    /// Different after each reload of the extension.
    #[serde(default)]
    pub activation_id: String,
}

/// What the command line and the stdio relay ask, besides `hello` and `app/command`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "method", content = "params")]
pub(crate) enum FromClient {
    /// Gives null.
    #[serde(rename = "app/ping")]
    Ping {},
    /// Gives a `Snapshot`.
    #[serde(rename = "app/describe")]
    Describe {},
    /// Gives a `ToolResult`. Only the first release reads `wants_progress`, and it requires it.
    #[serde(rename = "tool/call")]
    Call { call_id: u64, call: ToolCall, wants_progress: bool },
    /// A notification. The call still gets its answer.
    #[serde(rename = "tool/cancel")]
    Cancel { call_id: u64 },
}
