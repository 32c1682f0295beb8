//! What a copy needs around it to give the session's results: packages, options and definitions.

use std::path::{Path, PathBuf};

use serde_json::json;
use session::{Result, Session};
use tokio_util::sync::CancellationToken;

use crate::tables::TABLE;
use crate::{BINDINGS, Program};

/// Pickles the session's own functions and classes whole.
pub(crate) const DEFINITIONS: Program =
    Program::new("definitions", "", include_str!("python/definitions.py"), &[&BINDINGS]);

pub(crate) const SURROUNDINGS: Program = Program::new(
    "surroundings",
    include_str!("r/surroundings.R"),
    include_str!("python/surroundings.py"),
    &[&BINDINGS, &DEFINITIONS, &TABLE],
);

/// Its file, in a folder of copies.
pub fn file_in(folder: &Path) -> PathBuf {
    folder.join("surroundings")
}

/// `names` are the objects that are copied. Functions and classes can hold data, so the file has
/// none of the user's unless `with_definitions`.
pub async fn write(
    session: &dyn Session,
    names: &[String],
    with_definitions: bool,
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<()> {
    let file = file_in(folder).to_string_lossy().into_owned();
    let arguments = json!({"file": file, "names": names, "with_definitions": with_definitions});
    SURROUNDINGS.call::<bool>(session, "write_surroundings", arguments, cancel).await.map(drop)
}

/// Comes before the objects, which may need it. Gives notes on what it changed and could not.
pub async fn load(
    session: &dyn Session,
    names: &[String],
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let arguments = json!({"file": file_in(folder).to_string_lossy(), "names": names});
    SURROUNDINGS.call(session, "load_surroundings", arguments, cancel).await
}

/// Comes after the objects. A later copy may then renew those that are functions or classes.
pub async fn adopt(
    session: &dyn Session,
    names: &[String],
    cancel: &CancellationToken,
) -> Result<()> {
    SURROUNDINGS.call::<bool>(session, "adopt", json!({"names": names}), cancel).await.map(drop)
}
