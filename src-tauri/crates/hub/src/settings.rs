//! Keeps the settings in force in step with their file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use os::Home;
use session::{Access, Agent, Error, NoticeKind, Result};
use setup::settings::Loaded;
use tokio::sync::{Mutex, Notify};

use crate::lifecycle::Core;
use crate::notices;
use crate::serving::Serving;

/// An editor saves in several steps, and between them the file is missing or half written.
const DEBOUNCE: Duration = Duration::from_millis(100);

impl Core {
    /// The watch is in place when this returns, so no edit falls between it and the first read.
    pub fn watch_settings(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        let core = self.clone();
        let touched = Arc::new(Notify::new());
        let mut watch = Watch::start(&core.options.home.settings_file(), touched.clone());
        async move {
            while core.ending.run_until_cancelled(touched.notified()).await.is_some() {
                while tokio::time::timeout(DEBOUNCE, touched.notified()).await.is_ok() {}
                let file = core.options.home.settings_file();
                if watch.paths != watched_paths(&file) {
                    watch = Watch::start(&file, touched.clone());
                }
                core.reload_settings().await;
            }
        }
    }

    pub async fn save_setting(&self, key: &str, value: &str) -> Result<()> {
        // Of two quick changes, the later must win. The file's own lock keeps no order.
        static QUEUE: Mutex<()> = Mutex::const_new(());
        let _turn = QUEUE.lock().await;
        let (home, in_force) = (self.options.home.clone(), self.settings.borrow().clone());
        let (key, value) = (key.to_owned(), value.to_owned());
        os::unblock(move || setup::settings::set(&home, &key, &value, &in_force).map(drop)).await
    }

    pub async fn reload_settings(self: &Arc<Self>) {
        self.reload_settings_in(&mut *self.serving.lock().await).await;
    }

    pub async fn reload_settings_in(self: &Arc<Self>, serving: &mut Serving) {
        let Loaded { settings, warnings, .. } = match self.read_settings().await {
            Ok(loaded) => loaded,
            Err(error) => {
                let consequence = if serving.has_settings {
                    "The last good settings stay in force."
                } else {
                    "The server stays stopped until the file is mended."
                };
                return self.report_problems(vec![format!("{error} {consequence}")]);
            }
        };
        self.report_problems(warnings);
        let old_port = self.next_port(serving);
        let old = self.settings.send_replace(settings.clone());
        if (settings.access, settings.private_data) != (old.access, old.private_data) {
            self.supervision.approvals.revoke_grants();
        }
        if settings.private_data != old.private_data {
            self.supervision.follow_privacy(settings.private_data);
        }
        self.state.update(|snapshot| snapshot.settings = settings.clone());
        tokio::join!(self.tasks.follow(&settings), self.desktop.follow(&old, &settings));

        if !std::mem::replace(&mut serving.has_settings, true) {
            if settings.auto_start {
                // A failure is in the snapshot and has its notice.
                let _ = self.listen(serving).await;
            }
        } else if settings.port != old.port {
            serving.port_override = None;
            self.state.withdraw(NoticeKind::PortChanged);
            let old_port = serving.port_in_use().unwrap_or(old_port);
            if old_port != settings.port {
                tokio::spawn(self.clone().announce_port(old_port, settings.port));
            }
        }
    }

    /// What the file leaves out reads as the default. That must not lift a restriction when the
    /// file has vanished or been emptied, say by a save on a full disk, or when a key is misspelt.
    async fn read_settings(&self) -> Result<Loaded> {
        let home = self.options.home.clone();
        let in_force = self.settings.borrow().clone();
        let min_group = in_force.private_data.then_some(in_force.private_min_group);
        let Loaded { mut settings, named, mut warnings } =
            os::unblock(move || load(&home, min_group)).await?;
        let lost_access = in_force.access != Access::Full && !named.contains("access");
        let lost_token = in_force.require_token && !named.contains("require_token");
        if !warnings.is_empty() {
            if lost_access {
                settings.access = in_force.access;
                warnings.push(still_in_force("access"));
            }
            if lost_token {
                settings.require_token = true;
                warnings.push(still_in_force("require_token"));
            }
        } else if named.is_empty() && (lost_access || lost_token) {
            return Err(Error::failed(format!(
                "{} is missing or empty. To go back to the defaults, quit the app and open it again.",
                self.options.home.settings_file().display()
            )));
        }
        Ok(Loaded { settings, named, warnings })
    }

    fn report_problems(&self, problems: Vec<String>) {
        if self.state.read(|snapshot| snapshot.settings_problems == problems) {
            return;
        }
        let notice = (!problems.is_empty())
            .then(|| notices::settings_problem(&problems, self.options.has_tray));
        tracing::info!(count = problems.len(), "problems in the settings file");
        self.state.update(|snapshot| snapshot.settings_problems = problems);
        match notice {
            Some(notice) => self.state.post(notice),
            None => self.state.withdraw(NoticeKind::SettingsProblem),
        }
    }

    async fn announce_port(self: Arc<Self>, old: u16, new: u16) {
        let mut warnings = match self.registration_at(Agent::Codex, new).await {
            Ok(registration) => registration.warnings().await,
            Err(error) => vec![error.message],
        };
        warnings.extend((new == 0).then(|| notices::PORT_ZERO_WARNING.to_owned()));
        // The user may have gone on while the agent's configuration was being read.
        let serving = self.serving.lock().await;
        if self.next_port(&serving) == new && serving.port_in_use() != Some(new) {
            self.state.withdraw(NoticeKind::PortTaken);
            self.state.post(notices::port_changed(old, new, &warnings));
        }
    }
}

/// `min_group` is the one in force, if data is private now.
fn load(home: &Home, min_group: Option<u64>) -> Result<Loaded> {
    let mut loaded = setup::settings::load(home)?;
    if let Some(min_group) = min_group {
        loaded.keep_private(min_group);
    }
    if let Err(error) = setup::settings::remember(home, &loaded.settings) {
        loaded.warnings.push(error.message);
    }
    Ok(loaded)
}

fn still_in_force(key: &str) -> String {
    format!("`{key}` is no longer in the file. For now it keeps its last value.")
}

struct Watch {
    paths: BTreeSet<PathBuf>,
    _watcher: Option<RecommendedWatcher>,
}

impl Watch {
    fn start(file: &Path, touched: Arc<Notify>) -> Self {
        let paths = watched_paths(file);
        let watcher = watcher(&paths, touched)
            .inspect_err(|error| tracing::warn!(%error, "edits of the settings will not be seen"));
        Self { paths, _watcher: watcher.ok() }
    }
}

/// The file, and the one behind it if it is a link.
fn watched_paths(file: &Path) -> BTreeSet<PathBuf> {
    let target = file.is_symlink().then(|| file.canonicalize().ok()).flatten();
    target.into_iter().chain([file.to_owned()]).collect()
}

/// Watches the folders, because an atomic save replaces the file itself.
fn watcher(files: &BTreeSet<PathBuf>, touched: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
    let names: Vec<_> =
        files.iter().filter_map(|file| Some(file.file_name()?.to_owned())).collect();
    let on_event = move |event: notify::Result<notify::Event>| {
        let is_ours = |path: &PathBuf| names.iter().any(|name| path.file_name() == Some(name));
        if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(is_ours)) {
            touched.notify_one();
        }
    };
    let only_changes = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(on_event, only_changes)?;
    for folder in files.iter().filter_map(|file| file.parent()) {
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}
