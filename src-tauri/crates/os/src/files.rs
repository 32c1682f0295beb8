//! Files and folders that are the user's alone.

use std::io::{self, Write};
use std::path::Path;

use session::{Error, ErrorCode, Result};
use tempfile::TempDir;

use crate::home::HOME_NAME;
use crate::sys::process::Watchdog;
use crate::{HOME_VARIABLE, sys};

/// The home, `hosts` in it, and this host's folder in that.
const HOME_DEPTH: usize = 3;

/// Creates the folder and its parents for this account alone. Refuses one that is already there if
/// another account can write to it.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    sys::create_private_folder(folder).map_err(|error| file_error("create", folder, &error))?;
    check_private_folder(folder)
}

/// Replaces the file in one step, so that a crash or a full disk leaves the old content. Only this
/// account can read the new file.
pub fn write_atomically(file: &Path, content: &[u8]) -> Result<()> {
    // A link into the user's dotfiles stays a link.
    let target = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = target.parent().unwrap_or(Path::new("."));
    let write = || -> io::Result<()> {
        sys::create_private_folder(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.as_file_mut().write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    write().map_err(|error| file_error("write", file, &error))
}

/// A folder that does not exist passes: there is nothing in it to trust. On Windows, our own
/// is made private first.
pub fn check_private_folder(folder: &Path) -> Result<()> {
    // A home of another name may be a folder that the user shares on purpose.
    if folder.ancestors().take(HOME_DEPTH).any(|it| it.ends_with(HOME_NAME)) {
        // If this fails, the check below says what is wrong.
        let _ = sys::shut_out_others(folder);
    }
    match sys::is_writable_by_others(folder) {
        Ok(false) => Ok(()),
        Ok(true) => Err(Error::new(
            ErrorCode::Denied,
            format!(
                "Another account can write to {}, so it is not safe to use. Make it yours alone \
                 ({}), or set {HOME_VARIABLE} to a folder that is.",
                folder.display(),
                sys::HOW_TO_MAKE_PRIVATE
            ),
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(file_error("open", folder, &error)),
    }
}

/// "Cannot `verb` `path`", with the cause and the next step.
pub fn file_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    let advice = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some disk space.".into(),
        _ => format!("Check its permissions, or set {HOME_VARIABLE} to a local folder of yours."),
    };
    Error::failed(format!("Cannot {verb} {}: {error}. {advice}", path.display()))
}

/// A new folder in `parent`, for this account alone. It is removed when dropped.
pub fn private_temp_dir(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    sys::create_private_folder(parent)?;
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    folder.prefix(prefix).tempdir_in(parent)
}

/// A [`private_temp_dir`] that on Unix is also removed if we are killed.
pub struct TemporaryFolder {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl TemporaryFolder {
    pub fn create(parent: &Path, prefix: &str) -> io::Result<Self> {
        let folder = private_temp_dir(parent, prefix)?;
        Ok(Self { _watchdog: Watchdog::spawn(&[folder.path().to_owned()])?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Runs file calls off the thread that serves calls, as on a network home they may take long.
pub async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| Error::failed("Using a file met a fault in the app. Try again."))?
}
