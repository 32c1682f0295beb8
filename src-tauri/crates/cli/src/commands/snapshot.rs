//! `snapshot`: `positron_snapshot`, without the JSON to type.

use std::process::ExitCode;

use os::Home;
use serde_json::json;

use super::call;
use crate::arguments::{CallArguments, Snapshot, Variables};

pub async fn run(home: &Home, command: Snapshot) -> anyhow::Result<ExitCode> {
    let (action, snapshot_id, Variables { names, session }) = match command {
        Snapshot::Save(variables) => ("save", None, variables),
        Snapshot::List => ("list", None, Variables::default()),
        Snapshot::Restore { snapshot_id, variables } => ("restore", snapshot_id, variables),
        Snapshot::Delete { snapshot_id } => ("delete", Some(snapshot_id), Variables::default()),
    };
    let arguments = json!({
        "action": action,
        "snapshot_id": snapshot_id,
        "names": Some(names).filter(|names| !names.is_empty()),
        "session_id": session,
    });
    let (tool, json) = ("positron_snapshot".to_owned(), Some(arguments.to_string()));
    call::run(home, CallArguments { tool, json, images: None }).await
}
