use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use os::{Home, write_atomically};
use positron_codex_link::{BindError, Client, Server};
use session::ErrorCode;

use crate::support::*;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn the_socket_is_short_and_private_however_long_the_home_is() {
    let (folder, short) = scratch_home();
    for home in [short, Home::at(folder.path().join("long ".repeat(40)))] {
        let server = Server::bind(&home).unwrap();
        let address = address_of(&home);
        let socket = Path::new(&address);
        assert!(address.len() < 104, "{address}");
        assert_eq!((mode(socket.parent().unwrap()), mode(socket)), (0o700, 0o600));
        drop(server);
        assert!(!socket.exists());
        assert_eq!(socket.parent().unwrap().exists(), socket.starts_with(home.folder()));
    }
}

#[tokio::test]
async fn both_ends_refuse_a_folder_that_others_can_write_to() {
    let served = Served::start();
    for folder in [served.home.folder().to_owned(), served.home.host_folder()] {
        fs::set_permissions(&folder, Permissions::from_mode(0o770)).unwrap();
        let Err(BindError::Failed(refusal)) = Server::bind(&served.home) else { panic!() };
        assert_eq!(refusal.code, ErrorCode::Denied);
        assert!(refusal.message.contains(&format!("{},", folder.display())), "{refusal}");
        assert_eq!(Client::connect(&served.home).await.err(), Some(refusal));
        fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    }
}

#[test]
fn an_atomic_write_is_private_and_keeps_a_symbolic_link() {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("dotfiles/settings"), folder.path().join("link"));
    write_atomically(&target, b"old").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    write_atomically(&link, b"new").unwrap();
    assert_eq!((fs::read(&target).unwrap(), mode(&target)), (b"new".to_vec(), 0o600));
    assert!(link.is_symlink());
}
