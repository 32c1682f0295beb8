//! All that the window's page can ask for: it holds no Tauri permission besides these commands.
//! The other side is ui/src/backend.ts.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hub::Hub;
use parking_lot::Mutex;
use serde::Serialize;
use session::{Agent, App, Command, Error, Reply, Result, Script, ScriptFormat, Snapshot};
use setup::doctor::{self, Check};
use setup::extension;
use tauri::async_runtime::JoinHandle;
use tauri::ipc::{Channel, Invoke, Response};
use tauri::{AppHandle, Manager, State};
use ts_rs::TS;

use crate::tray::REDRAW_INTERVAL;
use crate::{actions, agent_setup};

pub fn handler() -> impl Fn(Invoke) -> bool {
    tauri::generate_handler![
        watch,
        send,
        copy,
        activity,
        plot,
        held_output,
        sent,
        export_script,
        diagnose,
        setup_guide,
        agent_setup::preview_setup,
        agent_setup::apply_setup,
        install_extension
    ]
}

/// The task that tells the open page of changes.
#[derive(Default)]
pub struct Feed(Mutex<Option<JoinHandle<()>>>);

impl Feed {
    pub fn stop(&self) {
        if let Some(task) = self.0.lock().take() {
            task.abort();
        }
    }
}

#[derive(Clone, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Update {
    Snapshot { snapshot: Box<Snapshot> },
    Activity,
}

#[tauri::command]
fn watch(hub: State<Hub>, feed: State<Feed>, updates: Channel<Update>) {
    let (mut snapshots, mut activity) = (hub.snapshots(), hub.activity_changes());
    snapshots.mark_changed();
    feed.stop();
    *feed.0.lock() = Some(tauri::async_runtime::spawn(async move {
        loop {
            let update = tokio::select! {
                Ok(()) = snapshots.changed() => {
                    Update::Snapshot { snapshot: Box::new(snapshots.borrow_and_update().clone()) }
                }
                Ok(()) = activity.changed() => Update::Activity,
                else => return,
            };
            if updates.send(update).is_err() {
                return;
            }
            tokio::time::sleep(REDRAW_INTERVAL).await;
        }
    }));
}

#[tauri::command]
async fn send(app: AppHandle, command: Command) -> Result<Reply> {
    actions::send(&app, command).await
}

#[tauri::command]
async fn copy(app: AppHandle, text: String) -> Result<()> {
    actions::copy(&app, text).await
}

#[tauri::command]
async fn activity(app: AppHandle, after: Option<u64>) -> Result<Response> {
    large_answer(move || app.state::<Hub>().activity(after)).await
}

#[tauri::command]
async fn plot(app: AppHandle, id: String) -> Result<Response> {
    large_answer(move || app.state::<Hub>().plot(&id)).await
}

#[tauri::command]
async fn held_output(app: AppHandle, id: String) -> Result<Response> {
    let output = app.state::<Hub>().held_output(&id)?;
    large_answer(move || output).await
}

#[tauri::command]
async fn sent(app: AppHandle, id: String) -> Result<Response> {
    large_answer(move || app.state::<Hub>().sent(&id)).await
}

/// Tauri would serialise it on the thread that serves calls.
async fn large_answer<T: Serialize>(get: impl FnOnce() -> T + Send + 'static) -> Result<Response> {
    let json = actions::off_the_server_thread(|| serde_json::to_string(&get())).await?;
    json.map(Response::new).map_err(|error| Error::failed(error.to_string()))
}

#[tauri::command]
async fn export_script(
    app: AppHandle,
    session_id: String,
    format: ScriptFormat,
    verify: bool,
) -> Result<String> {
    let reply = actions::send(&app, Command::Script { session_id, format, verify }).await?;
    let Some(Script { language, text }) = reply.script else { return Ok(reply.message) };
    let name = format!("session.{}", format.extension(language));
    let save = move || save_in_downloads(&app, &name, &text);
    Ok(format!("{} {}", actions::off_the_server_thread(save).await??, reply.message))
}

fn save_in_downloads(app: &AppHandle, name: &str, text: &str) -> Result<String> {
    let folder = [app.path().download_dir(), app.path().home_dir()]
        .into_iter()
        .flatten()
        .find(|folder| folder.is_dir())
        .ok_or_else(|| Error::failed("There is no Downloads or home folder to save it in."))?;
    match save_as_new(&folder.join(name), text) {
        Ok(file) => Ok(format!("Saved as `{}`.", file.display())),
        Err(error) => {
            Err(Error::failed(format!("Could not save in {}: {error}", folder.display())))
        }
    }
}

/// Numbers the name if it is taken: the user may have edited an earlier export.
fn save_as_new(wanted: &Path, text: &str) -> io::Result<PathBuf> {
    let stem = wanted.file_stem().unwrap_or_default().display();
    let extension = wanted.extension().unwrap_or_default().display();
    let numbered = (2..1000).map(|n| wanted.with_file_name(format!("{stem}-{n}.{extension}")));
    for path in std::iter::once(wanted.to_owned()).chain(numbered) {
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => return file?.write_all(text.as_bytes()).map(|()| path),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

#[derive(Serialize, TS)]
struct Diagnosis {
    checks: Vec<Check>,
    report: String,
}

#[tauri::command]
async fn diagnose(live: bool) -> Result<Diagnosis> {
    let checks = doctor::run(&os::Home::locate()?, live).await;
    let report = checks.iter().map(|check| format!("{check}\n")).collect();
    Ok(Diagnosis { checks, report })
}

#[derive(Serialize, TS)]
struct SetupGuide {
    agents: Vec<(Agent, &'static str)>,
    codex_keys: &'static str,
}

#[tauri::command]
fn setup_guide() -> SetupGuide {
    SetupGuide {
        agents: Agent::ALL.map(|agent| (agent, agent.name())).into(),
        codex_keys: setup::CODEX_RECOMMENDED_KEYS,
    }
}

#[tauri::command]
async fn install_extension(app: AppHandle) -> Result<String> {
    let bundled = app.path().resource_dir().ok().map(|folder| folder.join(extension::FILE_NAME));
    let beside = std::env::current_exe().ok().map(|own| own.with_file_name(extension::FILE_NAME));
    let vsix = bundled.into_iter().chain(beside).find(|file| file.is_file()).ok_or_else(|| {
        Error::failed(format!(
            "This copy of the app does not carry `{}`. Get that file from a release or from \
             `scripts/build`, and in Positron run `Extensions: Install from VSIX`.",
            extension::FILE_NAME
        ))
    })?;
    extension::install(&vsix).await
}

#[cfg(test)]
mod tests {
    use hub::{ActivityPage, ActivityRow};

    use super::*;

    const HEADER: &str = "// Generated from the Rust types by src-tauri/src/window_api.rs. Do not edit.\n\n\
        import type { ActivityEntry, Agent, Image, Snapshot } from \"./protocol.ts\";\n";

    /// `UPDATE_GENERATED=1` rewrites the file.
    #[test]
    fn the_typescript_types_are_current() {
        let declarations = [
            ActivityPage::decl,
            ActivityRow::decl,
            Check::decl,
            doctor::Status::decl,
            Diagnosis::decl,
            setup::apply::FileChange::decl,
            hub::Sent::decl,
            SetupGuide::decl,
            agent_setup::SetupPreview::decl,
            Update::decl,
        ];
        let config = ts_rs::Config::new().with_large_int("number");
        let exports = declarations.map(|declare| format!("\nexport {}\n", declare(&config)));
        let text = HEADER.to_owned() + &exports.concat();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../ui/src/generated.ts");
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(path, &text).unwrap();
        }
        let stored = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        assert!(stored == text, "run this test with UPDATE_GENERATED=1");
    }
}
