//! Finding our programs, which are installed side by side, and running one.

use std::env::consts::EXE_SUFFIX;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

pub const COMMAND_LINE: &str = "positron-codex";
pub const WORKBENCH: &str = "positron-workbench";

/// A full path, because an agent started from the desktop has a `PATH` of its own.
pub fn locate(name: &str) -> PathBuf {
    let file_name = format!("{name}{EXE_SUFFIX}");
    // On macOS, `current_exe` may be a link in a folder that holds none of the others.
    let own = std::env::current_exe().ok().map(|own| resolved(&own));
    let sibling = own.map(|own| own.with_file_name(&file_name)).filter(|path| path.is_file());
    match (sibling, which::which(name).ok()) {
        // A package manager's link outlasts the versioned folder that it points to.
        (Some(sibling), Some(on_path)) if resolved(&on_path) == resolved(&sibling) => on_path,
        (Some(sibling), _) if !is_temporary(&sibling) => sibling,
        (sibling, on_path) => on_path.or(sibling).unwrap_or_else(|| file_name.into()),
    }
}

pub fn is_command_line(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|stem| stem == COMMAND_LINE)
}

/// Runs it to its end, with no console window.
pub async fn run(program: &Path, arguments: &[&str], limit: Duration) -> io::Result<Output> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NO_WINDOW);
    }
    let late = |_| io::Error::other(format!("it did not finish in {} s.", limit.as_secs()));
    tokio::time::timeout(limit, command.output()).await.map_err(late)?
}

/// An AppImage's mount, and the copy that macOS runs of an app that is still in Downloads.
pub fn is_temporary(program: &Path) -> bool {
    let mut names = program.iter().filter_map(|name| name.to_str());
    names.any(|name| name.starts_with(".mount_") || name == "AppTranslocation")
}

/// Windows would add a `\\?\` that agents choke on.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().ok().filter(|_| cfg!(unix)).unwrap_or_else(|| path.to_owned())
}
