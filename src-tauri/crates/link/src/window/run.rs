//! A visible run in a window, followed to its end through stalls, reconnections and reloads.
//!
//! The code is sent once. Each later connection is asked only to resume the run's events.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use session::{
    CellAddress, Error, ErrorCode, LinkHealth, Result, RunEvent, RunOutcome, RunRequest,
    milliseconds_now,
};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::inboxes::QUEUED_EVENTS;
use super::requests::Code;
use super::{Link, Window};
use crate::peer::{Fault, Peer};
use crate::protocol::{RunProgress, ToWindow};

/// A hiccup or a reload that is over by then is not worth ending a call for.
const UNSAID_SILENCE: Duration = Duration::from_secs(10);
/// For a window that wakes to take in what the interpreter said meanwhile.
const CATCH_UP: Duration = Duration::from_secs(1);
const EVENTS_PER_ACKNOWLEDGEMENT: u64 = 64;
const OUTPUT_END_BYTES: usize = 256;

pub struct WindowRun {
    window: Arc<Window>,
    interrupt: CancellationToken,
    progress: Mutex<RunProgress>,
    contact: watch::Sender<Contact>,
    events: mpsc::Sender<RunEvent>,
    /// Tells the caller whether the code was sent. Dropping it says that it was, or may have been.
    refusal: Mutex<Option<oneshot::Sender<Error>>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Contact {
    health: LinkHealth,
    /// The extension that observed the run is gone, so nothing is heard until the run ends.
    was_reloaded: bool,
}

impl WindowRun {
    /// An error means that the code was not sent. Any doubt about that is a failed run instead.
    pub async fn start(
        window: Arc<Window>,
        link: Arc<Link>,
        session_id: String,
        run: RunRequest,
        cell: Option<CellAddress>,
        interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>> {
        let (events, receiver) = mpsc::channel(QUEUED_EVENTS);
        let (refusal, refused) = oneshot::channel();
        let progress = RunProgress {
            session_id,
            run,
            sent_at: milliseconds_now(),
            events: 0,
            has_started: false,
            output_bytes: 0,
            output_end: String::new(),
        };
        let contact = Contact { health: LinkHealth::Connected, was_reloaded: false };
        let run = Self {
            window,
            interrupt,
            progress: Mutex::new(progress),
            contact: watch::Sender::new(contact),
            events,
            refusal: Mutex::new(Some(refusal)),
        };
        // A task of its own, so that the interrupt is passed on whatever becomes of the caller.
        tokio::spawn(run.drive(link, cell));
        refused.await.map_or(Ok(receiver), Err)
    }

    async fn drive(self, link: Arc<Link>, cell: Option<CellAddress>) {
        let ended = tokio::select! {
            ended = self.follow(link, cell) => ended,
            never = self.report_silences() => never,
        };
        self.window.mark_stale();
        let refusal = self.refusal.lock().take();
        match (ended, refusal) {
            (Err(error), Some(refusal)) => drop(refusal.send(error)),
            (ended, refusal) => {
                drop(refusal);
                let outcome = ended.unwrap_or_else(|error| RunOutcome::Failed { error });
                let _ = self.events.send(RunEvent::Finished { outcome }).await;
            }
        }
    }

    async fn follow(&self, link: Arc<Link>, cell: Option<CellAddress>) -> Result<RunOutcome> {
        let RunProgress { session_id, run, .. } = self.progress.lock().clone();
        let execute = match cell {
            Some(cell) => ToWindow::RunCell { session_id: session_id.clone(), run, cell },
            None => ToWindow::Execute { session_id: session_id.clone(), run },
        };
        let heard = self.listen(&link, &execute).await;
        let mut outcome = heard.map_err(|fault| self.window.explain(fault, Code::NotSent))?;
        let lost = || self.window.explain(Fault::Closed, Code::MayHaveRun);
        loop {
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
            self.note_health(LinkHealth::Lost);
            let link = self.window.link_on_return(&session_id).await.ok_or_else(lost)?;
            let resume = ToWindow::Resume(self.progress.lock().clone());
            outcome = match self.listen(&link, &resume).await {
                Ok(outcome) => outcome,
                Err(Fault::Closed) => None,
                // An older extension does not know the request.
                Err(_) => return Err(lost()),
            };
        }
    }

    /// Passes on the events that `request` brings. Gives `None` if the connection ends first.
    async fn listen(&self, link: &Link, request: &ToWindow) -> Result<Option<RunOutcome>, Fault> {
        let (peer, run_id) = (&*link.peer, self.progress.lock().run.run_id.clone());
        let mut inbox = link.runs.open(&run_id);
        let mut receipt = pin!(peer.request(request)?.receipt());
        let mut has_receipt = false;
        let mut beside = pin!(async {
            tokio::join!(self.watch_health(peer), self.pass_on_interrupt(peer, &run_id));
            pending().await
        });
        loop {
            tokio::select! {
                biased;
                answer = &mut receipt, if !has_receipt => {
                    answer.map_err(Fault::Refused)?;
                    has_receipt = true;
                    self.count_as_sent();
                }
                () = &mut beside => {}
                Some(event) = inbox.recv() => {
                    let count = self.note(&event);
                    let is_last = matches!(event, RunEvent::Finished { .. });
                    if is_last || count.is_multiple_of(EVENTS_PER_ACKNOWLEDGEMENT) {
                        let run_id = run_id.clone();
                        peer.notify(&ToWindow::Acknowledge { run_id, events: count });
                    }
                    match event {
                        RunEvent::Finished { outcome } => return Ok(Some(outcome)),
                        event => drop(self.events.send(event).await),
                    }
                }
                () = peer.closed().cancelled() => return Ok(None),
            }
        }
    }

    /// Gives the count of events so far.
    fn note(&self, event: &RunEvent) -> u64 {
        self.count_as_sent();
        let mut progress = self.progress.lock();
        match event {
            RunEvent::Started => progress.has_started = true,
            RunEvent::Output { text, .. } => {
                progress.output_bytes += text.len() as u64;
                let end = [progress.output_end.as_str(), end_of(text)].concat();
                progress.output_end = end_of(&end).to_owned();
            }
            RunEvent::Reloaded => self.contact.send_modify(|it| it.was_reloaded = true),
            _ => {}
        }
        progress.events += 1;
        progress.events
    }

    fn count_as_sent(&self) {
        self.refusal.lock().take();
    }

    fn note_health(&self, health: LinkHealth) {
        if health != LinkHealth::Connected {
            self.count_as_sent();
        }
        self.contact.send_if_modified(|it| std::mem::replace(&mut it.health, health) != health);
    }

    async fn watch_health(&self, peer: &Peer) {
        loop {
            self.note_health(LinkHealth::Connected);
            let Fault::Stalled = peer.broken().await else { return };
            self.note_health(LinkHealth::Stalled);
            let _ = peer.stall_changes().wait_for(|is_stalled| !is_stalled).await;
        }
    }

    async fn pass_on_interrupt(&self, peer: &Peer, run_id: &str) {
        self.interrupt.cancelled().await;
        // The code may have ended during the stall. Positron would drop its output at an interrupt.
        if peer.is_stalled() && self.progress.lock().has_started {
            let _ = peer.stall_changes().wait_for(|is_stalled| !is_stalled).await;
            sleep(CATCH_UP).await;
        }
        peer.notify(&ToWindow::Interrupt { run_id: run_id.to_owned() });
    }

    async fn report_silences<T>(&self) -> T {
        let mut contact = self.contact.subscribe();
        loop {
            let _ = contact.wait_for(|now| !now.is_good()).await;
            if timeout(UNSAID_SILENCE, contact.wait_for(Contact::is_good)).await.is_ok() {
                continue;
            }
            loop {
                let now = *contact.borrow_and_update();
                let lost = (!now.is_good()).then(|| now.explain(&self.window.name()));
                let _ = self.events.send(RunEvent::Contact { lost }).await;
                if now.is_good() || contact.changed().await.is_err() {
                    break;
                }
            }
        }
    }
}

impl Contact {
    fn is_good(&self) -> bool {
        self.health == LinkHealth::Connected && !self.was_reloaded
    }

    fn explain(self, window: &str) -> Error {
        let (code, trouble, until) = match self.health {
            LinkHealth::Stalled => (ErrorCode::LinkStalled, "does not answer", "the window does"),
            LinkHealth::Lost => (ErrorCode::LinkLost, "has lost its link", "the window is back"),
            LinkHealth::Connected => (ErrorCode::LinkLost, "was reloaded", "the code ends"),
        };
        let message = format!(
            "The Positron window `{window}` {trouble}. The code may still be running, and no more \
             is heard of it until {until}."
        );
        Error::new(code, message)
    }
}

fn end_of(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(OUTPUT_END_BYTES))..]
}
