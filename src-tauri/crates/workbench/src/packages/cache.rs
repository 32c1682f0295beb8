//! The libraries on disk. One is built under another name and never changed afterwards, so no
//! installer can touch what another has made.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use os::{Home, TemporaryFolder, file_error};
use serde_json::json;
use session::Result;

use super::installer::Installer;
use crate::workers::Workers;

/// Part of each library's name, so that no release takes up one of another format.
const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "library.json";
const LIBRARY: &str = "library";
const KEPT_UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// In the app's folder, which no grant makes writable. It must exist before a worker starts.
pub fn folder() -> Result<PathBuf> {
    let folder = Home::locate()?.folder().join("packages");
    os::create_private_folder(&folder)?;
    folder.canonicalize().map_err(|error| file_error("open", &folder, &error))
}

/// The library that adds `names` to those `below`, and whether it was there already.
pub async fn library(
    installer: &Installer,
    names: &[String],
    below: &[PathBuf],
    workers: &Workers,
) -> Result<(PathBuf, bool)> {
    let (cache, mut hasher) = (folder()?, DefaultHasher::new());
    (FORMAT_VERSION, installer.identity(), names, below).hash(&mut hasher);
    let target = cache.join(format!("{:016x}", hasher.finish()));
    let manifest = json!({"version": FORMAT_VERSION, "for": installer.kind.name(), "names": names});
    // Writing it again marks the library as used.
    let mark = |folder: &Path| {
        os::write_atomically(&folder.join(MANIFEST), manifest.to_string().as_bytes())
    };
    if target.join(LIBRARY).is_dir() {
        return mark(&target).map(|()| (target.join(LIBRARY), true));
    }
    let cannot_write = |error| file_error("write in", &cache, &error);
    let draft = TemporaryFolder::create(&cache, "draft-").map_err(cannot_write)?;
    std::fs::create_dir(draft.path().join(LIBRARY)).map_err(cannot_write)?;
    installer.install(names, &draft.path().join(LIBRARY), below, workers).await?;
    mark(draft.path())?;
    // Another workbench may have made the same one meanwhile.
    if let Err(error) = std::fs::rename(draft.path(), &target)
        && !target.join(LIBRARY).is_dir()
    {
        return Err(cannot_write(error));
    }
    let in_use = below.to_vec();
    tokio::task::spawn_blocking(move || remove_unused(&cache, &in_use));
    Ok((target.join(LIBRARY), false))
}

fn remove_unused(cache: &Path, in_use: &[PathBuf]) {
    for entry in cache.read_dir().into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|about| about.modified());
        let is_old = used.is_ok_and(|when| when + KEPT_UNUSED_FOR < SystemTime::now());
        // Renamed first, so that what an interrupted removal leaves is not taken for a library.
        let gone = entry.path().with_extension("gone");
        if is_old
            && !in_use.contains(&entry.path().join(LIBRARY))
            && std::fs::rename(entry.path(), &gone).is_ok()
        {
            let _ = std::fs::remove_dir_all(gone);
        }
    }
}
