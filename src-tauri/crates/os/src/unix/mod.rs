//! Linux and macOS.

pub mod process;
pub mod socket;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

pub use self::process::Detached;

pub const HOW_TO_MAKE_PRIVATE: &str = "own it, and run `chmod 700` on it";

const PRIVATE: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Here a folder is open to others only if someone chose so, and that choice is left to them.
pub fn shut_out_others(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_writable_by_others(folder: &Path) -> io::Result<bool> {
    let metadata = fs::metadata(folder)?;
    Ok(metadata.uid() != this_account() || metadata.mode() & WRITABLE_BY_OTHERS != 0)
}

pub fn is_owned_by_us_or_the_system(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|entry| [0, this_account()].contains(&entry.uid()))
}

pub fn is_root() -> bool {
    this_account() == 0
}

fn this_account() -> u32 {
    rustix::process::geteuid().as_raw()
}
