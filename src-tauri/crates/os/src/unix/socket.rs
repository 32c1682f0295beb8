//! A Unix socket in a private folder.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use super::{PRIVATE, this_account};

const SOCKET_NAME: &str = "link.sock";
const SPARE_FOLDER_PREFIX: &str = "positron-codex-";
/// macOS allows 104 bytes, the final zero included.
const MAX_ADDRESS_BYTES: usize = 103;

pub struct Listener {
    socket: UnixListener,
    address: String,
}

impl Listener {
    /// The caller holds the lock. The host folder comes first, as systems clear their temporary
    /// folders under running programs.
    pub fn bind(host_folder: &Path, previous: Option<&str>) -> io::Result<Self> {
        // A home that was copied still names the original's socket, which may be in use.
        let is_dead = |address: &&str| {
            std::os::unix::net::UnixStream::connect(address)
                .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
        };
        if let Some(previous) = previous.filter(is_dead) {
            remove_socket(Path::new(previous));
        }
        Self::bind_in(host_folder)
            .or_else(|_| Self::bind_in_spare_folder(&std::env::temp_dir()))
            .or_else(|_| Self::bind_in_spare_folder(Path::new("/tmp")))
    }

    fn bind_in_spare_folder(parent: &Path) -> io::Result<Self> {
        let mut folder = tempfile::Builder::new()
            .prefix(SPARE_FOLDER_PREFIX)
            .permissions(Permissions::from_mode(PRIVATE))
            .tempdir_in(parent)?;
        let listener = Self::bind_in(folder.path())?;
        folder.disable_cleanup(true);
        Ok(listener)
    }

    fn bind_in(folder: &Path) -> io::Result<Self> {
        let path = folder.join(SOCKET_NAME);
        let address = path.to_str().filter(|address| address.len() <= MAX_ADDRESS_BYTES);
        let address = address.ok_or(io::ErrorKind::InvalidFilename)?.to_owned();
        fs::set_permissions(folder, Permissions::from_mode(PRIVATE))?;
        let _ = fs::remove_file(&path);
        let listener = Self { socket: UnixListener::bind(&path)?, address };
        // Whatever the umask: the shim refuses a socket that others could write to.
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub async fn accept(&mut self) -> io::Result<Accepted> {
        Ok(self.socket.accept().await?.0)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        remove_socket(Path::new(&self.address));
    }
}

fn remove_socket(socket: &Path) {
    let Some(folder) = socket.parent().filter(|_| socket.ends_with(SOCKET_NAME)) else { return };
    let _ = fs::remove_file(socket);
    if folder
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(SPARE_FOLDER_PREFIX))
    {
        let _ = fs::remove_dir(folder);
    }
}

pub type Accepted = UnixStream;

pub async fn connect(address: &str) -> io::Result<UnixStream> {
    UnixStream::connect(address).await
}

pub fn socket_folder(address: &str) -> Option<PathBuf> {
    Path::new(address).parent().map(Path::to_owned)
}

pub fn client_is_this_account(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == this_account())
}

pub use client_is_this_account as server_is_this_account;
