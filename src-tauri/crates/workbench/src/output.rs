//! What code has printed and drawn since the last reply.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use session::{Image, RunEvent, Stream};
use toolkit::HeadTail;
use toolkit::displays::{DisplayText, Displays};
use toolkit::plots::Plots;
use toolkit::screen::{Screen, Scrollback};
use toolkit::text::{cut_marker, cut_middle, strip_ansi};

/// A reply's text is at most 8 KiB, with its progress bars, its notes and its status.
const BYTES_AT_EACH_END: usize = 3700;
const MAX_TEXT_BYTES: usize = 7900;
const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_FILES: usize = 8;
const MAX_PLOTS: usize = 8;

pub const SEPARATE_PROCESS: &str = "[the workbench is a separate process, without the user's objects: \
    copy one in with `from_positron`, or use positron_evaluate in the live session]";

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl Reply {
    pub fn add_line(&mut self, line: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

pub struct Output {
    screen: Screen<Unread>,
    is_error: bool,
}

struct Unread {
    ends: HeadTail,
    /// What was unread when the cell began, such as a restart's notice.
    before_cell: String,
    /// What the kernel's messages had lost to a cut before they came here.
    skipped_bytes: usize,
    plots: Plots,
    /// Those that may yet be replaced, as a progress table is. They follow the text.
    updated: Displays,
    /// Holds the text once it has outgrown a reply.
    file: Option<(PathBuf, File)>,
    folder: PathBuf,
    files_made: usize,
}

impl Default for Output {
    fn default() -> Self {
        Self { screen: Screen::new(Unread::new(PathBuf::new(), 0)), is_error: false }
    }
}

impl Output {
    /// Where text that does not fit a reply is kept. Set it before any code runs.
    pub fn set_folder(&mut self, folder: PathBuf) {
        self.screen.scrollback.folder = folder;
    }

    pub fn show(&mut self, event: RunEvent) {
        self.screen.show(&event);
        let unread = &mut self.screen.scrollback;
        match event {
            RunEvent::Skipped { characters, bytes, .. } => {
                unread.skipped_bytes += bytes.saturating_sub(cut_marker(characters).len());
            }
            RunEvent::Value { data } => {
                data.values().filter_map(|text| text.as_str()).for_each(|text| self.line(text));
            }
            RunEvent::Plot { image, display_id } => drop(unread.plots.add(image, display_id, 0)),
            RunEvent::Display { display } => match DisplayText::of(&display) {
                Some(shown) if display.display_id.is_some() => {
                    unread.updated.add(shown, display.display_id, 0);
                }
                Some(shown) => self.display(&shown),
                None => {}
            },
            _ => {}
        }
    }

    fn display(&mut self, DisplayText { kind, text }: &DisplayText) {
        let lack = if text.is_empty() { ", with no text" } else { "" };
        self.line(&format!("[{kind} output{lack}]\n{text}"));
    }

    /// The cell's `clear_output` wipes only what comes after this.
    pub fn begin_cell(&mut self) {
        self.screen.finish();
        self.screen.scrollback.before_cell = self.screen.scrollback.ends.to_string();
    }

    pub fn end_cell(&mut self) {
        self.screen.finish();
    }

    pub fn line(&mut self, text: &str) {
        self.screen.finish();
        let unread = &mut self.screen.scrollback;
        let (head, tail) = unread.ends.ends();
        let last = tail.chars().next_back().or(head.chars().next_back());
        let start = if last.is_none_or(|last| last == '\n') { "" } else { "\n" };
        let text = strip_ansi(text);
        unread.append(Stream::Stdout, &format!("{start}{}\n", text.trim_end_matches('\n')));
    }

    /// A fault of the workbench or its worker, as opposed to an error in the code.
    pub fn fault(&mut self, text: &str) {
        self.is_error = true;
        self.line(text);
    }

    /// A progress bar is in every reply until it is finished.
    pub fn take(&mut self) -> Reply {
        for kept in std::mem::take(&mut self.screen.scrollback.updated).kept() {
            self.display(&kept.shown);
        }
        self.screen.settle();
        let Unread { ends, skipped_bytes, plots, file, .. } = self.screen.scrollback.take();
        let kept = match file {
            None => "it could not be saved".to_owned(),
            Some((path, _)) if ends.bytes() <= MAX_FILE_BYTES => {
                format!("raw log: {}", path.display())
            }
            Some((path, _)) => format!("raw log, cut at 16 MiB: {}", path.display()),
        };
        let text = match (ends.ends(), ends.bytes_left_out()) {
            (_, 0) => ends.to_string(),
            ((head, tail), bytes) => {
                let bytes = bytes + skipped_bytes;
                format!("{head}\n[output omitted: {bytes} UTF-8 bytes; {kept}]\n{tail}")
            }
        };
        let images = plots.kept().iter().map(|plot| plot.image.clone()).collect();
        let mut reply = Reply { text, images, is_error: std::mem::take(&mut self.is_error) };
        for live in [Stream::Stdout, Stream::Stderr].map(|stream| self.screen.live(stream)) {
            if !live.is_empty() {
                reply.add_line(&cut_middle(&live, MAX_TEXT_BYTES.saturating_sub(reply.text.len())));
            }
        }
        if let count @ 1.. = plots.dropped() {
            reply.add_line(&format!("[{count} earlier plots omitted; draw fewer per cell]"));
        }
        reply
    }
}

impl Unread {
    fn new(folder: PathBuf, files_made: usize) -> Self {
        let ends = HeadTail::new(BYTES_AT_EACH_END, BYTES_AT_EACH_END);
        let (before_cell, plots) = (String::new(), Plots::new(MAX_PLOTS));
        let updated = Displays::default();
        Self { ends, before_cell, skipped_bytes: 0, plots, updated, file: None, folder, files_made }
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.folder.clone(), self.files_made))
    }

    fn start_file(&mut self, text: &str) -> std::io::Result<(PathBuf, File)> {
        self.files_made += 1;
        let name = |number: usize| self.folder.join(format!("output-{number}.txt"));
        let _ = std::fs::remove_file(name(self.files_made.saturating_sub(MAX_FILES)));
        let mut file = File::create_new(name(self.files_made))?;
        file.write_all(text.as_bytes())?;
        Ok((name(self.files_made), file))
    }
}

impl Scrollback for Unread {
    fn append(&mut self, _: Stream, text: &str) {
        let before = self.ends.bytes();
        let whole = (self.ends.bytes_left_out() == 0).then(|| self.ends.to_string());
        self.ends.push(text);
        if let Some(whole) = whole.filter(|_| self.ends.bytes_left_out() > 0) {
            self.file = self.start_file(&whole).ok();
        }
        let fitting = &text[..text.floor_char_boundary(MAX_FILE_BYTES.saturating_sub(before))];
        self.file.take_if(|(_, file)| file.write_all(fitting.as_bytes()).is_err());
    }

    fn clear(&mut self) {
        let Self { file, before_cell, .. } = self.take();
        // A file that no reply has named must not push out those that were named.
        if let Some((path, _)) = file {
            let _ = std::fs::remove_file(path);
            self.files_made -= 1;
        }
        self.append(Stream::Stdout, &before_cell);
        self.before_cell = before_cell;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_reply_fits_and_what_it_omits_is_in_the_file(
            pieces in prop::collection::vec(("[aé🙂\n]{1,3}", 0..900usize), 0..8),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let mut output = Output::default();
            output.set_folder(folder.path().to_owned());
            let pieces: Vec<_> = pieces.iter().map(|(text, times)| text.repeat(*times)).collect();
            for text in pieces.clone() {
                output.show(RunEvent::Output { stream: Stream::Stdout, text });
                output.screen.settle();
            }
            let text = output.take().text;
            prop_assert!(text.len() < 8000);
            let whole = match text.split_once("raw log: ") {
                Some((_, rest)) => std::fs::read_to_string(rest.split_once("]\n").unwrap().0).unwrap(),
                None => text,
            };
            prop_assert!(whole == pieces.concat());
        }
    }
}
