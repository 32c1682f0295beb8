//! Output as a console shows it: a progress bar is its last state, not all of its redraws.
//!
//! Text stays on the screen while it may be drawn over, and then moves to a [`Scrollback`] for
//! good. Each stream has a cursor of its own, so a bar on one never wipes a message on the other.

mod pane;

use session::{RunEvent, Stream};

use self::pane::{Line, Pane};
use crate::text::{HeadTail, cut_marker};

/// The screen is settled whenever this much has been written. Half of it may then stay.
const MAX_SCREEN_BYTES: usize = 128 << 10;
const LOST_MARKER: &str = "[... output was lost here ...]";

/// Where text goes that can no longer be drawn over.
pub trait Scrollback {
    fn append(&mut self, stream: Stream, text: &str);
    /// The code called `clear_output`.
    fn clear(&mut self);
}

impl Scrollback for HeadTail {
    fn append(&mut self, _: Stream, text: &str) {
        self.push(text);
    }

    fn clear(&mut self) {
        HeadTail::clear(self);
    }
}

/// What is left on the screen after all of `output`.
pub fn render(output: &str) -> String {
    let mut screen = Screen::new(HeadTail::new(usize::MAX, 0));
    screen.write(Stream::Stdout, output);
    screen.finish();
    screen.scrollback.to_string()
}

pub struct Screen<S> {
    pub scrollback: S,
    panes: [Pane; 2],
    /// Counts writes, to keep the lines of the two streams in order.
    clock: u64,
    unsettled_bytes: usize,
    clears_at_next_output: bool,
}

impl<S: Scrollback> Screen<S> {
    pub fn new(scrollback: S) -> Self {
        let panes = [Stream::Stdout, Stream::Stderr].map(Pane::new);
        Self { scrollback, panes, clock: 0, unsettled_bytes: 0, clears_at_next_output: false }
    }

    /// Takes every event of a run. A value or a plot is the caller's to keep, after this call.
    pub fn show(&mut self, event: &RunEvent) {
        match event {
            RunEvent::Output { stream, text } => self.write(*stream, text),
            RunEvent::Skipped { stream, characters, .. } => {
                self.finish();
                self.scrollback.append(*stream, &cut_marker(*characters));
            }
            RunEvent::OutputLost => {
                self.finish();
                self.scrollback.append(Stream::Stdout, &format!("\n{LOST_MARKER}\n"));
            }
            RunEvent::Clear { wait: true } => self.clears_at_next_output = true,
            RunEvent::Clear { wait: false } => self.clear(),
            RunEvent::Value { .. } | RunEvent::Plot { .. } | RunEvent::Display { .. } => {
                self.make_way();
            }
            RunEvent::Finished { .. } => self.finish(),
            _ => {}
        }
    }

    /// For output that is no text, and is the caller's to keep.
    pub fn make_way(&mut self) {
        self.clear_if_due();
        self.settle();
    }

    pub fn write(&mut self, stream: Stream, mut text: &str) {
        self.clear_if_due();
        self.clock += 1;
        while !text.is_empty() {
            let (part, rest) = text.split_at(text.floor_char_boundary(MAX_SCREEN_BYTES / 4));
            self.panes[stream as usize].write(part, self.clock);
            self.unsettled_bytes += part.len();
            if self.unsettled_bytes > MAX_SCREEN_BYTES {
                self.settle();
            }
            text = rest;
        }
    }

    /// Moves all but what is being redrawn to the scrollback. Call it before reading that.
    pub fn settle(&mut self) {
        self.scroll(|pane| pane.take_settled(MAX_SCREEN_BYTES / 2));
    }

    /// Moves everything to the scrollback.
    pub fn finish(&mut self) {
        self.scroll(|pane| std::mem::replace(pane, Pane::new(pane.stream())).take_all());
    }

    /// What is on the screen now. After [`Self::settle`], that is what is being redrawn.
    pub fn live(&self, stream: Stream) -> String {
        self.panes[stream as usize].text()
    }

    fn scroll(&mut self, take: impl FnMut(&mut Pane) -> Vec<Line>) {
        let mut lines: Vec<_> = self.panes.iter_mut().flat_map(take).collect();
        // A redraw can move a line past the other stream's, but not past those below it.
        for index in 1..lines.len() {
            if lines[index].stream == lines[index - 1].stream {
                lines[index].time = lines[index].time.max(lines[index - 1].time);
            }
        }
        lines.sort_by_key(|line| line.time);
        for run in lines.chunk_by(|line, next| line.stream == next.stream) {
            let text: String = run.iter().map(|line| line.text.as_str()).collect();
            if !text.is_empty() {
                self.scrollback.append(run[0].stream, &text);
            }
        }
        self.unsettled_bytes = 0;
    }

    fn clear_if_due(&mut self) {
        if self.clears_at_next_output {
            self.clear();
        }
    }

    fn clear(&mut self) {
        self.panes.iter_mut().for_each(|pane| *pane = Pane::new(pane.stream()));
        self.scrollback.clear();
        self.clears_at_next_output = false;
    }
}

#[cfg(test)]
mod tests;
