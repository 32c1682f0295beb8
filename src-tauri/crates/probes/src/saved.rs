//! Saves the session's variables to a file each, and restores them.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use session::{Result, Session};
use tokio_util::sync::CancellationToken;

use crate::surroundings::{DEFINITIONS, SURROUNDINGS};
use crate::tables::TABLE;
use crate::transfer::TRANSFER;
use crate::{BINDINGS, Program};

const SAVED: Program = Program::new(
    "saved",
    include_str!("r/saved.R"),
    include_str!("python/saved.py"),
    &[&BINDINGS, &DEFINITIONS, &SURROUNDINGS, &TABLE, &TRANSFER],
);

/// Part of a snapshot's manifest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub variables: Vec<Variable>,
    pub skipped: Vec<Skipped>,
    /// Those that R had attached, first to last.
    pub packages: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub file: String,
    /// R's own record of a class, which goes wherever any variable does.
    #[serde(default)]
    pub is_hidden: bool,
    /// It points outside R's memory, and those parts come back empty.
    #[serde(default)]
    pub has_pointers: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

#[derive(Debug, Default, Deserialize)]
pub struct Restored {
    pub restored: Vec<String>,
    pub skipped: Vec<Skipped>,
}

/// Roughly the bytes that a save would write. With no `names`, of all variables.
pub async fn weigh(
    session: &dyn Session,
    names: Option<&[String]>,
    cancel: &CancellationToken,
) -> Result<u64> {
    SAVED.call(session, "weigh", json!({"names": names}), cancel).await
}

/// Fails if the disk does. A variable that cannot be saved is only skipped.
pub async fn save(
    session: &dyn Session,
    names: Option<&[String]>,
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<Contents> {
    let arguments = json!({"names": names, "folder": folder.to_string_lossy()});
    SAVED.call(session, "save", arguments, cancel).await
}

/// With no `names`, all the variables and the attached packages.
pub async fn restore(
    session: &dyn Session,
    names: Option<&[String]>,
    contents: &Contents,
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<Restored> {
    let is_wanted =
        |it: &&Variable| it.is_hidden || names.is_none_or(|names| names.contains(&it.name));
    let arguments = json!({
        "names": Vec::from_iter(contents.variables.iter().filter(is_wanted).map(|it| &it.name)),
        "variables": contents.variables,
        "folder": folder.to_string_lossy(),
        "packages": if names.is_none() { &contents.packages[..] } else { &[] },
    });
    SAVED.call(session, "restore", arguments, cancel).await
}
