//! One call at a time runs code in a session, and only when the user is not using it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use session::{Error, ErrorCode, Result, Router, Session, SessionInfo, Source};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::busy::is_busy;
use crate::run::{INTERRUPT_GRACE, Runs};

pub const IDLE_WAIT: Duration = Duration::from_millis(750);
/// A plot takes a pane longer to draw, and that is no reason to turn an agent away.
const PANE_WAIT: Duration = Duration::from_secs(5);
const WHILE_BUSY: &str =
    "positron_session shows what is running, and with `wait_ms` waits for its end.";
const AT_PROMPT: &str =
    "positron_stack shows its frames and locals. Only the user can continue or quit.";

/// Held from the idle check to the last output.
pub struct Turn {
    pub session: SessionInfo,
    _held: OwnedMutexGuard<()>,
}

pub struct Turns {
    router: Arc<dyn Router>,
    runs: Arc<Runs>,
    locks: Mutex<HashMap<String, Weak<AsyncMutex<()>>>>,
}

impl Turns {
    pub fn new(router: Arc<dyn Router>, runs: Arc<Runs>) -> Self {
        Self { router, runs, locks: Mutex::default() }
    }

    fn lock_of(&self, session_id: &str) -> Arc<AsyncMutex<()>> {
        let mut locks = self.locks.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        locks.get(session_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.insert(session_id.to_owned(), Arc::downgrade(&lock));
            lock
        })
    }

    pub async fn take(&self, session: &dyn Session) -> Result<Turn> {
        let turn = self.take_even_in_debugger(session).await?;
        if turn.session.runtime.at_debugger_prompt {
            return Err(self.not_idle(&turn.session, "is at a debugger prompt", AT_PROMPT));
        }
        Ok(turn)
    }

    /// For a probe that is made to run at R's debugger prompt.
    pub async fn take_even_in_debugger(&self, session: &dyn Session) -> Result<Turn> {
        let deadline = Instant::now() + IDLE_WAIT;
        let lock = self.lock_of(session.info().id());
        let Ok(held) = timeout_at(deadline, lock.lock_owned()).await else {
            return Err(self.not_idle(&session.info(), "is busy with another call", WHILE_BUSY));
        };
        let mut info = session.wait_until_idle(deadline.duration_since(Instant::now())).await?;
        if info.source == Source::Positron && is_busy(&info) && serves_a_pane(session).await {
            info = session.wait_until_idle(PANE_WAIT).await?;
        }
        let state = info.runtime.state;
        if state.has_ended() {
            return Err(Error::new(
                ErrorCode::SessionEnded,
                "The session has ended and its state is lost, so nothing was run. \
                 Ask the user to start one.",
            ));
        }
        if !state.is_runnable() {
            if is_busy(&info) && session.running().await.is_ok_and(|it| it.at_debugger_prompt) {
                return Err(self.not_idle(&info, "is at a debugger prompt", AT_PROMPT));
            }
            return Err(self.not_idle(&info, &format!("is {state}"), WHILE_BUSY));
        }
        Ok(Turn { session: info, _held: held })
    }

    fn not_idle(&self, info: &SessionInfo, what: &str, advice: &str) -> Error {
        let next_step = match self.runs.unfinished(info.id()) {
            Some(run) => format!(
                "An agent's run `{}` has not ended: wait with positron_output, \
                 or stop it with positron_interrupt.",
                run.id
            ),
            None => advice.to_owned(),
        };
        let sessions = self.router.sessions();
        let others = sessions.iter().filter(|other| other.id() != info.id());
        let others = match others.map(SessionInfo::describe).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => none,
            listed => format!(" Other sessions, which have other variables: {listed}."),
        };
        let message =
            format!("Session {} {what}, so nothing was run. {next_step}{others}", info.describe());
        Error::new(ErrorCode::RuntimeNotIdle, message)
    }
}

/// Cancels `work` at `deadline`, and gives it a moment to stop.
pub async fn interrupt_at<T, F: Future<Output = Result<T>>>(
    deadline: Instant,
    cancel: CancellationToken,
    work: impl FnOnce(CancellationToken) -> F,
) -> Result<T> {
    let mut work = std::pin::pin!(work(cancel.clone()));
    if let Ok(result) = timeout_at(deadline, &mut work).await {
        return result;
    }
    cancel.cancel();
    match timeout(INTERRUPT_GRACE, work).await {
        Ok(Err(Error { code: ErrorCode::Interrupted, .. })) | Err(_) => Err(Error::new(
            ErrorCode::TimedOut,
            "The session did not answer in time, so we stopped waiting. Ask for less, \
             or have the user raise execution_timeout_ms.",
        )),
        Ok(result) => result,
    }
}

/// Busy, but with nothing that the console shows.
async fn serves_a_pane(session: &dyn Session) -> bool {
    session.running().await.is_ok_and(|it| it.when.is_none() && !it.is_withheld)
}
