//! `serve`: the app in the foreground.

use anyhow::bail;
use hub::{Hub, Options};
use link::BindError;
use os::Home;

use crate::arguments::Serve;

pub async fn run(home: Home, Serve { port, kernel, automatic }: Serve) -> anyhow::Result<()> {
    os::init_logging(&home, "app.log");
    match Hub::start(Options { home, port, kernel, has_tray: false, automatic }).await {
        Ok(hub) => hub.run_headless().await,
        Err(BindError::AlreadyRunning) => bail!(
            "positron-codex is already running. `positron-codex status` shows it, and \
             `positron-codex quit` ends it."
        ),
        Err(BindError::Failed(error)) => bail!(error),
    }
    Ok(())
}
