//! Keeps one call's entry in the user's activity list up to date.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use session::{ActivityEntry, Outcome, Supervisor, milliseconds_now};

pub struct Recorder {
    supervisor: Arc<dyn Supervisor>,
    entry: Mutex<ActivityEntry>,
    began: Instant,
}

impl Recorder {
    pub(crate) fn new(supervisor: Arc<dyn Supervisor>, client: &str, tool: &str) -> Self {
        let mut id = uuid::Uuid::new_v4().simple().to_string();
        id.truncate(12);
        let when = milliseconds_now();
        let (client, tool) = (client.to_owned(), tool.to_owned());
        let entry = ActivityEntry { id, when, client, tool, ..ActivityEntry::default() };
        Self { supervisor, entry: Mutex::new(entry), began: Instant::now() }
    }

    pub fn id(&self) -> String {
        self.entry.lock().id.clone()
    }

    /// The code that the user is shown for this call.
    pub fn code(&self) -> Option<String> {
        self.entry.lock().detail.code.clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut ActivityEntry)) {
        let mut entry = self.entry.lock();
        change(&mut entry);
        self.supervisor.record(entry.clone());
    }

    pub fn finish(&self, outcome: Outcome, change: impl FnOnce(&mut ActivityEntry)) {
        self.update(|entry| {
            entry.outcome = outcome;
            entry.duration_ms = self.began.elapsed().as_millis() as u64;
            entry.detail.interruptible = false;
            change(entry);
        });
    }
}
