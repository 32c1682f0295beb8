//! A settings file's bytes, as editors and shells save them.

use super::Problem;

const BOM: char = '\u{feff}';

#[derive(Debug, Default)]
pub struct Text {
    /// With no byte order mark, and `\n` at the ends of lines.
    pub content: String,
    has_bom: bool,
    has_crlf: bool,
}

impl Text {
    /// Every valid key and value is ASCII, so a comment in some other encoding does no harm.
    pub fn decode(bytes: &[u8]) -> Self {
        let os::Decoded { mut text, .. } = os::decode_text(bytes);
        // A line break that some tool has added to UTF-16 is half a character.
        if bytes.last().is_some_and(u8::is_ascii) && text.ends_with(char::REPLACEMENT_CHARACTER) {
            text.pop();
        }
        let lines = text.replace("\r\n", "\n").replace('\r', "\n");
        Self {
            content: lines.split_inclusive('\n').map(with_plain_spaces).collect(),
            has_bom: bytes.first() != text.as_bytes().first(),
            has_crlf: text.contains("\r\n"),
        }
    }

    /// `content` as UTF-8, with this text's mark and line ends.
    pub fn encode(&self, content: &str) -> Result<Vec<u8>, Problem> {
        if let Some(offset) = self.content.find(char::REPLACEMENT_CHARACTER) {
            let cause = "writing the file would damage this line. Save it as UTF-8 first.";
            return Err(Problem::at(&self.content, offset, cause));
        }
        let mut text = content.replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        if self.has_bom {
            text.insert(0, BOM);
        }
        Ok(text.into_bytes())
    }
}

/// Text copied from a web page has no-break spaces, which look like others but are not TOML.
fn with_plain_spaces(line: &str) -> String {
    let (setting, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
    setting.replace('\u{a0}', " ") + comment
}
