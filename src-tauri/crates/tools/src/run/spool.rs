//! The bytes of a run's text: the first in memory, the rest in a file without a name.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

const MAX_IN_MEMORY: usize = 128 << 10;

#[derive(Default)]
pub struct Spool {
    folder: PathBuf,
    first: Vec<u8>,
    file: Option<Mutex<File>>,
    file_bytes: usize,
    /// What must be kept when the file takes no more.
    last: Vec<u8>,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn len(&self) -> usize {
        self.first.len() + self.file_bytes + self.last.len()
    }

    /// False if there is no room, and then nothing is added.
    pub fn append(&mut self, text: &str) -> bool {
        if !self.last.is_empty() {
            return false;
        }
        if self.file.is_none() && self.first.len() + text.len() <= MAX_IN_MEMORY {
            self.first.extend(text.as_bytes());
            return true;
        }
        self.append_to_file(text).is_ok()
    }

    fn append_to_file(&mut self, text: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(private_file(&self.folder)?)),
        };
        file.get_mut().seek(SeekFrom::Start(self.file_bytes as u64))?;
        file.get_mut().write_all(text.as_bytes())?;
        self.file_bytes += text.len();
        Ok(())
    }

    pub fn append_in_memory(&mut self, text: &str) {
        self.last.extend(text.as_bytes());
    }

    /// The whole characters in `range`, and how many of its bytes lie before the end of the last.
    pub fn read(&self, range: Range<usize>) -> (String, usize) {
        let Ok(bytes) = self.bytes(&range) else {
            return ("[... this output could not be read back ...]".to_owned(), range.len());
        };
        let partial = bytes.iter().take_while(|byte| *byte & 0xC0 == 0x80).count();
        let text = bytes[partial..].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        (text.to_owned(), partial + text.len())
    }

    fn bytes(&self, range: &Range<usize>) -> io::Result<Vec<u8>> {
        let part = |start: usize, length: usize| {
            range.start.saturating_sub(start).min(length)
                ..range.end.saturating_sub(start).min(length)
        };
        let mut bytes = self.first[part(0, self.first.len())].to_vec();
        if let Some(file) = &self.file {
            let (mut file, wanted) = (file.lock(), part(self.first.len(), self.file_bytes));
            file.seek(SeekFrom::Start(wanted.start as u64))?;
            (&mut *file).take(wanted.len() as u64).read_to_end(&mut bytes)?;
        }
        bytes.extend(&self.last[part(self.first.len() + self.file_bytes, self.last.len())]);
        Ok(bytes)
    }
}

fn private_file(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_goes_to_a_private_file_that_cannot_be_left_behind() {
        let folder = tempfile::tempdir().unwrap();
        let mut spool = Spool::new(folder.path());
        assert!(spool.append(&"a".repeat(MAX_IN_MEMORY)) && spool.append("bb"));
        spool.append_in_memory("cc");

        assert_eq!(spool.read(MAX_IN_MEMORY - 1..spool.len() - 1), ("abbc".to_owned(), 4));
        let metadata = spool.file.unwrap().into_inner().metadata().unwrap();
        assert_eq!(metadata.len(), 2);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            assert_eq!((metadata.mode() & 0o777, metadata.nlink()), (0o600, 0));
        }
    }
}
