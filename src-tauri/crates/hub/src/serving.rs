//! Start and Stop, and which port the listener takes.

use std::io;

use session::{Error, NoticeKind, Result};

use crate::http::Listener;
use crate::lifecycle::{Core, quitting};
use crate::milestones::Milestone;
use crate::sockets::{self, Holder, Owner, Process};
use crate::{notices, visible};

/// How far past a taken port we look for a free one, before we let the system choose.
const NEAR_PORTS: u16 = 100;

#[derive(Default)]
pub(crate) struct Serving {
    listener: Option<Listener>,
    /// From `--port`.
    pub port_override: Option<u16>,
    /// What port 0 gave. A restart takes it again if it can, so that agents keep their way in.
    picked_port: Option<u16>,
    last_port: Option<u16>,
    /// False until the settings file has been read without a fault. Nothing is served till then.
    pub has_settings: bool,
}

impl Serving {
    pub fn new(port_override: Option<u16>) -> Self {
        Self { port_override, ..Self::default() }
    }

    pub fn port_in_use(&self) -> Option<u16> {
        self.listener.as_ref().map(|listener| listener.port)
    }
}

impl Core {
    /// The port that the next start asks for.
    pub fn next_port(&self, serving: &Serving) -> u16 {
        serving.port_override.unwrap_or_else(|| self.settings.borrow().port)
    }

    /// Gives the endpoint. If the port is taken, the tools still answer over the link.
    pub async fn listen(&self, serving: &mut Serving) -> Result<String> {
        if self.ending.is_cancelled() {
            return Err(quitting());
        }
        if !serving.has_settings {
            let problems = self.state.read(|snapshot| snapshot.settings_problems.join(" "));
            return Err(Error::failed(problems));
        }
        if let Some(port) = serving.port_in_use() {
            return Ok(setup::endpoint(port));
        }
        self.gate.open();
        self.state.withdraw(NoticeKind::PortChanged);
        let port = self.next_port(serving);
        let listener = match self.bind(port, serving).await {
            Ok(listener) => listener,
            Err(error) => return Err(self.report_unusable(port, &error).await),
        };
        let endpoint = setup::endpoint(listener.port);
        // The first-run notice names the address.
        if serving.last_port.replace(listener.port) != Some(listener.port) {
            self.state.withdraw(NoticeKind::FirstRun);
        }
        serving.listener = Some(listener);
        tracing::info!(endpoint, "listening");
        self.state.withdraw(NoticeKind::PortTaken);
        self.state.update(|snapshot| {
            snapshot.endpoint = Some(endpoint.clone());
            snapshot.listen_error = None;
        });
        if self.milestones.reach(Milestone::FirstRunShown) {
            self.state.post(notices::first_run(&endpoint));
        }
        Ok(endpoint)
    }

    async fn bind(&self, port: u16, serving: &mut Serving) -> io::Result<Listener> {
        let picked_earlier = serving.picked_port.take().filter(|_| port == 0);
        let mut bound = Listener::bind(picked_earlier.unwrap_or(port), self.endpoint.clone()).await;
        if bound.is_err() && picked_earlier.is_some() {
            bound = Listener::bind(0, self.endpoint.clone()).await;
        }
        bound.inspect(|listener| serving.picked_port = (port == 0).then_some(listener.port))
    }

    async fn report_unusable(&self, port: u16, error: &io::Error) -> Error {
        tracing::warn!(port, %error, "cannot listen");
        let cause = match error.kind() {
            io::ErrorKind::AddrInUse => in_use_by(port, sockets::holder(port).await),
            _ => format!("Port {port} cannot be used: {error}."),
        };
        let offer = free_port_near(port).map(|free| {
            format!(" Port {free} is free: `positron-codex config set port {free}`, then start.")
        });
        let reason = format!(
            "{cause}{} Agents set up with `positron-codex setup --stdio` need no port.",
            offer.unwrap_or_default()
        );
        self.state.update(|snapshot| snapshot.listen_error = Some(reason.clone()));
        self.state.post(notices::port_taken(port, &reason));
        Error::failed(reason)
    }

    /// Closes every way to the tools, and ends the calls in flight.
    pub async fn stop(&self, serving: &mut Serving) {
        self.supervision.approvals.refuse_all(&self.gate.stopped());
        self.supervision.approvals.revoke_grants();
        self.supervision.releases.close_all(false);
        self.gate.close();
        let listener = serving.listener.take();
        let freed = async {
            if let Some(listener) = listener {
                listener.close().await;
                tracing::info!("stopped");
            }
        };
        tokio::join!(freed, self.gate.drained());
        tokio::join!(self.tasks.pause_all("The server was stopped."), self.desktop.close());
        self.state.withdraw(NoticeKind::PortTaken);
        self.state.update(|snapshot| (snapshot.endpoint, snapshot.listen_error) = (None, None));
    }
}

pub(crate) fn free_port_near(taken: u16) -> Option<u16> {
    let first = taken.saturating_add(1).max(1024);
    (first..first.saturating_add(NEAR_PORTS)).chain([0]).find_map(|port| {
        let socket = std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, port)).ok()?;
        Some(socket.local_addr().ok()?.port())
    })
}

fn in_use_by(port: u16, Holder { owner, process }: Holder) -> String {
    const ORIGINAL: &str = "the extension kv9898.positron-codex-mcp, which this app replaces: \
        uninstall it in Positron and reload the window";
    match process {
        _ if owner == Owner::Another => format!("Port {port} is in use by another account."),
        None => format!("Port {port} is in use by another program. It may be {ORIGINAL}."),
        Some(Process { id, name }) => {
            let lowercase = name.to_lowercase();
            let hosts_extensions = !lowercase.starts_with("positron-codex")
                && ["positron", "node", "electron"].iter().any(|host| lowercase.contains(host));
            let guess = hosts_extensions.then(|| format!(" That is likely {ORIGINAL}."));
            let (name, guess) = (visible::name(&name), guess.unwrap_or_default());
            format!("Port {port} is in use by {name} (process {id}).{guess}")
        }
    }
}
