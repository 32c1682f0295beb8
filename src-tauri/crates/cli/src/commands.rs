//! What each command does. Those that change the app only send it a `Command`.

pub mod agents;
mod apply;
pub mod approval;
pub mod call;
pub mod config;
pub mod control;
pub mod doctor;
mod release;
pub mod script;
pub mod serve;
pub mod snapshot;
pub mod status;
pub mod task;

use link::Client;
use os::Home;
use session::{Command, Snapshot};

use crate::output;

async fn send(client: &Client, command: Command) -> anyhow::Result<()> {
    output::tell(client.command(command).await?.message);
    Ok(())
}

/// Has a running app take in our changes to its files before we go on. `None` if none answers.
async fn refreshed_snapshot(home: &Home) -> Option<Snapshot> {
    let client = Client::connect(home).await.ok()?;
    client.command(Command::Refresh).await.ok()?;
    client.snapshot().await.ok()
}
