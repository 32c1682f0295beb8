//! The lines of one stream that may still be drawn over, and its cursor.

use anstyle_parse::{Params, Parser, Perform};
use session::Stream;

use crate::text::has_cut;

/// How far past the end of a line the cursor can go.
const MAX_PADDING: usize = 256;
/// An escape sequence that is longer, or crosses a line, is binary data. It must not hide the rest.
const MAX_ESCAPE_BYTES: usize = 1 << 20;

pub struct Pane {
    parser: Parser,
    grid: Grid,
}

#[derive(Clone)]
pub struct Line {
    pub stream: Stream,
    pub text: String,
    /// When it was begun, or last redrawn.
    pub time: u64,
    is_redrawn: bool,
    /// Its start is in the scrollback already.
    is_continued: bool,
}

#[derive(Default)]
struct Grid {
    /// Never empty. All but the last have ended.
    lines: Vec<Line>,
    row: usize,
    /// The cursor's byte in its line, and how many columns past the line's end it is.
    index: usize,
    padding: usize,
    /// The cursor has been moved since the last line feed.
    has_moved: bool,
    /// How many of the last lines the cursor has lately gone back to, and the lines added since.
    reach: usize,
    added: usize,
    /// The cursor cannot go above this row: what is there lies before a cut.
    top: usize,
    /// Of the escape sequence that is being read, if any.
    escape_bytes: usize,
    now: u64,
}

impl Pane {
    pub fn new(stream: Stream) -> Self {
        let grid = Grid { lines: vec![Line::new(stream)], ..Grid::default() };
        Self { parser: Parser::default(), grid }
    }

    pub fn stream(&self) -> Stream {
        self.grid.lines[0].stream
    }

    pub fn write(&mut self, mut text: &str, now: u64) {
        let Self { parser, grid } = self;
        grid.now = now;
        while let Some(first) = text.chars().next() {
            if grid.escape_bytes > 0 && (first == '\n' || grid.escape_bytes > MAX_ESCAPE_BYTES) {
                (*parser, grid.escape_bytes) = (Parser::default(), 0);
            }
            let plain = if grid.escape_bytes > 0 { 0 } else { plain_length(text.as_bytes()) };
            let (part, rest) = text.split_at(if plain > 0 { plain } else { first.len_utf8() });
            if plain > 0 {
                grid.put(part);
            } else {
                grid.escape_bytes += usize::from(grid.escape_bytes > 0);
                part.bytes().for_each(|byte| parser.advance(grid, byte));
                grid.escape_bytes += usize::from(first == '\x1b');
            }
            text = rest;
        }
    }

    /// Leaves only what is being redrawn, unless that is over `max_bytes`.
    pub fn take_settled(&mut self, max_bytes: usize) -> Vec<Line> {
        let grid = &mut self.grid;
        let last = grid.lines.len() - 1;
        let first_live = grid.row.min(last.saturating_sub(grid.reach));
        let live = &grid.lines[first_live..];
        if live.iter().map(|line| line.text.len() + 1).sum::<usize>() > max_bytes {
            return std::mem::replace(self, Self::new(self.stream())).take_all();
        }
        let mut taken: Vec<_> = grid.lines.drain(..first_live).map(Line::ended).collect();
        grid.row -= first_live;
        grid.top = grid.top.saturating_sub(first_live);
        // Text that was only added to, such as a row of dots, need not wait for its line feed.
        if let [line] = &mut grid.lines[..]
            && !(line.is_redrawn || grid.has_moved || line.text.is_empty())
        {
            let rest = Line { is_continued: true, ..Line::new(line.stream) };
            taken.push(std::mem::replace(line, rest));
            grid.index = 0;
        }
        taken
    }

    pub fn take_all(self) -> Vec<Line> {
        as_shown(self.grid.lines, self.grid.row)
    }

    pub fn text(&self) -> String {
        as_shown(self.grid.lines.clone(), self.grid.row).into_iter().map(|line| line.text).collect()
    }
}

fn plain_length(bytes: &[u8]) -> usize {
    // A loop and not `position`, which takes seconds over a flood in a debug build.
    let mut length = 0;
    while length < bytes.len() && bytes[length] >= b' ' && bytes[length] != 0x7f {
        length += 1;
    }
    length
}

/// Without the blank lines that wiped bars leave below the cursor.
fn as_shown(mut lines: Vec<Line>, row: usize) -> Vec<Line> {
    let is_blank = |line: &Line| line.text.trim_ascii().is_empty();
    while lines.len() > row + 2 && lines[lines.len() - 2..].iter().all(is_blank) {
        lines.pop();
    }
    if lines.len() == row + 2 && lines[row..].iter().all(is_blank) {
        lines.pop();
    }
    // An unfinished bar comes last, or the other stream's next line would be joined to it.
    let last = lines.pop().map(|line| Line {
        time: if line.is_redrawn { u64::MAX } else { line.time },
        ..line.tidied()
    });
    lines.into_iter().map(Line::ended).chain(last).collect()
}

impl Line {
    fn new(stream: Stream) -> Self {
        Self { stream, text: String::new(), time: u64::MAX, is_redrawn: false, is_continued: false }
    }

    fn tidied(mut self) -> Self {
        if self.is_redrawn {
            self.text.truncate(self.text.trim_end_matches(' ').len());
        }
        if self.is_redrawn && self.is_continued {
            self.text.insert(0, '\n');
        }
        self
    }

    fn ended(self) -> Self {
        let mut line = self.tidied();
        line.text.push('\n');
        line
    }
}

impl Grid {
    fn line(&mut self) -> &mut Line {
        let line = &mut self.lines[self.row];
        line.time = line.time.min(self.now);
        line
    }

    fn put(&mut self, text: &str) {
        let Self { index: start, padding, has_moved, now, .. } = *self;
        let line = self.line();
        if has_moved || start < line.text.len() {
            (line.is_redrawn, line.time) = (true, now);
        }
        if start == line.text.len() {
            line.text += &" ".repeat(padding);
            line.text += text;
        } else {
            let covered = index_of_column(&line.text[start..], text.chars().count());
            line.text.replace_range(start..start + covered, text);
        }
        (self.index, self.padding) = (start + padding + text.len(), 0);
    }

    fn line_feed(&mut self) {
        if has_cut(&self.line().text) {
            self.top = self.row + 1;
        }
        self.row += 1;
        if self.row == self.lines.len() {
            self.lines.push(Line::new(self.lines[0].stream));
            self.added += 1;
            if self.added > self.reach {
                self.reach = 0;
            }
        }
        (self.index, self.padding, self.has_moved) = (0, 0, false);
    }

    fn column(&self) -> usize {
        self.lines[self.row].text[..self.index].chars().count() + self.padding
    }

    fn move_to(&mut self, row: usize, column: usize) {
        let last = self.lines.len() - 1;
        if row < self.row {
            (self.reach, self.added) = (self.reach.max(last - row), 0);
        }
        self.row = row.clamp(self.top, last);
        let text = &self.lines[self.row].text;
        self.index = index_of_column(text, column);
        self.padding = (column - text[..self.index].chars().count()).min(MAX_PADDING);
        self.has_moved = true;
    }

    fn backspace(&mut self) {
        let before = &self.lines[self.row].text[..self.index];
        match self.padding {
            0 => self.index -= before.chars().next_back().map_or(0, char::len_utf8),
            _ => self.padding -= 1,
        }
        self.has_moved = true;
    }

    fn erase_in_line(&mut self, mode: usize) {
        let (row, column, index) = (self.row, self.column(), self.index);
        let line = self.line();
        let length = line.text.len();
        match mode {
            0 => line.text.truncate(index),
            1 => line.text.replace_range(..index, &" ".repeat(column)),
            _ => line.text.clear(),
        }
        // grep and gcc erase to the end of the line after each colour, which changes nothing.
        if mode > 0 || index < length {
            line.is_redrawn = true;
            self.move_to(row, column);
        }
    }
}

fn index_of_column(text: &str, column: usize) -> usize {
    text.char_indices().nth(column).map_or(text.len(), |(index, _)| index)
}

impl Perform for Grid {
    fn print(&mut self, character: char) {
        self.escape_bytes = 0;
        if !character.is_ascii_control() {
            self.put(character.encode_utf8(&mut [0; 4]));
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.line_feed(),
            b'\r' => self.move_to(self.row, 0),
            b'\x08' => self.backspace(),
            b'\t' | b'\x0c' => self.put(char::from(byte).encode_utf8(&mut [0])),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, private: &[u8], _: bool, action: u8) {
        self.escape_bytes = 0;
        let mode = params.iter().flatten().next().map_or(0, |number| usize::from(*number));
        let (row, count) = (self.row, mode.max(1));
        match action {
            _ if !private.is_empty() => {}
            b'A' => self.move_to(row.saturating_sub(count), self.column()),
            b'B' => self.move_to(row + count, self.column()),
            b'C' => self.move_to(row, self.column() + count),
            b'D' => self.move_to(row, self.column().saturating_sub(count)),
            b'E' => self.move_to(row + count, 0),
            b'F' => self.move_to(row.saturating_sub(count), 0),
            b'G' => self.move_to(row, count - 1),
            b'K' => self.erase_in_line(mode),
            b'J' if mode == 0 => {
                self.lines.truncate(row + 1);
                self.erase_in_line(0);
            }
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, _: &[u8], _: bool, _: u8) {
        self.escape_bytes = 0;
    }

    fn osc_dispatch(&mut self, _: &[&[u8]], _: bool) {
        self.escape_bytes = 0;
    }
}
