//! Whether a set-up text uses HTTP or stdio. The app and the command line must agree.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

use os::Home;
use session::{Result, Settings, Snapshot};

use crate::token;

#[derive(Clone, PartialEq, Eq)]
pub enum Transport {
    /// Claude Desktop cannot reach a local address, so it gets `Stdio` in its place.
    Http {
        endpoint: String,
        token: Option<String>,
    },
    Stdio,
    Workbench,
}

impl Transport {
    pub fn http(home: &Home, settings: &Settings, endpoint: String) -> Result<Self> {
        let token = settings.require_token.then(|| token::load_or_create(home));
        Ok(Self::Http { endpoint, token: token.transpose()? })
    }
}

/// Why an agent cannot be given an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoEndpoint {
    CouldNotListen,
    PortZero,
    PortTaken,
}

/// The address at which the app serves MCP when it listens on `port`.
pub fn endpoint(port: u16) -> String {
    format!("http://127.0.0.1:{port}/mcp")
}

/// The address that the app has, or will have on `next_port`. Never that of a taken port, which
/// would send the agent to someone else's server.
pub fn usable_endpoint(app: Option<&Snapshot>, next_port: u16) -> Result<String, NoEndpoint> {
    let is_taken = || {
        TcpListener::bind((Ipv4Addr::LOCALHOST, next_port))
            .is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
    };
    match app {
        Some(Snapshot { endpoint: Some(endpoint), .. }) => Ok(endpoint.clone()),
        Some(Snapshot { listen_error: Some(_), .. }) => Err(NoEndpoint::CouldNotListen),
        _ if next_port == 0 => Err(NoEndpoint::PortZero),
        _ if is_taken() => Err(NoEndpoint::PortTaken),
        _ => Ok(endpoint(next_port)),
    }
}

/// A host with no display often has many accounts, and they cannot all have the one port.
pub fn prefers_http() -> bool {
    os::has_display()
}
