//! All tasks. Nothing is read from disk until the worker is turned on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use os::sandbox::Enclosure;
use parking_lot::Mutex;
use session::{
    Access, Error, ErrorCode, Reply, Result, Settings, Snapshot, TaskAction, TaskState, TaskSummary,
};
use tokio::sync::{OnceCell, watch};
use toolkit::text::{cut_end, cut_middle};

use crate::git::{Git, Repository, not_ready, some};
use crate::record::{self, Folder, Record};
use crate::task::Task;

const MOST_AT_WORK: usize = 4;
const DIFF_SHOWN: usize = 1 << 20;

#[derive(Clone)]
pub struct Tasks {
    shared: Arc<Shared>,
    /// Oldest first.
    all: Arc<Mutex<Vec<Arc<Task>>>>,
    loaded: Arc<OnceCell<()>>,
    /// Held while a task is made, so that calls at once see each other's.
    pub(crate) creating: Arc<tokio::sync::Mutex<()>>,
}

pub(crate) struct Shared {
    folder: PathBuf,
    app: watch::Receiver<Snapshot>,
    pub changes: watch::Sender<()>,
}

impl Shared {
    pub fn connection_files(&self) -> Vec<PathBuf> {
        self.app.borrow().kernels.iter().map(|it| PathBuf::from(&it.connection_file)).collect()
    }
}

impl Tasks {
    pub fn new(folder: PathBuf, app: watch::Receiver<Snapshot>) -> Self {
        let shared = Arc::new(Shared { folder, app, changes: watch::Sender::new(()) });
        Self { shared, all: Arc::default(), loaded: Arc::default(), creating: Arc::default() }
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.shared.changes.subscribe()
    }

    /// Newest first.
    pub fn summaries(&self) -> Vec<TaskSummary> {
        let summary = |task: &Arc<Task>| {
            let watched = task.watch();
            let record = watched.borrow();
            TaskSummary {
                task_id: record.task_id.clone(),
                state: record.state,
                objective: cut_end(&record.contract.objective, 200),
                repository: record.repository.root.to_string_lossy().into_owned(),
                branch: record.branch(),
                revision: record.revision,
            }
        };
        self.all.lock().iter().rev().map(summary).collect()
    }

    /// The sandboxes of the agents that run now, whose processes must not reach the live session.
    pub fn agents(&self) -> Vec<Arc<Enclosure>> {
        self.all.lock().iter().filter_map(|task| task.running.with_network()).collect()
    }

    pub async fn follow(&self, settings: &Settings) {
        if !settings.worker_agent.is_empty() {
            self.load().await;
        }
        if crate::check_on(settings).is_err() || settings.access == Access::ReadOnly {
            self.pause_all("A change of the settings stopped the worker.").await;
        }
    }

    pub async fn pause_all(&self, reason: &str) {
        let all = self.all.lock().clone();
        let halts = all.iter().map(|task| task.halt(TaskState::Paused, Some(reason.to_owned())));
        futures::future::join_all(halts).await;
    }

    /// What the user asks in the window or on the command line.
    pub async fn act(
        &self,
        task_id: &str,
        action: TaskAction,
        settings: &Settings,
    ) -> Result<Reply> {
        let task = self.get(task_id).await?;
        let message = match action {
            TaskAction::Show => {
                let mut detail = task.detail().await?;
                detail.diff = cut_middle(&detail.diff, DIFF_SHOWN).into_owned();
                return Ok(Reply { task: Some(Box::new(detail)), ..Reply::default() });
            }
            TaskAction::Approve { tree, is_no_secret } => {
                crate::check_on(settings)?;
                task.finalize(&tree, "Approved by the user.".to_owned(), None, is_no_secret)
                    .await?;
                task.settled().await;
                let record = task.read();
                check_committed(&record)?;
                format!("Committed. To take it in, run `git merge {}`.", record.branch())
            }
            TaskAction::Steer { message } => {
                crate::check_on(settings)?;
                task.steer(Some(message), settings).await?;
                String::new()
            }
            TaskAction::Respond { interaction_id, allow } => {
                task.respond(&interaction_id, allow).map(|()| String::new())?
            }
            TaskAction::Cancel => {
                task.halt(TaskState::Cancelled, None).await?;
                "Cancelled. Its worktree stays until you remove the task.".to_owned()
            }
            TaskAction::Remove => self.remove(&task).await?,
        };
        Ok(Reply { message, ..Reply::default() })
    }

    pub(crate) async fn find(&self, task_id: &str) -> Option<Arc<Task>> {
        self.load().await;
        self.all
            .lock()
            .iter()
            .find(|task| task.folder.0.file_name() == Some(task_id.as_ref()))
            .cloned()
    }

    pub(crate) async fn get(&self, task_id: &str) -> Result<Arc<Task>> {
        if let Some(task) = self.find(task_id).await {
            return Ok(task);
        }
        let folder = self.folder_of(task_id)?;
        os::unblock(
            move || if folder.0.exists() { Record::read(&folder).map(drop) } else { Ok(()) },
        )
        .await?;
        let known = some(self.summaries().iter().map(|task| task.task_id.as_str()));
        let next = match known.is_empty() {
            true => "There are none yet.".to_owned(),
            false => format!("The newest are: {known}."),
        };
        Err(Error::new(ErrorCode::TaskNotFound, format!("There is no task `{task_id}`. {next}")))
    }

    /// The id becomes the name of a folder and of a branch.
    pub(crate) fn folder_of(&self, task_id: &str) -> Result<Folder> {
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if task_id.len() > 64 || !task_id.split('.').all(is_word) || task_id.ends_with(".lock") {
            return Err(Error::invalid_argument(
                "`task_id` must be up to 64 letters, digits, `-` and `_`, such as `fix-cleaning`.",
            ));
        }
        Ok(Folder(self.shared.folder.join(task_id)))
    }

    /// Never the model's choice: where its client says that it works, else Positron's workspace.
    pub(crate) async fn repository(&self, agent_folders: &[PathBuf]) -> Result<Repository> {
        // A desktop app starts its servers in the root folder, which says nothing.
        if let Some(folder) = agent_folders.iter().find(|folder| folder.parent().is_some()) {
            return Repository::around(folder).await;
        }
        let windows = self.shared.app.borrow().windows.clone();
        let mut folders = Vec::from_iter(windows.iter().flat_map(|window| &window.folders));
        folders.sort();
        folders.dedup();
        match folders[..] {
            [only] => Repository::around(only.as_ref()).await,
            _ => Err(not_ready(format!(
                "This client does not say where it works, and Positron has {} folders open, so \
                 the repository is unknown. Ask the user to open just the project in Positron, or \
                 to run `positron-codex setup --toolset worker --stdio --apply` and start you in it.",
                folders.len()
            ))),
        }
    }

    pub(crate) fn check_room(&self) -> Result<()> {
        if self.all.lock().iter().filter(|task| task.state().is_under_way()).count() < MOST_AT_WORK
        {
            return Ok(());
        }
        let message = format!("{MOST_AT_WORK} tasks are at work. Wait for one, or cancel one.");
        Err(Error::new(ErrorCode::LimitReached, message))
    }

    pub(crate) async fn create(&self, record: Record) -> Result<Arc<Task>> {
        let Folder(folder) = self.folder_of(&record.task_id)?;
        let taken = || Error::invalid_argument("That `task_id` is taken. Choose another.");
        let folder = os::unblock(move || {
            os::create_private_folder(folder.parent().unwrap_or(&folder))?;
            match std::fs::create_dir(&folder).and_then(|()| folder.canonicalize()) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Err(taken()),
                made => made.map_err(|error| os::file_error("create", &folder, &error)),
            }
        });
        let task = Task::new(Folder(folder.await?), record.clone(), self.shared.clone());
        let begin = async {
            let (worktree, branch) = (task.folder.worktree(), record.branch());
            let place = worktree.to_string_lossy();
            let add = [
                "worktree",
                "add",
                "--quiet",
                "--no-checkout",
                "-b",
                &branch,
                &place,
                &record.base,
            ];
            record.repository.git().run(&add).await?;
            let git_dir = Git::at(&worktree).run(&["rev-parse", "--absolute-git-dir"]).await?;
            task.update(|record| record.git_dir = git_dir.into());
            task.save().await
        };
        if let Err(error) = begin.await {
            let folder = task.folder.0.clone();
            let _ = os::unblock(move || record::remove(&folder)).await;
            return Err(Error::failed(format!(
                "The branch {} was not made. Choose another `task_id`, or have the user rename \
                 a branch that is in the way. {error}",
                record.branch()
            )));
        }
        self.all.lock().push(task.clone());
        Ok(task)
    }

    async fn remove(&self, task: &Arc<Task>) -> Result<String> {
        task.halt(TaskState::Closed, None).await?;
        let (record, folder) = (task.read(), task.folder.clone());
        // Its record goes last, so that a task that cannot be removed stays in the list.
        let parts =
            [folder.worktree(), folder.agent(), folder.scratch(), folder.staging(), folder.0];
        os::unblock(move || parts.iter().try_for_each(|part| record::remove(part))).await?;
        self.all.lock().retain(|other| !Arc::ptr_eq(other, task));
        self.shared.changes.send_replace(());
        // The repository itself may be gone. `worktree prune` would also forget the user's own.
        let (git, branch) = (|| record.repository.git(), record.branch());
        let _ = git().run(&["worktree", "remove", &task.folder.worktree().to_string_lossy()]).await;
        let name = format!("refs/heads/{branch}");
        if record.repository.commit_named(&name).await.is_some_and(|tip| tip != record.base) {
            return Ok(format!("Removed. Its branch `{branch}` holds a commit, and stays."));
        }
        Ok(match git().run(&["branch", "--delete", "--force", &branch]).await {
            Ok(_) => "Removed, with its worktree and branch.".to_owned(),
            Err(error) => format!("Removed, but not its branch `{branch}`. {error}"),
        })
    }

    /// Writes nothing, as the app on another host of a shared home may be running these.
    async fn load(&self) {
        let load = async || {
            let folder = self.shared.folder.clone();
            let stored = os::unblock(move || Ok(read_all(&folder))).await.unwrap_or_default();
            for (folder, mut record) in stored {
                recover(&mut record).await;
                self.all.lock().push(Task::new(folder, record, self.shared.clone()));
            }
            self.shared.changes.send_replace(());
        };
        self.loaded.get_or_init(load).await;
    }
}

pub(crate) fn check_committed(record: &Record) -> Result<()> {
    if record.commit.is_some() || record.state.is_working() {
        return Ok(());
    }
    let reason = record.reason.as_deref().unwrap_or("The task was cancelled.");
    Err(Error::new(ErrorCode::NotCommitted, format!("Nothing was committed. {reason}")))
}

/// One that cannot be read is left as it is, and says why when it is asked for.
fn read_all(folder: &Path) -> Vec<(Folder, Record)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let folders = entries.filter_map(|entry| entry.path().canonicalize().ok().map(Folder));
    let mut all =
        Vec::from_iter(folders.filter_map(|it| Some((it.clone(), Record::read(&it).ok()?))));
    all.sort_by_key(|(_, record)| record.created);
    all
}

async fn recover(record: &mut Record) {
    if record.state.has_ended() || record.state == TaskState::Paused {
        return;
    }
    if record.commit.is_some()
        && record.repository.commit_named(&record.branch()).await == record.commit
    {
        return record.enter(TaskState::Completed, None);
    }
    record.commit = None;
    let reason = format!("The app was restarted. {}", record.reason.as_deref().unwrap_or_default());
    record.enter(TaskState::Paused, Some(reason.trim_end().to_owned()));
}
