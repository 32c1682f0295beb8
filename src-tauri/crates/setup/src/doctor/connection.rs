//! Proves the set-up: the real Codex calls a tool through its entry, and this app answers.

use std::time::Duration;

use os::Home;
use serde_json::{Value, json};
use session::{DOCTOR_META_KEY, Snapshot};
use tokio::time::timeout;

use super::agent::Codex;
use super::{Check, PROGRAM_LIMIT};
use crate::app_server::{AppServer, Variables, decline};

const NAME: &str = "connection";
/// A little more than Codex gives a server to start.
const CALL_LIMIT: Duration = Duration::from_secs(35);

/// `sound` is Codex with an entry in which no fault was found.
pub async fn check(home: &Home, app: Option<&Snapshot>, sound: Option<&Codex>) -> Check {
    // With no app, a call over stdio would start one.
    let Some(app) = app else { return Check::skipped(NAME, "Needs the app.") };
    let Some(Codex::Registered(entry)) = sound else {
        return Check::skipped(NAME, "Needs a sound entry in Codex.");
    };
    let Ok(program) = which::which("codex") else {
        return Check::skipped(NAME, "Needs the `codex` command on PATH.");
    };
    let (name, parent) = (&app.settings.client_entry, home.host_folder());
    let started =
        AppServer::start(&program, &parent, json!({name: entry.connection()}), Variables::TheUsers);
    let Ok(Ok(mut codex)) = timeout(PROGRAM_LIMIT, started).await else {
        let fix = "Update Codex. `codex app-server` shows the cause.";
        return Check::warning(
            NAME,
            "Codex's app-server did not start, so no call was tried.",
            fix,
        );
    };
    let call = codex.call_tool(
        name,
        "positron_session",
        json!({}),
        json!({DOCTOR_META_KEY: true}),
        decline,
    );
    let result = timeout(CALL_LIMIT, call).await;
    codex.close().await;

    let Ok(Ok(result)) = result else {
        // The agent may be started with variables that we lack.
        let report = if entry.has_token_source() { Check::warning } else { Check::failed };
        return report(
            NAME,
            "Codex could not call our tools.",
            "Mend any other fault in this report, or run `positron-codex setup --stdio --apply`. \
             Check that the entry's `enabled_tools` and `disabled_tools` allow positron_session.",
        );
    };
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    let body: Value = serde_json::from_str(text).unwrap_or_default();
    if body["pid"] == app.pid {
        return Check::ok(NAME, "Codex called a tool, and this app answered.");
    }
    if body["error"]["code"] == "SERVER_STOPPED" {
        let fix = "Run `positron-codex start`.";
        return Check::failed(NAME, "Codex reached the app, but the server is stopped.", fix);
    }
    let fix =
        "Run `positron-codex quit`, `positron-codex start` and `positron-codex setup --apply`.";
    Check::failed(NAME, "Codex called a tool, but another program or version answered.", fix)
}
