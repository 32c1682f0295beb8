//! macOS and Windows. Tauri's plugin would watch every notification, which on macOS takes a thread
//! and a timer each, and cannot keep one on the screen.

use notify_rust::{Notification, NotificationResponse};
use session::Notice;
use tauri::{AppHandle, Builder, Wry};

use super::{press, warn_if_failed};

pub fn register(builder: Builder<Wry>) -> Builder<Wry> {
    builder
}

/// Each notice listens for itself.
pub fn listen(_: &AppHandle) {}

pub fn show(app: &AppHandle, title: &str, body: &str) {
    let notification = notification(app, title, body);
    tauri::async_runtime::spawn_blocking(move || warn_if_failed(notification.show().map(drop)));
}

pub fn show_notice(app: &AppHandle, notice: Notice) {
    let mut notification = notification(app, &notice.title, &notice.body);
    for button in &notice.buttons {
        // macOS reports the label, and Windows the id.
        notification.action(&button.label, &button.label);
    }
    // The buttons of a toast that has slid away do nothing, so it stays until it is answered.
    #[cfg(windows)]
    notification.urgency(notify_rust::Urgency::Critical);
    let app = app.clone();
    let answer = move |response: &NotificationResponse| match response {
        NotificationResponse::Action(label) => {
            press(&app, notice.buttons.iter().find(|button| button.label == *label));
        }
        NotificationResponse::Default => press(&app, None),
        _ => {}
    };
    std::thread::spawn(move || {
        warn_if_failed(notification.show().and_then(|shown| shown.wait_for_response(answer)));
    });
}

/// Neither system lets us. A press on an old button is answered by the hub, as any command is.
pub fn withdraw<'a>(_: &AppHandle, _: impl Iterator<Item = &'a Notice>) {}

/// Only the installed app is registered under our id. For any other the library borrows one.
fn notification(app: &AppHandle, title: &str, body: &str) -> Notification {
    let id = &app.config().identifier;
    let mut notification = Notification::new();
    notification.summary(title).body(body);
    #[cfg(target_os = "macos")]
    if let Err(error) = notify_rust::set_application(id) {
        tracing::debug!(%error, "kept the notifications' sender");
    }
    #[cfg(windows)]
    if std::env::current_exe().is_ok_and(|exe| exe.with_file_name("uninstall.exe").exists()) {
        notification.app_id(id);
    }
    notification
}
