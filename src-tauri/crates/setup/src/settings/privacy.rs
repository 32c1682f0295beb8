//! Keeps private data on until a settings file says `private_data = false`.
//!
//! A key that is left out has its default, and a file that is lost or half written leaves keys out.
//! So while data is private, a file of its own says so.

use std::io::ErrorKind;
use std::path::PathBuf;

use os::Home;
use serde_json::{Value, json};
use session::{Result, Settings};

use super::Loaded;
use crate::files;

const FORMAT_VERSION: u32 = 1;
pub(super) const KEYS: [&str; 2] = ["private_data", "private_min_group"];

/// For a program that must decide even when the file is broken. In doubt, it is.
pub fn is_private(home: &Home) -> bool {
    match super::load(home) {
        Ok(loaded) => loaded.settings.private_data,
        Err(_) => remembered(home).is_some(),
    }
}

/// Call it with the settings that have just been read or written.
pub fn remember(home: &Home, settings: &Settings) -> Result<()> {
    let (file, min_group) = (file(home), settings.private_min_group);
    match (settings.private_data, remembered(home)) {
        (true, known) if known != Some(min_group) => {
            let text = json!({"version": FORMAT_VERSION, "private_min_group": min_group});
            os::write_atomically(&file, format!("{text:#}\n").as_bytes())
        }
        (false, Some(_)) => {
            std::fs::remove_file(&file).map_err(|error| os::file_error("remove", &file, &error))
        }
        _ => Ok(()),
    }
}

/// The smallest group, if data is private. Whatever has become of its content, the file counts.
pub(super) fn remembered(home: &Home) -> Option<u64> {
    let bytes = match files::read_small(&file(home)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        read => read.unwrap_or_default(),
    };
    let stored: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let min_group = stored["private_min_group"].as_u64().filter(|rows| *rows > 1);
    Some(min_group.unwrap_or(Settings::default().private_min_group))
}

impl Loaded {
    /// Data was private, with groups of `min_group`. What the file does not name stays so.
    pub fn keep_private(&mut self, min_group: u64) {
        let Self { settings, named, warnings } = self;
        if !named.contains("private_data") && !std::mem::replace(&mut settings.private_data, true) {
            warnings.push(
                "`private_data` is no longer in the file, and stays on. To end that, set it to false."
                    .to_owned(),
            );
        }
        let is_lowered = settings.private_data && settings.private_min_group < min_group;
        if is_lowered && !named.contains("private_min_group") {
            settings.private_min_group = min_group;
            warnings.push(format!(
                "`private_min_group` is no longer in the file, and stays at {min_group}."
            ));
        }
    }
}

fn file(home: &Home) -> PathBuf {
    home.folder().join("private-data.json")
}
