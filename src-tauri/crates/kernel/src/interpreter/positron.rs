//! What an installed Positron has for us: its kernels, and the user's choice of interpreter.

use std::path::{Path, PathBuf};

use directories::BaseDirs;
use serde_json::Value;

use super::search::{in_home, newest_first, text_of, windows_programs};

/// The folder of a built-in extension, in each place where Positron may be.
pub(super) fn extension_folders(name: &str) -> Vec<PathBuf> {
    let mut apps = Vec::new();
    if cfg!(target_os = "macos") {
        let app = "Applications/Positron.app/Contents/Resources/app";
        apps.extend(in_home(app).into_iter().chain([Path::new("/").join(app)]));
    } else if cfg!(unix) {
        apps.push(PathBuf::from("/usr/share/positron/resources/app"));
        apps.extend(in_home(".positron-server/bin").into_iter().flat_map(newest_first));
    }
    for root in windows_programs().map(|programs| programs.join("Positron")) {
        // An installer that updates in place keeps each version in a folder of its own.
        let versions = newest_first(&root).into_iter().map(|it| it.join("resources/app"));
        apps.extend(versions.filter(|app| app.is_dir()));
        apps.push(root.join("resources/app"));
    }
    apps.iter().map(|app| app.join("extensions").join(name)).collect()
}

/// A path in the project's settings, or else in the user's.
pub(super) fn path_setting(key: &str, project: &Path) -> Option<PathBuf> {
    let files = [
        Some(project.join(".vscode/settings.json")),
        in_home(".positron-server/data/Machine/settings.json"),
        BaseDirs::new().map(|dirs| dirs.config_dir().join("Positron/User/settings.json")),
    ];
    let value = files.into_iter().flatten().find_map(|file| {
        let settings: Value =
            jsonc_parser::parse_to_serde_value(&text_of(&file), &Default::default()).ok()?;
        settings[key].as_str().filter(|value| !value.is_empty()).map(str::to_owned)
    })?;
    let value = value.replace("${workspaceFolder}", ".").replace("${userHome}", "~");
    Some(project.join(os::expand_tilde(Path::new(&value))).components().collect())
}
