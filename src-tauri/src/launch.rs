//! Becoming the one running instance, or deferring to it.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use hub::{Hub, Options};
use link::{BindError, Client};
use os::Home;
use session::Command;

use crate::{Arguments, say, window};

/// How long an instance that is starting or exiting may take to do so.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// `None` if another instance serves the user just as well.
pub async fn start(arguments: &Arguments, has_tray: bool) -> Result<Option<Hub>> {
    let home = Home::locate()?;
    os::init_logging(&home, "app.log");
    let Arguments { port, kernel, automatic } = *arguments;
    let deadline = Instant::now() + PATIENCE;
    let mut handing_over = false;
    while Instant::now() < deadline {
        match Hub::start(Options { home: home.clone(), port, kernel, has_tray, automatic }).await {
            Ok(hub) => return Ok(Some(hub)),
            Err(BindError::Failed(error)) => return Err(error.into()),
            Err(BindError::AlreadyRunning) if automatic => return Ok(None),
            Err(BindError::AlreadyRunning) => {}
        }
        if !handing_over && let Ok(other) = Client::connect(&home).await {
            let snapshot = other.snapshot().await?;
            if snapshot.has_tray {
                other.command(window::open_command(&snapshot)).await?;
                say("positron-codex is already running. Its window is now open.");
                if port.is_some() || kernel.is_some() {
                    say("To use --port or --kernel, quit it first.");
                }
                return Ok(None);
            }
            let rival = format!("It is process {}, which has no tray icon.", snapshot.pid);
            ensure!(has_tray, "positron-codex is already running. {rival}");
            other.command(Command::HandOver).await.map_err(|why| anyhow!("{why} {rival}"))?;
            handing_over = true;
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
    Err(anyhow!(
        "positron-codex is already running, but does not answer. Run `positron-codex doctor`."
    ))
}
