//! One task in the running app: its record, its job, and what may be asked of it in each state.

mod questions;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use session::{Error, ErrorCode, Result, Settings, TaskDetail, TaskState};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::acp::Question;
use crate::confinement::{Confinement, Running, Surroundings};
use crate::contract::Proof;
use crate::job::{self, Outcome, Round};
use crate::profile::Agent;
use crate::record::{Folder, MOST_REPAIRS, Record};
use crate::tasks::Shared;

const MOST_TURNS: u32 = 10;

pub struct Task {
    pub folder: Folder,
    pub running: Running,
    shared: Arc<Shared>,
    record: watch::Sender<Record>,
    questions: Mutex<Vec<(String, Question)>>,
    /// Its lock puts requests in order.
    job: tokio::sync::Mutex<Option<Job>>,
    saving: Arc<tokio::sync::Mutex<()>>,
}

struct Job {
    stop: CancellationToken,
    steering: Option<mpsc::UnboundedSender<String>>,
    handle: JoinHandle<()>,
}

impl Task {
    pub fn new(folder: Folder, record: Record, shared: Arc<Shared>) -> Arc<Self> {
        Arc::new(Self {
            folder,
            running: Running::default(),
            shared,
            record: watch::Sender::new(record),
            questions: Mutex::default(),
            job: Default::default(),
            saving: Arc::default(),
        })
    }

    pub fn read(&self) -> Record {
        self.record.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Record> {
        self.record.subscribe()
    }

    pub fn state(&self) -> TaskState {
        self.record.borrow().state
    }

    pub fn update(&self, change: impl FnOnce(&mut Record)) {
        self.record.send_modify(|record| {
            change(record);
            record.revision += 1;
        });
        self.shared.changes.send_replace(());
    }

    pub async fn save(&self) -> Result<()> {
        // The write holds the lock, as it goes on when its caller is dropped.
        let turn = self.saving.clone().lock_owned().await;
        let (file, json) =
            (self.folder.record(), format!("{:#}\n", serde_json::json!(self.read())));
        os::unblock(move || os::write_atomically(&file, json.as_bytes()).map(|()| drop(turn))).await
    }

    pub async fn enter(&self, state: TaskState) -> Result<()> {
        if self.state() != state {
            self.update(|record| record.enter(state, None));
        }
        self.save().await
    }

    /// Returns when the task needs someone, or has ended.
    pub async fn settled(&self) {
        let _ = self.watch().wait_for(|record| !record.state.is_working()).await;
    }

    /// With an agent, it has the network.
    pub async fn confinement(&self, agent: Option<&Agent>) -> Result<Confinement<'_>> {
        let repository = self.read().repository;
        let mut needed = vec![repository.root, repository.common];
        needed.extend(agent.map(|agent| agent.program.clone()));
        let around = Surroundings { needed, connection_files: self.shared.connection_files() };
        Confinement::find(around, agent.is_some(), &self.running).await
    }

    /// Ends every process of the task's.
    pub async fn fall_silent(&self) -> Result<()> {
        self.drop_questions();
        self.running.end().await
    }

    /// Starts a round, or speaks to the agent in the one that runs. The first has no `message`.
    pub async fn steer(
        self: &Arc<Self>,
        message: Option<String>,
        settings: &Settings,
    ) -> Result<()> {
        let agent = Agent::find(&settings.worker_agent).await?;
        let mut job = self.job.lock().await;
        self.check_steer()?;
        let said = |record: &mut Record| {
            record.usage.turns += 1;
            message.iter().for_each(|message| record.log(&format!("Told: {message}")));
        };
        if let (Some(message), Some(job), true) = (&message, &*job, self.state().is_under_way()) {
            let sent = job.steering.as_ref().and_then(|it| it.send(message.clone()).ok());
            return sent.map(|()| self.update(said)).ok_or_else(|| self.not_now());
        }
        let feedback = message.as_deref().map(|message| feedback(&self.read(), message));
        self.update(|record| {
            said(record);
            record.usage.repairs += u32::from(record.would_be_repair());
            record.review = None;
            let next =
                if record.is_provisioned { TaskState::Running } else { TaskState::Provisioning };
            record.enter(next, None);
        });
        let (sender, steering) = mpsc::unbounded_channel();
        let limit = Duration::from_millis(settings.worker_timeout_ms);
        let (task, round) = (self.clone(), Round { agent, limit, feedback, steering });
        *job = Some(self.begin(Some(sender), TaskState::Failed, |stop| async move {
            stop.run_until_cancelled(job::work(&task, round)).await
        }));
        Ok(())
    }

    pub fn check_steer(&self) -> Result<()> {
        let record = self.read();
        let limit = |what: String| {
            let message = format!(
                "This task has had its {what}. Finalize what passes, or delegate a new task."
            );
            Err(Error::new(ErrorCode::LimitReached, message))
        };
        match record.state {
            state if state.has_ended() || state == TaskState::Verifying => Err(self.not_now()),
            _ if record.would_be_repair() && record.repairs_left() == 0 => {
                limit(format!("{MOST_REPAIRS} repair rounds"))
            }
            _ if record.usage.turns >= MOST_TURNS => limit(format!("{MOST_TURNS} turns")),
            _ => Ok(()),
        }
    }

    pub async fn finalize(
        self: &Arc<Self>,
        tree: &str,
        review_summary: String,
        message: Option<String>,
        is_no_secret: bool,
    ) -> Result<()> {
        let mut job = self.job.lock().await;
        let reviewed = self.reviewed(tree)?;
        if message.as_deref().and_then(toolkit::masked_text).is_some() {
            return Err(Error::invalid_argument("The commit message seems to hold a secret."));
        }
        let objective = self.read().contract.objective;
        let objective = toolkit::masked_text(&objective).unwrap_or(objective);
        let subject = objective.trim().lines().next().unwrap_or_default();
        let message = message.unwrap_or_else(|| toolkit::text::cut_end(subject, 72));
        self.update(|record| {
            record.review_summary = Some(review_summary);
            record.enter(TaskState::Verifying, None);
        });
        let task = self.clone();
        *job = Some(self.begin(None, TaskState::CommitFailed, |stop| async move {
            let prepared = job::prepare_commit(&task, reviewed, &message, is_no_secret);
            // From here it is not stopped, or a cancelled task could have a commit.
            Some(match stop.run_until_cancelled(prepared).await? {
                Ok(Ok(commit)) => job::publish_commit(&task, commit).await,
                Ok(Err(outcome)) => Ok(outcome),
                Err(error) => Err(error),
            })
        }));
        Ok(())
    }

    /// The review that `tree` names, if it can be finalized now.
    pub fn reviewed(&self, tree: &str) -> Result<session::TaskReview> {
        let Record { state, review, .. } = self.read();
        let review = review.filter(|_| !state.has_ended() && !state.is_working());
        let review = review.ok_or_else(|| self.not_now())?;
        let message = "That is not the tree that awaits review, so nothing was committed. Read \
                       the task's diff again, and give the `tree` that comes with it.";
        (review.tree == tree).then_some(review).ok_or(Error::new(ErrorCode::NotCommitted, message))
    }

    /// Stops the job and all its processes, then enters `state`. A pause leaves alone what waits.
    pub async fn halt(&self, state: TaskState, reason: Option<String>) -> Result<()> {
        let mut job = self.job.lock().await;
        if let Some(Job { stop, handle, .. }) = job.take() {
            stop.cancel();
            let _ = handle.await;
        }
        let now = self.state();
        if now == state || (state == TaskState::Paused && !now.is_working()) {
            return Ok(());
        }
        if now.has_ended() && state != TaskState::Closed {
            return Err(self.not_now());
        }
        self.update(|record| record.enter(state, reason));
        self.save().await
    }

    /// `work` gives nothing if it was stopped. Whoever stopped it then sets the state.
    fn begin<F: Future<Output = Option<Result<Outcome>>> + Send + 'static>(
        self: &Arc<Self>,
        steering: Option<mpsc::UnboundedSender<String>>,
        on_error: TaskState,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Job {
        let (task, stop) = (self.clone(), CancellationToken::new());
        let work = Box::pin(work(stop.clone()));
        let handle = tokio::spawn(async move {
            let outcome = work.await;
            let silence = task.fall_silent().await;
            let Some(outcome) = outcome else { return };
            let (state, reason) =
                silence.and(outcome).unwrap_or_else(|error| (on_error, Some(error.message)));
            task.update(|record| record.enter(state, reason));
            tracing::debug!(%state, "a task's job ended");
            if let Err(error) = task.save().await {
                task.update(|record| record.reason = Some(error.message));
            }
        });
        Job { stop, steering, handle }
    }

    fn not_now(&self) -> Error {
        let state = self.state();
        let next = match state {
            _ if state.has_ended() => "It has ended. Further work needs a new task.",
            _ if state.is_working() => "Wait for it, or cancel it.",
            TaskState::WaitingPermission => "Answer the agent's request first.",
            _ => "It has no work to review. Tell the agent to go on first.",
        };
        Error::invalid_argument(format!("The task is `{state}`, so nothing was done. {next}"))
    }

    /// Empty until there is work to review.
    pub async fn diff(&self, record: &Record) -> Result<String> {
        let Some(review) = &record.review else { return Ok(String::new()) };
        let file = self.folder.diff(&review.tree);
        os::unblock(move || match std::fs::read(&file) {
            Ok(diff) => Ok(String::from_utf8_lossy(&diff).into_owned()),
            Err(error) => Err(os::file_error("read", &file, &error)),
        })
        .await
    }

    pub async fn detail(&self) -> Result<TaskDetail> {
        let record = self.read();
        let commit = record.published_commit();
        Ok(TaskDetail {
            diff: self.diff(&record).await?,
            worktree: self.folder.worktree().to_string_lossy().into_owned(),
            to_judge: record
                .contract
                .criteria(Proof::Review)
                .map(|it| it.requirement.clone())
                .collect(),
            repairs_left: record.repairs_left(),
            state: record.state,
            reason: record.reason,
            user_outcome: record.contract.user_outcome,
            interactions: record.interactions,
            review: record.review,
            events: record.events,
            commit,
        })
    }
}

/// The reviewer's words, with what we found ourselves.
fn feedback(record: &Record, message: &str) -> String {
    let mut parts = vec![format!("The reviewer says: {message}")];
    parts.extend(record.reason.clone());
    if let Some(review) = &record.review {
        parts.extend(review.risks.iter().cloned());
        let failed = review.verification.iter().filter(|evidence| !evidence.passed);
        parts.extend(failed.map(|it| format!("The output of `{}`:\n{}", it.id, it.output)));
    }
    parts.join("\n\n")
}
