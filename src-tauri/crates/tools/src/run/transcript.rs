//! Everything that a run printed and drew, in order, to be read whole or page by page.
//!
//! An offset counts the bytes of text before it, and one for each plot and display. A line that is being
//! redrawn has no offset yet: it follows the last page, and is read again with the next.

use std::ops::Range;
use std::path::Path;

use session::{Image, RUN_HEAD_BYTES, RUN_PLOTS, RUN_TAIL_BYTES, RunEvent, Stream};
use toolkit::HeadTail;
use toolkit::displays::{DisplayText, Displays};
use toolkit::plots::Plots;
use toolkit::screen::{Screen, Scrollback};
use toolkit::text::cut_middle;

use super::spool::Spool;

/// Small enough that a full disk still leaves the start of one huge write.
const BYTES_PER_WRITE: usize = 32 << 10;
const MAX_PIECES: usize = 200_000;
pub const PLOTS_PER_RESULT: usize = 4;
pub const DISPLAYS_PER_RESULT: usize = 8;
pub const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

pub struct Transcript(Screen<Log>);

struct Log {
    text: Spool,
    pieces: Vec<Piece>,
    /// For each stream, once there is no more room. They are added when the run ends.
    tails: Option<[HeadTail; 2]>,
    plots: Plots,
    displays: Displays,
    end_offset: usize,
    has_gap: bool,
}

struct Piece {
    stream: Stream,
    offset: usize,
    in_spool: Range<usize>,
}

#[derive(Default)]
pub struct Page<'a> {
    pub stdout: String,
    pub stderr: String,
    pub plots: Vec<&'a Image>,
    pub displays: Vec<&'a DisplayText>,
    pub next_offset: usize,
}

impl Default for Transcript {
    fn default() -> Self {
        Self::new(Path::new(""))
    }
}

impl Transcript {
    pub fn new(folder: &Path) -> Self {
        Self(Screen::new(Log::new(folder, 0)))
    }

    /// Takes every event of the run, and keeps its text and its plots.
    pub fn take(&mut self, event: &RunEvent) {
        self.0.show(event);
        let log = &mut self.0.scrollback;
        match event {
            RunEvent::Skipped { .. } | RunEvent::OutputLost => log.has_gap = true,
            RunEvent::Plot { image, display_id } => {
                let is_new = log.plots.add(image.clone(), display_id.clone(), log.end_offset);
                log.end_offset += usize::from(is_new);
            }
            RunEvent::Finished { .. } => log.add_tails(),
            _ => {}
        }
    }

    pub fn add_display(&mut self, shown: DisplayText, display_id: Option<String>) {
        self.0.make_way();
        let log = &mut self.0.scrollback;
        log.end_offset += usize::from(log.displays.add(shown, display_id, log.end_offset));
    }

    /// Call it before reading a run that may still go on.
    pub fn settle(&mut self) {
        self.0.settle();
    }

    /// Some output is gone for good.
    pub fn has_gap(&self) -> bool {
        self.log().has_gap || self.log().plots.dropped() + self.log().displays.dropped() > 0
    }

    pub fn end_offset(&self) -> usize {
        self.log().end_offset
    }

    pub fn plot_count(&self) -> usize {
        self.log().plots.kept().len() + self.log().plots.dropped()
    }

    pub fn plots(&self) -> impl DoubleEndedIterator<Item = &Image> {
        self.log().plots.kept().iter().map(|plot| &plot.image)
    }

    pub fn displays(&self) -> impl ExactSizeIterator<Item = &DisplayText> {
        self.log().displays.kept().iter().map(|kept| &kept.shown)
    }

    pub fn last_plot(&self) -> Option<&Image> {
        self.plots().next_back()
    }

    pub fn bytes_kept(&self) -> usize {
        self.log().text.len() + self.log().plots.bytes() + self.log().displays.bytes()
    }

    /// Up to `bytes` from each end of a stream.
    pub fn ends(&self, stream: Stream, bytes: usize) -> HeadTail {
        let mut ends = HeadTail::new(bytes, bytes);
        for piece in self.log().pieces.iter().filter(|piece| piece.stream == stream) {
            ends.push(&self.log().text.read(piece.in_spool.clone()).0);
        }
        ends.push(&self.0.live(stream));
        ends
    }

    /// What follows `offset`, up to `bytes` of text and a few plots and displays.
    pub fn page(&self, offset: usize, bytes: usize) -> Page<'_> {
        let log = self.log();
        let plots = log.plots.kept().iter().filter(|plot| plot.offset >= offset);
        let mut end = plots.clone().nth(PLOTS_PER_RESULT).map_or(log.end_offset, |it| it.offset);
        let displays = log.displays.kept().iter().filter(|kept| kept.offset >= offset);
        end = displays.clone().nth(DISPLAYS_PER_RESULT).map_or(end, |it| it.offset.min(end));
        let (mut texts, mut room) = ([String::new(), String::new()], bytes);
        let first = log.pieces.partition_point(|piece| piece.end_offset() <= offset);
        for piece in &log.pieces[first..] {
            if piece.offset >= end {
                break;
            }
            let start = offset.max(piece.offset);
            let from = piece.in_spool.start + (start - piece.offset);
            let (text, consumed) = log.text.read(from..piece.in_spool.end.min(from + room));
            texts[piece.stream as usize] += &text;
            room -= consumed;
            if start + consumed < piece.end_offset() {
                end = start + consumed;
            }
        }
        if end == log.end_offset {
            for stream in STREAMS {
                texts[stream as usize] += &cut_middle(&self.0.live(stream), bytes / 2);
            }
        }
        let plots = plots.take_while(|plot| plot.offset < end).map(|plot| &plot.image).collect();
        let displays = displays.take_while(|it| it.offset < end).map(|it| &it.shown).collect();
        let [stdout, stderr] = texts;
        Page { stdout, stderr, plots, displays, next_offset: end }
    }

    fn log(&self) -> &Log {
        &self.0.scrollback
    }
}

impl Piece {
    fn end_offset(&self) -> usize {
        self.offset + self.in_spool.len()
    }
}

impl Log {
    fn new(folder: &Path, end_offset: usize) -> Self {
        let (text, plots) = (Spool::new(folder), Plots::new(RUN_PLOTS));
        let displays = Displays::default();
        Self { text, pieces: Vec::new(), tails: None, plots, displays, end_offset, has_gap: false }
    }

    fn has_room(&self) -> bool {
        self.tails.is_none() && self.text.len() < RUN_HEAD_BYTES && self.pieces.len() < MAX_PIECES
    }

    fn add_tails(&mut self) {
        for (stream, tail) in STREAMS.into_iter().zip(self.tails.take().into_iter().flatten()) {
            let text = tail.to_string();
            if !self.text.append(&text) {
                self.text.append_in_memory(&text);
            }
            self.note_text(stream, text.len());
        }
    }

    fn note_text(&mut self, stream: Stream, bytes: usize) {
        let (offset, end) = (self.end_offset, self.text.len());
        match self.pieces.last_mut() {
            // Short enough to be read at once.
            Some(last)
                if (last.stream, last.end_offset()) == (stream, offset)
                    && last.in_spool.len() < BYTES_PER_WRITE =>
            {
                last.in_spool.end = end;
            }
            _ => self.pieces.push(Piece { stream, offset, in_spool: end - bytes..end }),
        }
        self.end_offset += bytes;
    }
}

impl Scrollback for Log {
    fn append(&mut self, stream: Stream, mut text: &str) {
        while !text.is_empty() && self.has_room() {
            let (part, rest) = text.split_at(text.floor_char_boundary(BYTES_PER_WRITE));
            if !self.text.append(part) {
                break;
            }
            self.note_text(stream, part.len());
            text = rest;
        }
        if !text.is_empty() {
            let tails =
                self.tails.get_or_insert_with(|| STREAMS.map(|_| HeadTail::new(0, RUN_TAIL_BYTES)));
            tails[stream as usize].push(text);
            self.has_gap |= tails[stream as usize].bytes_left_out() > 0;
        }
    }

    /// Offsets go on counting, so one that was given out now leads to what came after the clear.
    fn clear(&mut self) {
        *self = Self::new(self.text.folder(), self.end_offset);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use session::RunOutcome;

    use super::*;

    const FINISHED: RunEvent = RunEvent::Finished { outcome: RunOutcome::Success };

    fn output(stream: Stream, text: &str) -> RunEvent {
        RunEvent::Output { stream, text: text.to_owned() }
    }

    fn plot(number: usize) -> RunEvent {
        let image = Image { mime_type: "image/png".into(), data: number.to_string() };
        RunEvent::Plot { image, display_id: None }
    }

    #[test]
    fn with_no_room_on_disk_it_keeps_both_ends_and_counts_the_rest() {
        let mut transcript = Transcript::new(Path::new("/no/such/folder"));
        let text = format!("first {} last", "x".repeat(2 * RUN_TAIL_BYTES));
        for event in [output(Stream::Stdout, &text), output(Stream::Stderr, "warning"), FINISHED] {
            transcript.take(&event);
        }

        let page = transcript.page(0, text.len());
        let (head, tail) = (&text[..128 << 10], &text[text.len() - RUN_TAIL_BYTES..]);
        let left_out = text.len() - head.len() - tail.len();
        assert!(page.stdout == format!("{head}\n[... {left_out} characters left out ...]\n{tail}"));
        assert_eq!((page.stderr.as_str(), transcript.has_gap()), ("warning", true));
        assert_eq!(transcript.ends(Stream::Stdout, 20).cut(20), cut_middle(&text, 20));
    }

    #[test]
    fn endless_plots_take_bounded_room_and_paging_finds_the_newest() {
        let mut transcript = Transcript::new(&std::env::temp_dir());
        (0..3 * RUN_PLOTS).for_each(|number| transcript.take(&plot(number)));

        assert_eq!((transcript.plots().count(), transcript.has_gap()), (RUN_PLOTS, true));
        let page = transcript.page(0, 100);
        assert_eq!(page.plots[0].data, (2 * RUN_PLOTS).to_string());
        assert_eq!(page.next_offset, 2 * RUN_PLOTS + PLOTS_PER_RESULT);
    }

    proptest! {
        #[test]
        fn pages_read_during_a_run_add_up_to_what_was_written(
            writes in prop::collection::vec((0..3usize, "[aé😀\n]{0,30}", any::<bool>()), 0..30),
            bytes in 4..80usize,
        ) {
            let mut transcript = Transcript::new(&std::env::temp_dir());
            let (mut written, mut drawn) = ([String::new(), String::new()], Vec::new());
            let (mut read, mut seen, mut offset) = (written.clone(), Vec::new(), 0);
            let mut read_page = |transcript: &mut Transcript| {
                transcript.settle();
                let page = transcript.page(offset, bytes);
                assert!(page.stdout.len() + page.stderr.len() <= bytes);
                read[0] += &page.stdout;
                read[1] += &page.stderr;
                seen.extend(page.plots.iter().map(|image| image.data.clone()));
                std::mem::replace(&mut offset, page.next_offset) < page.next_offset
            };
            for (kind, text, is_read) in writes {
                if let Some(stream) = STREAMS.get(kind) {
                    transcript.take(&output(*stream, &text));
                    written[kind] += &text;
                } else {
                    transcript.take(&plot(drawn.len()));
                    drawn.push(drawn.len().to_string());
                }
                if is_read {
                    read_page(&mut transcript);
                }
            }
            transcript.take(&FINISHED);
            while read_page(&mut transcript) {}

            prop_assert_eq!((&read, seen), (&written, drawn));
            let ends = transcript.ends(Stream::Stdout, 80);
            prop_assert_eq!(ends.cut(bytes), cut_middle(&written[0], bytes));
        }
    }
}
