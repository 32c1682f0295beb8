//! The settings file, the app and its port.

use std::time::Duration;

use link::Client;
use os::Home;
use session::{Command, ErrorCode, Result, Snapshot, VERSION};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Check, count};
use crate::settings::{Loaded, Problem};

const HTTP_LIMIT: Duration = Duration::from_secs(5);
const USE_STDIO: &str = "`positron-codex setup --stdio`, which needs no port";

pub async fn connect(home: &Home) -> Result<(Client, Snapshot)> {
    let client = Client::connect(home).await?;
    // It looks for its icon again.
    client.command(Command::Refresh).await?;
    let snapshot = client.snapshot().await?;
    Ok((client, snapshot))
}

pub fn settings(loaded: &Result<Loaded, Problem>) -> Check {
    let fix = "Run `positron-codex config get port` for the details, and edit the file.";
    match loaded {
        Ok(loaded) if loaded.warnings.is_empty() => Check::ok("settings", "Valid."),
        Ok(loaded) => {
            let keys = count(loaded.warnings.len(), "unknown key");
            Check::warning("settings", format!("settings.toml has {keys}."), fix)
        }
        Err(Problem { line: Some(line), .. }) => {
            Check::failed("settings", format!("settings.toml is broken at line {line}."), fix)
        }
        Err(_) => Check::failed("settings", "settings.toml cannot be read.", fix),
    }
}

pub fn app(connected: &Result<(Client, Snapshot)>) -> Check {
    match connected {
        Ok((_, snapshot)) if snapshot.version != VERSION => Check::warning(
            "app",
            format!("Version {} is running, but this is {VERSION}.", snapshot.version),
            "Run `positron-codex quit`, then `positron-codex start`.",
        ),
        Ok((_, snapshot)) if snapshot.shows_icon => Check::ok("app", "Running, with a tray icon."),
        Ok((_, snapshot)) if snapshot.has_tray => Check::ok(
            "app",
            "Running, but this desktop shows no tray icons. Start it again to open its window.",
        ),
        Ok(_) => Check::ok("app", "Running, with no tray icon."),
        Err(error) => match error.code {
            ErrorCode::AppNotRunning => {
                Check::failed("app", "Not running.", "Open it, or run `positron-codex start`.")
            }
            ErrorCode::LinkStalled => Check::failed(
                "app",
                "Running, but its link is stalled.",
                "End the app and start it again. If that recurs, check your security software.",
            ),
            code => Check::failed(
                "app",
                format!("Cannot be reached ({code})."),
                "Run `positron-codex status` for the cause.",
            ),
        },
    }
}

pub async fn port(snapshot: &Snapshot, token: Option<&str>, agent_uses_stdio: bool) -> Check {
    let Some(endpoint) = &snapshot.endpoint else {
        return not_listening(snapshot, agent_uses_stdio);
    };
    let fault = match tokio::time::timeout(HTTP_LIMIT, http_status(endpoint, token)).await {
        Ok(Some(200)) if snapshot.settings.port == 0 && !agent_uses_stdio => {
            return Check::warning(
                "port",
                format!("{endpoint} answers, but `port` is 0, so the address will not last."),
                format!("Run `positron-codex config set port 37821`, or use {USE_STDIO}."),
            );
        }
        Ok(Some(200)) => return Check::ok("port", format!("{endpoint} answers.")),
        Ok(Some(status)) => format!("refuses this account with HTTP {status}"),
        Ok(None) | Err(_) => "does not answer".to_owned(),
    };
    let fix = format!("Run `positron-codex restart`, or use {USE_STDIO}.");
    Check::failed("port", format!("{endpoint} {fault}."), fix)
}

fn not_listening(snapshot: &Snapshot, agent_uses_stdio: bool) -> Check {
    if snapshot.listen_error.is_none() {
        return Check::failed("port", "The server is stopped.", "Run `positron-codex start`.");
    }
    let report = if agent_uses_stdio { Check::warning } else { Check::failed };
    report(
        "port",
        "The app could not listen. Another program may have its port.",
        format!(
            "`positron-codex status` gives the cause. Run `positron-codex config set port NUMBER` \
             and `positron-codex restart`, or use {USE_STDIO}."
        ),
    )
}

/// Asks as an agent would, but over a bare socket, so that no proxy can be in the way.
async fn http_status(endpoint: &str, token: Option<&str>) -> Option<u16> {
    let (host, path) = endpoint.strip_prefix("http://")?.split_once('/')?;
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    let authorization = token.map(|token| format!("Authorization: Bearer {token}\r\n"));
    let request = format!(
        "POST /{path} HTTP/1.1\r\nHost: {host}\r\n{}Content-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        authorization.unwrap_or_default(),
        body.len()
    );
    let mut stream = TcpStream::connect(host).await.ok()?;
    stream.write_all(request.as_bytes()).await.ok()?;
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).await.ok()?;
    str::from_utf8(&start).ok()?.split_once(' ')?.1.parse().ok()
}
