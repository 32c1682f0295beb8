//! What each of these tools is handed: the call, and the way to its session.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use session::{
    Access, Error, ErrorCode, Ide, Result, Route, Router, Session, SessionInfo, Subject,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use toolkit::{Call, Context, Leave, Proposal};

use crate::busy::Listings;
use crate::cells::Edits;
use crate::command::Commands;
use crate::run::{Ending, Limit, Mode, Run, Runs};
use crate::script::job::Jobs;
use crate::snapshots::Snapshots;
use crate::turn::{Turn, Turns, interrupt_at};

/// What all calls share.
#[derive(Clone)]
pub struct LiveSessions {
    pub(crate) router: Arc<dyn Router>,
    pub(crate) turns: Arc<Turns>,
    pub(crate) runs: Arc<Runs>,
    pub(crate) edits: Arc<Edits>,
    pub(crate) commands: Arc<Commands>,
    pub(crate) scripts: Arc<Jobs>,
    pub(crate) listings: Arc<Listings>,
    pub snapshots: Snapshots,
}

impl LiveSessions {
    /// Long output goes to files in `output_folder`. They have no name, so they end with us.
    pub fn new(router: Arc<dyn Router>, output_folder: PathBuf, snapshots: Snapshots) -> Self {
        let runs = Arc::new(Runs::new(output_folder));
        Self {
            turns: Arc::new(Turns::new(router.clone(), runs.clone())),
            commands: Arc::default(),
            edits: Arc::default(),
            scripts: Arc::default(),
            listings: Arc::default(),
            snapshots,
            router,
            runs,
        }
    }
}

pub struct SessionCall {
    pub(crate) live: LiveSessions,
    call: Arc<Call>,
    session_id: Option<String>,
    picked: OnceLock<SessionInfo>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SessionChoice {
    /// Default: the current one.
    session_id: Option<String>,
}

/// The session that the user was shown, and its generation then.
pub struct Permit {
    pub session: Arc<dyn Session>,
    generation: u64,
}

impl Context for SessionCall {
    type State = LiveSessions;
    type Arguments = SessionChoice;
    type Permit = Permit;

    fn new(live: LiveSessions, call: Arc<Call>, choice: SessionChoice) -> Self {
        Self { live, call, session_id: choice.session_id, picked: OnceLock::new() }
    }

    fn beside(&self, error: &Error) -> Map<String, Value> {
        if error.code == ErrorCode::SessionEnded {
            return Map::from_iter([("left".to_owned(), self.what_is_left().into())]);
        }
        let busy = self.picked.get().filter(|_| error.code == ErrorCode::RuntimeNotIdle);
        let known = busy.and_then(|it| self.live.listings.last_known(it, self.budget() / 2));
        known.into_iter().map(|known| ("last_known".to_owned(), json!(known))).collect()
    }
}

impl Deref for SessionCall {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

impl SessionCall {
    /// The session to look at.
    pub(crate) async fn session(&self) -> Result<Arc<dyn Session>> {
        self.route(false).await
    }

    /// Never a guess between windows.
    pub(crate) async fn session_to_change(&self) -> Result<Arc<dyn Session>> {
        self.route(true).await
    }

    async fn route(&self, may_change: bool) -> Result<Arc<dyn Session>> {
        let (session_id, agent_folders) = (self.session_id.as_deref(), &self.agent_folders);
        let picked = self.live.router.pick(Route { session_id, agent_folders, may_change }).await;
        let session = picked.map_err(|error| self.vouch_for(error))?;
        self.answers_from(self.picked.get_or_init(|| session.info()));
        Ok(session)
    }

    /// The call's Positron window, which need not have a session.
    pub(crate) async fn ide(&self, may_change: bool) -> Result<Arc<dyn Ide>> {
        let (session_id, agent_folders) = (self.session_id(), &self.agent_folders);
        let ide = self.live.router.pick_ide(Route { session_id, agent_folders, may_change }).await;
        if ide.as_ref().is_err_and(|error| error.code == ErrorCode::Unsupported) {
            // The refusal names the kernel that has no window.
            let _ = self.session().await;
        }
        ide
    }

    /// Of a session that has ended. It quotes no data, as it passes no filter.
    fn what_is_left(&self) -> String {
        let snapshot = match self.live.snapshots.newest_known(self.picked.get()) {
            Some(id) => format!("The snapshot `{id}`, which positron_snapshot restores"),
            None => "No snapshot".to_owned(),
        };
        let history = if self.settings.private_data {
            "the console's history, which only the user may read"
        } else {
            "the code that ran, in positron_console_history"
        };
        format!("{snapshot}; {history}; any copies in the workbench.")
    }

    /// The one that the agent named.
    pub(crate) fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    /// When work that starts now has had its time.
    pub(crate) fn timeout(&self) -> Instant {
        let timeout = Duration::from_millis(self.settings.execution_timeout_ms);
        self.deadline.min(Instant::now() + timeout)
    }

    /// With no `run_id`, the newest run in the call's session.
    pub(crate) async fn find_run(
        &self,
        run_id: Option<&str>,
        may_change: bool,
    ) -> Result<Arc<Run>> {
        if run_id.is_none() {
            return self.live.runs.find(None, Some(self.route(may_change).await?.info().id()));
        }
        let run = self.live.runs.find(run_id, self.session_id.as_deref())?;
        self.answers_from(&run.session);
        Ok(run)
    }

    /// Runs a probe: takes the session's turn, and interrupts the probe if it takes too long.
    pub(crate) async fn probe<T, F: Future<Output = Result<T>>>(
        &self,
        session: &dyn Session,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Result<T> {
        let _turn = self.live.turns.take(session).await?;
        self.within_timeout(work).await
    }

    /// Bounds work that runs no code in the session, or whose turn the caller holds.
    pub(crate) async fn within_timeout<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Result<T> {
        interrupt_at(self.timeout(), self.client_gone.child_token(), work).await
    }

    /// Proposes work that needs the session's turn.
    pub(crate) async fn propose_turn(
        &self,
        session: Arc<dyn Session>,
        code: String,
    ) -> Result<Proposal<Permit>> {
        if self.settings.access_in_effect() == Access::Ask {
            // Nobody should be asked about code that would then be refused.
            drop(self.live.turns.take(&*session).await?);
        }
        Ok(proposal(session, code))
    }

    pub(crate) async fn take_turn(&self, permit: &Permit) -> Result<Turn> {
        let turn = self.live.turns.take(&*permit.session).await?;
        if turn.session.generation != permit.generation {
            return Err(Error::new(
                ErrorCode::SessionEnded,
                "The session restarted and lost its state, so the code was not run. \
                 Look at the variables before you try again.",
            ));
        }
        Ok(turn)
    }

    /// Starts a run that holds `turn` until `work` ends, and waits for it as long as this call may.
    pub(crate) async fn run<F: Future<Output = Result<Ending>> + Send + 'static>(
        &self,
        turn: Turn,
        mode: Mode,
        limit: Limit,
        work: impl FnOnce(Arc<Run>) -> F,
    ) -> Result<Arc<Run>> {
        self.check_client()?;
        let run = Run::new(self, turn.session.clone(), mode, limit, self.live.runs.output_folder());
        let (runs, driven, work) = (self.live.runs.clone(), run.clone(), work(run.clone()));
        runs.add(run.clone());
        tokio::spawn(async move {
            driven.drive(work.inspect(|_| drop(turn))).await;
            runs.drop_oldest();
        });
        run.wait_for_caller(self).await;
        Ok(run)
    }
}

pub fn proposal(session: Arc<dyn Session>, code: String) -> Proposal<Permit> {
    let shown = session.info();
    let permit = Permit { session, generation: shown.generation };
    Proposal { subject: Subject::Session(shown.into()), code, leave: Leave::Usual, permit }
}
