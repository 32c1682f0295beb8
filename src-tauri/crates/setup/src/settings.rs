//! `settings.toml`, the one source of the app's settings.

mod document;
mod keys;
mod privacy;
mod text;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use os::Home;
use session::{Error, Result, Settings};

pub(crate) use self::document::Problem;
use self::keys::Key;
pub use self::privacy::{is_private, remember};
use self::text::Text;
use crate::files;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Loaded {
    pub settings: Settings,
    /// The settings that the file names. The others have their defaults.
    pub named: BTreeSet<&'static str>,
    /// One sentence for each key that is not a setting.
    pub warnings: Vec<String>,
}

/// A missing file gives the defaults. After an error, do not fall back on them: they may allow
/// more than the file meant to.
pub fn load(home: &Home) -> Result<Loaded> {
    let file = home.settings_file();
    let mut loaded = inspect(&file).map_err(|problem| problem.in_file(&file))?;
    if let Some(min_group) = privacy::remembered(home) {
        loaded.keep_private(min_group);
    }
    Ok(loaded)
}

/// The value as a person would type it.
pub fn get(settings: &Settings, key: &str) -> Result<String> {
    Ok(Key::named(key)?.value_in(settings).to_text())
}

/// Changes one value and keeps the rest of the file. A broken file is left as it is.
///
/// A file with no settings first gets those `in_force` in the running app, which holds on to its
/// restrictions when the file is emptied, and would lose them to a file that names one key.
pub fn set(home: &Home, key: &str, value: &str, in_force: &Settings) -> Result<Settings> {
    let key = Key::named(key)?;
    let mut typed = Settings::default();
    key.apply(&mut typed, value).map_err(Error::invalid_argument)?;

    let file = home.settings_file();
    let _lock = files::lock(home)?;
    let edit = || {
        let text = read(&file)?;
        let mut content = text.content.clone();
        if document::parse(&content)?.named.is_empty() {
            let defaults = Settings::default();
            for held in
                keys::KEYS.iter().filter(|it| it.value_in(in_force) != it.value_in(&defaults))
            {
                content = document::with_value(&content, held, held.value_in(in_force))?;
            }
        }
        if let Some(min_group) = privacy::remembered(home) {
            let mut kept = document::parse(&content)?;
            let written = kept.settings.clone();
            kept.keep_private(min_group);
            for lost in privacy::KEYS.into_iter().filter_map(Key::find) {
                if lost.value_in(&kept.settings) != lost.value_in(&written) {
                    content = document::with_value(&content, lost, lost.value_in(&kept.settings))?;
                }
            }
        }
        let content = document::with_value(&content, key, key.value_in(&typed))?;
        Ok((document::parse(&content)?.settings, text.encode(&content)?))
    };
    let (settings, bytes) = edit().map_err(|problem: Problem| problem.in_file(&file))?;
    os::write_atomically(&file, &bytes)?;
    remember(home, &settings)?;
    Ok(settings)
}

pub fn keys() -> impl Iterator<Item = &'static str> {
    keys::KEYS.iter().map(|key| key.name)
}

pub(crate) fn inspect(file: &Path) -> Result<Loaded, Problem> {
    document::parse(&read(file)?.content)
}

fn read(file: &Path) -> Result<Text, Problem> {
    match files::read_small(file) {
        Ok(bytes) => Ok(Text::decode(&bytes)),
        // A link that leads nowhere, say to an unmounted drive, does not mean "no settings".
        Err(error) if error.kind() == ErrorKind::NotFound && !file.is_symlink() => {
            Ok(Text::default())
        }
        Err(error) => Err(Problem { line: None, cause: format!("it cannot be read: {error}.") }),
    }
}
