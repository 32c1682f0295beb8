//! Runs Tauri, and keeps the icon and its menu in step with the snapshot.

use std::time::Duration;

use hub::Hub;
use session::{App, Status};
use tauri::image::Image;
use tauri::tray::{TrayIcon, TrayIconBuilder};
use tauri::{AppHandle, Manager, RunEvent};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::actions::{self, Action};
use crate::menu::{self, NativeMenu};
use crate::{desktop, login, notifications, say, window, window_api};

/// A burst of calls redraws a view at most this often.
pub const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

const NO_TRAY: &str = "This desktop shows no tray icons, but the server is running. Start the app \
                       again to open its window, or use the `positron-codex` command.";

/// Returns when the hub has finished.
pub fn run(hub: Hub, runtime: &Handle, automatic: bool) -> anyhow::Result<()> {
    tauri::async_runtime::set(runtime.clone());
    let builder = tauri::Builder::default();
    // Positron often starts us while the user is typing in it.
    #[cfg(target_os = "macos")]
    let builder = builder.activate_ignoring_other_apps(false);
    #[cfg_attr(not(target_os = "macos"), expect(unused_mut))]
    let mut app = notifications::register(builder)
        .plugin(tauri_plugin_clipboard_manager::init())
        .manage(hub.clone())
        .manage(window_api::Feed::default())
        .invoke_handler(window_api::handler())
        .on_window_event(window::on_event)
        .build(crate::context())?;
    #[cfg(target_os = "macos")]
    app.set_activation_policy(tauri::ActivationPolicy::Accessory);

    app.run_return(move |app, event| match event {
        RunEvent::Ready => start_views(app, automatic),
        // The last window was closed.
        RunEvent::ExitRequested { code: None, api, .. } => api.prevent_exit(),
        // The system can end us too, at log-out for example.
        RunEvent::Exit => {
            hub.shut_down();
            tauri::async_runtime::block_on(hub.finished());
        }
        #[cfg(target_os = "macos")]
        RunEvent::Reopen { .. } => window::ask_to_open(app),
        _ => {}
    });
    Ok(())
}

fn start_views(app: &AppHandle, automatic: bool) {
    match show_icon(app) {
        Ok(()) => app.state::<Hub>().set_icon_check(desktop::shows_tray_icons),
        Err(error) => {
            say(&format!("The tray icon could not be made ({error}), but the server is running."));
        }
    }
    tauri::async_runtime::spawn(notifications::follow_notices(app.clone()));
    tauri::async_runtime::spawn(window::follow_requests(app.clone()));
    let (app, hub) = (app.clone(), app.state::<Hub>().inner().clone());
    // At login the panel may well start after us.
    if !automatic && !desktop::shows_tray_icons() {
        say(NO_TRAY);
        notifications::show(&app, "positron-codex is running", NO_TRAY);
    }
    tauri::async_runtime::spawn(async move {
        hub.finished().await;
        app.exit(0);
    });
}

fn show_icon(app: &AppHandle) -> tauri::Result<()> {
    let mut snapshots = app.state::<Hub>().snapshots();
    let snapshot = snapshots.borrow().clone();
    let mut menu = NativeMenu::new(app)?;
    let mut starts_at_login = login::is_on();
    menu.show(menu::layout(&snapshot, starts_at_login))?;

    // A click toggles a tick by itself, even when its command then fails or changes nothing.
    let (clicked, mut clicks) = watch::channel(());
    let icon = TrayIconBuilder::with_id("positron-codex")
        .icon_templated(icon_for(snapshot.status)?)
        .menu(menu.root())
        .on_menu_event(move |app, event| {
            let Some(action) = Action::from_id(event.id().as_ref()) else { return };
            let (app, clicked) = (app.clone(), clicked.clone());
            tauri::async_runtime::spawn(async move {
                actions::perform(&app, action).await;
                clicked.send_replace(());
            });
        })
        .build(app)?;

    // A thread, because each change waits for the main thread, which an open menu can hold.
    std::thread::Builder::new().name("tray".into()).spawn(move || {
        let mut status = snapshot.status;
        loop {
            let snapshot = snapshots.borrow_and_update().clone();
            let drawn = menu
                .show(menu::layout(&snapshot, starts_at_login))
                .and_then(|()| icon.set_tooltip(Some(format!("positron-codex: {}", snapshot.summary))))
                .and_then(|()| show_status(&icon, &mut status, snapshot.status));
            if let Err(error) = drawn {
                tracing::warn!(%error, "could not update the tray");
            }
            std::thread::sleep(REDRAW_INTERVAL);
            let open = tauri::async_runtime::block_on(async {
                tokio::select! {
                    changed = snapshots.changed() => changed,
                    changed = clicks.changed() => changed.map(|()| starts_at_login = login::is_on()),
                }
            });
            if open.is_err() {
                return;
            }
        }
    })?;
    Ok(())
}

fn show_status(icon: &TrayIcon, shown: &mut Status, status: Status) -> tauri::Result<()> {
    if *shown != status {
        icon.set_icon_templated(Some(icon_for(status)?))?;
        *shown = status;
    }
    Ok(())
}

fn icon_for(status: Status) -> tauri::Result<Image<'static>> {
    macro_rules! png {
        ($name:literal) => {
            if cfg!(target_os = "macos") {
                include_bytes!(concat!("../icons/tray/", $name, "-template.png")).as_slice()
            } else {
                include_bytes!(concat!("../icons/tray/", $name, ".png")).as_slice()
            }
        };
    }
    Image::from_bytes(match status {
        Status::Stopped => png!("stopped"),
        Status::WaitingForPositron => png!("waiting"),
        Status::Connected => png!("connected"),
        Status::RunningCode => png!("running"),
        Status::NeedsAttention => png!("attention"),
    })
}
