//! Which names stand for a secret, and which values look like one.

const PASSWORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "pw",
    "secret",
    "credential",
    "cred",
    "apikey",
    "apitoken",
    "authtoken",
];
/// Also the names of a join's key, a sentence's token, a second pass or a pattern.
const KEYS: &[&str] = &["key", "token", "pass", "pat", "auth", "authorization", "sig"];
/// Before one of `KEYS`, these leave no doubt.
const QUALIFIERS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "bearer",
    "bot",
    "client",
    "db",
    "encryption",
    "github",
    "license",
    "master",
    "oauth",
    "private",
    "refresh",
    "secret",
    "session",
    "signing",
    "user",
];
/// At the end of a name, these say that it is only about a secret.
const ABOUT: &[&str] = &[
    "col", "column", "count", "dir", "env", "field", "file", "label", "len", "length", "name",
    "path", "pattern", "prompt", "type", "uri", "url", "var",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// Only if its value looks random.
    Possible,
    Certain,
}

pub fn secrecy(name: &str) -> Option<Secrecy> {
    let words = words(name);
    let is_in = |list: &[&str], word: &str| {
        let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
        list.iter().any(|it| it.eq_ignore_ascii_case(word) || it.eq_ignore_ascii_case(singular))
    };
    // Such as PGPASSWORD.
    let is_run_on = |word: &str| {
        word.get(word.len().saturating_sub(8)..).is_some_and(|end| is_in(&["password"], end))
    };
    let each = words.iter().enumerate().filter_map(|(index, word)| {
        let is_qualified = || index > 0 && is_in(QUALIFIERS, words[index - 1]);
        match is_in(KEYS, word) {
            true if !is_qualified() => Some(Secrecy::Possible),
            is_key => {
                (is_key || is_in(PASSWORDS, word) || is_run_on(word)).then_some(Secrecy::Certain)
            }
        }
    });
    // Only its last word says what a name is: `secret_key`, but also `secret_santa` and `pw_tests`.
    let ends_so = words
        .last()
        .is_some_and(|last| is_in(KEYS, last) || is_in(PASSWORDS, last) || is_run_on(last));
    let secrecy = each.max().filter(|_| words.last().is_some_and(|last| !is_in(ABOUT, last)))?;
    Some(if ends_so { secrecy } else { Secrecy::Possible })
}

/// Splits `dbPassword2` and `DB_PASSWORD` alike.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut rest in name.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty()) {
        let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        while let Some(hump) = rest.as_bytes().windows(2).position(is_hump) {
            words.push(&rest[..=hump]);
            rest = &rest[hump + 1..];
        }
        words.push(rest);
    }
    words
}

/// Not made of words and numbers, as `customer_id`, `data/2024.csv` and `Hello` are.
pub fn looks_random(value: &str) -> bool {
    let is_word = |piece: &str| {
        let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_one_case = letters.chars().skip(1).all(char::is_lowercase)
            || letters.chars().all(char::is_uppercase);
        let most_digits = if letters.is_empty() { 10 } else { 2 };
        is_one_case && letters.len() <= 15 && piece.len() - letters.len() <= most_digits
    };
    value.len() >= 6
        && !value.contains(char::is_whitespace)
        && !value.split(|c: char| !c.is_alphanumeric()).all(is_word)
}
