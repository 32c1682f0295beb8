//! The MCP endpoint: stateless Streamable HTTP on loopback.

mod cancellation;
mod endpoint;
mod guard;
mod message;
mod refusal;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

pub(crate) use self::endpoint::Endpoint;
use crate::sockets::{self, Connection, Owner};

const MAX_CONNECTIONS: usize = 128;
/// Counted apart, so that other accounts cannot crowd the user out.
const MAX_CONNECTIONS_OF_OTHERS: usize = 32;
/// Connections past the limit that are told so. Any more are just closed.
const MAX_REFUSED_CONNECTIONS: usize = 16;
/// Connections whose owner is being looked up. Only Linux can ask for one socket alone.
const MAX_LOOKUPS: usize = if cfg!(target_os = "linux") { 1 } else { 8 };
const MAX_HEADER_BYTES: usize = 64 << 10;
/// For a request's headers, for its body, and for an idle connection.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const LINGER_TIME: Duration = Duration::from_secs(1);
/// For the last replies to leave once the listener is closed.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE_AFTER_FAULT: Duration = Duration::from_millis(100);

pub(crate) struct Listener {
    pub port: u16,
    closing: CancellationToken,
    task: JoinHandle<()>,
}

impl Listener {
    pub async fn bind(port: u16, endpoint: Arc<Endpoint>) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let port = socket.local_addr()?.port();
        let closing = CancellationToken::new();
        let limits = Limits::new(MAX_LOOKUPS);
        let task = tokio::spawn(accept(socket, endpoint, limits, sockets::owner, closing.clone()));
        Ok(Self { port, closing, task })
    }

    /// Frees the port, and lets the requests in flight be answered.
    pub async fn close(self) {
        self.closing.cancel();
        let _ = self.task.await;
    }
}

#[derive(Clone, Copy)]
struct Peer {
    connection: Connection,
    owner: Owner,
    is_over_limit: bool,
}

async fn accept<F: Future<Output = Owner> + Send + 'static>(
    socket: TcpListener,
    endpoint: Arc<Endpoint>,
    limits: Arc<Limits>,
    owner_of: impl Fn(Connection) -> F,
    closing: CancellationToken,
) {
    let mut connections = JoinSet::new();
    // While all lookups are busy, clients wait in the system's queue, and none is dropped unseen.
    let next = || async { (limits.lookups.clone().acquire_owned().await, socket.accept().await) };
    while let Some((lookup, accepted)) = closing.run_until_cancelled(next()).await {
        while connections.try_join_next().is_some() {}
        let Ok((stream, client)) = accepted else {
            // Most likely out of descriptors, which trying again at once would not mend.
            tokio::time::sleep(PAUSE_AFTER_FAULT).await;
            continue;
        };
        let Ok(server) = stream.local_addr() else { continue };
        let connection = Connection { client, server };
        let owner = owner_of(connection);
        let (endpoint, limits, closing) = (endpoint.clone(), limits.clone(), closing.clone());
        connections.spawn(async move {
            let Some(owner) = closing.run_until_cancelled(owner).await else { return };
            let permit = limits.take(owner);
            tracing::trace!(?owner, is_dropped = permit.is_none(), "an HTTP connection opened");
            let Some((_permit, is_over_limit)) = permit else { return };
            drop(lookup);
            serve(stream, Peer { connection, owner, is_over_limit }, &endpoint, closing).await;
        });
    }
    drop(socket);
    let _ = tokio::time::timeout(CLOSE_TIMEOUT, connections.join_all()).await;
}

async fn serve(mut stream: TcpStream, peer: Peer, endpoint: &Endpoint, closing: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let service = TowerToHyperService::new(endpoint.0.clone().layer(Extension(peer)));
    {
        let mut http = std::pin::pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(READ_TIMEOUT)
                .max_buf_size(MAX_HEADER_BYTES)
                .keep_alive(!peer.is_over_limit)
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        if closing.run_until_cancelled(&mut http).await.is_none() {
            http.as_mut().graceful_shutdown();
            let _ = http.await;
            return;
        }
    }
    let _ = stream.shutdown().await;
    // Closing on unread input resets the connection, and the client would never see our refusal.
    let mut nowhere = tokio::io::sink();
    let _ = tokio::time::timeout(LINGER_TIME, tokio::io::copy(&mut stream, &mut nowhere)).await;
}

struct Limits {
    lookups: Arc<Semaphore>,
    own: Arc<Semaphore>,
    others: Arc<Semaphore>,
    refused: Arc<Semaphore>,
}

impl Limits {
    fn new(lookups: usize) -> Arc<Self> {
        let [lookups, own, others, refused] =
            [lookups, MAX_CONNECTIONS, MAX_CONNECTIONS_OF_OTHERS, MAX_REFUSED_CONNECTIONS]
                .map(|size| Arc::new(Semaphore::new(size)));
        Arc::new(Self { lookups, own, others, refused })
    }

    /// A permit, and whether it serves only to say that the limit is reached.
    fn take(&self, owner: Owner) -> Option<(OwnedSemaphorePermit, bool)> {
        let pool = if owner == Owner::TheUser { &self.own } else { &self.others };
        match pool.clone().try_acquire_owned() {
            Ok(permit) => Some((permit, false)),
            Err(_) => Some((self.refused.clone().try_acquire_owned().ok()?, true)),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_stuck_lookup_holds_up_neither_other_clients_nor_the_close() {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = socket.local_addr().unwrap();
        let mut stuck = TcpStream::connect(address).await.unwrap();
        let stuck_address = stuck.local_addr().unwrap();
        let owner_of = move |connection: Connection| async move {
            if connection.client == stuck_address {
                std::future::pending::<()>().await;
            }
            Owner::TheUser
        };
        let endpoint = Arc::new(Endpoint(axum::Router::new().fallback(async || "served")));
        let closing = CancellationToken::new();
        let task =
            tokio::spawn(accept(socket, endpoint, Limits::new(2), owner_of, closing.clone()));

        let story = async {
            for _ in 0..3 {
                let mut client = TcpStream::connect(address).await.unwrap();
                client.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
                let mut reply = String::new();
                client.read_to_string(&mut reply).await.unwrap();
                assert!(reply.ends_with("served"), "{reply}");
            }
            Listener { port: address.port(), closing, task }.close().await;
            assert_eq!(stuck.read(&mut [0]).await.unwrap(), 0);
        };
        tokio::time::timeout(Duration::from_secs(60), story).await.unwrap();
    }

    #[test]
    fn other_accounts_cannot_use_up_the_users_connections() {
        let limits = Limits::new(1);
        let held: Vec<_> = std::iter::from_fn(|| limits.take(Owner::Another)).collect();
        assert_eq!(held.iter().filter(|(_, is_over_limit)| !is_over_limit).count(), 32);
        assert!(matches!(limits.take(Owner::TheUser), Some((_, false))));
    }
}
