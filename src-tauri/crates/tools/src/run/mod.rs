//! A run of the agent's code. It lives in a task of its own, so it can outlast its call.

mod cutter;
mod registry;
mod report;
mod signature;
mod spool;
mod transcript;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use probes::error_watch::Noted;
use serde::Serialize;
use serde_json::Value;
use session::{
    Changes, Display, Error, ErrorCode, Image, OnTimeout, Result, Returns, RunEvent, RunOutcome,
    SessionInfo, Shapes, Source, milliseconds_now,
};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use toolkit::displays::DisplayText;
use toolkit::text::strip_ansi;
use toolkit::{Call, Recorder};

pub use self::registry::Runs;
pub use self::report::{PlotItem, Report, Status};
pub use self::signature::Signature;
use self::transcript::Transcript;

/// How long interrupted code gets to stop before we answer without it.
pub const INTERRUPT_GRACE: Duration = Duration::from_secs(4);
/// How long a call waits to learn what its code changed. The window may have gone just then.
const LONGEST_COMPARISON: Duration = Duration::from_secs(10);

pub struct Run {
    pub id: String,
    pub session: SessionInfo,
    pub mode: Mode,
    pub interrupt: CancellationToken,
    pub signature: Arc<Signature>,
    limit: Limit,
    is_private: bool,
    timed_out: AtomicBool,
    pub began: Instant,
    recorder: Arc<Recorder>,
    state: watch::Sender<State>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Mode {
    #[serde(rename = "silent")]
    Silent,
    #[serde(rename = "non-interactive")]
    Visible,
}

#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub timeout: Duration,
    pub on_timeout: OnTimeout,
}

impl Limit {
    pub fn new(call: &Call, timeout_ms: Option<u64>, on_timeout: Option<OnTimeout>) -> Self {
        let timeout_ms = timeout_ms.unwrap_or(call.settings.execution_timeout_ms);
        let on_timeout = on_timeout.unwrap_or(call.settings.on_timeout);
        Self { timeout: Duration::from_millis(timeout_ms), on_timeout }
    }
}

#[derive(Default)]
pub struct State {
    started: bool,
    transcript: Transcript,
    /// The printed value by MIME type; for a silent run, the value itself.
    pub value: Value,
    /// A silent run's value as the console would print it.
    pub text: String,
    /// The interpreter cut a silent run's answer.
    pub cut_at_source: bool,
    /// The forms of a silent run's value that were asked for.
    pub returns: Returns,
    /// What the agent should know of a silent run's answer.
    pub caveat: Option<&'static str>,
    /// The notebook's cell that holds the code.
    pub cell: Option<RunCell>,
    pane_plot: Option<Image>,
    foreground_changed: bool,
    /// Why nothing is heard of the run just now.
    lost_contact: Option<Error>,
    was_reloaded: bool,
    /// Set when the code has stopped, which is a moment before the run has ended.
    outcome: Option<(RunOutcome, Duration)>,
    /// We had asked for an interrupt by then. Code can catch one and go on, as IPython's `!` does.
    was_interrupted: bool,
    /// The caller is told how the code ended, even if what it changed is still unknown.
    is_comparison_late: bool,
    ending: Option<Ending>,
}

#[derive(Debug, Clone, Serialize)]
pub struct RunCell {
    pub index: usize,
    pub id: String,
    /// It was added for this run.
    #[serde(skip)]
    pub is_new: bool,
}

/// What we found out after the code had stopped.
#[derive(Debug, Clone, Default)]
pub struct Ending {
    pub changes: Option<Changes>,
    pub shapes: BTreeMap<String, Shapes>,
    pub state_changes: Vec<String>,
    /// Those of them that can still be put back, after its variables have been.
    pub state_left: Vec<String>,
    pub held_mb: u64,
    pub undoable: bool,
    pub undone: bool,
    /// Why there are no changes or no undo, or how to free what undo holds.
    pub note: Option<String>,
    /// What R tells of its error only if it is watched.
    pub error: Noted,
}

impl Run {
    pub fn new(
        call: &Call,
        session: SessionInfo,
        mode: Mode,
        limit: Limit,
        folder: &Path,
    ) -> Arc<Self> {
        call.recorder.update(|entry| entry.detail.interruptible = true);
        let state = State { transcript: Transcript::new(folder), ..State::default() };
        Arc::new(Self {
            id: call.recorder.id(),
            signature: Arc::new(Signature::new(call, &session)),
            session,
            mode,
            interrupt: CancellationToken::new(),
            limit,
            is_private: call.settings.private_data,
            timed_out: AtomicBool::new(false),
            began: Instant::now(),
            recorder: call.detach(),
            state: watch::Sender::new(state),
        })
    }

    /// `work` feeds the run its events, and ends with what it changed.
    pub async fn drive(&self, work: impl Future<Output = Result<Ending>>) {
        let mut work = std::pin::pin!(work);
        let ending = tokio::select! {
            ending = &mut work => ending,
            () = sleep(self.limit.timeout), if self.limit.on_timeout == OnTimeout::Interrupt => {
                self.time_out();
                work.await
            }
        };
        let ending = ending.inspect_err(|error| self.fail(error.clone())).unwrap_or_default();
        let (failure, plot) = {
            let state = self.state.borrow();
            (
                self.failure(&state),
                state.pane_plot.as_ref().or(state.transcript.last_plot()).cloned(),
            )
        };
        self.recorder.finish(failure.into(), |entry| {
            entry.detail.plot = plot;
            entry.detail.undoable = ending.undoable;
            entry.detail.changes.clone_from(&ending.changes);
            entry.detail.shapes.clone_from(&ending.shapes);
            entry.detail.state_changes.clone_from(&ending.state_changes);
            entry.detail.held_mb = ending.held_mb;
        });
        self.update(|state| state.ending = Some(ending));
    }

    pub fn fail(&self, error: Error) {
        self.take(RunEvent::Finished { outcome: RunOutcome::Failed { error } });
    }

    /// As [`Self::take`], for an event that may be rich output, whose text takes a while to find.
    pub async fn receive(&self, event: RunEvent) {
        let display = match event {
            RunEvent::Display { display } => display,
            // An older extension does not tell the two apart.
            RunEvent::Value { data }
                if data.contains_key("text/plain") && Display::is_rich(&data) =>
            {
                Display { data, ..Display::default() }
            }
            event => return self.take(event),
        };
        let display_id = display.display_id.clone();
        if let Some(shown) = DisplayText::read(display).await {
            self.update(|state| state.transcript.add_display(shown, display_id));
        }
    }

    pub fn take(&self, mut event: RunEvent) {
        texts_in(&mut event).into_iter().for_each(|text| *text = strip_ansi(text));
        if let RunEvent::Finished { outcome: RunOutcome::Raised { error } } = &mut event
            && !error.traceback.is_empty()
        {
            error.traceback = vec![toolkit::traceback::shorten(&error.traceback)];
        }
        self.update(|state| state.transcript.take(&event));
        self.update(|state| match event {
            RunEvent::Started => state.started = true,
            RunEvent::Value { data } => state.value = data.into(),
            RunEvent::PanePlot { image } => state.pane_plot = Some(image),
            RunEvent::ForegroundChanged => state.foreground_changed = true,
            RunEvent::Contact { lost } => state.lost_contact = lost,
            RunEvent::Reloaded => state.was_reloaded = true,
            RunEvent::Finished { outcome } => {
                state.lost_contact = None;
                state.text = strip_ansi(&state.text);
                // A stalled window may get the interrupt after the run's end, so the shim tells.
                let is_told = self.mode == Mode::Visible && self.session.source == Source::Positron;
                state.was_interrupted = self.interrupt.is_cancelled()
                    && (!is_told || outcome == RunOutcome::Interrupted);
                let mut fate = self.signature.fate.lock();
                fate.stopped_at = Some(milliseconds_now());
                fate.has_failed = outcome != RunOutcome::Success;
                fate.was_stopped = state.was_interrupted
                    || matches!(outcome, RunOutcome::Interrupted | RunOutcome::Failed { .. });
                state.outcome = Some((outcome, self.began.elapsed()));
            }
            // Text and plots, which the transcript has taken.
            _ => {}
        });
    }

    pub fn update(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(change);
    }

    /// Waits as the call that started the run does: to its end, its timeout, its client's exit, or
    /// until its window has long been silent.
    pub async fn wait_for_caller(&self, call: &Call) {
        let deadline = call.deadline.min(self.began + self.limit.timeout);
        let interrupts = self.limit.on_timeout == OnTimeout::Interrupt;
        let is_over = |state: &State| state.outcome.is_some() || state.lost_contact.is_some();
        let waited = call.client_gone.run_until_cancelled(self.wait_for(deadline, is_over)).await;
        if interrupts && waited.is_none() {
            self.interrupt.cancel();
        } else if interrupts && self.began.elapsed() >= self.limit.timeout {
            self.time_out();
        }
        let (has_stopped, has_started) = {
            let state = self.state.borrow();
            (state.outcome.is_some(), state.started)
        };
        if has_stopped {
            let end = deadline.min(Instant::now() + LONGEST_COMPARISON);
            call.client_gone.run_until_cancelled(self.wait_until(end)).await;
        }
        let is_stopping = has_started && self.interrupt.is_cancelled();
        if is_stopping || has_stopped {
            self.wait_until(Instant::now() + INTERRUPT_GRACE).await;
        }
        self.update(|state| state.is_comparison_late = has_stopped);
    }

    fn time_out(&self) {
        if !self.interrupt.is_cancelled() && self.state.borrow().outcome.is_none() {
            self.timed_out.store(true, Ordering::Relaxed);
            self.interrupt.cancel();
        }
    }

    /// Interrupts, and tells whether the run then ended.
    pub async fn stop(&self) -> bool {
        self.interrupt.cancel();
        self.wait_until(Instant::now() + INTERRUPT_GRACE).await;
        self.has_ended()
    }

    pub async fn wait_until(&self, deadline: Instant) {
        self.wait_for(deadline, |state| state.ending.is_some()).await;
    }

    async fn wait_for(&self, deadline: Instant, is_reached: impl Fn(&State) -> bool) {
        let _ = timeout_at(deadline, self.state.subscribe().wait_for(is_reached)).await;
    }

    /// Its code, from when the interpreter takes it up until it stops.
    pub fn running_code(&self) -> Option<String> {
        let state = self.state.borrow();
        self.recorder.code().filter(|_| state.started && state.outcome.is_none())
    }

    pub fn has_ended(&self) -> bool {
        self.state.borrow().ending.is_some()
    }

    /// Neither queued behind the user's code, nor followed by it unseen.
    pub fn is_surely_running(&self) -> bool {
        let state = self.state.borrow();
        let is_followed = state.lost_contact.is_none() && !state.was_reloaded;
        state.started && state.outcome.is_none() && is_followed
    }

    pub fn ending(&self) -> Option<Ending> {
        self.state.borrow().ending.clone()
    }

    pub fn mark_undone(&self, state_left: Vec<String>) {
        self.recorder.update(|entry| entry.detail.undone = true);
        self.signature.fate.lock().mark_undone(!state_left.is_empty());
        self.close_undo("It has been undone already.");
        self.update(|state| {
            if let Some(ending) = &mut state.ending {
                ending.undone = true;
                ending.state_left = state_left;
            }
        });
    }

    pub fn close_undo(&self, why: &str) {
        let was_offered = self.ending().is_some_and(|ending| ending.undoable);
        self.update(|state| {
            if let Some(ending) = &mut state.ending {
                ending.undoable = false;
                ending.held_mb = 0;
                ending.state_left.clear();
                ending.note = Some(why.to_owned());
            }
        });
        if was_offered {
            self.recorder.update(|entry| {
                entry.detail.undoable = false;
                entry.detail.held_mb = 0;
            });
        }
    }

    fn failure(&self, state: &State) -> Option<ErrorCode> {
        let timed_out = self.timed_out.load(Ordering::Relaxed);
        match state.outcome.as_ref().map(|(outcome, _)| outcome) {
            Some(RunOutcome::Failed { error }) => Some(error.code),
            None if timed_out => Some(ErrorCode::TimedOut),
            _ if state.was_interrupted && timed_out => Some(ErrorCode::TimedOut),
            _ if state.was_interrupted => Some(ErrorCode::Interrupted),
            None | Some(RunOutcome::Success) => None,
            Some(RunOutcome::Interrupted) => Some(ErrorCode::Interrupted),
            Some(RunOutcome::Raised { .. }) => Some(ErrorCode::CodeFailed),
        }
    }

    fn bytes_kept(&self) -> usize {
        let state = self.state.borrow();
        let pane_plot = state.pane_plot.as_ref().map_or(0, |image| image.data.len());
        let value = state.value.as_object().into_iter().flat_map(|formats| formats.values());
        state.transcript.bytes_kept()
            + pane_plot
            + value.filter_map(Value::as_str).map(str::len).sum::<usize>()
    }
}

/// All but the output, which is drawn on a screen.
fn texts_in(event: &mut RunEvent) -> Vec<&mut String> {
    match event {
        RunEvent::Value { data } => data
            .values_mut()
            .filter_map(|value| if let Value::String(text) = value { Some(text) } else { None })
            .collect(),
        RunEvent::Finished { outcome: RunOutcome::Raised { error } } => error.texts().collect(),
        _ => Vec::new(),
    }
}

impl Ending {
    pub fn may_hold_a_change(&self) -> bool {
        let is_unknown = self.changes.is_none() && self.note.is_some();
        !self.state_left.is_empty() || (!self.undone && (is_unknown || self.touched_anything()))
    }

    pub fn touched_anything(&self) -> bool {
        self.touched_variables() || !self.state_changes.is_empty()
    }

    pub fn touched_variables(&self) -> bool {
        self.changes.as_ref().is_some_and(|changes| {
            [&changes.added, &changes.changed, &changes.removed]
                .iter()
                .any(|names| !names.is_empty())
        })
    }
}
