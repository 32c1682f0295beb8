//! The one place where a file's bytes become text.

pub struct Decoded {
    /// With no byte order mark.
    pub text: String,
    /// Some bytes were not text, and U+FFFD stands for them.
    pub is_lossy: bool,
}

/// UTF-8, or UTF-16 behind its byte order mark, as Windows PowerShell writes with `>`.
pub fn decode_text(bytes: &[u8]) -> Decoded {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    // Converting a file that has a mark often gives it a second.
    Decoded { text: text.trim_start_matches('\u{feff}').to_owned(), is_lossy }
}
