//! Text as an agent should get it: without terminal codes, and bounded.

use std::borrow::Cow;
use std::fmt;

/// The marker of a cut, around its count. The probes and the shim write the same.
const BEFORE_COUNT: &str = "[... ";
const AFTER_COUNT: &str = " characters left out ...]";

/// For a whole text that is no output, such as a value. Output goes through a `Screen`.
pub fn strip_ansi(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Keeps at most `keep` bytes, half from each end, and says between them how much is left out.
pub fn cut_middle(text: &str, keep: usize) -> Cow<'_, str> {
    if text.len() <= keep {
        return text.into();
    }
    let mut ends = HeadTail::new(keep / 2, keep / 2);
    ends.push(text);
    ends.to_string().into()
}

/// Keeps the first `keep` characters, and marks a cut with `…`.
pub fn cut_end(text: &str, keep: usize) -> String {
    match text.char_indices().nth(keep) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Keeps the last `keep` bytes, in whole lines if there are several, and says how much is left out.
pub fn cut_start(text: &str, keep: usize) -> Cow<'_, str> {
    if text.len() <= keep {
        return text.into();
    }
    let end = end_of(text, keep);
    let end = end.split_once('\n').filter(|(_, rest)| !rest.is_empty()).map_or(end, |it| it.1);
    let marker = cut_marker(characters(text).saturating_sub(characters(end)));
    format!("{}{end}", marker.trim_start()).into()
}

pub fn cut_marker(characters: u64) -> String {
    format!("\n{BEFORE_COUNT}{characters}{AFTER_COUNT}\n")
}

pub fn has_cut(text: &str) -> bool {
    earlier_cuts(text).next().is_some()
}

fn earlier_cuts(text: &str) -> impl Iterator<Item = u64> {
    text.match_indices('[').filter_map(|(start, _)| {
        let rest = text[start..].strip_prefix(BEFORE_COUNT)?;
        let (count, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        count.parse().ok().filter(|_| rest.starts_with(AFTER_COUNT))
    })
}

/// How long `text` was before any cut, so that a second cut does not lose the first one's count.
pub fn characters(text: &str) -> u64 {
    earlier_cuts(text).fold(text.chars().count() as u64, |sum, count| {
        sum.saturating_add(count).saturating_sub(cut_marker(count).len() as u64)
    })
}

/// The start and the end of a text of any length. It displays as them, with the marker between.
#[derive(Debug, Clone)]
pub struct HeadTail {
    head: String,
    /// Up to twice `max_tail`, as trimming copies it.
    tail: String,
    max_head: usize,
    max_tail: usize,
    bytes: usize,
    characters: u64,
}

impl HeadTail {
    /// The limits are in bytes.
    pub fn new(max_head: usize, max_tail: usize) -> Self {
        let (head, tail) = Default::default();
        Self { head, tail, max_head, max_tail, bytes: 0, characters: 0 }
    }

    pub fn push(&mut self, text: &str) {
        let (head, rest) =
            text.split_at(text.floor_char_boundary(self.max_head.saturating_sub(self.bytes)));
        self.bytes += text.len();
        self.characters = self.characters.saturating_add(characters(text));
        self.head += head;
        if rest.len() > self.max_tail {
            self.tail.clear();
        }
        self.tail += end_of(rest, self.max_tail);
        if self.tail.len() > 2 * self.max_tail {
            self.tail = end_of(&self.tail, self.max_tail).to_owned();
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.max_head, self.max_tail);
    }

    /// The bytes of the whole text.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn ends(&self) -> (&str, &str) {
        (&self.head, end_of(&self.tail, self.max_tail))
    }

    pub fn bytes_left_out(&self) -> usize {
        let (head, tail) = self.ends();
        self.bytes - head.len() - tail.len()
    }

    /// What [`cut_middle`] makes of the whole text. `keep` is at most either limit.
    pub fn cut(&self, keep: usize) -> String {
        if self.bytes <= keep {
            return self.to_string();
        }
        let whole = if self.bytes_left_out() == 0 { &self.to_string() } else { self.ends().1 };
        self.join(&self.head[..self.head.floor_char_boundary(keep / 2)], end_of(whole, keep / 2))
    }

    fn join(&self, head: &str, tail: &str) -> String {
        let shown = characters(head).saturating_add(characters(tail));
        format!("{head}{}{tail}", cut_marker(self.characters.saturating_sub(shown)))
    }
}

impl fmt::Display for HeadTail {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.ends(), self.bytes_left_out()) {
            ((head, tail), 0) => write!(f, "{head}{tail}"),
            ((head, tail), _) => f.write_str(&self.join(head, tail)),
        }
    }
}

fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn strips_colours_and_links_but_not_layout() {
        let text = "\x1b[1;31mred\x1b[0m\t\x1b]8;;file:///a.R\x07link\x1b]8;;\x07\r\né😀";
        assert_eq!(strip_ansi(text), "red\tlink\r\né😀");
    }

    #[test]
    fn a_second_cut_counts_what_the_first_left_out() {
        let text = "é".repeat(1000);
        let twice = cut_middle(&cut_middle(&text, 400), 8).into_owned();
        assert_eq!(twice, "éé\n[... 996 characters left out ...]\néé");
    }

    proptest! {
        #[test]
        fn a_cut_keeps_both_ends_and_counts_the_rest(
            pieces in prop::collection::vec("[aé😀]{0,30}", 0..12),
            keep in 0..120usize,
        ) {
            let text = pieces.concat();
            let cut = cut_middle(&text, keep);
            let mut ends = HeadTail::new(120, 120);
            pieces.iter().for_each(|piece| ends.push(piece));
            prop_assert_eq!(&ends.cut(keep), &cut);
            let Some((head, rest)) = cut.split_once("\n[... ") else {
                prop_assert!(cut == text && text.len() <= keep);
                return Ok(());
            };
            let (count, tail) = rest.split_once(" characters left out ...]\n").unwrap();
            prop_assert!(text.starts_with(head) && text.ends_with(tail));
            prop_assert!((keep.saturating_sub(8)..=keep).contains(&(head.len() + tail.len())));
            let left_out = text[head.len()..text.len() - tail.len()].chars().count();
            prop_assert_eq!(count.parse::<usize>().unwrap(), left_out);
        }
    }
}
