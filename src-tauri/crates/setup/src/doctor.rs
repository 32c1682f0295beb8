//! Checks of a set-up, each with its fix.
//!
//! A report is meant for pasting into a bug report, so it holds no path, name or value of the
//! user's. That is why it gives the code of an error and never the message.

mod agent;
mod app;
mod connection;
mod live;
mod machine;
mod windows;
mod worker;

use std::fmt;
use std::time::Duration;

use link::Client;
use os::Home;
use serde::Serialize;
use serde_json::Value;
use session::{DOCTOR_CLIENT, ErrorCode, ToolCall, ToolService, count};
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::settings;

const PROGRAM_LIMIT: Duration = Duration::from_secs(20);

/// With `live`, it also tries every tool in one session of each language.
pub async fn run(home: &Home, live: bool) -> Vec<Check> {
    let loaded = settings::inspect(&home.settings_file());
    let connected = app::connect(home).await;
    let snapshot = connected.as_ref().ok().map(|(_, snapshot)| snapshot);
    let settings = match snapshot {
        Some(snapshot) => snapshot.settings.clone(),
        None => loaded.clone().unwrap_or_default().settings,
    };
    let token = crate::token::load(&crate::token::file(home));
    let needed_token = token.clone().ok().flatten().filter(|_| settings.require_token);
    let endpoint = snapshot.and_then(|snapshot| snapshot.endpoint.clone());
    let expected = agent::Expected {
        home,
        endpoint: endpoint.unwrap_or_else(|| crate::endpoint(settings.port)),
        token: needed_token.as_deref(),
    };
    let (codex, sandbox) = tokio::join!(agent::Codex::find(&settings), machine::sandbox());

    let mut checks = vec![machine::version(), app::settings(&loaded), app::app(&connected)];
    if let Ok((client, snapshot)) = &connected {
        checks.push(app::port(snapshot, expected.token, codex.uses_stdio()).await);
        checks.extend(windows::check(client, snapshot).await);
    } else {
        let needs_app = |name| Check::skipped(name, "Needs the app.");
        checks.extend(["port", "link", "extension", "api", "session"].map(needs_app));
    }
    checks.push(machine::permissions(home, &settings, token.is_ok()));
    checks.push(machine::proxy(codex.uses_stdio()).await);
    let entry = codex.check(&expected);
    let sound = (entry.status != Status::Failed).then_some(&codex);
    let connection = connection::check(home, snapshot, sound).await;
    checks.extend([entry, connection, agent::skill(), sandbox]);
    checks.extend(worker::check(home, &settings).await);
    if live {
        checks.extend(live::check(connected.as_ref().ok()).await);
    }
    checks
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    /// Present for every warning and failure.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "CheckStatus")]
pub enum Status {
    Ok,
    Warning,
    Failed,
    Skipped,
}

impl Check {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), status: Status::Ok, detail: detail.into(), fix: None }
    }

    fn skipped(name: &str, detail: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::ok(name, detail) }
    }

    fn warning(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    fn failed(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::warning(name, detail, fix) }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Failed => "FAILED",
            Status::Skipped => "skipped",
        };
        // The live checks come last, and have longer names such as `python.variables`.
        let width = if self.name.contains('.') { 23 } else { 12 };
        write!(formatter, "{status:<8} {:<width$} {}", self.name, self.detail)?;
        self.fix.iter().try_for_each(|fix| write!(formatter, " Fix: {fix}"))
    }
}

/// A tool's result, which is never shown.
struct Answer {
    body: Value,
    has_image: bool,
}

impl Answer {
    async fn of(client: &Client, session_id: &str, tool: &str, arguments: Value) -> Self {
        let mut call = ToolCall {
            name: format!("positron_{tool}"),
            arguments: arguments.as_object().cloned().unwrap_or_default(),
            client: DOCTOR_CLIENT.to_owned(),
            agent_folders: Vec::new(),
        };
        call.arguments.insert("session_id".to_owned(), session_id.into());
        let result = client.call_tool(call, CancellationToken::new()).await;
        let body = serde_json::from_str(&result.text).unwrap_or_default();
        Self { body, has_image: !result.images.is_empty() }
    }

    fn error(&self) -> Option<ErrorCode> {
        serde_json::from_value(self.body["error"].get("code")?.clone()).ok()
    }
}
