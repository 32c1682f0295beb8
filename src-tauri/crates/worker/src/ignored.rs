//! Git leaves data, `renv` libraries and `.venv` out of a checkout, and no analysis runs without
//! them. So they are laid into it: as links, which the sandbox keeps read-only, or as copies.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// A folder with more than this is a library or a data set, and is linked whole.
const MOST_ENTRIES: usize = 500;

/// Up to `room` bytes are copied, smallest file first, so that a script can write its outputs again.
pub fn lay(names: &[PathBuf], from: &Path, into: &Path, mut room: u64) -> io::Result<()> {
    let mut files = Vec::new();
    for name in names {
        let place = into.join(name);
        let goes_through_link =
            place.ancestors().take_while(|step| *step != into).any(Path::is_symlink);
        if !goes_through_link && !place.exists() {
            fs::create_dir_all(place.parent().unwrap_or(into))?;
            mirror(from.join(name), place, true, &mut files)?;
        }
    }
    files.sort();
    for (size, file, place) in files {
        if size < room && fs::copy(&file, &place).is_ok() {
            room -= size;
        } else {
            let _ = fs::remove_file(&place);
            link(&file, &place)?;
        }
    }
    Ok(())
}

/// The outermost folder is always a real one, since `data/` in .gitignore matches no link.
fn mirror(
    source: PathBuf,
    place: PathBuf,
    is_outermost: bool,
    files: &mut Vec<(u64, PathBuf, PathBuf)>,
) -> io::Result<()> {
    match source.symlink_metadata() {
        Ok(it) if it.is_file() => files.push((it.len(), source, place)),
        Ok(it) if it.is_dir() && (is_outermost || is_small(&source, &mut { MOST_ENTRIES })) => {
            fs::create_dir(&place)?;
            for name in entries(&source).map(|entry| entry.file_name()) {
                mirror(source.join(&name), place.join(&name), false, files)?;
            }
        }
        _ => link(&source, &place)?,
    }
    Ok(())
}

fn is_small(folder: &Path, left: &mut usize) -> bool {
    entries(folder).all(|entry| {
        *left = left.saturating_sub(1);
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        *left > 0 && (!is_folder || is_small(&entry.path(), left))
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

#[cfg(unix)]
pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

/// Windows has no sandbox, so no task gets this far.
#[cfg(windows)]
pub fn link(_target: &Path, _place: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
