use std::sync::Arc;
use std::time::Duration;

use probes::checkpoint::Undone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result, Route, RunRequest, Session};
use tokio_util::sync::CancellationToken;
use toolkit::{Answer, Changes, Proposal, Tool};

use crate::call::{LiveSessions, SessionCall, Target};
use crate::checkpoint::bounded;
use crate::run::Run;
use crate::turn::Turn;

const NEVER_UNDONE: &str = "Files, databases and loaded packages are never undone.";
const MOST_NAMES_SHOWN: usize = 12;
const LONGEST_ANNOUNCEMENT: Duration = Duration::from_secs(5);

/// Restores the variables that one positron_execute changed, except those changed again since.
/// Files and databases are never undone.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Undo a run")]
pub struct Undo {
    /// From positron_execute.
    run_id: String,
}

#[derive(Serialize)]
pub struct UndoReport {
    #[serde(flatten)]
    undone: Undone,
    run_id: String,
    note: &'static str,
}

impl Tool for Undo {
    const NAME: &str = "positron_undo";
    type Output = UndoReport;
}

impl Changes<SessionCall> for Undo {
    type Target = Target;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Target>> {
        let run = call.find_run(Some(&self.run_id), true).await?;
        let touched = run.ending().and_then(|ending| ending.changes).unwrap_or_default();
        let touched = list(&[touched.added, touched.changed, touched.removed].concat());
        let shown = format!("# Undo run {}, which touched: {touched}", run.id);
        call.propose_turn(session_of(&call.live, &run).await?, shown).await
    }

    async fn run(self, call: &SessionCall, target: Target) -> Result<Answer<UndoReport>> {
        let run = call.live.runs.find(Some(&self.run_id), None)?;
        let turn = call.take_turn(&target).await?;
        let undone = undo(&*target.session, &run, &turn, &call.client).await?;
        Ok(UndoReport { undone, run_id: self.run_id, note: NEVER_UNDONE }.into())
    }
}

pub async fn for_user(live: &LiveSessions, run: &Run) -> Result<String> {
    let session = session_of(live, run).await?;
    let turn = live.turns.take(&*session).await?;
    let undone = undo(&*session, run, &turn, "positron-codex").await?;
    let place = turn.session.runtime.session_name.escape_debug();
    Ok(format!("{} That was in the session {place}. {NEVER_UNDONE}", describe(&undone)))
}

async fn session_of(live: &LiveSessions, run: &Run) -> Result<Arc<dyn Session>> {
    let route = Route { session_id: Some(run.session.id()), agent_folders: &[], may_change: true };
    live.router.pick(route).await.inspect_err(|error| {
        if matches!(error.code, ErrorCode::SessionNotFound | ErrorCode::SessionEnded) {
            run.close_undo("Its session has ended.");
        }
    })
}

async fn undo(session: &dyn Session, run: &Run, turn: &Turn, by: &str) -> Result<Undone> {
    if turn.session.generation != run.session.generation {
        run.close_undo("The session has restarted since.");
    }
    let ending = run.ending().unwrap_or_default();
    if !ending.undoable {
        let why = ending.note.as_deref().unwrap_or("It changed no variable that we could keep.");
        let message = format!("There is nothing to undo for run `{}`. {why}", run.id);
        return Err(Error::new(ErrorCode::NothingToUndo, message));
    }
    let undone =
        bounded(|cancel| async move { probes::checkpoint::undo(session, &run.id, &cancel).await });
    let undone = undone.await.inspect_err(|error| {
        if error.code == ErrorCode::NothingToUndo {
            run.close_undo(&error.message);
        }
    })?;
    run.mark_undone(Vec::new());
    announce(session, run, &undone, by).await;
    Ok(undone)
}

/// A comment in the console tells the user, and makes Positron refresh its Variables view.
async fn announce(session: &dyn Session, run: &Run, undone: &Undone, by: &str) {
    let request = RunRequest {
        run_id: format!("{}-undo", run.id),
        code: format!("# Undo of an agent's change. {}", describe(undone)),
        agent_name: by.to_owned(),
    };
    let shown = async {
        if let Ok(mut events) = session.execute(request, CancellationToken::new()).await {
            while events.recv().await.is_some() {}
        }
    };
    let _ = tokio::time::timeout(LONGEST_ANNOUNCEMENT, shown).await;
}

fn describe(undone: &Undone) -> String {
    let left: Vec<_> = undone.not_restored.iter().map(|variable| variable.name.clone()).collect();
    let mut sentences = vec![format!("Restored: {}.", list(&undone.restored))];
    for (label, names) in [("Not restored", &left), ("Not checked", &undone.unchecked)] {
        if !names.is_empty() {
            sentences.push(format!("{label}: {}.", list(names)));
        }
    }
    sentences.join(" ")
}

/// Escaped, because a line break in a name would end the comment and run the rest as code.
fn list(names: &[String]) -> String {
    let shown = names.iter().take(MOST_NAMES_SHOWN);
    let shown: Vec<_> =
        shown.map(|name| name.escape_debug().take(100).collect::<String>()).collect();
    match names.len() - shown.len() {
        _ if names.is_empty() => "nothing".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
