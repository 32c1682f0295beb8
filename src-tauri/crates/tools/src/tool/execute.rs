use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use session::{Error, ErrorCode, OnTimeout, Result, RunEvent, RunOutcome, RunRequest, Session};
use toolkit::{Answer, Changes, Proposal};

use crate::call::{Permit, SessionCall};
use crate::checkpoint::Checkpoint;
use crate::code::Code;
use crate::run::{Ending, Mode, Report, Run};

/// Runs code visibly in the user's console: to assign, load or plot. `result` holds the last value
/// if it printed itself; `stdout` and `stderr` hold all else. `changes` names the variables
/// touched and `state_changes` the options and the like, which positron_undo restores. Check
/// `shapes` for rows lost or gained. Plots follow as images; from a script, see them with
/// `for (const c of r.content) c.type === "image" ? image(c) : text(c.text)`. No output is not a
/// failure: never repeat a change.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Execute in the console")]
pub struct Execute {
    #[serde(flatten)]
    code: Code,
    /// `continue` lets a long job run on; follow it with positron_output. Default from settings:
    /// interrupt.
    on_timeout: Option<OnTimeout>,
}

impl Changes<SessionCall> for Execute {
    const NAME: &str = "positron_execute";
    type Output = Report;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        self.code.propose(call).await
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<Report>> {
        let limit = self.code.limit(call, self.on_timeout.unwrap_or(call.settings.on_timeout));
        let turn = call.take_turn(&permit).await?;
        let request = RunRequest {
            run_id: call.recorder.id(),
            code: self.code.code,
            agent_name: call.client.clone(),
        };
        let checkpoint = Checkpoint::take(call, permit.session.clone(), &request.code).await?;
        let work = |run| execute(run, permit.session, request, checkpoint);
        let run = call.run(turn, Mode::Visible, limit, work).await?;
        Ok(run.report(call.budget()).await)
    }
}

async fn execute(
    run: Arc<Run>,
    session: Arc<dyn Session>,
    request: RunRequest,
    checkpoint: Checkpoint,
) -> Result<Ending> {
    let mut events = session.execute(request, run.interrupt.clone()).await?;
    while let Some(event) = events.recv().await {
        let RunEvent::Finished { outcome } = event else {
            run.take(event);
            continue;
        };
        run.take(RunEvent::Finished { outcome: outcome.clone() });
        let ending = checkpoint.finish(&outcome).await;
        // R reports success when it stops at a breakpoint.
        if outcome == RunOutcome::Success && session.info().runtime.at_debugger_prompt {
            let message = "The code stopped at a debugger prompt, which is the user's to answer. \
                           Ask them to continue or quit it.";
            run.fail(Error::new(ErrorCode::InputRequested, message));
        }
        return Ok(ending);
    }
    Err(Error::failed(
        "The run's end was not reported, and the code may have run. Look before you repeat it.",
    ))
}
