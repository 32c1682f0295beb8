//! Linux: the desktop's notification service, through Tauri's plugin.

use hub::Hub;
use session::{App, Notice};
use tauri::{AppHandle, Builder, Manager, Wry};
use tauri_plugin_notification::{self as plugin, ActionType, NotificationBuilder, NotificationExt};

use super::{press, warn_if_failed};

/// The id of every notification that is not a notice.
const MESSAGE_ID: i32 = -1;

pub fn register(builder: Builder<Wry>) -> Builder<Wry> {
    builder.plugin(plugin::init())
}

pub fn listen(app: &AppHandle) {
    let handle = app.clone();
    warn_if_failed(app.notification().on_action(move |pressed| {
        let notices = handle.state::<Hub>().snapshots().borrow().notices.clone();
        let id = pressed.notification().map(|notification| notification.id());
        let notice = notices.iter().find(|notice| Some(id_of(notice)) == id);
        let index = pressed.action_id().parse::<usize>().ok();
        press(&handle, notice.zip(index).and_then(|(notice, index)| notice.buttons.get(index)));
    }));
}

pub fn show(app: &AppHandle, title: &str, body: &str) {
    warn_if_failed(notification(app, title, body).id(MESSAGE_ID).show());
}

pub fn show_notice(app: &AppHandle, notice: Notice) {
    let buttons = notice.buttons.iter().enumerate();
    let buttons = buttons.map(|(i, it)| plugin::Action::builder(i.to_string(), &it.label).build());
    let kind = format!("{:?}", notice.kind);
    let action_type = ActionType::builder(&kind).actions(buttons.collect()).build();
    warn_if_failed(app.notification().register_action_types(vec![action_type]));
    let notification = notification(app, &notice.title, &notice.body);
    warn_if_failed(notification.id(id_of(&notice)).action_type_id(kind).show());
}

pub fn withdraw<'a>(app: &AppHandle, notices: impl Iterator<Item = &'a Notice>) {
    let (app, ids) = (app.clone(), Vec::from_iter(notices.map(id_of)));
    if !ids.is_empty() {
        // It waits for the notification service, which may hang.
        tauri::async_runtime::spawn_blocking(move || app.notification().remove_active(ids));
    }
}

/// The service reads the body, though not the title, as markup.
fn notification(app: &AppHandle, title: &str, body: &str) -> NotificationBuilder<Wry> {
    let text = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    app.notification().builder().title(title).body(text)
}

fn id_of(notice: &Notice) -> i32 {
    (notice.id % i32::MAX as u64) as i32
}
