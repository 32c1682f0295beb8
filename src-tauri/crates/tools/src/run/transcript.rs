//! Everything that a run printed and drew, in order, to be read whole or page by page.
//!
//! An offset counts the bytes of text before it, and one for each plot.

use std::ops::Range;
use std::path::Path;

use anstream::adapter::StripBytes;
use session::{Image, Stream};

use super::spool::Spool;
use toolkit::text::join_ends;

/// Small enough that a full disk still leaves the start of one huge write.
const BYTES_PER_WRITE: usize = 32 << 10;
const OVERFLOW_TAIL_BYTES: usize = 64 << 10;
const MOST_PIECES: usize = 200_000;
const MOST_PLOT_BYTES: usize = 24 << 20;
pub const PLOTS_PER_RESULT: usize = 4;
pub const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

pub struct Transcript {
    text: Spool,
    /// For each stream, once the spool has refused a write.
    overflow: Option<[Overflow; 2]>,
    pieces: Vec<Piece>,
    plots: Vec<Plot>,
    /// An escape sequence may be split between two writes.
    strippers: [StripBytes; 2],
    /// Some output is gone for good: it was too much, or the disk was full.
    pub has_gap: bool,
}

#[derive(Default)]
struct Overflow {
    dropped_characters: u64,
    tail: String,
}

enum Piece {
    Text(Stream, Range<usize>),
    Plot(usize),
}

struct Plot {
    /// Dropped, oldest first, when the plots grow too large.
    image: Option<Image>,
    display_id: Option<String>,
}

/// The two ends of one stream.
#[derive(Default)]
pub struct Excerpt {
    head: String,
    tail: String,
    pub total: usize,
}

#[derive(Default)]
pub struct Page<'a> {
    pub stdout: String,
    pub stderr: String,
    pub plots: Vec<&'a Image>,
    pub next_offset: usize,
}

impl Transcript {
    pub fn new(folder: &Path) -> Self {
        Self {
            text: Spool::new(folder),
            overflow: None,
            pieces: Vec::new(),
            plots: Vec::new(),
            strippers: Default::default(),
            has_gap: false,
        }
    }

    pub fn write(&mut self, stream: Stream, text: &str) {
        let stripped = self.strippers[stream as usize].strip_next(text.as_bytes());
        let stripped = stripped.collect::<Vec<_>>().concat();
        let mut rest = &*String::from_utf8_lossy(&stripped);
        while !rest.is_empty() && self.overflow.is_none() && self.pieces.len() < MOST_PIECES {
            let (chunk, later) = rest.split_at(rest.floor_char_boundary(BYTES_PER_WRITE));
            if !self.text.append(chunk) {
                break;
            }
            self.note_text(stream, chunk.len());
            rest = later;
        }
        if !rest.is_empty() {
            self.has_gap |= self.overflow.get_or_insert_default()[stream as usize].push(rest);
        }
    }

    pub fn skip(&mut self, stream: Stream, characters: u64) {
        self.strippers[stream as usize] = StripBytes::new();
        self.write(stream, &gap(characters));
        self.has_gap = true;
    }

    /// Adds the ends of the streams that found no room.
    pub fn close(&mut self) {
        let overflow = self.overflow.take().into_iter().flatten();
        for (stream, Overflow { dropped_characters, tail }) in STREAMS.into_iter().zip(overflow) {
            let text = if dropped_characters > 0 { gap(dropped_characters) + &tail } else { tail };
            self.text.append_in_memory(&text);
            self.note_text(stream, text.len());
        }
    }

    fn note_text(&mut self, stream: Stream, bytes: usize) {
        let end = self.text.len();
        match self.pieces.last_mut() {
            Some(Piece::Text(last, earlier)) if *last == stream => earlier.end = end,
            _ => self.pieces.push(Piece::Text(stream, end - bytes..end)),
        }
    }

    pub fn add_plot(&mut self, image: Image, display_id: Option<String>) {
        let is_same = |plot: &&mut Plot| display_id.is_some() && plot.display_id == display_id;
        if let Some(plot) = self.plots.iter_mut().find(is_same) {
            plot.image = Some(image);
        } else {
            self.pieces.push(Piece::Plot(self.plots.len()));
            self.plots.push(Plot { image: Some(image), display_id });
        }
        let mut newer_bytes = 0;
        for plot in self.plots.iter_mut().rev() {
            let bytes = plot.image.as_ref().map_or(0, |image| image.data.len());
            if newer_bytes > 0 && newer_bytes + bytes > MOST_PLOT_BYTES {
                plot.image = None;
                self.has_gap = true;
            }
            newer_bytes += bytes;
        }
    }

    pub fn end_offset(&self) -> usize {
        self.text.len() + self.plots.len()
    }

    pub fn plot_count(&self) -> usize {
        self.plots.len()
    }

    pub fn plots(&self) -> impl DoubleEndedIterator<Item = &Image> {
        self.plots.iter().filter_map(|plot| plot.image.as_ref())
    }

    pub fn last_plot(&self) -> Option<&Image> {
        self.plots().next_back()
    }

    pub fn bytes_kept(&self) -> usize {
        self.text.len() + self.plots().map(|image| image.data.len()).sum::<usize>()
    }

    /// Up to `bytes` from each end of a stream.
    pub fn excerpt(&self, stream: Stream, bytes: usize) -> Excerpt {
        let ranges = self.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(of, range) if *of == stream => Some(range.clone()),
            _ => None,
        });
        let total: usize = ranges.clone().map(|range| range.len()).sum();
        let part = |wanted: Range<usize>| {
            let mut start = 0;
            let overlaps = ranges.clone().filter_map(|range| {
                let skip = wanted.start.saturating_sub(start);
                let take = wanted.end.saturating_sub(start).min(range.len());
                start += range.len();
                (skip < take).then(|| self.text.read(range.start + skip..range.start + take))
            });
            overlaps.map(|(text, _)| text).collect()
        };
        let tail = if total > bytes / 2 {
            part(total.saturating_sub(bytes)..total)
        } else {
            String::new()
        };
        Excerpt { head: part(0..bytes), tail, total }
    }

    /// What follows `offset`, up to `bytes` of text and a few plots.
    pub fn page(&self, offset: usize, bytes: usize) -> Page<'_> {
        let mut page = Page { next_offset: offset.min(self.end_offset()), ..Page::default() };
        let mut start = 0;
        for piece in &self.pieces {
            let length = if let Piece::Text(_, range) = piece { range.len() } else { 1 };
            let skip = page.next_offset - start;
            match piece {
                _ if skip >= length => {}
                Piece::Plot(_) if page.plots.len() == PLOTS_PER_RESULT => break,
                Piece::Plot(index) => {
                    page.plots.extend(&self.plots[*index].image);
                    page.next_offset += 1;
                }
                Piece::Text(stream, range) => {
                    let room = bytes.saturating_sub(page.stdout.len() + page.stderr.len());
                    let from = range.start + skip;
                    let (text, consumed) = self.text.read(from..range.end.min(from + room));
                    match stream {
                        Stream::Stdout => page.stdout += &text,
                        Stream::Stderr => page.stderr += &text,
                    }
                    page.next_offset += consumed;
                    if skip + consumed < length {
                        break;
                    }
                }
            }
            start += length;
        }
        page
    }
}

fn gap(characters: u64) -> String {
    format!("\n[… {characters} characters were not kept …]\n")
}

impl Overflow {
    /// True if earlier text had to go.
    fn push(&mut self, text: &str) -> bool {
        self.tail += text;
        if self.tail.len() <= 2 * OVERFLOW_TAIL_BYTES {
            return false;
        }
        let start = self.tail.ceil_char_boundary(self.tail.len() - OVERFLOW_TAIL_BYTES);
        self.dropped_characters += self.tail[..start].chars().count() as u64;
        self.tail = self.tail[start..].to_owned();
        true
    }
}

impl Excerpt {
    /// `keep` is at most the size that the excerpt was taken with.
    pub fn cut(&self, keep: usize) -> String {
        if self.total <= keep {
            return self.head.clone();
        }
        let tail = if self.tail.is_empty() { &self.head } else { &self.tail };
        join_ends(&self.head, tail, self.total, keep)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use toolkit::text::cut_middle;

    fn plot(number: usize) -> Image {
        Image { mime_type: "image/png".into(), data: number.to_string() }
    }

    #[test]
    fn an_escape_split_between_writes_is_stripped() {
        let mut transcript = Transcript::new(&std::env::temp_dir());
        transcript.write(Stream::Stdout, "a\x1b[3");
        transcript.write(Stream::Stderr, "warning");
        transcript.write(Stream::Stdout, "1mb");
        let page = transcript.page(0, 100);
        assert_eq!((page.stdout.as_str(), page.stderr.as_str()), ("ab", "warning"));
    }

    #[test]
    fn with_no_room_on_disk_it_keeps_both_ends_and_counts_the_rest() {
        let mut transcript = Transcript::new(Path::new("/no/such/folder"));
        let text = format!("first {} last", "x".repeat(1_000_000));
        transcript.write(Stream::Stdout, &text);
        transcript.write(Stream::Stderr, "warning");
        transcript.close();

        let page = transcript.page(0, text.len());
        let (head, tail) = (&text[..128 << 10], &text[text.len() - OVERFLOW_TAIL_BYTES..]);
        let gap = gap((text.len() - head.len() - tail.len()) as u64);
        assert!(page.stdout == format!("{head}{gap}{tail}"));
        assert_eq!((page.stderr.as_str(), transcript.has_gap), ("warning", true));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn pages_and_excerpts_agree_with_what_was_written(
            writes in prop::collection::vec((0..3usize, "[aé😀\n]{0,30}"), 0..30),
            bytes in 4..80usize,
        ) {
            let mut transcript = Transcript::new(&std::env::temp_dir());
            let (mut written, mut drawn) = ([String::new(), String::new()], Vec::new());
            for (kind, text) in writes {
                if let Some(stream) = STREAMS.get(kind) {
                    transcript.write(*stream, &text);
                    written[kind] += &text;
                } else {
                    drawn.push(plot(drawn.len()));
                    transcript.add_plot(plot(drawn.len() - 1), None);
                }
            }

            let (mut read, mut seen, mut offset) = ([String::new(), String::new()], Vec::new(), 0);
            while offset < transcript.end_offset() {
                let page = transcript.page(offset, bytes);
                prop_assert!(page.next_offset > offset && page.stdout.len() + page.stderr.len() <= bytes);
                read[0] += &page.stdout;
                read[1] += &page.stderr;
                seen.extend(page.plots.into_iter().cloned());
                offset = page.next_offset;
            }
            prop_assert_eq!((&read, seen), (&written, drawn));

            let excerpt = transcript.excerpt(Stream::Stdout, 80);
            prop_assert_eq!(excerpt.cut(bytes), cut_middle(&written[0], bytes));
        }
    }
}
