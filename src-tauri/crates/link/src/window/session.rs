//! A session in a Positron window, as one call sees it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::{
    CellAddress, Error, ErrorCode, Evaluation, HistoryEntry, IdePart, Image, NativeTableSummary,
    NewestDisplay, Result, RunEvent, RunRequest, Running, Session, SessionInfo, SessionState,
    Variable, milliseconds_now,
};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::others::FirstCount;
use super::requests::{ANSWER_LIMIT, Code};
use super::run::WindowRun;
use super::{Link, State, Window};
use crate::peer::Fault;
use crate::protocol::ToWindow;

/// Positron puts no limit on a native call, which waits for as long as the interpreter is busy.
const BUSY_LIMIT: Duration = Duration::from_secs(3);
/// How long interrupted code gets to answer, before we stop waiting for it.
const INTERRUPT_LIMIT: Duration = Duration::from_secs(3);
/// Not every runtime announces its states, so a call that waits for one also asks.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

pub struct WindowSession {
    window: Arc<Window>,
    picked: SessionInfo,
    has_sent_code: AtomicBool,
    /// While held, a late `cancel` reaches code that Positron has stopped waiting for.
    abandoned: Mutex<Option<DropGuard>>,
    first_count: OnceLock<FirstCount>,
    executed_code: Mutex<String>,
}

#[async_trait]
impl Session for WindowSession {
    fn info(&self) -> SessionInfo {
        self.info_in(&self.window.state.borrow())
    }

    async fn wait_until_idle(&self, limit: Duration) -> Result<SessionInfo> {
        let started = Instant::now();
        let is_settled = |state: &State| {
            let state = self.info_in(state).runtime.state;
            state.is_runnable() || state.has_ended()
        };
        let mut states = self.window.state.subscribe();
        let mut is_fresh = self.window.is_freshly_described();
        loop {
            if !std::mem::take(&mut is_fresh) {
                self.window.describe().await.map_err(|fault| self.explain(fault))?;
            }
            let pause = ASK_AGAIN_AFTER.min(limit.saturating_sub(started.elapsed()));
            let has_settled = timeout(pause, states.wait_for(is_settled)).await.is_ok();
            if has_settled || started.elapsed() >= limit {
                return Ok(self.info());
            }
        }
    }

    async fn evaluate(&self, code: &str, cancel: &CancellationToken) -> Result<Evaluation> {
        let link = self.link().await?;
        let run_id = uuid::Uuid::new_v4().to_string();
        let request = ToWindow::Evaluate {
            session_id: self.id(),
            run_id: run_id.clone(),
            code: code.to_owned(),
        };
        let pending = link.peer.request(&request).map_err(|fault| self.explain(fault))?;
        self.note_code_sent();
        let mut hidden = HiddenCode { link: link.clone(), run_id: Some(run_id) };
        let giving_up = async {
            cancel.cancelled().await;
            hidden.interrupt();
            sleep(INTERRUPT_LIMIT).await;
        };
        let answer = tokio::select! {
            answer = pending.answer() => answer,
            () = giving_up => Ok(Evaluation::Abandoned),
        };
        self.window.mark_stale();
        match answer {
            Ok(Evaluation::Abandoned) => self.interrupt_later(hidden, cancel.clone()),
            Ok(_) | Err(Fault::Refused(_)) => hidden.leave(),
            Err(Fault::Closed | Fault::Stalled) => hidden.interrupt(),
        }
        answer.map_err(|fault| self.explain(fault))
    }

    async fn execute(
        &self,
        request: RunRequest,
        interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>> {
        self.start_run(request, None, interrupt).await
    }

    async fn run_cell(
        &self,
        cell: CellAddress,
        request: RunRequest,
        interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>> {
        self.start_run(request, Some(cell), interrupt).await
    }

    async fn history(&self, max_entries: usize) -> Result<Vec<HistoryEntry>> {
        self.read(ToWindow::History { session_id: self.id(), max_entries }).await
    }

    fn restarted_at(&self) -> Option<u64> {
        self.window.state.borrow().generations.restarted_at(self.picked.id())
    }

    async fn running(&self) -> Result<Running> {
        self.read(ToWindow::Running { session_id: self.id() }).await
    }

    async fn runs_by_others(&self) -> Result<u64> {
        let asked_at = milliseconds_now();
        let count = self.read(ToWindow::RunsByOthers { session_id: self.id() }).await?;
        let activation_id = self.window.state.borrow().report.activation_id.clone();
        let this_count = || FirstCount { count, activation_id: activation_id.clone(), asked_at };
        let first = self.first_count.get_or_init(this_count);
        if first.activation_id == activation_id {
            return Ok(count);
        }
        let newest = self.history(2).await?;
        Ok(first.after_reload(count, &newest, &self.executed_code.lock()))
    }

    async fn variables(&self, access_keys: &[String]) -> Result<Vec<Variable>> {
        let access_keys = access_keys.to_vec();
        self.read_interpreter(ToWindow::Variables { session_id: self.id(), access_keys }).await
    }

    async fn table_summary(&self, access_key: &str) -> Result<NativeTableSummary> {
        let access_key = access_key.to_owned();
        self.read_interpreter(ToWindow::TableSummary { session_id: self.id(), access_key }).await
    }

    async fn current_plot(&self) -> Result<Option<Image>> {
        self.read(ToWindow::Plot {}).await
    }

    async fn newest_display(&self) -> Result<Option<NewestDisplay>> {
        self.read(ToWindow::Display { session_id: self.id() }).await
    }

    async fn refuse_if_excluded(&self, path: &str) -> Result<()> {
        self.read(ToWindow::CheckFile { path: path.to_owned() }).await
    }

    async fn ide_context(&self, part: IdePart) -> Result<Value> {
        self.read(ToWindow::Context { part }).await
    }
}

impl WindowSession {
    pub fn new(window: Arc<Window>, picked: SessionInfo) -> Self {
        Self {
            window,
            picked,
            has_sent_code: AtomicBool::default(),
            abandoned: Mutex::default(),
            first_count: OnceLock::new(),
            executed_code: Mutex::default(),
        }
    }

    fn id(&self) -> String {
        self.picked.id().to_owned()
    }

    async fn start_run(
        &self,
        request: RunRequest,
        cell: Option<CellAddress>,
        interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>> {
        let link = self.window.link().await;
        let link = link.map_err(|fault| self.window.explain(fault, Code::NotSent))?;
        self.note_code_sent();
        self.executed_code.lock().clone_from(&request.code);
        WindowRun::start(self.window.clone(), link, self.id(), request, cell, interrupt).await
    }

    /// A session that its window no longer lists has ended.
    fn info_in(&self, state: &State) -> SessionInfo {
        state.session(self.picked.id()).unwrap_or_else(|| {
            let mut info = self.picked.clone();
            info.runtime.state = SessionState::Exited;
            info
        })
    }

    async fn link(&self) -> Result<Arc<Link>> {
        self.window.link().await.map_err(|fault| self.explain(fault))
    }

    async fn read_interpreter<T: DeserializeOwned>(&self, request: ToWindow) -> Result<T> {
        let still_busy = async {
            if !self.info().runtime.state.is_runnable() {
                let info = self.wait_until_idle(BUSY_LIMIT).await?;
                if !info.runtime.state.is_runnable() {
                    return Err(not_ready(&info));
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            answer = self.read(request) => answer,
            refusal = still_busy => refusal,
        }
    }

    async fn read<T: DeserializeOwned>(&self, request: ToWindow) -> Result<T> {
        let answer = timeout(ANSWER_LIMIT, self.window.read(&request, |_| ())).await;
        let answer = answer.map_err(|_| unanswered("Try again once the session is idle."))?;
        answer.map_err(|fault| self.explain(fault))
    }

    /// The window ignores the interrupt once the session has been idle again.
    fn interrupt_later(&self, mut hidden: HiddenCode, cancel: CancellationToken) {
        let superseded = CancellationToken::new();
        *self.abandoned.lock() = Some(superseded.clone().drop_guard());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = cancel.cancelled() => hidden.interrupt(),
                () = superseded.cancelled() => hidden.leave(),
            }
        });
    }

    fn note_code_sent(&self) {
        self.has_sent_code.store(true, Relaxed);
        self.abandoned.lock().take();
        self.window.mark_stale();
    }

    fn explain(&self, fault: Fault) -> Error {
        let code = if self.has_sent_code.load(Relaxed) { Code::MayHaveRun } else { Code::NotSent };
        self.window.explain(fault, code)
    }
}

/// An evaluation in flight. The user cannot see it, so it is interrupted if we stop following it.
struct HiddenCode {
    link: Arc<Link>,
    run_id: Option<String>,
}

impl HiddenCode {
    fn interrupt(&mut self) {
        if let Some(run_id) = self.run_id.take() {
            self.link.peer.notify(&ToWindow::Interrupt { run_id });
        }
    }

    fn leave(mut self) {
        self.run_id = None;
    }
}

impl Drop for HiddenCode {
    fn drop(&mut self) {
        self.interrupt();
    }
}

fn not_ready(info: &SessionInfo) -> Error {
    let session = info.describe();
    if info.runtime.state.has_ended() {
        let message = format!("Session {session} has ended, and its state is lost.");
        return Error::new(ErrorCode::SessionEnded, message);
    }
    let message = format!("Session {session} cannot answer now. Try again once it is idle.");
    Error::new(ErrorCode::RuntimeNotIdle, message)
}

pub(super) fn unanswered(advice: &str) -> Error {
    let seconds = ANSWER_LIMIT.as_secs();
    Error::new(ErrorCode::TimedOut, format!("Positron did not answer in {seconds} s. {advice}"))
}
