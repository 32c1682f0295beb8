//! What a menu item or a button does.

use hub::Hub;
use serde::{Deserialize, Serialize};
use session::{App, Command, Error, Reply, Result};
use tauri::{AppHandle, Manager};
use tauri_plugin_clipboard_manager::ClipboardExt;

use crate::{login, notifications};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Send(Command),
    ToggleStartAtLogin,
}

impl Action {
    /// A menu item's id is its action, so a click does what was shown even if the menu has moved on.
    pub fn id(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn from_id(id: &str) -> Option<Self> {
        serde_json::from_str(id).ok()
    }
}

pub fn spawn(app: &AppHandle, command: Command) {
    let app = app.clone();
    tauri::async_runtime::spawn(async move { perform(&app, Action::Send(command)).await });
}

/// Tells the outcome in a notification, as the menu has closed by then.
pub async fn perform(app: &AppHandle, action: Action) {
    let outcome = match action {
        Action::Send(command) => send(app, command).await,
        Action::ToggleStartAtLogin => login::toggle().map(|()| Reply::default()),
    };
    match outcome {
        Ok(Reply { message, clipboard: Some(_), .. }) => {
            notifications::show(app, "Copied to the clipboard", &message);
        }
        Ok(Reply { message, .. }) if message.is_empty() => {}
        Ok(Reply { message, .. }) => notifications::show(app, "positron-codex", &message),
        Err(error) => notifications::show(app, "positron-codex could not do that", &error.message),
    }
}

pub async fn send(app: &AppHandle, command: Command) -> Result<Reply> {
    let reply = app.state::<Hub>().command(command).await?;
    if let Some(text) = &reply.clipboard {
        copy(app, text.clone()).await?;
    }
    Ok(reply)
}

pub async fn copy(app: &AppHandle, text: String) -> Result<()> {
    let handle = app.clone();
    let write = move || handle.clipboard().write_text(text);
    // The Mac's pasteboard can crash the app if WebKit uses it from another thread meanwhile.
    let written = if cfg!(target_os = "macos") {
        on_the_main_thread(app, write).await?
    } else {
        off_the_server_thread(write).await?
    };
    written.map_err(|error| {
        Error::failed(format!(
            "The clipboard could not be written ({error}). Try again, or get the text from the \
             `positron-codex` command."
        ))
    })
}

/// For work that may wait on another program, or on the system's prompt for a permission.
pub async fn off_the_server_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let done = tauri::async_runtime::spawn_blocking(work).await;
    done.map_err(unfinished)
}

async fn on_the_main_thread<T: Send + 'static>(
    app: &AppHandle,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (sender, done) = tokio::sync::oneshot::channel();
    app.run_on_main_thread(move || drop(sender.send(work()))).map_err(unfinished)?;
    done.await.map_err(unfinished)
}

fn unfinished(error: impl std::fmt::Display) -> Error {
    Error::failed(format!("That did not finish ({error}). Try again."))
}
