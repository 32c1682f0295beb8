//! The look before and after a run that tells what it changed. It never fails the run.

use std::sync::Arc;
use std::time::Duration;

use session::{Error, ErrorCode, Evaluation, Result, RunOutcome, Session};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::call::{LiveSessions, SessionCall};
use crate::run::Ending;
use crate::turn::{IDLE_WAIT, interrupt_at};

/// The probes keep to a far shorter budget of their own; this is for when they cannot.
const LONGEST_PROBE: Duration = Duration::from_secs(20);
/// Shorter, because this is where a frozen interpreter is first noticed.
const LONGEST_TAKE: Duration = Duration::from_secs(4);
const LONGEST_SIGN_OF_LIFE: Duration = Duration::from_secs(2);
const FIRST_RELEASE_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RELEASE_PAUSE: Duration = Duration::from_secs(30);

pub struct Checkpoint {
    live: LiveSessions,
    session: Arc<dyn Session>,
    run_id: String,
    memory_mb: u64,
    /// Why none was taken.
    skipped: Option<String>,
    runs_by_others: Option<u64>,
    /// Until it is finished, it keeps every variable alive in the interpreter.
    holds_everything: bool,
}

impl Checkpoint {
    /// Fails only if the session itself is no longer fit to run the code.
    pub async fn take(call: &SessionCall, held: Arc<dyn Session>) -> Result<Self> {
        let (session, run_id) = (&*held, &call.recorder.id());
        let memory_mb = call.settings.checkpoint_memory_mb;
        let runs_by_others = session.runs_by_others().await.ok();
        let deadline = Instant::now() + LONGEST_TAKE;
        let taken = interrupt_at(deadline, CancellationToken::new(), |cancel| async move {
            probes::checkpoint::take(session, run_id, memory_mb, &cancel).await
        });
        let skipped = match taken.await {
            Ok(skipped) => skipped,
            Err(error) if error.code == ErrorCode::RuntimeNotIdle => return Err(error),
            Err(error) if is_unreachable(&error) => {
                let message = format!("Your code was not sent. Just before it: {error}");
                return Err(Error::new(error.code, message));
            }
            Err(error) if error.code == ErrorCode::TimedOut && !answers(session).await => {
                let message = "The session does not answer, so your code was not sent. \
                               Ask the user to look at their console.";
                return Err(Error::new(error.code, message));
            }
            Err(error) if error.code == ErrorCode::TimedOut => {
                Some("The checkpoint took too long.".to_owned())
            }
            Err(error) => Some(error.message),
        };
        Ok(Self {
            live: call.live.clone(),
            session: held,
            run_id: run_id.clone(),
            memory_mb,
            holds_everything: skipped.is_none(),
            skipped,
            runs_by_others,
        })
    }

    pub async fn finish(mut self, outcome: &RunOutcome) -> Ending {
        if matches!(outcome, RunOutcome::Failed { error } if is_unreachable(error)) {
            return Ending::default();
        }
        self.compare().await.unwrap_or_else(|why| Ending {
            note: Some(format!("What changed is not known, and cannot be undone. {why}")),
            ..Ending::default()
        })
    }

    /// A failure is in our own words: a probe's "nothing was run" would seem to be about the code.
    async fn compare(&mut self) -> Result<Ending, String> {
        const NOT_FREE: &str = "The session was not free right after the run.";
        let (session, run_id, memory_mb) = (&*self.session, &self.run_id, self.memory_mb);
        let after = session.wait_until_idle(IDLE_WAIT).await.or(Err(NOT_FREE))?.runtime;
        if let Some(why) = self.skipped.take() {
            return Err(why);
        }
        if after.at_debugger_prompt || !after.state.is_runnable() {
            return Err(NOT_FREE.to_owned());
        }
        let finished = bounded(|cancel| async move {
            probes::checkpoint::finish(session, run_id, memory_mb, &cancel).await
        });
        let finished = finished.await.map_err(|error| match error.code {
            ErrorCode::Failed => error.message,
            _ => NOT_FREE.to_owned(),
        })?;
        self.holds_everything = false;
        let mut ending = Ending {
            changes: Some(finished.changes),
            undoable: finished.undoable,
            ..Ending::default()
        };
        if ending.touched_anything() {
            ending.note = self.why_no_undo(finished.undoable).await.map(str::to_owned);
            ending.undoable &= ending.note.is_none();
        }
        Ok(ending)
    }

    async fn why_no_undo(&self, has_old_values: bool) -> Option<&'static str> {
        // What the user typed during our run was queued, and ran before we could look again.
        let now = self.session.runs_by_others().await.ok();
        if now.is_none() || now != self.runs_by_others {
            Some(
                "The user may have run code at the same time, so `changes` may hold theirs, and there is no undo.",
            )
        } else if self.memory_mb == 0 {
            Some("Undo is turned off in the settings.")
        } else if !has_old_values {
            Some("The old values could not be kept, so there is no undo.")
        } else {
            None
        }
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        if self.holds_everything {
            tokio::spawn(release_when_free(
                self.live.clone(),
                self.session.clone(),
                self.run_id.clone(),
            ));
        }
    }
}

/// Otherwise the user's own `rm()` would free no memory until the next run.
async fn release_when_free(live: LiveSessions, session: Arc<dyn Session>, run_id: String) {
    let (session, run_id) = (&*session, &run_id);
    let mut pause = FIRST_RELEASE_PAUSE;
    while live.router.sessions().iter().any(|listed| listed.id() == session.info().id()) {
        sleep(pause).await;
        pause = LONGEST_RELEASE_PAUSE.min(pause * 2);
        let released = async {
            let _turn = live.turns.take(session).await?;
            bounded(
                |cancel| async move { probes::checkpoint::abandon(session, run_id, &cancel).await },
            )
            .await
        };
        use ErrorCode::{LinkLost, LinkStalled, RuntimeNotIdle};
        if !released
            .await
            .is_err_and(|error| matches!(error.code, LinkLost | LinkStalled | RuntimeNotIdle))
        {
            return;
        }
    }
}

async fn answers(session: &dyn Session) -> bool {
    let never = CancellationToken::new();
    let empty_text = tokio::time::timeout(LONGEST_SIGN_OF_LIFE, session.evaluate("''", &never));
    matches!(empty_text.await, Ok(Ok(Evaluation::Value { .. })))
}

fn is_unreachable(error: &Error) -> bool {
    use ErrorCode::{LinkLost, LinkStalled, SessionEnded, SessionNotFound};
    matches!(error.code, LinkLost | LinkStalled | SessionEnded | SessionNotFound)
}

/// A probe that keeps or restores the user's values is not cut short because a client has gone.
pub async fn bounded<T, F: Future<Output = Result<T>>>(
    work: impl FnOnce(CancellationToken) -> F,
) -> Result<T> {
    interrupt_at(Instant::now() + LONGEST_PROBE, CancellationToken::new(), work).await
}
