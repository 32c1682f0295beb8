#![allow(clippy::unwrap_used)]

mod registration;
mod settings;
#[cfg(unix)]
mod shell;
mod token;

use os::Home;
use tempfile::TempDir;

fn scratch_home() -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path().join("home"));
    os::create_private_folder(home.folder()).unwrap();
    (folder, home)
}
