//! An append-only private file of lines, bounded by keeping it and one older copy.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

pub struct LineFile {
    path: PathBuf,
    max_bytes: u64,
    /// With its length. Absent after a fault, so that the next line starts from what is on disk.
    open: Option<(File, u64)>,
}

impl LineFile {
    pub fn new(path: PathBuf, max_bytes: u64) -> Self {
        Self { path, max_bytes, open: None }
    }

    /// What both copies hold, oldest first. A line may be torn.
    pub fn read(&self) -> String {
        let copies = [self.older_copy(), self.path.clone()];
        let contents = copies.map(|path| std::fs::read(path).unwrap_or_default());
        String::from_utf8_lossy(&contents.join(&b'\n')).into_owned()
    }

    /// `line` ends with its line break.
    pub fn append(&mut self, line: &[u8]) -> io::Result<()> {
        let (mut file, mut length) = self.open.take().map_or_else(|| self.reopen(), Ok)?;
        if length + line.len() as u64 > self.max_bytes {
            drop(file);
            std::fs::rename(&self.path, self.older_copy())?;
            (file, length) = self.reopen()?;
        }
        file.write_all(line)?;
        self.open = Some((file, length + line.len() as u64));
        Ok(())
    }

    /// Ends a line that a crash or a full disk has torn, so that it cannot spoil the next.
    fn reopen(&self) -> io::Result<(File, u64)> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.read(true).append(true).create(true).open(&self.path)?;
        let mut last = [b'\n'];
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
        let length = file.metadata()?.len();
        Ok((file, length))
    }

    fn older_copy(&self) -> PathBuf {
        self.path.with_added_extension("1")
    }
}

impl Write for LineFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.append(line).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_newest_lines_in_two_bounded_copies() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = LineFile::new(folder.path().join("lines"), 12);
        for number in 100..110 {
            file.append(format!("{number}\n").as_bytes()).unwrap();
        }
        assert_eq!(
            file.read().split_whitespace().collect::<Vec<_>>(),
            ["106", "107", "108", "109"]
        );
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
