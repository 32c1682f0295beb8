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
        Ok(Self { port, task: tokio::spawn(accept(socket, endpoint, closing.clone())), closing })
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

async fn accept(socket: TcpListener, endpoint: Arc<Endpoint>, closing: CancellationToken) {
    let limits = Limits::new();
    let mut connections = JoinSet::new();
    while let Some(accepted) = closing.run_until_cancelled(socket.accept()).await {
        while connections.try_join_next().is_some() {}
        let Ok((stream, client)) = accepted else {
            // Most likely out of descriptors, which trying again at once would not mend.
            tokio::time::sleep(PAUSE_AFTER_FAULT).await;
            continue;
        };
        let Ok(server) = stream.local_addr() else { continue };
        let connection = Connection { client, server };
        let owner = sockets::owner(connection).await;
        let Some((permit, is_over_limit)) = limits.take(owner) else { continue };
        let peer = Peer { connection, owner, is_over_limit };
        connections.spawn(serve(stream, peer, permit, endpoint.clone(), closing.clone()));
    }
    drop(socket);
    let _ = tokio::time::timeout(CLOSE_TIMEOUT, connections.join_all()).await;
}

async fn serve(
    mut stream: TcpStream,
    peer: Peer,
    _permit: OwnedSemaphorePermit,
    endpoint: Arc<Endpoint>,
    closing: CancellationToken,
) {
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
    own: Arc<Semaphore>,
    others: Arc<Semaphore>,
    refused: Arc<Semaphore>,
}

impl Limits {
    fn new() -> Self {
        let [own, others, refused] =
            [MAX_CONNECTIONS, MAX_CONNECTIONS_OF_OTHERS, MAX_REFUSED_CONNECTIONS]
                .map(|size| Arc::new(Semaphore::new(size)));
        Self { own, others, refused }
    }

    /// A permit, and whether it serves only to say that the limit is reached.
    fn take(&self, owner: Owner) -> Option<(OwnedSemaphorePermit, bool)> {
        let pool = if owner.counts_as_the_user() { &self.own } else { &self.others };
        match pool.clone().try_acquire_owned() {
            Ok(permit) => Some((permit, false)),
            Err(_) => Some((self.refused.clone().try_acquire_owned().ok()?, true)),
        }
    }
}
