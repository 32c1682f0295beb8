//! Keeps one call's entry in the user's activity list up to date.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use session::{ActivityEntry, Outcome, Supervisor, milliseconds_now};

use crate::text::cut_end;

const MOST_ARGUMENTS: usize = 16;
const MOST_NAME_CHARACTERS: usize = 80;
const MOST_VALUE_CHARACTERS: usize = 2_000;

pub struct Recorder {
    supervisor: Arc<dyn Supervisor>,
    entry: Mutex<ActivityEntry>,
    began: Instant,
}

impl Recorder {
    pub(crate) fn new(
        supervisor: Arc<dyn Supervisor>,
        client: &str,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Self {
        let mut id = uuid::Uuid::new_v4().simple().to_string();
        id.truncate(12);
        let when = milliseconds_now();
        let (client, tool) = (client.to_owned(), tool.to_owned());
        let mut entry = ActivityEntry { id, when, client, tool, ..ActivityEntry::default() };
        entry.detail.arguments = arguments.iter().take(MOST_ARGUMENTS).map(shown).collect();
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

    /// Shows the call as waiting for the user, for as long as `answer` is not ready.
    pub async fn await_user<T>(&self, answer: impl Future<Output = T>) -> T {
        let mut answer = std::pin::pin!(answer);
        tokio::select! {
            biased;
            at_once = &mut answer => return at_once,
            () = std::future::ready(()) => self.update(|entry| entry.detail.awaits_user = true),
        }
        let answer = answer.await;
        self.update(|entry| entry.detail.awaits_user = false);
        answer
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

fn shown((name, value): (&String, &Value)) -> (String, String) {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let text = match value {
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(", "),
        other => plain(other),
    };
    (cut_end(name, MOST_NAME_CHARACTERS), cut_end(&text, MOST_VALUE_CHARACTERS))
}
