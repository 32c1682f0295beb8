//! A second agent does a task in a git worktree, in our sandbox, and we judge its work by git.

mod acp;
mod commit;
mod confinement;
mod contract;
mod git;
mod ignored;
mod job;
mod leaks;
mod process;
mod profile;
mod record;
mod review;
mod staging;
mod task;
mod tasks;
mod tool;
pub mod trial;
mod verification;

use std::ops::Deref;
use std::sync::Arc;

use session::{Error, Result, Settings};
use toolkit::{Call, Context, NoArguments, Toolset};

pub use crate::profile::PROFILES;
pub use crate::tasks::Tasks;

const INSTRUCTIONS: &str = "Has a second agent change the user's git project in a worktree of its \
    own, with no access to their files or live session. Write a narrow contract for \
    worker_delegate, and wait with worker_inspect. Read the diff and the evidence yourself, since \
    the worker's words prove nothing. Then ask for a repair or finalize with worker_control. That \
    makes one commit on the task's branch; merging it is the user's decision.";

pub fn toolset() -> Toolset<WorkerCall> {
    Toolset::new("worker", "positron-codex-worker", INSTRUCTIONS)
        .opt_in(check_on)
        .changes_with::<tool::Delegate, _>()
        .changes::<tool::Control>()
        .reads::<tool::Inspect>()
}

fn check_on(settings: &Settings) -> Result<()> {
    if settings.private_data {
        return Err(Error::private("The worker is off, because its agent could read your files."));
    }
    if settings.worker_agent.is_empty() {
        return Err(Error::unsupported(
            "The worker is off. The user can turn it on in Settings, or with `positron-codex \
             config set worker_agent codex` (or reasonix, or opencode).",
        ));
    }
    Ok(())
}

pub struct WorkerCall {
    call: Arc<Call>,
    tasks: Tasks,
}

impl Deref for WorkerCall {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

impl Context for WorkerCall {
    type State = Tasks;
    type Permit = ();
    type Arguments = NoArguments;

    fn new(tasks: Tasks, call: Arc<Call>, _: NoArguments) -> Self {
        Self { call, tasks }
    }
}
