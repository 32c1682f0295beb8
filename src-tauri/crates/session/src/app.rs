//! The running app, as its views see it.

use async_trait::async_trait;
use tokio::sync::watch;

use crate::{Command, HeldOutput, Reply, Result, Snapshot, ToolService};

/// The tray, the window, the shim and the command line all read one snapshot and send commands.
#[async_trait]
pub trait App: ToolService {
    fn snapshots(&self) -> watch::Receiver<Snapshot>;

    async fn command(&self, command: Command) -> Result<Reply>;

    /// For one of the snapshot's `releases`. Ready to show, as the code of a request is.
    fn held_output(&self, id: &str) -> Result<HeldOutput>;
}
