//! `worker_control`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use session::{Error, Result, Subject, TaskState};
use toolkit::{Answer, Changes, Leave, Proposal, SafeFields};

use crate::WorkerCall;
use crate::contract::Proof;
use crate::git::some;
use crate::task::Task;
use crate::tasks::check_committed;

/// `steer` speaks to the agent, resumes a paused or failed task, or asks for a repair of its work
/// (twice at most). `respond` answers a permission request. `finalize` checks the reviewed tree again
/// and makes one commit on the task's branch; it never merges or pushes. `cancel` and `close` end
/// the task and keep its files.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Steer or finish a task")]
pub struct Control {
    task_id: String,
    action: Action,
    /// For steer.
    message: Option<String>,
    /// For respond.
    interaction_id: Option<String>,
    /// For respond.
    decision: Option<Decision>,
    /// For finalize: the `tree` whose diff you read.
    expected_tree: Option<String>,
    /// For finalize: what you found in it.
    review_summary: Option<String>,
    /// For finalize: the id of each criterion whose evidence is `review`, once you have checked it.
    #[serde(default)]
    approved_review_criteria: Vec<String>,
    /// For finalize. Default: the objective.
    commit_message: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Steer,
    Respond,
    Cancel,
    Close,
    Finalize,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Allow,
    Deny,
}

impl Changes<WorkerCall> for Control {
    const NAME: &str = "worker_control";
    const SAFE: SafeFields = &[];
    type Output = Value;

    async fn propose(&self, call: &WorkerCall) -> Result<Proposal<()>> {
        let task = call.tasks.get(&self.task_id).await?;
        // What only stops the worker needs no leave.
        let code = match self.action {
            Action::Cancel | Action::Close => None,
            Action::Steer => {
                let message = needed(&self.message, "message")?;
                task.check_steer()?;
                Some(format!("Tell the worker: {message}"))
            }
            Action::Respond => {
                let asked = task.interaction(needed(&self.interaction_id, "interaction_id")?)?;
                let allows = *needed(&self.decision, "decision")? == Decision::Allow;
                allows.then(|| format!("Allow the worker: {}\n{}", asked.title, asked.detail))
            }
            Action::Finalize => Some(self.describe_commit(&task)?),
        };
        let worktree = call.tasks.folder_of(&self.task_id)?.worktree();
        Ok(Proposal {
            subject: Subject::Worktree(worktree.to_string_lossy().into_owned()),
            leave: if code.is_some() { Leave::Usual } else { Leave::Needless },
            code: code.unwrap_or_default(),
            permit: (),
        })
    }

    async fn run(self, call: &WorkerCall, (): ()) -> Result<Answer<Value>> {
        let task = call.tasks.get(&self.task_id).await?;
        match self.action {
            Action::Steer => task.steer(self.message, &call.settings).await?,
            Action::Respond => {
                let id = self.interaction_id.unwrap_or_default();
                task.respond(&id, self.decision == Some(Decision::Allow))?;
            }
            Action::Cancel => task.halt(TaskState::Cancelled, None).await?,
            Action::Close => task.halt(TaskState::Closed, None).await?,
            Action::Finalize => {
                let (tree, summary) =
                    self.expected_tree.zip(self.review_summary).unwrap_or_default();
                task.finalize(&tree, summary, self.commit_message, false).await?;
                // Long checks go on after the call, as the status then says.
                let settled = tokio::time::timeout_at(call.deadline, task.settled());
                call.client_gone.run_until_cancelled(settled).await;
                check_committed(&task.read())?;
            }
        }
        Ok(super::status(&task.read()).into())
    }
}

impl Control {
    fn describe_commit(&self, task: &Task) -> Result<String> {
        let review = task.reviewed(needed(&self.expected_tree, "expected_tree")?)?;
        let summary = needed(&self.review_summary, "review_summary")?;
        let record = task.read();
        let to_judge = record.contract.criteria(Proof::Review).map(|it| it.id.as_str());
        let missing =
            some(to_judge.filter(|id| !self.approved_review_criteria.iter().any(|it| it == id)));
        if !missing.is_empty() {
            return Err(Error::invalid_argument(format!(
                "`approved_review_criteria` lacks {missing}, so nothing was committed. Check each \
                 in the diff and name it, or steer for a repair."
            )));
        }
        Ok(format!(
            "Commit to the branch {} the changes to {}. The diff is in Tasks.\n\nIts review: {summary}",
            record.branch(),
            some(review.changed_files.iter().map(|file| file.path.as_str())),
        ))
    }
}

fn needed<'a, T>(argument: &'a Option<T>, name: &str) -> Result<&'a T> {
    argument.as_ref().ok_or_else(|| Error::invalid_argument(format!("This action needs `{name}`.")))
}
