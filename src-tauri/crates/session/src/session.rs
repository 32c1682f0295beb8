//! The one trait that both backends implement. It mirrors what Positron's API offers.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::notebook::{CellAddress, CellRange, Notebook, editing_needs_positron};
use crate::{
    CodeError, Error, Image, NewestDisplay, Result, RunEvent, RunRequest, SessionInfo,
    only_in_positron,
};

/// How far back a search of the history looks, and so how much of it a kernel keeps.
pub const MAX_HISTORY_ENTRIES: usize = 1000;

/// A live interpreter. What a backend cannot do is an `UNSUPPORTED` error.
///
/// The caller takes turns: it calls `evaluate` and `execute` one at a time, on an idle session.
/// No method hangs on a dead or silent backend, and none sends code twice.
#[async_trait]
pub trait Session: Send + Sync {
    /// The last known facts, with no round trip.
    fn info(&self) -> SessionInfo;

    /// Fresh facts, as soon as the state is runnable or ended, or else when `limit` has passed.
    async fn wait_until_idle(&self, limit: Duration) -> Result<SessionInfo>;

    /// Evaluates, out of the user's sight, one expression whose value is a string.
    ///
    /// It leaves no history entry and keeps the last value. `cancel` interrupts the code, and the
    /// call still returns what the interpreter then answers.
    async fn evaluate(&self, code: &str, cancel: &CancellationToken) -> Result<Evaluation>;

    /// Runs code as if it were typed into the console. The last event is always `Finished`.
    ///
    /// `interrupt` stops this run and never another; a run that is still queued is interrupted
    /// when it starts. An error means that the code was not sent.
    async fn execute(
        &self,
        request: RunRequest,
        interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>>;

    /// Runs a cell of this session's document, as `execute` runs code. The request has its source.
    async fn run_cell(
        &self,
        _cell: CellAddress,
        _request: RunRequest,
        _interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>> {
        Err(editing_needs_positron())
    }

    /// For a kernel outside Positron, whose front end we cannot ask.
    async fn saved_notebook(&self, _range: CellRange) -> Result<Notebook> {
        Err(Error::unsupported("This session's notebook is read through its window."))
    }

    /// The newest finished entries, oldest first.
    async fn history(&self, max_entries: usize) -> Result<Vec<HistoryEntry>>;

    /// When the interpreter last went down, in milliseconds since the epoch, if we saw it.
    fn restarted_at(&self) -> Option<u64> {
        None
    }

    /// What the console is busy with, from what has been overheard. Runs no code of anyone's.
    async fn running(&self) -> Result<Running> {
        Err(Error::unsupported("This session does not tell what it is running."))
    }

    /// For Python, which is busy while its debugger waits: the same session, whose `evaluate`
    /// runs in another thread, and only while the debugger waits.
    fn beside_debugger(&self) -> Option<Box<dyn Session>> {
        None
    }

    /// A fresh count of the runs that anyone but us has started. Only a change in it has a meaning.
    async fn runs_by_others(&self) -> Result<u64> {
        Err(Error::unsupported("This session does not tell who runs code in it."))
    }

    /// The roots, or the children of the node at these access keys. Runs no code.
    async fn variables(&self, _access_keys: &[String]) -> Result<Vec<Variable>> {
        Err(Error::unsupported("This session has no variables view."))
    }

    /// The backend's own summary of a root variable. Runs no code.
    async fn table_summary(&self, _access_key: &str) -> Result<NativeTableSummary> {
        Err(Error::unsupported("This session has no table summaries of its own."))
    }

    /// The plot selected in the Plots pane; for a kernel, the last one that it displayed.
    async fn current_plot(&self) -> Result<Option<Image>>;

    /// Runs no code.
    async fn newest_display(&self) -> Result<Option<NewestDisplay>> {
        Err(Error::unsupported("This session does not tell what it displays."))
    }

    /// Refuses a file that the user keeps from all AI.
    async fn refuse_if_excluded(&self, _path: &str) -> Result<()> {
        Ok(())
    }

    async fn ide_context(&self, _part: IdePart) -> Result<Value> {
        Err(only_in_positron())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Evaluation {
    Value {
        text: String,
    },
    /// The interpreter raised an error, or was interrupted.
    Raised {
        message: String,
    },
    /// Positron stopped waiting, and the code may still run. `cancel` goes on interrupting it
    /// until the session is idle again.
    Abandoned,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Variable {
    pub access_key: String,
    pub display_name: String,
    pub display_type: String,
    pub display_value: String,
    pub type_info: String,
    pub length: u64,
    pub size: u64,
    pub has_children: bool,
}

/// As Positron and Ark give it: each string is a JSON document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct NativeTableSummary {
    pub num_rows: u64,
    pub num_columns: u64,
    pub column_schemas: Vec<String>,
    pub column_profiles: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct HistoryEntry {
    pub input: String,
    pub output: String,
    /// Milliseconds since the epoch.
    pub when: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<CodeError>,
    /// It was typed at a debugger's prompt. Only an extension that was listening can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_debugger: Option<bool>,
}

/// A field is absent if its message was not heard, or the user keeps the console private.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(optional_fields)]
pub struct Running {
    pub code: Option<String>,
    /// When the code began, in milliseconds since the epoch.
    pub when: Option<u64>,
    /// The end of what it has printed.
    pub output: Option<String>,
    /// The last thing that it did was to ask for input with this.
    pub prompt: Option<String>,
    /// That prompt is a debugger's.
    pub at_debugger_prompt: bool,
    /// Positron's `console.historyApiEnabled` is off.
    pub is_withheld: bool,
}

/// Since the epoch, as a console's history counts.
pub fn milliseconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum IdePart {
    Editor,
    Notebook,
    DataExplorer,
    Commands,
}

/// R code that runs `code` in the base environment, and gets there by primitives alone. After the
/// user's `s`, R's debugger would stop in any function that is called from their frame.
pub fn past_r_debugger(code: &str) -> String {
    format!(
        r#"base::.Internal(do.call("invisible", base::list(base::quote({code})), base::baseenv()))"#
    )
}
