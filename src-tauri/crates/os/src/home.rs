//! Where our files are, and what else the user's environment tells us.

use std::path::{Path, PathBuf};

use session::{Error, Result};

pub const HOME_VARIABLE: &str = "POSITRON_CODEX_HOME";
pub(crate) const HOME_NAME: &str = "positron-codex";

/// The folder of settings, state and the link's address. The shim finds it by the same rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    folder: PathBuf,
}

impl Home {
    /// `POSITRON_CODEX_HOME`, else the platform's usual place. Needs no `HOME`.
    ///
    /// `XDG_CONFIG_HOME` is left out on purpose: agents start the stdio relay with a cleared
    /// environment, and it must still find the app.
    pub fn locate() -> Result<Self> {
        if let Some(folder) = std::env::var_os(HOME_VARIABLE).filter(|value| !value.is_empty()) {
            return Ok(Self::at(std::path::absolute(&folder).unwrap_or_else(|_| folder.into())));
        }
        let user = directories::BaseDirs::new().ok_or_else(|| {
            Error::failed(format!("This account has no home folder. Set {HOME_VARIABLE}."))
        })?;
        let base = if cfg!(target_os = "linux") {
            user.home_dir().join(".config")
        } else {
            user.config_local_dir().to_owned()
        };
        Ok(Self::at(base.join(HOME_NAME)))
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn settings_file(&self) -> PathBuf {
        self.folder.join("settings.toml")
    }

    /// What belongs to this machine alone, as a home may be shared between hosts.
    pub fn host_folder(&self) -> PathBuf {
        self.folder.join("hosts").join(host_key())
    }

    /// Where the app listens, or last listened.
    pub fn address_file(&self) -> PathBuf {
        self.host_folder().join("link.json")
    }

    /// Locked by the running app.
    pub fn lock_file(&self) -> PathBuf {
        self.host_folder().join("link.lock")
    }

    /// The ids of the connected windows.
    pub fn windows_file(&self) -> PathBuf {
        self.host_folder().join("windows.json")
    }

    /// Whoever could write to one of these could point us to a socket of their own.
    pub fn guarded_folders(&self) -> [PathBuf; 3] {
        [self.folder.clone(), self.folder.join("hosts"), self.host_folder()]
    }

    /// While this file exists, only the user starts the app.
    pub fn quit_marker(&self) -> PathBuf {
        self.host_folder().join("quit")
    }
}

/// Reads a leading `~` as the user's home folder, for paths that no shell has expanded.
pub fn expand_tilde(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// Where a new session works: where this program was started, unless that is nobody's project.
pub fn project_folder() -> PathBuf {
    // A desktop starts an app in the root folder, unless it is Windows.
    let is_project =
        |folder: &PathBuf| folder.parent().is_some() && !is_where_windows_starts(folder);
    let here = std::env::current_dir().ok().filter(is_project);
    here.or_else(std::env::home_dir).unwrap_or_else(std::env::temp_dir)
}

/// A shortcut starts in the program's own folder, and a login item in the system's.
fn is_where_windows_starts(folder: &Path) -> bool {
    // Resolved, as the same folder comes in several spellings.
    let Some(folder) = folder.canonicalize().ok().filter(|_| cfg!(windows)) else { return false };
    let program = std::env::current_exe().and_then(|program| program.canonicalize());
    let system = std::env::var_os("SystemRoot").and_then(|it| Path::new(&it).canonicalize().ok());
    program.is_ok_and(|program| program.parent() == Some(&folder))
        || system.is_some_and(|system| folder.starts_with(system))
}

/// Whether a tray icon could be shown from this process.
pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(any(target_os = "macos", windows)) {
        !is_set("SSH_CONNECTION")
    } else {
        is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
    }
}

/// Only Linux homes are commonly shared, and a Mac takes a new name from each network that it joins.
fn host_key() -> String {
    if !cfg!(target_os = "linux") {
        return "local".to_owned();
    }
    let hostname = gethostname::gethostname();
    let hostname = hostname.to_string_lossy();
    let label = hostname.split('.').next().unwrap_or_default().to_lowercase();
    label.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
