use std::sync::Arc;

use probes::checkpoint::Undone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result, Route, Session};
use toolkit::{Answer, Changes, Leave, Proposal, SafeFields};

use crate::announce::{announce, escaped_list};
use crate::call::{LiveSessions, Permit, SessionCall};
use crate::cells::Edit;
use crate::checkpoint::{self, bounded, has_ended};
use crate::run::{Ending, Run};
use crate::turn::Turn;

pub const ANNOUNCEMENT: &str = "# Undo of an agent's change.";
const NEVER_UNDONE: &str = "Files and databases are never undone.";

/// Takes back what one positron_execute changed, in place too, except what has changed again
/// since. Pass `state: true`. Files and databases are never undone.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Undo a run")]
pub struct Undo {
    /// From positron_execute.
    run_id: String,
    /// Also put back its `state_changes`: options, directory, packages, seed.
    state: Option<bool>,
    /// Undo nothing, and free the run's `held_mb` for good.
    forget: Option<bool>,
}

#[derive(Serialize)]
pub struct UndoReport {
    #[serde(flatten)]
    undone: Undone,
    run_id: String,
    note: String,
}

pub enum Target {
    Run(Permit),
    Edit(Arc<Edit>),
}

impl Changes<SessionCall, Target> for Undo {
    const NAME: &str = "positron_undo";
    const SAFE: SafeFields =
        &["restored unchecked state_restored run_id note", "not_restored: name"];
    type Output = UndoReport;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Target>> {
        let verb = if self.forget == Some(true) { "Give up the undo of" } else { "Undo" };
        if let Some(edit) = call.live.edit_alone(&self.run_id) {
            edit.notebook.session.iter().for_each(|session| call.answers_from(session));
            let code = format!("# {verb} the edit {} of {}", self.run_id, edit.notebook.path);
            let subject = edit.notebook.subject();
            return Ok(Proposal { subject, code, leave: Leave::Usual, permit: Target::Edit(edit) });
        }
        let run = call.find_run(Some(&self.run_id), true).await?;
        let ending = run.ending().unwrap_or_default();
        let changes = ending.changes.unwrap_or_default();
        let state = if self.state == Some(true) { ending.state_changes } else { Vec::new() };
        let touched =
            escaped_list(&[changes.added, changes.changed, changes.removed, state].concat());
        let shown = format!("# {verb} run {}, which touched: {touched}", run.id);
        Ok(call.propose_turn(session_of(&call.live, &run).await?, shown).await?.map(Target::Run))
    }

    async fn run(self, call: &SessionCall, target: Target) -> Result<Answer<UndoReport>> {
        let permit = match target {
            Target::Run(permit) => permit,
            Target::Edit(edit) => {
                let note =
                    if self.forget == Some(true) { edit.forget() } else { edit.undo().await? };
                return Ok(
                    UndoReport { undone: Undone::default(), run_id: self.run_id, note }.into()
                );
            }
        };
        let (session, run_id) = (&*permit.session, self.run_id);
        let run = call.live.runs.find(Some(&run_id), None)?;
        let turn = call.take_turn(&permit).await?;
        if self.forget == Some(true) {
            let note = forget(session, &run, &turn).await?;
            return Ok(UndoReport { undone: Undone::default(), run_id, note }.into());
        }
        let undone = undo(session, &run, &turn, self.state == Some(true), &call.client).await?;
        let note = match undone.state_left.as_slice() {
            [] => NEVER_UNDONE.to_owned(),
            left => format!("{} {NEVER_UNDONE}", how_to_put_back(left)),
        };
        let note = remove_cell(&call.live, &run).await + &note;
        Ok(UndoReport { undone, run_id, note }.into())
    }
}

pub async fn for_user(live: &LiveSessions, run: &Run) -> Result<String> {
    let session = session_of(live, run).await?;
    let turn = live.turns.take(&*session).await?;
    let undone = undo(&*session, run, &turn, true, "positron-codex").await?;
    let place = turn.session.runtime.session_name.escape_debug();
    let cell = remove_cell(live, run).await;
    Ok(format!("{} That was in the session {place}. {cell}{NEVER_UNDONE}", describe(&undone)))
}

/// The cell that was added for a run goes with it. Gives what to say of that, and a space.
async fn remove_cell(live: &LiveSessions, run: &Run) -> String {
    let is_undone = run.ending().is_some_and(|ending| ending.undone);
    match live.edits.find(&run.id).filter(|edit| is_undone && edit.stands()) {
        Some(edit) => edit.undo().await.unwrap_or_else(|error| error.message) + " ",
        None => String::new(),
    }
}

pub async fn forget_for_user(live: &LiveSessions, run: &Run) -> Result<String> {
    let session = session_of(live, run).await?;
    let turn = live.turns.take(&*session).await?;
    forget(&*session, run, &turn).await
}

async fn session_of(live: &LiveSessions, run: &Run) -> Result<Arc<dyn Session>> {
    let route = Route { session_id: Some(run.session.id()), agent_folders: &[], may_change: true };
    live.router.pick(route).await.inspect_err(|error| {
        if has_ended(error) {
            run.close_undo("Its session has ended.");
        }
    })
}

/// The run's ending, if the session still holds something of it that this call can use.
fn held(run: &Run, turn: &Turn, state: bool) -> Result<Ending> {
    if turn.session.generation != run.session.generation {
        run.close_undo("The session has restarted since.");
    }
    let ending = run.ending().unwrap_or_default();
    if ending.undoable || (state && !ending.state_left.is_empty()) {
        return Ok(ending);
    }
    let why = ending.note.as_deref().unwrap_or("It changed nothing that we could keep.");
    let mut message = format!("There is nothing to undo for run `{}`. {why}", run.id);
    if !ending.state_left.is_empty() {
        message = format!("{message} {}", how_to_put_back(&ending.state_left));
    }
    Err(Error::new(ErrorCode::NothingToUndo, message))
}

async fn undo(
    session: &dyn Session,
    run: &Run,
    turn: &Turn,
    state: bool,
    by: &str,
) -> Result<Undone> {
    held(run, turn, state)?;
    let undone = bounded(|cancel| async move {
        probes::checkpoint::undo(session, &run.id, state, &cancel).await
    });
    let undone = undone.await.inspect_err(|error| {
        if error.code == ErrorCode::NothingToUndo {
            run.close_undo(&error.message);
        }
    })?;
    // A run that changed only the session's state stands as it was until that is asked for.
    if state || run.ending().is_some_and(|ending| ending.touched_variables()) {
        if !undone.waits {
            run.mark_undone(undone.state_left.clone());
        }
        let comment = format!("{ANNOUNCEMENT} {}", describe(&undone));
        announce(session, format!("{}-undo", run.id), comment, by).await;
    }
    Ok(undone)
}

async fn forget(session: &dyn Session, run: &Run, turn: &Turn) -> Result<String> {
    let held_mb = held(run, turn, true)?.held_mb;
    checkpoint::forget(session, &run.id).await?;
    run.close_undo("Its old values were let go.");
    let amount = if held_mb == 0 { "under 1".to_owned() } else { format!("about {held_mb}") };
    Ok(format!("Let go of {amount} MB. The run's changes stay, and can no longer be undone."))
}

fn how_to_put_back(names: &[String]) -> String {
    format!(
        "Still as the run left them: {}. Call again with state: true to put them back.",
        escaped_list(names)
    )
}

fn describe(undone: &Undone) -> String {
    let left: Vec<_> = undone.not_restored.iter().map(|variable| variable.name.clone()).collect();
    let reached: Vec<_> = undone.unchecked.iter().take(undone.reached).cloned().collect();
    let restored = [undone.restored.as_slice(), &undone.state_restored].concat();
    let mut sentences = vec![format!("Restored: {}.", escaped_list(&restored))];
    let others =
        [("Not restored", &left), ("Not checked", &reached), ("Still changed", &undone.state_left)];
    for (label, names) in others {
        if !names.is_empty() {
            sentences.push(format!("{label}: {}.", escaped_list(names)));
        }
    }
    sentences.join(" ")
}
