//! A named pipe that only its owner can open.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::System::Pipes::{GetNamedPipeClientProcessId, GetNamedPipeServerProcessId};

use super::security::{OwnerOnly, runs_as_this_account};

/// The pipe is busy between one client's arrival and the creation of its next instance.
const BUSY_PAUSE: Duration = Duration::from_millis(20);
const BUSY_ATTEMPTS: usize = 200;

pub struct Listener {
    next: NamedPipeServer,
    address: String,
}

impl Listener {
    /// A new name each time, which no other account can have taken beforehand.
    pub fn bind(_host_folder: &Path, _previous: Option<&str>) -> io::Result<Self> {
        let address = format!(r"\\.\pipe\positron-codex-{}", uuid::Uuid::new_v4());
        Ok(Self { next: create_instance(&address, true)?, address })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub async fn accept(&mut self) -> io::Result<Accepted> {
        let connected = self.next.connect().await;
        let instance = std::mem::replace(&mut self.next, create_instance(&self.address, false)?);
        connected.map(|()| instance)
    }
}

fn create_instance(address: &str, is_first: bool) -> io::Result<NamedPipeServer> {
    let access = OwnerOnly::for_pipe()?;
    let mut attributes = access.attributes();
    let mut options = ServerOptions::new();
    options.first_pipe_instance(is_first).reject_remote_clients(true);
    // SAFETY: the attributes and their descriptor outlive the call.
    unsafe { options.create_with_security_attributes_raw(address, (&raw mut attributes).cast()) }
}

pub type Accepted = NamedPipeServer;

pub async fn connect(address: &str) -> io::Result<NamedPipeClient> {
    for _ in 0..BUSY_ATTEMPTS {
        match ClientOptions::new().open(address) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {
                tokio::time::sleep(BUSY_PAUSE).await;
            }
            opened => return opened,
        }
    }
    Err(io::ErrorKind::WouldBlock.into())
}

pub fn socket_folder(_address: &str) -> Option<PathBuf> {
    None
}

pub fn client_is_this_account(pipe: &NamedPipeServer) -> bool {
    let mut process_id = 0;
    // SAFETY: the handle is open, and the pointer is to a local.
    let found = unsafe { GetNamedPipeClientProcessId(pipe.as_raw_handle(), &mut process_id) };
    found != 0 && runs_as_this_account(process_id).unwrap_or(false)
}

pub fn server_is_this_account(pipe: &NamedPipeClient) -> bool {
    let mut process_id = 0;
    // SAFETY: the handle is open, and the pointer is to a local.
    let found = unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut process_id) };
    found != 0 && runs_as_this_account(process_id).unwrap_or(false)
}
