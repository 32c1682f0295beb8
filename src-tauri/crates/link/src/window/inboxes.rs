//! Sorts the `run/event`s of one connection by run.

use std::collections::HashMap;

use parking_lot::Mutex;
use session::RunEvent;
use tokio::sync::mpsc;

pub const QUEUED_EVENTS: usize = 256;

#[derive(Default)]
pub struct RunInboxes(Mutex<HashMap<String, mpsc::Sender<RunEvent>>>);

impl RunInboxes {
    pub fn open(&self, run_id: &str) -> mpsc::Receiver<RunEvent> {
        let (sender, inbox) = mpsc::channel(QUEUED_EVENTS);
        let mut open = self.0.lock();
        open.retain(|_, sender| !sender.is_closed());
        open.insert(run_id.to_owned(), sender);
        inbox
    }

    /// Waits for a slow reader, which holds the window back rather than filling our memory.
    pub async fn deliver(&self, run_id: &str, event: RunEvent) {
        let inbox = self.0.lock().get(run_id).cloned();
        if let Some(inbox) = inbox {
            let _ = inbox.send(event).await;
        }
    }
}
