use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use session::{Error, ErrorCode, OnTimeout, Result, RunEvent, RunOutcome, RunRequest, Session};
use toolkit::{Answer, Changes, Proposal, Tool};

use crate::call::{SessionCall, Target};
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

impl Tool for Execute {
    const NAME: &str = "positron_execute";
    type Output = Report;
}

impl Changes<SessionCall> for Execute {
    type Target = Target;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Target>> {
        self.code.propose(call).await
    }

    async fn run(self, call: &SessionCall, target: Target) -> Result<Answer<Report>> {
        let limit = self.code.limit(call, self.on_timeout.unwrap_or(call.settings.on_timeout));
        let turn = call.take_turn(&target).await?;
        let request = RunRequest {
            run_id: call.recorder.id(),
            code: self.code.code,
            agent_name: call.client.clone(),
        };
        let checkpoint = Checkpoint::take(call, target.session.clone(), &request.code).await?;
        call.check_client()?;
        let (runs, info) = (call.live.runs.clone(), turn.session.clone());
        let run = Run::start(call, runs, info, Mode::Visible, limit, |run| async move {
            let _turn = turn;
            execute(&run, target.session, request, checkpoint).await
        });
        run.wait_for_caller(call).await;
        Ok(run.report(call.budget()).await)
    }
}

async fn execute(
    run: &Run,
    session: Arc<dyn Session>,
    request: RunRequest,
    checkpoint: Checkpoint,
) -> Ending {
    let mut events = match session.execute(request, run.interrupt.clone()).await {
        Ok(events) => events,
        Err(error) => {
            run.take(RunEvent::Finished { outcome: RunOutcome::Failed { error } });
            return Ending::default();
        }
    };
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
            let error = Error::new(ErrorCode::InputRequested, message);
            run.take(RunEvent::Finished { outcome: RunOutcome::Failed { error } });
        }
        return ending;
    }
    let error = Error::failed(
        "The run's end was not reported, and the code may have run. Look before you repeat it.",
    );
    run.take(RunEvent::Finished { outcome: RunOutcome::Failed { error } });
    Ending::default()
}
