//! `worker_delegate`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use session::{Error, Result, Subject};
use toolkit::{Answer, Changes, Leave, Proposal, SafeFields};

use crate::WorkerCall;
use crate::confinement::{Confinement, Running, Surroundings};
use crate::contract::Contract;
use crate::git::{Repository, not_ready};
use crate::profile::Agent;
use crate::record::Record;

/// Starts a second agent on a task, in a new git worktree of the project that you work in, and
/// returns at once. The project must have no uncommitted changes. The contract cannot be changed
/// later.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Delegate a task")]
pub struct Delegate {
    /// A new name, such as `fix-cleaning`.
    task_id: String,
    contract: Contract,
    /// The commit to start from. Default HEAD.
    base_ref: Option<String>,
}

/// The task that the user was shown. None if the call repeats one that was made.
type Planned = Option<Record>;

impl Changes<WorkerCall, Planned> for Delegate {
    const NAME: &str = "worker_delegate";
    const SAFE: SafeFields = &[];
    type Output = Value;

    async fn propose(&self, call: &WorkerCall) -> Result<Proposal<Planned>> {
        let worktree = call.tasks.folder_of(&self.task_id)?.worktree();
        let subject = Subject::Worktree(worktree.to_string_lossy().into_owned());
        self.contract.validate()?;
        let repository = call.tasks.repository(&call.agent_folders).await?;
        if self.is_repeated(call, &repository).await? {
            return Ok(Proposal {
                subject,
                code: String::new(),
                leave: Leave::Needless,
                permit: None,
            });
        }
        let base = repository.commit_named(self.base_ref.as_deref().unwrap_or("HEAD")).await;
        let base = base.ok_or_else(|| match &self.base_ref {
            Some(name) => Error::invalid_argument(format!(
                "`{name}` names no commit. Give a branch, a tag or an id, or leave `base_ref` out."
            )),
            None => not_ready(format!(
                "{} has no commit yet. Ask the user to commit the project's code.",
                repository.root.display()
            )),
        })?;
        repository.check_clean().await?;
        repository.check_identity().await?;
        self.check_paths(call, &repository).await?;
        Agent::find(&call.settings.worker_agent).await?;
        Confinement::find(Surroundings::default(), true, &Running::default()).await?;
        call.tasks.check_room()?;

        let Contract { objective, write_scope, verification, .. } = &self.contract;
        let checks = verification.iter().map(|check| format!("\nCheck: {}", check.argv.join(" ")));
        let code = format!(
            "Have {} work on a copy of {}.\n\n{objective}\n\nMay change: {}{}",
            call.settings.worker_agent,
            repository.root.display(),
            write_scope.join(", "),
            String::from_iter(checks),
        );
        let record = Record::new(self.task_id.clone(), self.contract.clone(), repository, base);
        Ok(Proposal { subject, code, leave: Leave::Usual, permit: Some(record) })
    }

    async fn run(self, call: &WorkerCall, planned: Planned) -> Result<Answer<Value>> {
        let _turn = call.tasks.creating.lock().await;
        if let Some(record) = planned
            && !self.is_repeated(call, &record.repository).await?
        {
            call.tasks.check_room()?;
            call.tasks.create(record).await?.steer(None, &call.settings).await?;
        }
        let record = call.tasks.get(&self.task_id).await?.read();
        let mut status = super::status(&record);
        status["repository"] = record.repository.root.to_string_lossy().into();
        status["contract_hash"] = record.contract_hash.into();
        Ok(status.into())
    }
}

impl Delegate {
    async fn is_repeated(&self, call: &WorkerCall, repository: &Repository) -> Result<bool> {
        let Some(earlier) = call.tasks.find(&self.task_id).await else { return Ok(false) };
        let earlier = earlier.read();
        if earlier.contract_hash == self.contract.hash() && earlier.repository == *repository {
            return Ok(true);
        }
        Err(Error::invalid_argument(
            "That `task_id` has another contract or repository, and a contract is frozen. Choose \
             another id.",
        ))
    }

    /// An agent that works in a subfolder tends to write paths from there.
    async fn check_paths(&self, call: &WorkerCall, repository: &Repository) -> Result<()> {
        let Some(folder) = call.agent_folders.first().cloned() else { return Ok(()) };
        let read = self.contract.verified_context.iter().map(|reading| &reading.path);
        let paths = Vec::from_iter(read.chain(&self.contract.write_scope).cloned());
        let root = repository.root.clone();
        os::unblock(move || {
            let folder = folder.canonicalize().unwrap_or(folder);
            let Ok(prefix) = folder.strip_prefix(&root) else { return Ok(()) };
            let is_misplaced =
                |path: &&String| folder.join(path).exists() && !root.join(path).exists();
            paths.iter().find(is_misplaced).map_or(Ok(()), |path| {
                Err(Error::invalid_argument(format!(
                    "The contract's paths, globs and `cwd` start at the repository's root, {}. \
                     Write `{path}` as `{}`, and the others likewise.",
                    root.display(),
                    prefix.join(path).display()
                )))
            })
        })
        .await
    }
}
