use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use session::{
    Cell, CellAddress, CellEdit, Error, ErrorCode, OnTimeout, Result, Route, RunEvent, RunOutcome,
    RunRequest, Session, SessionInfo,
};
use toolkit::{Answer, Changes, Proposal, SafeFields};

use crate::call::{Permit, SessionCall};
use crate::cells::OpenNotebook;
use crate::checkpoint::Checkpoint;
use crate::code::Code;
use crate::run::{Ending, Limit, Mode, Report, Run, RunCell};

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
    const SAFE: SafeFields = Report::SAFE;
    type Output = Report;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        self.code.propose(call).await
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<Report>> {
        let limit = self.code.limit(call, self.on_timeout.unwrap_or(call.settings.on_timeout));
        run_visibly(call, permit, self.code.code, limit, None).await
    }
}

/// Runs `code` in the console or, if the session has none, in a new cell. With `cell`, it runs that
/// cell of the session's document, whose source is `code`.
pub async fn run_visibly(
    call: &SessionCall,
    permit: Permit,
    code: String,
    limit: Limit,
    mut cell: Option<RunCell>,
) -> Result<Answer<Report>> {
    let turn = call.take_turn(&permit).await?;
    let request = RunRequest { run_id: call.recorder.id(), code, agent_name: call.client.clone() };
    let checkpoint = Checkpoint::take(call, permit.session.clone(), &request.code).await?;
    if cell.is_none() {
        cell = add_cell(call, &turn.session, &request.code).await?;
    }
    let work = |run| execute(run, permit.session, request, cell, checkpoint);
    let run = call.run(turn, Mode::Visible, limit, work).await?;
    Ok(run.report(call.budget()).await)
}

/// A new last cell, if that is the only place where the user would see the code.
async fn add_cell(
    call: &SessionCall,
    session: &SessionInfo,
    code: &str,
) -> Result<Option<RunCell>> {
    let (Some(path), Some(true)) = (&session.runtime.document, session.runtime.runs_in_cells)
    else {
        return Ok(None);
    };
    let route = Route { session_id: Some(session.id()), agent_folders: &[], may_change: true };
    let ide = call.live.router.pick_ide(route).await?;
    let notebook = OpenNotebook { ide, path: path.clone(), session: Some(session.clone()) };
    let (cell_type, source) = ("code".to_owned(), code.to_owned());
    let insert = CellEdit::Insert { before: None, index: None, cell_type, source };
    let Cell { index, id, .. } = call.edit_cell(notebook, insert).await?;
    Ok(Some(RunCell { index, id, is_new: true }))
}

async fn execute(
    run: Arc<Run>,
    session: Arc<dyn Session>,
    request: RunRequest,
    cell: Option<RunCell>,
    checkpoint: Checkpoint,
) -> Result<Ending> {
    run.update(|state| state.cell.clone_from(&cell));
    let interrupt = run.interrupt.clone();
    let mut events = match cell.zip(run.session.runtime.document.clone()) {
        Some((RunCell { id, .. }, path)) => {
            session.run_cell(CellAddress { path, id }, request, interrupt).await?
        }
        None => session.execute(request, interrupt).await?,
    };
    while let Some(event) = events.recv().await {
        let RunEvent::Finished { outcome } = event else {
            run.receive(event).await;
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
