//! Which names stand for a secret, and which values look like one.

const PASSWORDS: &[&str] = &["passwd", "passphrase", "passcode", "secret", "apikey", "apitoken"];
/// In a table these are sampling weights, disabilities and degrees.
const SHORT_FORMS: &[&str] = &["pw", "pwd", "cred", "credential"];
/// Also the names of a join's key, a sentence's token, a second pass or a pattern.
const KEYS: &[&str] = &["key", "token", "pass", "pat", "auth", "authorization", "sig"];
/// Before one of `KEYS`, these leave no doubt.
const QUALIFIERS: &[&str] = &[
    "access",
    "admin",
    "api",
    "app",
    "auth",
    "bearer",
    "bot",
    "db",
    "encryption",
    "github",
    "license",
    "oauth",
    "private",
    "refresh",
    "secret",
    "signing",
];
/// At the end of a name, these say that it is only about a secret.
const ABOUT: &[&str] = &[
    "col", "column", "count", "dir", "env", "field", "file", "label", "len", "length", "name",
    "path", "pattern", "prompt", "type", "uri", "url", "var",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    /// Only if its value looks random.
    Possible,
    /// Unless it is a column's name.
    Likely,
    Certain,
}

/// A column of ids looks random too, so only its name can tell.
pub fn is_secret_column(name: &str) -> bool {
    secrecy(name) == Some(Secrecy::Certain)
}

pub fn secrecy(name: &str) -> Option<Secrecy> {
    let words = words(name);
    let (last, earlier) = words.split_last()?;
    let of_word = |word: &str, before: Option<&String>| {
        // Also run on, as in PGPASSWORD.
        if word.ends_with("password") || word.ends_with("passwords") || is_in(PASSWORDS, word) {
            Some(Secrecy::Certain)
        } else if is_in(KEYS, word) {
            let is_qualified = before.is_some_and(|before| is_in(QUALIFIERS, before));
            Some(if is_qualified { Secrecy::Certain } else { Secrecy::Possible })
        } else {
            is_in(SHORT_FORMS, word).then_some(Secrecy::Likely)
        }
    };
    // The last word says what a name is: compare `secret_key`, `secret_santa` and `secret_file`.
    of_word(last, earlier.last()).or_else(|| {
        let mentions_one = earlier.iter().any(|word| of_word(word, None).is_some());
        (mentions_one && !is_in(ABOUT, last)).then_some(Secrecy::Possible)
    })
}

fn is_in(list: &[&str], word: &str) -> bool {
    list.contains(&word) || word.strip_suffix('s').is_some_and(|singular| list.contains(&singular))
}

/// Splits `dbPassword2` and `DB_PASSWORD` alike.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for mut rest in name.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty()) {
        let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        while let Some(hump) = rest.as_bytes().windows(2).position(is_hump) {
            words.push(rest[..=hump].to_ascii_lowercase());
            rest = &rest[hump + 1..];
        }
        words.push(rest.to_ascii_lowercase());
    }
    words
}

/// Not made of words and numbers, as `customer_id`, `data/2024.csv` and `Hello` are.
pub fn looks_random(value: &str) -> bool {
    let is_word = |piece: &str| {
        let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_one_case = letters.chars().skip(1).all(char::is_lowercase)
            || letters.chars().all(char::is_uppercase);
        letters.is_empty()
            || (is_one_case && letters.len() <= 15 && piece.len() - letters.len() <= 2)
    };
    value.len() >= 6
        && !value.contains(char::is_whitespace)
        && !value.split(|c: char| !c.is_alphanumeric()).all(is_word)
}

/// Capitals and digits in a few runs, as a patient, a sample or a gene has: `PT-000123`, `CDKN2A`.
pub fn is_catalogue_number(value: &str) -> bool {
    value.split(['-', '_', '.']).all(|piece| {
        let runs = piece.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let is_plain = piece.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit());
        is_plain && piece.len() <= 18 && runs.count() <= 4
    }) && value.len() <= 28
}
