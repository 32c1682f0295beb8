//! What this desktop offers. Tauri panics where something is missing, so we look first.

pub use platform::{connect, prepare, shows_tray_icons};

#[cfg(target_os = "linux")]
mod platform {
    use std::path::PathBuf;

    use gtk::gio::{self, BusType, Cancellable, DBusCallFlags};
    use gtk::glib::variant::ToVariant;
    use x11rb::protocol::xproto::ConnectionExt;

    /// The names under which the `tray-icon` crate looks for it.
    const TRAY_LIBRARIES: [&str; 2] = ["libayatana-appindicator3.so.1", "libappindicator3.so.1"];

    /// Must be the first thing that `main` does.
    pub fn prepare() {
        // GTK would load an OpenGL driver, some 50 MiB, that neither menu nor window needs.
        if std::env::var_os("GDK_GL").is_none() {
            // SAFETY: there is no other thread yet.
            unsafe { std::env::set_var("GDK_GL", "disable") };
        }
        // An AppImage's launcher points these into the image, where no Python would start.
        let Some(image) = std::env::var_os("APPDIR").filter(|image| !image.is_empty()) else {
            return;
        };
        for name in ["PYTHONHOME", "PYTHONPATH"] {
            let value = std::env::var_os(name).unwrap_or_default();
            let is_own = |path: &PathBuf| *path != PathBuf::new() && !path.starts_with(&image);
            match std::env::join_paths(std::env::split_paths(&value).filter(is_own)) {
                // SAFETY: as above.
                Ok(own) if !own.is_empty() => unsafe { std::env::set_var(name, own) },
                // SAFETY: as above.
                _ => unsafe { std::env::remove_var(name) },
            }
        }
    }

    /// The error says why there can be no tray icon.
    pub fn connect() -> Result<(), &'static str> {
        if !os::has_display() {
            return Err("There is no display");
        }
        // SAFETY: the tray loads this same library, which needs no set-up and is never unloaded.
        let library =
            TRAY_LIBRARIES.iter().find_map(|name| unsafe { libloading::Library::new(*name).ok() });
        std::mem::forget(library.ok_or("The library libayatana-appindicator3 is not installed")?);
        gtk::init().map_err(|_| "The display cannot be reached")
    }

    /// Plain GNOME, for one, has nowhere to put the icon.
    pub fn shows_tray_icons() -> bool {
        has_status_notifier_watcher() == Some(true) || has_x11_tray() == Some(true)
    }

    fn has_status_notifier_watcher() -> Option<bool> {
        let reply = gio::bus_get_sync(BusType::Session, Cancellable::NONE).ok()?.call_sync(
            Some("org.freedesktop.DBus"),
            "/org/freedesktop/DBus",
            "org.freedesktop.DBus",
            "NameHasOwner",
            Some(&("org.kde.StatusNotifierWatcher",).to_variant()),
            None,
            DBusCallFlags::NONE,
            2000,
            Cancellable::NONE,
        );
        reply.ok()?.get::<(bool,)>().map(|(owned,)| owned)
    }

    fn has_x11_tray() -> Option<bool> {
        let (x11, screen) = x11rb::connect(None).ok()?;
        let name = format!("_NET_SYSTEM_TRAY_S{screen}");
        let selection = x11.intern_atom(false, name.as_bytes()).ok()?.reply().ok()?.atom;
        Some(x11.get_selection_owner(selection).ok()?.reply().ok()?.owner != x11rb::NONE)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn prepare() {
        // The program opens no console of its own, but should answer in one where a person started
        // it. Closing a console ends all that is attached to it, so an automatic start keeps away.
        #[cfg(windows)]
        if !std::env::args_os().any(|argument| argument == "--automatic") {
            use windows_sys::Win32::System::Console::{ATTACH_PARENT_PROCESS, AttachConsole};
            // SAFETY: takes no pointer, and merely fails if there is no such console.
            unsafe { AttachConsole(ATTACH_PARENT_PROCESS) };
        }
    }

    pub fn connect() -> Result<(), &'static str> {
        if os::has_display() { Ok(()) } else { Err("There is no display") }
    }

    pub fn shows_tray_icons() -> bool {
        true
    }
}
