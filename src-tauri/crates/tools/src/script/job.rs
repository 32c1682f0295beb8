//! A script that is being verified, or is too long for one result. It outlasts its call.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_with::skip_serializing_none;
use session::{Error, ErrorCode, Result, SCRIPT_GOES_ON, SessionInfo};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use toolkit::budget::fit;
use toolkit::{Answer, Call, Note};

use super::verify::{Progress, Verdict};
use crate::run::{INTERRUPT_GRACE, Status};

const MOST_KEPT: usize = 16;
const MOST_REPLAYS: usize = 2;
const LONGEST_REPLAY: Duration = Duration::from_secs(6 * 3600);
/// A page has this much of the script even if the verdict leaves no room, so that paging ends.
const SHORTEST_PAGE: usize = 200;

/// Newest first.
#[derive(Default)]
pub struct Jobs(Mutex<VecDeque<Arc<Job>>>);

pub struct Job {
    pub id: String,
    session: SessionInfo,
    pub progress: Progress,
    interrupt: CancellationToken,
    made: watch::Sender<Option<Result<Arc<Made>>>>,
}

pub struct Made {
    pub text: String,
    /// How many statements it has, and how many stand in the history.
    pub statements: [usize; 2],
    pub verdict: Option<Verdict>,
    pub note: Option<Note>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct ScriptReport {
    status: Status,
    script: Option<String>,
    statements: Option<usize>,
    statements_in_history: Option<usize>,
    #[serde(flatten)]
    verdict: Option<Verdict>,
    run_id: Option<String>,
    next_offset: Option<usize>,
    note: Option<Note>,
}

impl Jobs {
    /// The activity entry stays open, with its Interrupt, for as long as `work` takes.
    pub fn start<F: Future<Output = Result<Made>> + Send + 'static>(
        &self,
        call: &Call,
        session: SessionInfo,
        is_replay: bool,
        work: impl FnOnce(Arc<Job>) -> F,
    ) -> Result<Arc<Job>> {
        call.check_client()?;
        let mut kept = self.0.lock();
        let running = Vec::from_iter(kept.iter().filter(|it| !it.has_ended()).map(|it| &*it.id));
        if is_replay && running.len() >= MOST_REPLAYS {
            let message = format!(
                "These replays are still running: {}. Wait for one with positron_output, or stop \
                 it with positron_interrupt.",
                running.join(", ")
            );
            return Err(Error::new(ErrorCode::LimitReached, message));
        }
        let recorder = call.detach();
        recorder.update(|entry| entry.detail.interruptible = is_replay);
        let (progress, interrupt, made) = Default::default();
        let job = Arc::new(Job { id: recorder.id(), session, progress, interrupt, made });
        kept.push_front(job.clone());
        if let Some(oldest) = kept.iter().rposition(|it| it.has_ended())
            && kept.len() > MOST_KEPT
        {
            kept.remove(oldest);
        }
        let (work, driven) = (timeout(LONGEST_REPLAY, work(job.clone())), job.clone());
        tokio::spawn(async move {
            let stopped = |code, why| {
                let next = "so nothing was compared. Without `verify` you still get the script.";
                Err(Error::new(code, format!("The replay {why}, {next}")))
            };
            let made = match driven.interrupt.run_until_cancelled(work).await {
                Some(Ok(made)) => made.map(Arc::new),
                Some(Err(_)) => stopped(ErrorCode::TimedOut, "took over six hours"),
                None => stopped(ErrorCode::Interrupted, "was stopped"),
            };
            recorder.finish(made.as_ref().err().map(|error| error.code).into(), |_| {});
            driven.progress.lock().take();
            driven.made.send_replace(Some(made));
        });
        Ok(job)
    }

    pub fn find(&self, run_id: &str) -> Option<Arc<Job>> {
        self.0.lock().iter().find(|job| job.id == run_id).cloned()
    }
}

impl Job {
    fn has_ended(&self) -> bool {
        self.made.borrow().is_some()
    }

    async fn wait_until(&self, deadline: Instant) {
        let _ = timeout_at(deadline, self.made.subscribe().wait_for(Option::is_some)).await;
    }

    pub async fn stop(&self) -> Status {
        self.interrupt.cancel();
        self.wait_until(Instant::now() + INTERRUPT_GRACE).await;
        match &*self.made.borrow() {
            None => Status::Running,
            Some(Ok(_)) => Status::Success,
            Some(Err(error)) if error.code == ErrorCode::Interrupted => Status::Interrupted,
            Some(Err(_)) => Status::Error,
        }
    }

    /// Waits until `deadline` at most, then gives the script from `offset` on.
    pub async fn report(
        &self,
        call: &Call,
        deadline: Instant,
        offset: usize,
    ) -> Result<Answer<ScriptReport>> {
        if call.settings.private_data {
            return Err(Error::private("A script may quote data, so it is withheld."));
        }
        call.answers_from(&self.session);
        call.client_gone.run_until_cancelled(self.wait_until(deadline)).await;
        let made = self.made.borrow().clone().transpose()?;
        let Some(made) = made else { return Ok(self.running().into()) };
        let rest = made.text.get(offset..).ok_or_else(|| {
            Error::invalid_argument("`offset` is not within the script. Pass the last next_offset.")
        })?;
        let page = |allowance: usize| {
            let page = &rest[..rest.floor_char_boundary(allowance.max(SHORTEST_PAGE))];
            let next_offset = (page.len() < rest.len()).then_some(offset + page.len());
            let mut note = made.note.clone().filter(|_| offset == 0);
            if next_offset.is_some() {
                Note::add(&mut note, SCRIPT_GOES_ON);
            }
            ScriptReport {
                status: Status::Success,
                script: Some(page.to_owned()),
                statements: Some(made.statements[0]),
                statements_in_history: Some(made.statements[1]),
                verdict: made.verdict.clone().filter(|_| offset == 0),
                run_id: next_offset.map(|_| self.id.clone()),
                next_offset,
                note,
            }
        };
        Ok(fit(call.budget(), page).into())
    }

    fn running(&self) -> ScriptReport {
        let replay = self.progress.lock().clone();
        let place = replay.and_then(|(scratch, lines)| Some((scratch.line()?, lines)));
        let place = place.map(|(line, lines)| format!(", at line {line} of {lines}"));
        let mut note = None;
        let advice =
            "Wait with positron_output and this run_id, or stop it with positron_interrupt.";
        Note::add(&mut note, format!("The replay goes on{}. {advice}", place.unwrap_or_default()));
        ScriptReport {
            status: Status::Running,
            script: None,
            statements: None,
            statements_in_history: None,
            verdict: None,
            run_id: Some(self.id.clone()),
            next_offset: None,
            note,
        }
    }
}
