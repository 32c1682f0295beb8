//! The running app. It joins the tools to the link, the kernels and the HTTP listener, holds all
//! state, and decides what to tell the user.

mod activity;
mod approvals;
mod clipboard;
mod commands;
mod for_user;
mod gate;
mod headless;
mod http;
mod lifecycle;
mod milestones;
mod notices;
mod releases;
mod router;
mod script;
mod serving;
mod settings;
mod snapshots;
mod sockets;
mod state;
mod supervision;
mod tasks;
mod toolsets;
mod visible;

use std::sync::Arc;

use async_trait::async_trait;
use link::BindError;
use os::Home;
use session::{
    App, Command, HeldOutput, Image, Language, Reply, Result, Snapshot, ToolCall, ToolResult,
    ToolService,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use crate::activity::{ActivityPage, ActivityRow, Sent};
pub use crate::gate::COMMAND_LINE_CLIENT;
use crate::lifecycle::Core;
pub use crate::toolsets::listing;

#[derive(Debug, Clone)]
pub struct Options {
    pub home: Home,
    /// Takes the place of the `port` setting, until the user changes that.
    pub port: Option<u16>,
    /// A session to start. Tool calls wait for it.
    pub kernel: Option<Language>,
    pub has_tray: bool,
    /// Started by a program and not by the user.
    pub automatic: bool,
}

#[derive(Clone)]
pub struct Hub(Arc<Core>);

impl Hub {
    /// A taken port, a broken settings file or a kernel that fails is a notice, not an error.
    pub async fn start(options: Options) -> Result<Self, BindError> {
        Core::start(options).await.map(Self)
    }

    /// Ends the app as SIGTERM does: unlike after Quit, it may be started again by itself.
    pub fn shut_down(&self) {
        self.0.ending.cancel();
    }

    /// Returns when the app has been told to end and has cleaned up.
    pub async fn finished(&self) {
        self.0.ended.cancelled().await;
    }

    /// Prints the endpoint, or why there is none, and the command for Codex to standard error.
    pub async fn announce(&self) {
        headless::announce(&self.0).await;
    }

    /// Announces itself, then prints each notice to standard error until the app has finished.
    pub async fn run_headless(&self) {
        headless::run(&self.0).await;
    }

    /// How to tell whether the icon can be seen. A desktop's panel may come and go.
    pub fn set_icon_check(&self, shows_icon: fn() -> bool) {
        let _ = self.0.shows_icon.set(shows_icon);
    }

    /// Oldest first.
    pub fn activity(&self, after_revision: Option<u64>) -> ActivityPage {
        self.0.supervision.activity.page(after_revision)
    }

    pub fn plot(&self, id: &str) -> Option<Image> {
        self.0.supervision.activity.plot(id)
    }

    /// What that call sent to the agent, while it is kept.
    pub fn sent(&self, id: &str) -> Option<Sent> {
        self.0.supervision.activity.sent(id)
    }

    pub fn activity_changes(&self) -> watch::Receiver<()> {
        self.0.supervision.activity.changes()
    }
}

#[async_trait]
impl ToolService for Hub {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        self.0.gate.call_tool(call, cancel).await
    }
}

#[async_trait]
impl App for Hub {
    fn snapshots(&self) -> watch::Receiver<Snapshot> {
        self.0.state.subscribe()
    }

    async fn command(&self, command: Command) -> Result<Reply> {
        // In a task of its own, so that a view that hangs up cannot leave a restart half done.
        let core = self.0.clone();
        let reply = tokio::spawn(async move { core.command(command).await });
        reply.await.map_err(|_| session::Error::failed("The command met a fault in the app."))?
    }

    fn held_output(&self, id: &str) -> Result<HeldOutput> {
        self.0.supervision.releases.output(id)
    }
}
