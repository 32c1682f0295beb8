//! What code has printed and drawn since the last reply.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use kernel::Ends;
use session::{Image, RunEvent};
use toolkit::text::strip_ansi;

/// A reply's text is at most 8 KiB, the notes on what was left out and the status included.
const BYTES_AT_EACH_END: usize = 3700;
/// The first end may fall short by part of a character.
const SURE_TO_FIT: usize = 2 * BYTES_AT_EACH_END - 4;
const LARGEST_FILE: usize = 16 << 20;
const MOST_FILES: usize = 8;
const MOST_PLOTS: usize = 8;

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

#[derive(Default)]
pub struct Output {
    /// Where text that does not fit a reply is kept. Set before any code runs.
    pub folder: PathBuf,
    files_made: usize,
    unread: Unread,
}

struct Unread {
    ends: Ends,
    /// The whole text, until it is known not to fit.
    whole: String,
    file: Option<(PathBuf, File)>,
    bytes: usize,
    inside_line: bool,
    plots: VecDeque<(Option<String>, Image)>,
    plots_dropped: usize,
    is_error: bool,
}

impl Default for Unread {
    fn default() -> Self {
        Self {
            ends: Ends::new(BYTES_AT_EACH_END, BYTES_AT_EACH_END),
            whole: String::new(),
            file: None,
            bytes: 0,
            inside_line: false,
            plots: VecDeque::new(),
            plots_dropped: 0,
            is_error: false,
        }
    }
}

impl Output {
    pub fn show(&mut self, event: RunEvent) {
        match event {
            RunEvent::Output { text, .. } => self.print(&text),
            RunEvent::Value { data } => {
                data.values().filter_map(|text| text.as_str()).for_each(|text| self.line(text));
            }
            RunEvent::Plot { image, display_id } => {
                let Unread { plots, plots_dropped, .. } = &mut self.unread;
                plots.retain(|(id, _)| id.is_none() || *id != display_id);
                plots.push_back((display_id, image));
                if plots.len() > MOST_PLOTS {
                    plots.pop_front();
                    *plots_dropped += 1;
                }
            }
            _ => {}
        }
    }

    pub fn line(&mut self, text: &str) {
        let start = if self.unread.inside_line { "\n" } else { "" };
        self.print(&format!("{start}{}\n", text.trim_end_matches('\n')));
    }

    /// A fault of the workbench or its worker, as opposed to an error in the code.
    pub fn fault(&mut self, text: &str) {
        self.unread.is_error = true;
        self.line(text);
    }

    pub fn take(&mut self) -> Reply {
        let Unread { ends, file, bytes, plots, plots_dropped, is_error, .. } =
            std::mem::take(&mut self.unread);
        let kept = match file {
            None => "it could not be saved".to_owned(),
            Some((path, _)) if bytes <= LARGEST_FILE => format!("raw log: {}", path.display()),
            Some((path, _)) => format!("raw log, cut at 16 MiB: {}", path.display()),
        };
        let text = ends.join(|bytes| format!("\n[output omitted: {bytes} UTF-8 bytes; {kept}]\n"));
        let images = plots.into_iter().map(|(_, image)| image).collect();
        let mut reply = Reply { text, images, is_error };
        if plots_dropped > 0 {
            reply
                .add_line(&format!("[{plots_dropped} earlier plots omitted; draw fewer per cell]"));
        }
        reply
    }

    fn print(&mut self, text: &str) {
        let text = strip_ansi(text);
        let Some(last) = text.chars().next_back() else { return };
        let before = self.unread.bytes;
        self.unread.bytes += text.len();
        self.unread.inside_line = last != '\n';
        self.unread.ends.push(&text);
        if self.unread.bytes <= SURE_TO_FIT {
            return self.unread.whole.push_str(&text);
        }
        if before <= SURE_TO_FIT {
            self.unread.file = self.start_file().ok();
        }
        let fitting = &text[..text.floor_char_boundary(LARGEST_FILE.saturating_sub(before))];
        self.unread.file.take_if(|(_, file)| file.write_all(fitting.as_bytes()).is_err());
    }

    fn start_file(&mut self) -> std::io::Result<(PathBuf, File)> {
        self.files_made += 1;
        let name = |number: usize| self.folder.join(format!("output-{number}.txt"));
        let _ = std::fs::remove_file(name(self.files_made.saturating_sub(MOST_FILES)));
        let mut file = File::create_new(name(self.files_made))?;
        file.write_all(self.unread.whole.as_bytes())?;
        Ok((name(self.files_made), file))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn a_reply_fits_and_what_it_omits_is_in_the_file(
            pieces in prop::collection::vec(("[aé🙂\n]{1,3}", 0..900usize), 0..8),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let mut output = Output { folder: folder.path().to_owned(), ..Output::default() };
            let pieces: Vec<_> = pieces.iter().map(|(text, times)| text.repeat(*times)).collect();
            pieces.iter().for_each(|piece| output.print(piece));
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
