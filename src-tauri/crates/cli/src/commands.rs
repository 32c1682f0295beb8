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
use serde_json::{Map, Value};
use session::{Command, Snapshot, ToolCall};

use crate::output;

/// As an agent that works in this folder would make it.
fn tool_call(name: String, arguments: Map<String, Value>) -> ToolCall {
    let agent_folders = std::env::current_dir().into_iter().collect();
    ToolCall { name, arguments, client: hub::COMMAND_LINE_CLIENT.to_owned(), agent_folders }
}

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
