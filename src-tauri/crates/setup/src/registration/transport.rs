//! Whether a set-up text uses HTTP or stdio. The app and the command line must agree.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

use os::Home;
use session::{Agent, Error, Result, Settings, Snapshot};

use crate::{Proxy, token};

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

    /// HTTP, unless something is in its way. With `insist`, that is an error and not stdio. Also
    /// gives what the user should know about the choice.
    pub async fn try_http(
        home: &Home,
        agent: Agent,
        settings: &Settings,
        app: Option<&Snapshot>,
        insist: bool,
    ) -> Result<(Self, Vec<String>)> {
        let obstacle = match (usable_endpoint(app, settings.port), Proxy::obstacle().await) {
            _ if agent == Agent::ClaudeDesktop => "Claude Desktop cannot use local HTTP.".into(),
            (Err(reason), _) => reason.sentence().to_owned(),
            (Ok(_), Some(proxy)) if !insist => proxy,
            (Ok(endpoint), proxy) => {
                let fleeting = "`port` is 0, so this address will not last. `--stdio` needs none.";
                let warnings = (settings.port == 0).then(|| fleeting.to_owned());
                let is_down = app.is_none_or(|app| app.endpoint.is_none());
                let down = "The server is not running. Start it before you reload the agent: \
                            `positron-codex start`.";
                let down = is_down.then(|| down.to_owned());
                let warnings = warnings.into_iter().chain(proxy).chain(down).collect();
                let (home, settings) = (home.clone(), settings.clone());
                let http = os::unblock(move || Self::http(&home, &settings, endpoint)).await?;
                return Ok((http, warnings));
            }
        };
        if insist {
            return Err(Error::failed(format!("{obstacle} `--stdio` works even so.")));
        }
        Ok((Self::Stdio, vec![format!("{obstacle} So this uses stdio.")]))
    }
}

/// Why an agent cannot be given an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoEndpoint {
    CouldNotListen,
    PortZero,
    PortTaken,
}

impl NoEndpoint {
    fn sentence(self) -> &'static str {
        match self {
            Self::CouldNotListen => "The app could not get its port.",
            Self::PortZero => "`port` is 0, so there is no address until the app listens.",
            Self::PortTaken => "Another program is using the app's port.",
        }
    }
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
