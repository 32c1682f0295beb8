//! Small files that a person may also edit, link or keep under version control.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use os::Home;
use session::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_RETRY: Duration = Duration::from_millis(5);

pub fn read_small(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "the file is over 1 MiB"));
    }
    Ok(bytes)
}

/// Makes the home folder, and keeps other writers out of it until the result is dropped.
pub fn lock(home: &Home) -> Result<File> {
    os::create_private_folder(home.folder())?;
    let path = home.folder().join(".lock");
    let file = File::options().create(true).write(true).truncate(false).open(&path);
    let file =
        file.map_err(|error| Error::failed(format!("Cannot write {}: {error}.", path.display())))?;
    let started = Instant::now();
    // Some network drives have no locks. Writes are atomic even so.
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        if started.elapsed() > LOCK_TIMEOUT {
            return Err(Error::failed(format!(
                "Nothing was changed: another positron-codex holds {}. End any `config` or `token` \
                 command that is stuck, and try again.",
                path.display()
            )));
        }
        std::thread::sleep(LOCK_RETRY);
    }
    Ok(file)
}

/// The number of the line that holds the byte at `offset`.
pub fn line_at(content: &str, offset: usize) -> usize {
    content.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}
