//! What every front end has run in a kernel since we joined it, and its last plot and display.

use std::collections::VecDeque;
use std::time::SystemTime;

use session::{
    CodeError, Display, HistoryEntry, Image, MAX_HISTORY_ENTRIES, NewestDisplay, RunEvent, Stream,
    milliseconds_now,
};
use toolkit::HeadTail;
use toolkit::screen::Screen;
use toolkit::text::{cut_end, cut_middle};
use toolkit::traceback::shorten;

use crate::client::Origin;
use crate::message::Message;

const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_NAME_BYTES: usize = 1 << 10;
/// Code is kept whole, so it is bounded in all.
const MAX_CODE_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct History {
    finished: VecDeque<HistoryEntry>,
    code_bytes: usize,
    running: Option<Running>,
    pub last_plot: Option<Image>,
    pub last_plot_time: Option<SystemTime>,
    pub newest_display: Option<NewestDisplay>,
}

struct Running {
    request_id: String,
    entry: HistoryEntry,
    screen: Screen<HeadTail>,
    gaps: u64,
}

impl History {
    pub fn newest(&self, max_entries: usize) -> Vec<HistoryEntry> {
        let skipped = self.finished.len().saturating_sub(max_entries);
        self.finished.iter().skip(skipped).cloned().collect()
    }

    pub fn note_display(&mut self, display: Display, has_newer_plot: bool) {
        let newest = NewestDisplay { display, has_newer_plot, is_in_viewer: false };
        self.newest_display = Some(newest);
    }

    pub fn running(&mut self) -> session::Running {
        let Some(Running { entry, screen, .. }) = &mut self.running else {
            return session::Running::default();
        };
        screen.settle();
        let live = [Stream::Stdout, Stream::Stderr].map(|stream| screen.live(stream));
        session::Running {
            code: Some(entry.input.clone()),
            when: Some(entry.when),
            output: Some(format!("{}{}", screen.scrollback, live.concat())),
            ..session::Running::default()
        }
    }

    pub fn observe(&mut self, message: &Message, origin: Origin) {
        match &message.output {
            Some(RunEvent::Plot { image, .. }) => {
                self.last_plot = Some(image.clone());
                self.last_plot_time = Some(SystemTime::now());
                self.newest_display.iter_mut().for_each(|newest| newest.has_newer_plot = true);
            }
            Some(RunEvent::Display { display }) => self.note_display(display.clone(), false),
            _ => {}
        }
        if message.kind() == "execute_input" {
            return self.begin(message);
        }
        let Some(running) = &mut self.running else { return };
        if std::mem::replace(&mut running.gaps, message.gaps) != message.gaps {
            running.screen.show(&RunEvent::OutputLost);
        }
        if running.request_id != message.parent.msg_id {
            // The kernel is on to a request of ours, so the run's `idle` was lost.
            if origin != Origin::Other && message.is_status("busy") {
                self.finish();
            }
            return;
        }
        match &message.output {
            Some(RunEvent::Value { data }) => {
                let texts = data.values().filter_map(|text| text.as_str());
                texts.for_each(|text| running.screen.write(Stream::Stdout, text));
            }
            Some(RunEvent::Display { display }) => {
                let text = display.text("text/plain").unwrap_or_default();
                running.screen.write(Stream::Stdout, &format!("{}\n", cut_end(text, 200)));
            }
            Some(event) => running.screen.show(event),
            None if message.kind() == "error" => running.entry.error = Some(brief(message)),
            None if message.is_status("idle") => self.finish(),
            None => {}
        }
    }

    fn begin(&mut self, message: &Message) {
        self.finish();
        let entry = HistoryEntry {
            input: message.text("code").to_owned(),
            output: String::new(),
            when: milliseconds_now(),
            error: None,
            in_debugger: None,
        };
        let screen = Screen::new(HeadTail::new(MAX_TEXT_BYTES / 2, MAX_TEXT_BYTES / 2));
        let request_id = message.parent.msg_id.clone();
        self.running = Some(Running { request_id, entry, screen, gaps: message.gaps });
    }

    fn finish(&mut self) {
        let Some(Running { entry, mut screen, .. }) = self.running.take() else { return };
        self.code_bytes += entry.input.len();
        while (self.finished.len() == MAX_HISTORY_ENTRIES || self.code_bytes > MAX_CODE_BYTES)
            && let Some(oldest) = self.finished.pop_front()
        {
            self.code_bytes -= oldest.input.len();
        }
        screen.finish();
        self.finished.push_back(HistoryEntry { output: screen.scrollback.to_string(), ..entry });
    }
}

/// Shortened before it is cut, as a frame that has lost its middle is no longer known for one.
fn brief(message: &Message) -> CodeError {
    let CodeError { name, message, traceback } = message.code_error();
    CodeError {
        name: cut_middle(&name, MAX_NAME_BYTES).into(),
        message: cut_middle(&message, MAX_TEXT_BYTES).into(),
        traceback: vec![cut_middle(&shorten(&traceback), MAX_TEXT_BYTES).into()],
    }
}
