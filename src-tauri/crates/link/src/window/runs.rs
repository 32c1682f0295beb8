//! Visible runs on one connection: their events, their interrupts and their certain end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use session::{Result, RunEvent, RunOutcome, RunRequest};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::requests::{ANSWER_LIMIT, Code};
use super::{Link, Window};
use crate::peer::Fault;
use crate::protocol::ToWindow;

const QUEUED_EVENTS: usize = 256;
/// By then the call that started a run has been answered. A job that goes on is no longer probed,
/// so a hiccup of its window does not cost its output.
const PROBED_FOR: Duration = Duration::from_secs(280);

#[derive(Default)]
pub struct RunInboxes(Mutex<HashMap<String, OpenRun>>);

struct OpenRun {
    /// Taken away once the caller has had its `Finished`.
    events: Option<mpsc::Sender<RunEvent>>,
    _finished: DropGuard,
}

impl RunInboxes {
    /// Waits for a slow reader, which holds the window back rather than filling our memory.
    pub async fn deliver(&self, run_id: &str, event: RunEvent) {
        let events = match event {
            RunEvent::Finished { .. } => self.0.lock().remove(run_id).and_then(|run| run.events),
            _ => self.0.lock().get(run_id).and_then(|run| run.events.clone()),
        };
        if let Some(events) = events {
            let _ = events.send(event).await;
        }
    }
}

pub struct WindowRun {
    pub window: Arc<Window>,
    pub link: Arc<Link>,
    pub session_id: String,
    pub request: RunRequest,
    pub interrupt: CancellationToken,
}

impl WindowRun {
    /// An error means that the code was not sent. Any doubt about that is a failed run instead.
    pub async fn start(self) -> Result<mpsc::Receiver<RunEvent>> {
        let (events, receiver) = mpsc::channel(QUEUED_EVENTS);
        let (verdict, sent) = oneshot::channel();
        // A task of its own, so that the interrupt is passed on whatever becomes of the caller.
        tokio::spawn(self.see_through(events, verdict));
        sent.await.unwrap_or(Ok(())).map(|()| receiver)
    }

    async fn see_through(
        self,
        events: mpsc::Sender<RunEvent>,
        verdict: oneshot::Sender<Result<()>>,
    ) {
        let finished = CancellationToken::new();
        let open = OpenRun { events: Some(events), _finished: finished.clone().drop_guard() };
        self.link.runs.0.lock().insert(self.request.run_id.clone(), open);
        let passing_on_interrupt = async {
            self.interrupt.cancelled().await;
            self.link.peer.notify(&ToWindow::Interrupt { run_id: self.request.run_id.clone() });
            std::future::pending().await
        };
        tokio::select! {
            // The request must be queued before its interrupt.
            biased;
            () = self.follow(verdict, &finished) => {}
            () = passing_on_interrupt => {}
        }
        self.link.runs.0.lock().remove(&self.request.run_id);
        self.window.mark_stale();
    }

    async fn follow(&self, verdict: oneshot::Sender<Result<()>>, finished: &CancellationToken) {
        let peer = &self.link.peer;
        let request =
            ToWindow::Execute { session_id: self.session_id.clone(), run: self.request.clone() };
        let refusal = |fault| Err(self.window.explain(fault, Code::NotSent));
        let pending = match peer.request(&request) {
            Ok(pending) => pending,
            Err(fault) => return drop(verdict.send(refusal(fault))),
        };
        let receipt = timeout(ANSWER_LIMIT, pending.answer::<IgnoredAny>()).await;
        let doubt = match receipt.unwrap_or(Err(Fault::Stalled)) {
            Err(fault @ Fault::Refused(_)) => return drop(verdict.send(refusal(fault))),
            receipt => receipt.err(),
        };
        let _ = verdict.send(Ok(()));
        let fault = match doubt {
            Some(fault) => Some(fault),
            None => finished.run_until_cancelled(self.link_failure()).await,
        };
        if let Some(fault) = fault {
            self.fail(fault).await;
            // A stall is no reason to stop hours of work, but an interrupt must still get through.
            peer.closed().run_until_cancelled(finished.cancelled()).await;
        }
    }

    async fn link_failure(&self) -> Fault {
        let peer = &self.link.peer;
        if let Ok(fault) = timeout(PROBED_FOR, peer.broken()).await {
            return fault;
        }
        peer.closed().cancelled().await;
        Fault::Closed
    }

    async fn fail(&self, fault: Fault) {
        let runs = &self.link.runs.0;
        let events = runs.lock().get_mut(&self.request.run_id).and_then(|run| run.events.take());
        if let Some(events) = events {
            let error = self.window.explain(fault, Code::MayHaveRun);
            let _ = events.send(RunEvent::Finished { outcome: RunOutcome::Failed { error } }).await;
        }
    }
}
