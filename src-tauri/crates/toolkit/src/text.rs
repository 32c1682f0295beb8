//! Text as an agent should get it: without terminal codes, and bounded.

use std::borrow::Cow;

pub fn strip_ansi(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Keeps at most `keep` bytes, half from each end, and says between them how much is left out.
pub fn cut_middle(text: &str, keep: usize) -> Cow<'_, str> {
    if text.len() <= keep {
        return text.into();
    }
    join_ends(text, text, text.len(), keep).into()
}

/// The same cut of a text of `total` bytes, of which only the two ends are at hand.
pub fn join_ends(head: &str, tail: &str, total: usize, keep: usize) -> String {
    let head = &head[..head.floor_char_boundary(keep / 2)];
    let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(keep / 2))..];
    format!("{head}\n[… {} bytes cut …]\n{tail}", total - head.len() - tail.len())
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

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cut_keeps_both_ends_and_counts_the_rest(text in "[aé😀]{0,200}", keep in 0..400usize) {
            let cut = cut_middle(&text, keep);
            let Some((head, rest)) = cut.split_once("\n[… ") else {
                prop_assert!(cut == text && text.len() <= keep);
                return Ok(());
            };
            let (count, tail) = rest.split_once(" bytes cut …]\n").unwrap();
            prop_assert!(text.starts_with(head) && text.ends_with(tail));
            prop_assert!((keep.saturating_sub(8)..=keep).contains(&(head.len() + tail.len())));
            prop_assert_eq!(head.len() + count.parse::<usize>().unwrap() + tail.len(), text.len());
        }
    }
}
