//! Who is behind a local TCP socket, from the operating system's own tables.

#[cfg(any(test, not(target_os = "linux")))]
mod listed;
#[cfg(any(test, target_os = "macos"))]
mod macos_record;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::net::SocketAddr;

#[cfg(not(target_os = "linux"))]
use self::listed::SocketList;
use self::platform::System;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Connection {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Owner {
    TheUser,
    Another,
    #[default]
    Unknown,
}

/// Who listens on a port.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Holder {
    pub owner: Owner,
    pub process: Option<Process>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Process {
    pub id: u32,
    pub name: String,
}

/// The account at the client's end.
pub(crate) async fn owner(connection: Connection) -> Owner {
    look_up(move || System.owner(connection)).await
}

/// The process at the client's end, if we may see it.
pub(crate) async fn client_process(connection: Connection) -> Option<u32> {
    look_up(move || System.client_process(connection)).await
}

pub(crate) async fn holder(port: u16) -> Holder {
    look_up(move || System.holder(port)).await
}

async fn look_up<T: Default + Send + 'static>(find: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(find).await.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[tokio::test]
    async fn finds_this_process_at_both_ends_of_its_own_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let _accepted = listener.accept().unwrap();
        let connection = Connection { client: stream.local_addr().unwrap(), server };
        assert_eq!(owner(connection).await, Owner::TheUser);
        assert_eq!(client_process(connection).await, Some(std::process::id()));
        let holder = holder(server.port()).await;
        assert_eq!(
            (holder.owner, holder.process.unwrap().id),
            (Owner::TheUser, std::process::id())
        );
    }
}
