//! Where the secrets are in a text: after their names, in URLs, and by the shapes of known keys.

use std::ops::Range;

use regex_lite::Regex;

use super::MASK;
use super::names::{Secrecy, is_catalogue_number, is_secret_column, looks_random, secrecy};
use crate::regex::regex;

/// Well-known keys: how they start, and the least that follows.
const KEY_SHAPES: &[(&[&str], usize)] = &[
    (&["ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "GOCSPX-", "ya29."], 8),
    (&["sk-proj-", "sk-ant-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "shpat_"], 8),
    (&["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-", "dop_v1_"], 8),
    (&["sk-", "AKIA", "ASIA", "AIza"], 16),
    (&["eyJ", "SG.", "hf_", "gsk_", "npm_", "pplx-", "pypi-", "xai-"], 30),
];

/// Quoted text. A preview's cut may take the place of its end.
const LITERAL: &str =
    r#"[bruBRU]?(?:"((?:[^"\\\n]|\\.)+)(?:"|$|\n\[\.\.\.)|'((?:[^'\\\n]|\\.)+)(?:'|$|\n\[\.\.\.))"#;

/// Between a name and its value: an assignment, a key's colon, or R's `str()` and `print()`.
const SIGN: &str =
    r#"["'`]?[\])]{0,2}(?:: [\w.\[\]| ]+ =| *(?:<<?-|:=|=>|==?|:(?: chr)?)|\n\[1\])"#;

pub fn in_text(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut end) = (Vec::new(), 0);
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    while let Some(gap) = text[end..].find(is_in_word) {
        let start = end + gap;
        end = text[start..].find(|c| !is_in_word(c)).map_or(text.len(), |length| start + length);
        let (before, word, after) = (&text[..start], &text[start..end], &text[end..]);
        if has_key_shape(word, after.starts_with('…')) {
            spans.push(start..start + word.trim_end_matches('.').len());
        } else if let Some(span) = assigned_rightward(before, word) {
            spans.push(span);
        } else if !after.is_empty() {
            let found = following(before, word, after).into_iter().chain(in_vector(word, after));
            spans.extend(found.map(|span| end + span.start..end + span.end));
        }
    }
    spans
}

/// In a text that is the value of `name`, as a console prints it.
pub fn in_value(name: &str, text: &str) -> Vec<Range<usize>> {
    if name == MASK {
        return Vec::from_iter(is_secret(Secrecy::Certain, text).then_some(0..text.len()));
    }
    let Some(secrecy) = secrecy(name) else { return Vec::new() };
    let literals = regex!("{LITERAL}(:)?").captures_iter(text).filter(|it| it.get(3).is_none());
    let mut spans: Vec<_> =
        literals.filter_map(|it| Some(it.get(1).or(it.get(2))?.range())).collect();
    let bare = text.trim_end();
    if spans.is_empty() && !bare.contains([' ', '\n', '(', '[', '{', '<', '"', '\'']) {
        spans.push(0..bare.len());
    }
    spans.retain(|span| is_secret(secrecy, &text[span.clone()]));
    spans
}

/// Each text of a vector or list that is given to `name`, in code or as R prints it.
fn in_vector(name: &str, after: &str) -> Vec<Range<usize>> {
    if !is_secret_column(name) {
        return Vec::new();
    }
    let vector = regex!(
        r"^{SIGN} *(?:(?:c\(|\[)\s*(?:{LITERAL},?\s*)+|(?:\[1:\d+\] )?(?:{LITERAL} +)+{LITERAL})"
    );
    let found = vector.find(after);
    // The quote that closes the name opens no text.
    let start = usize::from(after.starts_with(['"', '\'']));
    let spans = found.map(|it| in_value(name, &after[start..it.end()])).unwrap_or_default();
    spans.into_iter().map(|span| start + span.start..start + span.end).collect()
}

fn has_key_shape(word: &str, is_cut: bool) -> bool {
    KEY_SHAPES.iter().any(|(prefixes, least)| {
        let rest = prefixes.iter().find_map(|prefix| word.strip_prefix(prefix));
        rest.is_some_and(|rest| {
            let is_random =
                looks_random(rest) || rest.bytes().filter(u8::is_ascii_digit).count() > 10;
            (is_cut || rest.len() >= *least) && is_random
        })
    })
}

/// The secret that `word` announces, as a part of `after`.
fn following(before: &str, word: &str, after: &str) -> Option<Range<usize>> {
    let group = |regex: &Regex| regex.captures(after)?.iter().skip(1).flatten().next();
    let found = match word {
        // A port is no password.
        _ if after.starts_with("://") => {
            group(regex!(r#"^://[^\s/:"']*:([^\s"']+)@|^://[^\s/:"']*:([^\s"'/]+?)(?:…|\.\.\.)"#))
                .filter(|it| !regex!(r"^\d+[/?]").is_match(it.as_str()))
                .filter(|it| is_secret(Secrecy::Certain, it.as_str()))
        }
        "-----BEGIN" => group(regex!(r"(?s)^[A-Z ]*PRIVATE KEY[A-Z ]*-----(.+?)(?:-----END|$)")),
        "Bearer" | "Basic" => {
            group(regex!(r"^ ([\w.~+/=-]+)")).filter(|it| looks_random(it.as_str()))
        }
        _ => return assigned(before, word, after),
    };
    found.map(|it| it.range())
}

/// The value given to a name: in code, in what R and Python print, and in files of settings.
fn assigned(before: &str, name: &str, after: &str) -> Option<Range<usize>> {
    let secrecy = secrecy(name)?;
    let quoted = || regex!(r"^{SIGN}\s*{LITERAL}").captures(after).map(|it| (it, secrecy));
    // As in `setdefault("TOKEN", "…")`, but also in `c("password", "email")`.
    let next_argument =
        || regex!(r#"^["'],\s*{LITERAL}"#).captures(after).map(|it| (it, Secrecy::Possible));
    let bare = || {
        let found =
            regex!(r#"^(?:=| = |: )([^\s"'&;,()\[\]]+?)(?:[\s"'&;]|\\n|$)"#).captures(after)?;
        let value = found.get(1)?.as_str();
        let is_code = after.starts_with(' ') || before.trim_end().ends_with(['(', ',']);
        let is_prose = after.starts_with(':') && after[found.get(1)?.end()..].starts_with(' ');
        let is_variable = is_code && !value.contains(|c: char| c.is_ascii_digit());
        let is_path = value.starts_with(['/', '~']) || value.contains(":\\");
        let secrecy = if is_code { Secrecy::Possible } else { secrecy };
        (!is_variable && !is_prose && !is_path).then_some((found, secrecy))
    };
    // ODBC's quoting, in the middle of a connection string.
    let braced = || {
        let found = regex!(r"^=\{{((?:[^}}\n]|\}}\}})+)\}}").captures(after)?;
        let is_template = regex!(r"^[\w.$]+$").is_match(&found[1]) && !looks_random(&found[1]);
        (before.trim_end().ends_with(';') && !is_template).then_some((found, secrecy))
    };
    // A line of what `Sys.getenv()` prints.
    let listed = || {
        let starts_line = before.is_empty() || before.ends_with('\n');
        let found = regex!(r"^ +([^\s/~=<]\S*) *(?:\n|$)").captures(after)?;
        (starts_line && !name.contains(char::is_lowercase)).then_some((found, secrecy))
    };
    let (found, secrecy) =
        quoted().or_else(next_argument).or_else(braced).or_else(bare).or_else(listed)?;
    let value = found.iter().skip(1).flatten().next()?;
    // The quote ended a prompt, as in `getpass("Password: ")`.
    let is_outside_quotes = regex!(r"^(?:[),;]| [+%])").is_match(value.as_str());
    (!is_outside_quotes && is_secret(secrecy, value.as_str())).then(|| value.range())
}

/// R's `"…" -> name`, as a part of `before`.
fn assigned_rightward(before: &str, name: &str) -> Option<Range<usize>> {
    let secrecy = before.ends_with("-> ").then(|| secrecy(name))??;
    let line = before.rfind('\n').map_or(0, |end| end + 1);
    let found = regex!("{LITERAL} *-> $").captures(&before[line..])?;
    let value = found.get(1).or(found.get(2)).filter(|it| is_secret(secrecy, it.as_str()))?;
    Some(line + value.start()..line + value.end())
}

fn is_secret(secrecy: Secrecy, value: &str) -> bool {
    let is_stand_in = regex!(
        r"^(?:\$?\{{.*\}}|\$[A-Z_]+|%s|\d*\.\d+|<.*>|\**|NULL|None|NA|TRUE|True|FALSE|False|str|chr|logi|num)$"
    );
    let is_random = || looks_random(value) && !is_catalogue_number(value);
    let is_likely = match secrecy {
        Secrecy::Possible => is_random(),
        // `pwd` is a folder, too.
        Secrecy::Likely => !value.starts_with(['/', '~']) || is_random(),
        Secrecy::Certain => true,
    };
    is_likely && !is_stand_in.is_match(value)
}
