//! Small files that a person may also edit, link or keep under version control.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use os::Home;
use session::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;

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
    // Some network drives have no locks. Writes are atomic even so.
    let _ = file.lock();
    Ok(file)
}
