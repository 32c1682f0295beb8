//! Our folders, private files, logs, local sockets, supervised child processes and the sandbox.

mod child;
mod files;
mod home;
mod line_file;
mod logging;
pub mod sandbox;
mod shell;
// Both offer the same names.
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod sys;
mod text;

pub use child::SupervisedChild;
pub use files::{
    TemporaryFolder, check_private_folder, create_private_folder, file_error, private_temp_dir,
    unblock, write_atomically,
};
pub use home::{HOME_VARIABLE, Home, expand_tilde, has_display, project_folder};
pub use line_file::LineFile;
pub use logging::{init_logging, init_logging_if_asked};
pub use shell::Shell;
pub use sys::{Detached, is_owned_by_us_or_the_system, is_root, socket};
#[cfg(windows)]
pub use sys::{program_of, runs_as_this_account};
pub use text::{Decoded, decode_text};
