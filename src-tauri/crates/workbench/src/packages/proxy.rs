//! An installer's only way to the network. It refuses this machine, where the app and its kernels
//! listen, unless the user has configured an index there.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use os::sandbox::EnvVar;
use os::socket::{Accepted, Listener};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::request_head::{RequestHead, Url};

const MAX_HEAD_BYTES: u64 = 32 << 10;
const MAX_CONNECTIONS: usize = 64;
const MOST_FAILURES_TOLD: usize = 3;
const LONGEST_DIAL: Duration = Duration::from_secs(30);

pub struct Proxy {
    listener: Listener,
    routes: Arc<Routes>,
}

struct Routes {
    indexes: Vec<(String, u16)>,
    /// It may name a proxy of the user's.
    environment: Vec<EnvVar>,
    failures: Mutex<BTreeSet<String>>,
}

impl Proxy {
    pub fn open(folder: &Path, indexes: &[String], environment: Vec<EnvVar>) -> io::Result<Self> {
        let urls = indexes.iter().filter(|it| it.contains("://")).filter_map(|it| Url::parse(it));
        let indexes = urls.map(|url| (url.host, url.port)).collect();
        let routes = Arc::new(Routes { indexes, environment, failures: Mutex::default() });
        Ok(Self { listener: Listener::bind(folder, None)?, routes })
    }

    pub fn address(&self) -> &str {
        self.listener.address()
    }

    /// Also gives a line for each place that could not be reached.
    pub async fn serve_during<T>(mut self, work: impl Future<Output = T>) -> (T, String) {
        let (mut work, mut connections) = (std::pin::pin!(work), JoinSet::new());
        let outcome = loop {
            tokio::select! {
                outcome = &mut work => break outcome,
                Some(_) = connections.join_next() => {}
                Ok(client) = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(self.routes.clone().serve(client));
                }
            }
        };
        (outcome, self.routes.failures.lock().iter().map(String::as_str).collect())
    }
}

impl Routes {
    async fn serve(self: Arc<Self>, client: Accepted) -> io::Result<()> {
        let (mut client, mut text) = (BufReader::new(client), String::new());
        let mut start = (&mut client).take(MAX_HEAD_BYTES);
        while !text.ends_with("\r\n\r\n") {
            if start.read_line(&mut text).await? == 0 {
                return Ok(());
            }
        }
        let head = RequestHead::parse(&text).ok_or(io::ErrorKind::InvalidData)?;
        let dialled = timeout(LONGEST_DIAL, self.dial(&head)).await;
        match dialled.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok((mut server, answer)) => {
                client.write_all(answer.as_bytes()).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
            }
            Err(error) => {
                self.note_failure(&head.url, &error);
                client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n").await
            }
        }
    }

    fn note_failure(&self, Url { host, port, .. }: &Url, error: &io::Error) {
        let mut failures = self.failures.lock();
        if failures.len() < MOST_FAILURES_TOLD {
            failures.insert(format!("\nCould not reach {host:.100}:{port}: {error}."));
        }
    }

    /// Gives the connection, with the request sent, and what we must answer ourselves.
    async fn dial(&self, head: &RequestHead<'_>) -> io::Result<(TcpStream, &'static str)> {
        let Url { host, port, path, .. } = &head.url;
        let found = lookup_host((host.as_str(), *port)).await.map(Vec::<SocketAddr>::from_iter);
        let is_index = self.indexes.contains(&(host.clone(), *port));
        if !is_index && found.iter().flatten().any(|address| is_near(address.ip())) {
            return Err(io::Error::other("an installer may not use this machine's own services"));
        }
        let (mut server, request) = match self.users_proxy(head) {
            Some(proxy) => {
                let login = proxy
                    .login
                    .map(|login| STANDARD.encode(Vec::from_iter(percent_decode_str(login))));
                let header = login.map(|it| format!("Proxy-Authorization: Basic {it}\r\n"));
                let server = TcpStream::connect((proxy.host, proxy.port)).await?;
                (server, head.rewritten(head.target, &header.unwrap_or_default()))
            }
            // The addresses that were checked, and not the name, which could now give others.
            None if head.is_tunnel() => {
                return Ok((TcpStream::connect(&found?[..]).await?, "HTTP/1.1 200 OK\r\n\r\n"));
            }
            None => (TcpStream::connect(&found?[..]).await?, head.rewritten(path, "")),
        };
        server.write_all(request.as_bytes()).await?;
        Ok((server, ""))
    }

    fn users_proxy(&self, head: &RequestHead) -> Option<Url<'_>> {
        let variable = |wanted: &str| {
            let named =
                self.environment.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(wanted));
            named?.1.to_str()
        };
        let host = format!(".{}", head.url.host);
        let covers = |entry: &str| {
            entry == "*" || host.ends_with(&format!(".{}", entry.trim_start_matches(['*', '.'])))
        };
        if variable("no_proxy").is_some_and(|list| list.split(',').map(str::trim).any(covers)) {
            return None;
        }
        Url::parse(variable(if head.is_tunnel() { "https_proxy" } else { "http_proxy" })?)
    }
}

/// This machine, or a link-local address, where a cloud hands out the machine's credentials.
fn is_near(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    // Only an address of our own can be bound.
    is_link_local || address.is_loopback() || UdpSocket::bind((address, 0)).is_ok()
}
