//! What the searches for R, Ark and Python share.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use session::{Error, Result};
use tokio::process::Command;

const ANSWER_LIMIT: Duration = Duration::from_secs(30);

/// Gives the command that runs a program.
pub(super) type Launcher<'a> = &'a (dyn Fn(&Path) -> Result<Command> + Sync);

pub(super) enum Candidate {
    File(PathBuf),
    OnPath(&'static str),
}

pub(super) fn first_of(what: &str, candidates: &[Candidate], advice: &str) -> Result<PathBuf> {
    let found = candidates.iter().find_map(|candidate| match candidate {
        Candidate::File(file) => program_at(file),
        Candidate::OnPath(name) => path_folders().iter().find_map(|it| program_at(&it.join(name))),
    });
    found.ok_or_else(|| {
        let checked = candidates.iter().map(|candidate| match candidate {
            Candidate::File(file) => file.display().to_string(),
            Candidate::OnPath(name) => format!("`{name}` on PATH"),
        });
        let checked = checked.collect::<Vec<_>>().join(", ");
        Error::failed(format!("{what} was not found. Checked: {checked}. {advice}"))
    })
}

/// With the extension that Windows adds.
pub(super) fn program_at(file: &Path) -> Option<PathBuf> {
    which::which(file).ok()
}

/// What the command prints, if it succeeds.
pub(super) async fn answer_of(command: &mut Command) -> Option<String> {
    command.stdin(Stdio::null()).kill_on_drop(true);
    #[cfg(windows)]
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
    let output = tokio::time::timeout(ANSWER_LIMIT, command.output()).await.ok()?.ok()?;
    output.status.success().then(|| os::decode_text(&output.stdout).text.trim().to_owned())
}

/// The folders that activating the conda environment of `path` puts on PATH on Windows, where its
/// programs find their libraries only so. Empty outside such an environment.
pub(super) fn conda_folders(path: &Path) -> Vec<PathBuf> {
    let prefix = path.ancestors().find(|folder| folder.join("conda-meta").is_dir());
    let below = ["", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts"];
    prefix.map(|prefix| below.map(|folder| prefix.join(folder)).into()).unwrap_or_default()
}

/// The list in the variable `name`, with `first` put before it.
pub(super) fn prepended(
    name: &'static str,
    first: impl IntoIterator<Item = PathBuf>,
) -> Option<(&'static str, OsString)> {
    let inherited = variable(name);
    let all = first.into_iter().chain(inherited.iter().flat_map(std::env::split_paths));
    std::env::join_paths(all).ok().map(|list| (name, list))
}

/// What a folder holds: by the version in the name, or else by age.
pub(super) fn newest_first(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.as_ref().read_dir().into_iter().flatten().flatten().collect();
    entries.sort_by_cached_key(|entry| {
        let changed = entry.metadata().and_then(|about| about.modified()).ok();
        Reverse((version_in(&entry.file_name().to_string_lossy()), changed))
    });
    entries.iter().map(std::fs::DirEntry::path).collect()
}

/// The first dotted number, as in `cpython-3.13.1-macos`.
pub(super) fn version_in(name: &str) -> Vec<u32> {
    let mut numbers = name.split(|c: char| !c.is_ascii_digit() && c != '.');
    let version = numbers.find(|number| number.trim_matches('.').contains('.')).unwrap_or_default();
    version.split('.').filter_map(|part| part.parse().ok()).collect()
}

/// Where Windows installers put programs: for one account, and for all.
pub(super) fn windows_programs() -> impl Iterator<Item = PathBuf> {
    let own = variable("LOCALAPPDATA").map(|local| local.join("Programs"));
    own.into_iter().chain(variable("ProgramFiles"))
}

pub(super) fn path_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub(super) fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(super) fn in_home(path: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(path))
}

/// Empty if the file cannot be read.
pub(super) fn text_of(file: &Path) -> String {
    os::decode_text(&std::fs::read(file).unwrap_or_default()).text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers() {
        let folder = tempfile::tempdir().expect("a folder");
        let names = ["R-4.10.0", "R-4.9.2", "cpython-3.13.1-x86_64", "3.9", "current"];
        for name in names {
            std::fs::create_dir(folder.path().join(name)).expect("a folder");
        }
        assert_eq!(newest_first(folder.path()), names.map(|name| folder.path().join(name)));
    }

    #[test]
    fn an_r_from_conda_gets_its_environments_libraries() {
        let folder = tempfile::tempdir().expect("a folder");
        let r_home = folder.path().join("Lib/R");
        assert!(conda_folders(&r_home).is_empty());
        std::fs::create_dir(folder.path().join("conda-meta")).expect("a folder");
        assert!(conda_folders(&r_home).contains(&folder.path().join("Library/bin")));
    }
}
