//! `start`, `stop`, `restart`, `quit`, `attach` and `detach`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use link::Client;
use os::Home;
use session::{Command, ErrorCode};

use super::send;
use crate::output;

const QUIT_LIMIT: Duration = Duration::from_secs(20);

pub async fn start(home: &Home) -> anyhow::Result<()> {
    send(&running_app(home).await?, Command::Start).await
}

pub async fn restart(home: &Home) -> anyhow::Result<()> {
    send(&running_app(home).await?, Command::Restart).await
}

pub async fn stop(home: &Home) -> anyhow::Result<()> {
    send(&Client::connect(home).await?, Command::Stop).await
}

pub async fn quit(home: &Home) -> anyhow::Result<()> {
    let client = match Client::connect(home).await {
        Err(error) if error.code == ErrorCode::AppNotRunning => {
            output::tell("The app is not running.");
            return Ok(());
        }
        connected => connected?,
    };
    send(&client, Command::Quit).await?;
    let closed = tokio::time::timeout(QUIT_LIMIT, client.closed()).await;
    closed.ok().context("The app was told to quit, but it is still running.")
}

pub async fn attach(home: &Home, name: Option<&Path>) -> anyhow::Result<()> {
    let Some(name) = name else {
        return output::result(kernel::list_kernels(&kernel::running_kernels().await));
    };
    let client = Client::connect(home).await?;
    // The app has another folder and another environment than we do.
    let connection_file = kernel::find_connection_file(name).await?;
    send(&client, Command::AttachKernel { connection_file }).await
}

pub async fn detach(home: &Home, session_id: String) -> anyhow::Result<()> {
    let client = Client::connect(home).await?;
    let kernels = client.snapshot().await?.kernels;
    let attached = kernels.iter().filter(|kernel| kernel.attached).map(|it| it.session.id());
    let attached: Vec<_> = attached.collect();
    // For a kernel that the app started, the same command would end it and lose its variables.
    if !attached.contains(&session_id.as_str()) {
        let others = match attached.as_slice() {
            [] => "There is none.".to_owned(),
            ids => format!("These are: `{}`.", ids.join("`, `")),
        };
        bail!("`{session_id}` is not an attached kernel. {others}");
    }
    send(&client, Command::CloseKernel { session_id }).await
}

/// This is the user starting the app, so an earlier Quit no longer holds.
async fn running_app(home: &Home) -> session::Result<Client> {
    let _ = std::fs::remove_file(home.quit_marker());
    link::connect_or_start(home).await
}
