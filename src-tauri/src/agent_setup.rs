//! The checklist's Set Up button: first what would change, and then the change.

use hub::Hub;
use serde::Serialize;
use session::{Agent, App, Command, Result};
use setup::apply::{self, FileChange};
use setup::{Registration, Transport};
use tauri::State;
use ts_rs::TS;

#[derive(Serialize, TS)]
pub struct SetupPreview {
    changes: Vec<FileChange>,
    remarks: Vec<String>,
}

#[tauri::command]
pub async fn preview_setup(hub: State<'_, Hub>, agent: Agent) -> Result<SetupPreview> {
    let (registration, mut remarks) = registration(&hub, agent).await?;
    remarks.extend(registration.program_warning());
    Ok(SetupPreview { changes: apply::preview(&registration).await?, remarks })
}

#[tauri::command]
pub async fn apply_setup(
    hub: State<'_, Hub>,
    agent: Agent,
    shown: Vec<FileChange>,
) -> Result<String> {
    let done = apply::apply(&registration(&hub, agent).await?.0, shown).await?;
    hub.command(Command::Refresh).await?;
    Ok(done)
}

async fn registration(hub: &Hub, agent: Agent) -> Result<(Registration, Vec<String>)> {
    let app = hub.snapshots().borrow().clone();
    let entry = app.settings.client_entry.clone();
    let stdio = Registration { agent, entry, toolset: None, transport: Transport::Stdio };
    if stdio.is_started_by_agent().await {
        return Ok((stdio, Vec::new()));
    }
    let home = os::Home::locate()?;
    let (transport, remarks) =
        Transport::try_http(&home, agent, &app.settings, Some(&app), false).await?;
    Ok((Registration { transport, ..stdio }, remarks))
}
