//! Other people's text, made safe to read: nothing in it can hide or reorder the rest.

const LONGEST_NAME: usize = 200;

/// Keeps line breaks and tabs.
pub(crate) fn code(text: &str) -> String {
    spell_out(text.chars(), |character| is_hidden(character) && !matches!(character, '\n' | '\t'))
}

/// One line of bounded length.
pub(crate) fn name(text: &str) -> String {
    let shown = spell_out(text.chars().take(LONGEST_NAME), is_hidden);
    if text.chars().nth(LONGEST_NAME).is_some() { shown + "…" } else { shown }
}

fn spell_out(characters: impl Iterator<Item = char>, must_spell: impl Fn(char) -> bool) -> String {
    let mut shown = String::new();
    for character in characters {
        if must_spell(character) {
            shown += &format!("<U+{:04X}>", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Controls, unusual spaces, and what Unicode tells fonts to leave undrawn, which takes in all
/// bidirectional marks.
fn is_hidden(character: char) -> bool {
    character.is_control()
        || (character.is_whitespace() && character != ' ')
        || matches!(character,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}'
            | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' | '\u{1BCA0}'..='\u{1BCA3}'
            | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spells_out_what_could_hide_code_and_keeps_ordinary_text() {
        assert_eq!(
            code("x <- 1\r\u{1b}[2K\u{202E}a\u{200B}\n\tnaïve 数据 हिंदी"),
            "x <- 1<U+000D><U+001B>[2K<U+202E>a<U+200B>\n\tnaïve 数据 हिंदी"
        );
        assert_eq!(name("Codex\nAllowed"), "Codex<U+000A>Allowed");
        assert_eq!(name(&"é".repeat(300)), "é".repeat(200) + "…");
    }

    proptest! {
        #[test]
        fn shown_code_hides_nothing_and_loses_nothing(
            characters in prop::collection::vec(any::<char>().prop_filter("", |c| *c != '<'), 0..60)
        ) {
            let original: String = characters.into_iter().collect();
            let shown = code(&original);
            prop_assert!(!shown.replace(['\n', '\t'], "").contains(is_hidden));

            let mut pieces = shown.split("<U+");
            let mut read_back = pieces.next().unwrap().to_owned();
            for piece in pieces {
                let (number, rest) = piece.split_once('>').unwrap();
                read_back.push(char::from_u32(u32::from_str_radix(number, 16).unwrap()).unwrap());
                read_back += rest;
            }
            prop_assert_eq!(read_back, original);
        }
    }
}
