//! A text file of the user's, which we replace in one step and keep a backup of.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use session::{Error, Result};
use tempfile::NamedTempFile;

const BOM: &str = "\u{feff}";

pub struct UserFile {
    path: PathBuf,
    /// `None` if there is no such file yet.
    content: Option<String>,
}

impl UserFile {
    pub fn read(path: PathBuf) -> Result<Self> {
        let mut file = Self { path, content: None };
        match std::fs::read_to_string(&file.path) {
            Ok(content) => file.content = Some(content),
            Err(error) if error.kind() == ErrorKind::NotFound && file.path.is_symlink() => {
                return Err(file.refusal("it is a link to a file that is not there"));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                return Err(file.refusal("it is not saved as UTF-8, which the agent needs too"));
            }
            Err(error) => return Err(file.refusal(&error.to_string())),
        }
        Ok(file)
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub fn exists(&self) -> bool {
        self.content.is_some()
    }

    /// With no byte order mark.
    pub fn text(&self) -> &str {
        self.content.as_deref().unwrap_or_default().trim_start_matches(BOM)
    }

    pub fn refusal(&self, cause: &str) -> Error {
        Error::failed(format!(
            "Nothing was changed. Cannot edit {}: {cause}. Mend that and try again, or make the \
             change by hand: `positron-codex setup --help` says how to get its text.",
            self.name()
        ))
    }

    /// Replacing it would succeed, but whoever made it read-only meant it to stay.
    pub fn check_writable(&self) -> Result<()> {
        let is_read_only = self.path.metadata().is_ok_and(|it| it.permissions().readonly());
        if is_read_only { Err(self.refusal("it is read-only")) } else { Ok(()) }
    }

    /// Gives the backup's path, if there was a file. A secret makes the file private.
    pub fn replace(&self, text: &str, has_secret: bool) -> Result<Option<PathBuf>> {
        let write = || -> io::Result<Option<PathBuf>> {
            let Some(content) = &self.content else {
                draft_beside(&self.path, text)?.persist_noclobber(&self.path)?;
                return Ok(None);
            };
            // A link into the user's dotfiles stays a link.
            let target = self.path.canonicalize()?;
            let mark = if content.starts_with(BOM) { BOM } else { "" };
            let draft =
                draft_beside(&target, &(mark.to_owned() + &with_line_ends(self.text(), text)))?;
            if !has_secret {
                draft.as_file().set_permissions(target.metadata()?.permissions())?;
            }
            let backup = self.free_backup_name();
            draft_beside(&backup, content)?.persist_noclobber(&backup)?;
            draft.persist(target)?;
            Ok(Some(backup))
        };
        write().map_err(|error| {
            let next = "It is as it was. Check its folder's permissions and the free disk space.";
            Error::failed(format!("Cannot write {}: {error}. {next}", self.name()))
        })
    }

    fn free_backup_name(&self) -> PathBuf {
        let mut backup = self.path.with_added_extension("backup");
        for number in 2.. {
            if backup.symlink_metadata().is_err() {
                break;
            }
            backup = self.path.with_added_extension(format!("backup-{number}"));
        }
        backup
    }
}

/// Only this account can read it.
fn draft_beside(file: &Path, content: &str) -> io::Result<NamedTempFile> {
    let folder = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(content.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Lines above and below the change keep their own ends. The others take the first line's.
fn with_line_ends(old: &str, new: &str) -> String {
    let old = Vec::from_iter(old.split_inclusive('\n'));
    let new = Vec::from_iter(new.split_inclusive('\n'));
    let is_same =
        |(old, new): &(&&str, &&str)| old.replace("\r\n", "\n") == new.replace("\r\n", "\n");
    let above = old.iter().zip(&new).take_while(is_same).count();
    let below =
        old[above..].iter().rev().zip(new[above..].iter().rev()).take_while(is_same).count();
    let end = if old.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let changed = new[above..new.len() - below].concat().replace("\r\n", "\n").replace('\n', end);
    old[..above].concat() + &changed + &old[old.len() - below..].concat()
}
