//! `worker_delegate`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use session::{Error, Result, Subject};
use toolkit::{Answer, Changes, Leave, Proposal, SafeFields};

use crate::WorkerCall;
use crate::contract::Contract;
use crate::git::not_ready;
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
        if let Some(earlier) = call.tasks.find(&self.task_id).await.map(|task| task.read()) {
            if (earlier.contract_hash, earlier.repository) != (self.contract.hash(), repository) {
                return Err(Error::invalid_argument(
                    "That `task_id` has another contract or repository, and a contract is frozen. \
                     Choose another id.",
                ));
            }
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
        Agent::find(&call.settings.worker_agent).await?;
        call.tasks.check_room().await?;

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
        if let Some(record) = planned {
            call.tasks.create(record).await?.steer(None, &call.settings).await?;
        }
        let record = call.tasks.get(&self.task_id).await?.read();
        let mut status = super::status(&record);
        status["repository"] = record.repository.root.to_string_lossy().into();
        status["contract_hash"] = record.contract_hash.into();
        Ok(status.into())
    }
}
