//! Windows.

mod detached;
pub mod process;
mod security;
pub mod socket;

use std::io;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;

pub use self::detached::Detached;
pub use self::process::program_of;
use self::security::{OwnerOnly, check, wide};
pub use self::security::{is_writable_by_others, runs_as_this_account, shut_out_others};

pub const HOW_TO_MAKE_PRIVATE: &str =
    "own it, and remove the other accounts under Properties, Security, Advanced";

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    if folder.as_os_str().is_empty() || folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), create_private_folder)?;
    let access = OwnerOnly::for_folder()?;
    // SAFETY: the name ends in a zero, and the descriptor outlives the call.
    let created = check(unsafe { CreateDirectoryW(wide(folder).as_ptr(), &access.attributes()) });
    created.or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
}

pub fn is_root() -> bool {
    false
}

/// Not looked up: here each account has a temporary folder of its own.
pub fn is_owned_by_us_or_the_system(_path: &Path) -> bool {
    true
}
