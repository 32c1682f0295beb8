//! What every front end has run in a kernel since we joined it, and its last plot.

use std::collections::VecDeque;
use std::time::{SystemTime, UNIX_EPOCH};

use session::{CodeError, HistoryEntry, Image, RunEvent};

use crate::client::Origin;
use crate::flood::Ends;
use crate::message::Message;

const MAX_ENTRIES: usize = 500;
const BYTES_AT_EACH_END: usize = 8 << 10;
const MAX_FRAMES: usize = 20;
const BYTES_AT_EACH_END_OF_FRAME: usize = 512;

#[derive(Default)]
pub(crate) struct History {
    finished: VecDeque<HistoryEntry>,
    running: Option<Running>,
    pub last_plot: Option<Image>,
}

struct Running {
    request_id: String,
    entry: HistoryEntry,
    output: Ends,
}

impl History {
    pub fn newest(&self, max_entries: usize) -> Vec<HistoryEntry> {
        let skipped = self.finished.len().saturating_sub(max_entries);
        self.finished.iter().skip(skipped).cloned().collect()
    }

    pub fn observe(&mut self, message: &Message, origin: Origin) {
        if message.kind() == "execute_input" {
            return self.begin(message);
        }
        let output = match message.output() {
            Some(RunEvent::Plot { image, .. }) => return self.last_plot = Some(image),
            _ if origin == Origin::Hidden => return,
            output => output,
        };
        let running = self.running.as_mut();
        let Some(running) = running.filter(|run| run.request_id == message.parent.msg_id) else {
            return;
        };
        match output {
            Some(RunEvent::Output { text, .. }) => running.output.push(&text),
            Some(RunEvent::Value { data }) => {
                data.values().filter_map(|text| text.as_str()).for_each(|t| running.output.push(t));
            }
            _ if message.kind() == "error" => running.entry.error = Some(brief(message)),
            _ if message.is_status("idle") => self.finish(),
            _ => {}
        }
    }

    fn begin(&mut self, message: &Message) {
        self.finish();
        let when = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let entry = HistoryEntry {
            input: Ends::cut(message.text("code"), BYTES_AT_EACH_END),
            output: String::new(),
            when: when.as_millis() as u64,
            error: None,
        };
        let output = Ends::new(BYTES_AT_EACH_END, BYTES_AT_EACH_END);
        self.running = Some(Running { request_id: message.parent.msg_id.clone(), entry, output });
    }

    fn finish(&mut self) {
        let Some(Running { entry, output, .. }) = self.running.take() else { return };
        if self.finished.len() == MAX_ENTRIES {
            self.finished.pop_front();
        }
        self.finished.push_back(HistoryEntry { output: output.into_text(), ..entry });
    }
}

fn brief(message: &Message) -> CodeError {
    let CodeError { name, message, traceback } = message.code_error();
    let frames = traceback.iter().skip(traceback.len().saturating_sub(MAX_FRAMES));
    CodeError {
        name: Ends::cut(&name, BYTES_AT_EACH_END_OF_FRAME),
        message: Ends::cut(&message, BYTES_AT_EACH_END),
        traceback: frames.map(|frame| Ends::cut(frame, BYTES_AT_EACH_END_OF_FRAME)).collect(),
    }
}
