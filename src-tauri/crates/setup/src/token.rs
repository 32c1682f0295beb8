//! The secret that HTTP clients must send when `require_token` is on.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use os::Home;
use session::{Error, Result};

use crate::files;

const TOKEN_BYTES: usize = 32;

pub fn load_or_create(home: &Home) -> Result<String> {
    let file = file(home);
    if let Some(token) = load(&file)? {
        return Ok(token);
    }
    let _lock = files::lock(home)?;
    load(&file)?.map_or_else(|| create(&file), Ok)
}

pub fn rotate(home: &Home) -> Result<String> {
    let _lock = files::lock(home)?;
    create(&file(home))
}

pub fn file(home: &Home) -> PathBuf {
    home.folder().join("token")
}

pub(crate) fn load(file: &Path) -> Result<Option<String>> {
    let unusable = |cause: &str| {
        let fix = "Run `positron-codex token rotate` to replace it.";
        Error::failed(format!("The token in {} {cause}. {fix}", file.display()))
    };
    let bytes = match files::read_small(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|error| unusable(&format!("cannot be read: {error}")))?,
    };
    if others_can_read(file) {
        return Err(unusable("is open to other accounts"));
    }
    let token = os::decode_text(&bytes).text.trim_ascii().to_owned();
    if token.len() != 2 * TOKEN_BYTES || !token.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(unusable("is damaged"));
    }
    Ok(Some(token))
}

fn create(file: &Path) -> Result<String> {
    let mut bytes = [0; TOKEN_BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::failed(format!("The system gave no random bytes: {error}")))?;
    let token: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    os::write_atomically(file, format!("{token}\n").as_bytes())?;
    Ok(token)
}

#[cfg(unix)]
fn others_can_read(file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|metadata| metadata.mode() & 0o077 != 0)
}

/// The file takes its access list from our folder, which is made private before it is used.
#[cfg(not(unix))]
fn others_can_read(_file: &Path) -> bool {
    false
}
