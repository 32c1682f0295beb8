//! What it takes to picture a session's output.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use session::{Result, Session};
use tokio_util::sync::CancellationToken;

use crate::Program;

const PICTURES: Program =
    Program::new("pictures", include_str!("r/pictures.R"), include_str!("python/pictures.py"), &[]);

/// The working directory, then any temporary folder that is the session's alone.
pub async fn folders(session: &dyn Session, cancel: &CancellationToken) -> Result<Vec<PathBuf>> {
    PICTURES.call(session, "folders", json!({}), cancel).await
}

/// False if no installed package has this JavaScript library.
pub async fn copy_library(
    session: &dyn Session,
    name: impl Serialize,
    file: &Path,
    cancel: &CancellationToken,
) -> Result<bool> {
    let arguments = json!({"name": name, "file": file.to_string_lossy()});
    PICTURES.call(session, "copy_library", arguments, cancel).await
}
