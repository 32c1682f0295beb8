//! Reading and editing the TOML of a settings file.

use std::path::Path;

use session::{Error, Settings};
use toml_edit::{Document, DocumentMut, Item, TomlError};

use super::Loaded;
use super::keys::{self, Key, Value};
use crate::files::line_at;

const FORMAT_KEY: &str = "format_version";
/// Rises only when a key changes its meaning. A new key needs no new format.
const FORMAT: u32 = 1;
const HEADING: &str = "# Settings of positron-codex. `positron-codex config --help` lists them.\n";

/// Why a file cannot be used.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub line: Option<usize>,
    /// May quote the file.
    pub cause: String,
}

impl Problem {
    pub(super) fn at(content: &str, offset: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line_at(content, offset)), cause: cause.into() }
    }

    pub(super) fn in_file(self, file: &Path) -> Error {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        Error::failed(format!("{}{line}: {}", file.display(), self.cause))
    }
}

pub fn parse(content: &str) -> Result<Loaded, Problem> {
    let document = Document::parse(content).map_err(|error| syntax_problem(content, &error))?;
    let offset_of =
        |name: &str| document.key(name).and_then(toml_edit::Key::span).map_or(0, |span| span.start);
    // First, because a newer format may spell the other values in ways that we would misread.
    if let Some(item) = document.get(FORMAT_KEY) {
        check_format(&text_of(content, item))
            .map_err(|cause| Problem::at(content, offset_of(FORMAT_KEY), cause))?;
    }

    let mut loaded = Loaded::default();
    let mut unknown = Vec::new();
    for (name, item) in document.iter().filter(|(name, _)| *name != FORMAT_KEY) {
        let problem = |cause| Problem::at(content, offset_of(name), cause);
        if let Some(key) = Key::find(name) {
            if !loaded.named.insert(key.name) {
                return Err(problem(format!("`{}` is set twice. Keep one.", key.name)));
            }
            key.apply(&mut loaded.settings, &text_of(content, item)).map_err(problem)?;
        } else if let Some(key) = setting_within(item) {
            // Ignoring it could allow more than the user meant to.
            let cause = format!("`{}` must stand alone, not under `{name}`.", key.name);
            return Err(problem(format!("{cause} The file has no sections.")));
        } else {
            unknown.push((name, item));
        }
    }
    // Last, so that a key in its right spelling wins.
    for (name, item) in unknown {
        let line = line_at(content, offset_of(name));
        let mut warning = format!("settings.toml, line {line}: {}", keys::not_a_setting(name));
        if let Some(key) = restrict(&mut loaded, name, &text_of(content, item)) {
            warning += &format!(" To be safe, it counts as `{key}`.");
        }
        loaded.warnings.push(warning);
    }
    Ok(loaded)
}

/// Obeys a misspelt key if it asks for a restriction, and gives the setting that it stands for.
fn restrict(loaded: &mut Loaded, misspelt: &str, value: &str) -> Option<&'static str> {
    let key = Key::nearest(misspelt).filter(|key| !loaded.named.contains(key.name))?;
    let mut meant = loaded.settings.clone();
    key.apply(&mut meant, value).ok()?;
    let restrictions = |it: &Settings| {
        let min_group = it.private_min_group.max(Settings::default().private_min_group);
        (it.access, it.require_token, it.private_data, min_group)
    };
    // None of these is wider than its default, so any change narrows.
    (restrictions(&meant) != restrictions(&loaded.settings)).then(|| {
        loaded.settings = meant;
        loaded.named.insert(key.name);
        key.name
    })
}

/// Keeps comments, order and the key's own spelling.
pub fn with_value(content: &str, key: &Key, value: Value) -> Result<String, Problem> {
    let parse = |content: &str| {
        content.parse::<DocumentMut>().map_err(|error| syntax_problem(content, &error))
    };
    let mut document = parse(content)?;
    if document.is_empty() {
        // With no key to hang on, comments would end up below the new ones.
        let comments = if content.trim().is_empty() { HEADING } else { content };
        document = parse(&format!("{}\n{FORMAT_KEY} = {FORMAT}\n", comments.trim_end()))?;
    }
    document.entry(FORMAT_KEY).or_insert(toml_edit::value(i64::from(FORMAT)));

    let existing = document.iter().find(|(name, _)| keys::is_spelling_of(name, key.name));
    let name = existing.map_or(key.name, |(name, _)| name).to_owned();
    let mut value = value.to_toml();
    if let Some(old) = document.get(&name).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    document[&name] = Item::Value(value);
    Ok(document.to_string())
}

fn check_format(text: &str) -> Result<(), String> {
    match keys::number::<u32>(text, 1..=u32::MAX.into()) {
        Ok(..=FORMAT) => Ok(()),
        Ok(format) => Err(format!(
            "the file has format {format}, and this version reads format {FORMAT}. \
             Update positron-codex."
        )),
        Err(_) => Err(format!("`{FORMAT_KEY}` must be {FORMAT}.")),
    }
}

/// A value as it would be typed on the command line, so that both are read by the same rules.
fn text_of(content: &str, item: &Item) -> String {
    let as_written = || item.span().and_then(|span| content.get(span)).unwrap_or_default();
    match item.as_integer() {
        Some(number) => number.to_string(),
        None => item.as_str().unwrap_or_else(as_written).to_owned(),
    }
}

fn setting_within(item: &Item) -> Option<&'static Key> {
    let among = |(name, item)| Key::find(name).or_else(|| setting_within(item));
    match item.as_array_of_tables() {
        Some(tables) => tables.iter().flat_map(toml_edit::Table::iter).find_map(among),
        None => item.as_table_like()?.iter().find_map(among),
    }
}

fn syntax_problem(content: &str, error: &TomlError) -> Problem {
    let offset = error.span().map_or(0, |span| span.start);
    let line = content.lines().nth(line_at(content, offset) - 1).unwrap_or_default();
    let key = line.split(['=', ':']).next().and_then(|name| Key::find(name.trim()));
    let example = match key {
        Some(key) => format!("{} = {}", key.name, key.value_in(&Settings::default()).to_toml()),
        None => "access = \"ask\"".to_owned(),
    };
    let fault = error.message().trim().replace('\n', "; ");
    Problem::at(content, offset, format!("{fault}. A valid line looks like `{example}`."))
}
