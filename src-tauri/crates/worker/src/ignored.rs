//! Git leaves data, `renv` libraries and `.venv` out of a checkout, and no analysis runs without
//! them. So they are laid into it: as links, which the sandbox keeps read-only, or as copies.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// A folder with more than this is a library or a data set, and is linked whole.
const MOST_ENTRIES: usize = 500;
const MOST_COPIES: usize = 5000;

/// Paths from the root of the user's checkout.
pub struct Extras {
    /// A whole folder is one entry.
    pub ignored: Vec<PathBuf>,
    /// That hold nothing that git tracks, such as an empty `output`.
    pub folders: Vec<PathBuf>,
    pub submodules: Vec<PathBuf>,
}

/// A file's size, where it is, and where it goes.
type Placement = (u64, PathBuf, PathBuf);

impl Extras {
    /// Up to `room` bytes are copied, smallest file first, so that a script can write its outputs
    /// again. Gives the ignored paths that `into` did not have.
    pub fn lay(self, from: &Path, into: &Path, mut room: u64) -> io::Result<Vec<PathBuf>> {
        let is_plain = |name: &&PathBuf| {
            !into.join(name).ancestors().take_while(|step| *step != into).any(Path::is_symlink)
        };
        let lacking = self.ignored.iter().filter(is_plain).filter(|name| !into.join(name).exists());
        let laid = Vec::from_iter(lacking.cloned());
        for name in self.folders.iter().filter(is_plain) {
            // The tree may have a file of that name.
            let _ = fs::create_dir_all(into.join(name));
        }
        let is_unfilled = |name: &&PathBuf| entries(&into.join(name)).next().is_none();
        let mut files = Vec::new();
        for name in laid.iter().chain(self.submodules.iter().filter(is_plain).filter(is_unfilled)) {
            let (source, place) = (from.join(name), into.join(name));
            fs::create_dir_all(place.parent().unwrap_or(into))?;
            // A real folder, even for a link to one, since `data/` in .gitignore matches no link.
            match source.is_dir() {
                true => mirror_folder(&source, &place, &mut files)?,
                false => mirror(source, place, &mut files)?,
            }
        }
        files.sort();
        for (count, (size, file, place)) in files.into_iter().enumerate() {
            if count < MOST_COPIES && size < room && copy(&file, &place).is_ok() {
                room -= size;
            } else {
                let _ = fs::remove_file(&place);
                link(&file, &place)?;
            }
        }
        Ok(laid)
    }
}

fn mirror(source: PathBuf, place: PathBuf, files: &mut Vec<Placement>) -> io::Result<()> {
    match source.symlink_metadata() {
        Ok(it) if it.is_file() => files.push((it.len(), source, place)),
        Ok(it) if it.is_dir() && is_small(&source, &mut { MOST_ENTRIES }) => {
            mirror_folder(&source, &place, files)?;
        }
        _ => link(&source, &place)?,
    }
    Ok(())
}

fn mirror_folder(source: &Path, place: &Path, files: &mut Vec<Placement>) -> io::Result<()> {
    fs::create_dir_all(place)?;
    let mut names = entries(source).map(|entry| entry.file_name()).filter(|name| name != ".git");
    names.try_for_each(|name| mirror(source.join(&name), place.join(&name), files))
}

/// With its time, by which `make` and its like decide what to run.
fn copy(file: &Path, place: &Path) -> io::Result<()> {
    fs::copy(file, place)?;
    fs::File::open(place)?.set_modified(file.metadata()?.modified()?)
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
