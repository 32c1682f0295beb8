//! Shows the hub's notices, and the outcomes of menu clicks, as system notifications.

// Both offer the same names.
#[cfg_attr(target_os = "linux", path = "notifications/freedesktop.rs")]
#[cfg_attr(not(target_os = "linux"), path = "notifications/native.rs")]
mod service;

use std::time::Duration;

use hub::Hub;
use session::{App, Button, Command, Notice, View};
use tauri::{AppHandle, Manager};

use crate::{actions, window};
pub use service::{register, show};

/// For a launch that fails with no terminal to read.
pub fn show_last_words(message: &str) {
    if let Ok(app) = register(tauri::Builder::default()).build(crate::context()) {
        show(app.handle(), "positron-codex did not start", message);
        // It is sent in the background, with no word of when it has arrived.
        std::thread::sleep(Duration::from_secs(2));
    }
}

pub async fn follow_notices(app: AppHandle) {
    service::listen(&app);
    let mut snapshots = app.state::<Hub>().snapshots();
    let mut open: Vec<Notice> = Vec::new();
    loop {
        let notices = snapshots.borrow_and_update().notices.clone();
        let is_in = |list: &[Notice], notice: &Notice| list.iter().any(|it| it.id == notice.id);
        for notice in notices.iter().filter(|notice| !is_in(&open, notice)) {
            let buttons = offered(notice.buttons.clone(), cfg!(target_os = "macos"));
            service::show_notice(&app, Notice { buttons, ..notice.clone() });
        }
        service::withdraw(&app, open.iter().filter(|old| !is_in(&notices, old)));
        open = notices;
        if snapshots.changed().await.is_err() {
            return;
        }
    }
}

/// macOS folds two buttons into a menu, and reports a press on the menu itself as one on the first.
/// The window has them all.
fn offered(buttons: Vec<Button>, has_room_for_one: bool) -> Vec<Button> {
    if buttons.len() < 2 || !has_room_for_one {
        return buttons;
    }
    let opens_window = |command: &Command| matches!(command, Command::OpenWindow { .. });
    let command = buttons.into_iter().map(|button| button.command).find(opens_window);
    let command = command.unwrap_or(Command::OpenWindow { view: View::Activity });
    vec![Button { label: "Show".to_owned(), command }]
}

/// A click on the notification itself opens the window.
fn press(app: &AppHandle, button: Option<&Button>) {
    match button {
        Some(button) => actions::spawn(app, button.command.clone()),
        None => window::ask_to_open(app),
    }
}

fn warn_if_failed(result: Result<(), impl std::fmt::Display>) {
    if let Err(error) = result {
        tracing::warn!(%error, "could not use the notification service");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_buttons_would_fold_into_a_menu_a_press_only_opens_the_window() {
        let button = |command| Button { label: String::new(), command };
        let several = vec![button(Command::UseFreePort), button(Command::Start)];
        let [only] = &offered(several.clone(), true)[..] else { panic!("one button") };
        assert!(matches!(only.command, Command::OpenWindow { .. }));
        assert_eq!(offered(several[..1].to_vec(), true), several[..1]);
        assert_eq!(offered(several.clone(), false), several);
    }
}
