//! The one door to the tools, for every transport. Stop closes it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use session::{Error, ErrorCode, NoticeKind, Outcome, Result, ToolCall, ToolResult, ToolService};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolkit::Listing;

use crate::milestones::{Milestone, Milestones};
use crate::state::State;
use crate::toolsets::Toolsets;

const MAX_CALLS: usize = 64;
/// How long a stopped call may take to interrupt its code before its client is answered anyway.
const WIND_DOWN: Duration = Duration::from_secs(2);
/// The name under which `positron-codex call` calls the tools.
pub const COMMAND_LINE_CLIENT: &str = "Command line";
const NOT_AGENTS: [&str; 2] = [COMMAND_LINE_CLIENT, session::DOCTOR_CLIENT];

pub(crate) struct Gate {
    pub toolsets: Toolsets,
    state: State,
    milestones: Arc<Milestones>,
    /// Cancelled while closed. Each opening brings a new one.
    closed: Mutex<CancellationToken>,
    /// Fires once the session asked for at launch has started or failed.
    ready: CancellationToken,
    permits: Semaphore,
}

impl Gate {
    pub fn closed(
        toolsets: Toolsets,
        state: State,
        milestones: Arc<Milestones>,
        ready: CancellationToken,
    ) -> Self {
        let closed = CancellationToken::new();
        closed.cancel();
        let permits = Semaphore::new(MAX_CALLS);
        Self { toolsets, state, milestones, closed: Mutex::new(closed), ready, permits }
    }

    pub fn open(&self) {
        let mut closed = self.closed.lock();
        if closed.is_cancelled() {
            *closed = CancellationToken::new();
        }
    }

    pub fn close(&self) {
        self.closed.lock().cancel();
    }

    /// After `close`: returns when the calls in flight have ended, or have had their time to.
    pub async fn drained(&self) {
        let _ = tokio::time::timeout(WIND_DOWN, self.permits.acquire_many(MAX_CALLS as u32)).await;
    }

    pub fn is_idle(&self) -> bool {
        self.permits.available_permits() == MAX_CALLS
    }

    async fn pass(&self, call: ToolCall, cancel: CancellationToken) -> Result<ToolResult> {
        let closed = self.closed.lock().clone();
        if closed.is_cancelled() {
            return Err(self.stopped());
        }
        if call.name == session::PING_TOOL {
            return Ok(ToolResult::new(json!({"pid": std::process::id()}).to_string(), None));
        }
        let _permit = self.permits.try_acquire().map_err(|_| too_many_calls())?;
        if !NOT_AGENTS.contains(&call.client.as_str())
            && self.milestones.reach(Milestone::AgentHasCalled)
        {
            self.state.update(|snapshot| snapshot.checklist.agent_has_called = true);
            self.state.withdraw(NoticeKind::FirstRun);
        }
        tokio::select! {
            biased;
            () = closed.cancelled() => return Err(self.stopped()),
            () = cancel.cancelled() => {
                return Err(Error::new(ErrorCode::Interrupted, "The call was cancelled. Nothing ran."));
            }
            () = self.ready.cancelled() => {}
        }

        let cancel = cancel.child_token();
        let lists_it = |listing: &Listing| listing.names().any(|name| name == call.name);
        let owner = self.toolsets.iter().find(|toolset| lists_it(&toolset.listing));
        let tools = &owner.unwrap_or(&self.toolsets[0]).tools;
        let mut answer = tools.call_tool(call, cancel.clone());
        if let Some(result) = closed.run_until_cancelled(&mut answer).await {
            return Ok(result);
        }
        cancel.cancel();
        let result = tokio::time::timeout(WIND_DOWN, answer).await;
        result.ok().filter(is_conclusive).ok_or_else(stopped_midway)
    }

    pub fn stopped(&self) -> Error {
        let problems = self.state.read(|snapshot| snapshot.settings_problems.join(" "));
        let message = format!(
            "The positron-codex server is stopped, so nothing ran. The user can start it from the \
             tray menu or with `positron-codex start`. {problems}"
        );
        Error::new(ErrorCode::ServerStopped, message.trim_end())
    }
}

#[async_trait]
impl ToolService for Gate {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        self.pass(call, cancel).await.unwrap_or_else(ToolResult::from)
    }
}

/// Whether a call that was stopped midway finished after all, or knows that nothing ran.
fn is_conclusive(result: &ToolResult) -> bool {
    matches!(result.outcome, Outcome::Success | Outcome::Failed(ErrorCode::ServerStopped))
}

fn stopped_midway() -> Error {
    let message = "The user stopped the positron-codex server during this call. Any code in it \
        may have run, in whole or in part, and a long job may still be running. Once the server \
        is started again, look at the session before you repeat it.";
    Error::new(ErrorCode::ServerStopped, message)
}

fn too_many_calls() -> Error {
    let message = format!(
        "{MAX_CALLS} calls are already in progress, so nothing ran. Try again when one has ended."
    );
    Error::new(ErrorCode::LimitReached, message)
}
