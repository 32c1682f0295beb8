//! The look before and after a run that tells what it changed. It never fails the run.

use std::sync::Arc;
use std::time::Duration;

use probes::checkpoint::Finished;
use probes::error_watch::{self, Noted};
use session::{
    Error, ErrorCode, Evaluation, Result, RunOutcome, Session, SessionInfo, SessionState, Source,
};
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
const LONGEST_DRAWING: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const FIRST_RELEASE_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RELEASE_PAUSE: Duration = Duration::from_secs(30);
/// From this much, the result says how to free it: after a removal, and after any other change.
const NOTABLE_MB: [u64; 2] = [10, 100];

pub struct Checkpoint {
    live: LiveSessions,
    session: Arc<dyn Session>,
    run_id: String,
    memory_mb: u64,
    /// Why none was taken.
    skipped: Option<String>,
    runs_by_others: Option<u64>,
    /// The code, while R watches for its error.
    watched: Option<String>,
    /// Until it is finished, it keeps every variable alive in the interpreter.
    holds_everything: bool,
}

impl Checkpoint {
    /// Fails only if the session itself is no longer fit to run the code.
    pub async fn take(call: &SessionCall, held: Arc<dyn Session>, code: &str) -> Result<Self> {
        let (session, run_id) = (&*held, &call.recorder.id());
        let memory_mb = call.settings.checkpoint_memory_mb;
        let runs_by_others = session.runs_by_others().await.ok();
        let deadline = Instant::now() + LONGEST_TAKE;
        let is_watched = call.settings.private_data && session.info().runtime.language == "r";
        let taken = interrupt_at(deadline, CancellationToken::new(), |cancel| async move {
            // Outside the checkpoint, which would take its option for a change of the code's.
            if is_watched {
                error_watch::watch(session, &cancel).await?;
            }
            probes::checkpoint::take(session, run_id, code, memory_mb, &cancel).await
        });
        let skipped = match taken.await {
            Ok(skipped) => skipped,
            Err(error) if error.code == ErrorCode::RuntimeNotIdle => return Err(error),
            Err(error) if is_unlinked(&error) || has_ended(&error) => {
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
            watched: is_watched.then(|| code.to_owned()),
        })
    }

    pub async fn finish(mut self, outcome: &RunOutcome) -> Ending {
        if matches!(outcome, RunOutcome::Failed { error } if has_ended(error)) {
            return Ending::default();
        }
        let ending = self.compare().await.unwrap_or_else(|why| Ending {
            note: Some(format!("What changed is not known, and cannot be undone. {why}")),
            ..Ending::default()
        });
        Ending { error: self.noted_error().await.unwrap_or_default(), ..ending }
    }

    async fn noted_error(&self) -> Option<Noted> {
        let (session, code) = (&*self.session, self.watched.as_ref()?);
        let now = session.wait_until_idle(IDLE_WAIT).await.ok()?.runtime;
        if now.at_debugger_prompt || !now.state.is_runnable() {
            return None;
        }
        bounded(|cancel| async move { error_watch::finish(session, code, &cancel).await })
            .await
            .ok()
    }

    async fn compare(&mut self) -> Result<Ending, String> {
        let (session, run_id) = (&*self.session, &self.run_id);
        let finished = self.look_again().await?;
        self.holds_everything = false;
        for run in finished.dropped.iter().filter_map(|id| self.live.runs.find(Some(id), None).ok())
        {
            run.close_undo("Its old values are gone: later runs took their room.");
        }
        let has_removed = !finished.changes.removed.is_empty();
        let mut ending = Ending {
            changes: Some(finished.changes),
            shapes: finished.shapes,
            state_changes: finished.state_changes,
            undoable: finished.undoable,
            ..Ending::default()
        };
        if ending.touched_anything() {
            ending.note = self.why_no_undo(finished.undoable).await.map(str::to_owned);
            ending.undoable &= ending.note.is_none();
        }
        if ending.undoable {
            ending.held_mb = finished.held_bytes >> 20;
        } else if finished.undoable {
            let _ = forget(session, run_id).await;
        }
        if ending.held_mb >= NOTABLE_MB[usize::from(!has_removed)] {
            let how =
                "Undo keeps `held_mb` in memory. To free it: positron_undo with forget: true.";
            ending.note = Some(how.to_owned());
        }
        Ok(ending)
    }

    /// A probe's own error is replaced, since its "nothing was run" would seem to be about the code.
    async fn look_again(&self) -> Result<Finished, String> {
        const NOT_FREE: &str = "The session was not free right after the run.";
        let (session, run_id, memory_mb) = (&*self.session, &self.run_id, self.memory_mb);
        let deadline = Instant::now() + LONGEST_DRAWING;
        loop {
            let after = self.wait_for_panes(deadline).await.or(Err(NOT_FREE))?.runtime;
            if let Some(why) = &self.skipped {
                return Err(why.clone());
            }
            if after.at_debugger_prompt || !after.state.is_runnable() {
                return Err(NOT_FREE.to_owned());
            }
            let finished = self.when_linked(|| {
                bounded(|cancel| async move {
                    probes::checkpoint::finish(session, run_id, memory_mb, &cancel).await
                })
            });
            match finished.await.map_err(|error| (error.code, error.message)) {
                Ok(finished) => return Ok(finished),
                // A pane may begin to draw just ahead of the probe.
                Err((ErrorCode::RuntimeNotIdle, _)) if Instant::now() < deadline => {}
                Err((ErrorCode::Failed, message)) => return Err(message),
                Err(_) => return Err(NOT_FREE.to_owned()),
            }
        }
    }

    /// Drawing a run's plot keeps the session busy after it. The user's code is not waited for.
    async fn wait_for_panes(&self, deadline: Instant) -> Result<SessionInfo> {
        loop {
            let info = self.when_linked(|| self.session.wait_until_idle(IDLE_WAIT)).await?;
            let is_drawing = info.source == Source::Positron
                && info.runtime.state == SessionState::Busy
                && Instant::now() < deadline
                && self
                    .session
                    .runs_by_others()
                    .await
                    .is_ok_and(|now| Some(now) == self.runs_by_others);
            if !is_drawing {
                return Ok(info);
            }
        }
    }

    /// A window may stall or reload for minutes, and its session still holds the checkpoint.
    async fn when_linked<T, F: Future<Output = Result<T>>>(
        &self,
        ask: impl Fn() -> F,
    ) -> Result<T> {
        loop {
            match ask().await {
                Err(error) if is_unlinked(&error) && is_listed(&self.live, &*self.session) => {
                    sleep(RETRY_PAUSE).await;
                }
                answer => return answer,
            }
        }
    }

    async fn why_no_undo(&self, has_old_values: bool) -> Option<&'static str> {
        // What the user typed during our run was queued, and ran before we could look again.
        let now = self.when_linked(|| self.session.runs_by_others()).await.ok();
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
    while is_listed(&live, session) {
        sleep(pause).await;
        pause = LONGEST_RELEASE_PAUSE.min(pause * 2);
        let released = async {
            let _turn = live.turns.take(session).await?;
            bounded(
                |cancel| async move { probes::checkpoint::abandon(session, run_id, &cancel).await },
            )
            .await
        };
        let is_held_up =
            |error: Error| is_unlinked(&error) || error.code == ErrorCode::RuntimeNotIdle;
        if !released.await.is_err_and(is_held_up) {
            return;
        }
    }
}

async fn answers(session: &dyn Session) -> bool {
    let never = CancellationToken::new();
    let empty_text = tokio::time::timeout(LONGEST_SIGN_OF_LIFE, session.evaluate("''", &never));
    matches!(empty_text.await, Ok(Ok(Evaluation::Value { .. })))
}

fn is_listed(live: &LiveSessions, session: &dyn Session) -> bool {
    live.router.sessions().iter().any(|listed| listed.id() == session.info().id())
}

fn is_unlinked(error: &Error) -> bool {
    matches!(error.code, ErrorCode::LinkLost | ErrorCode::LinkStalled)
}

pub fn has_ended(error: &Error) -> bool {
    matches!(error.code, ErrorCode::SessionEnded | ErrorCode::SessionNotFound)
}

pub async fn forget(session: &dyn Session, run_id: &str) -> Result<()> {
    bounded(|cancel| async move { probes::checkpoint::forget(session, run_id, &cancel).await })
        .await
}

/// A probe that keeps or restores the user's values is not cut short because a client has gone.
pub async fn bounded<T, F: Future<Output = Result<T>>>(
    work: impl FnOnce(CancellationToken) -> F,
) -> Result<T> {
    interrupt_at(Instant::now() + LONGEST_PROBE, CancellationToken::new(), work).await
}
