//! One call, from its arguments to its result: what every tool is handed.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use session::{
    Access, Action, Error, ErrorCode, Result, Route, Session, SessionInfo, Settings, ToolCall,
    ToolResult,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::activity::Activity;
use crate::definition::{Answer, Definition, Effect};
use crate::run::Run;
use crate::turn::{Turn, interrupt_at};
use crate::{Tools, budget, parameter};
use toolkit::text::cut_middle;

/// Codex gives up at 300 s.
const LONGEST_CALL: Duration = Duration::from_secs(275);

pub struct Call {
    pub tools: Tools,
    pub client: String,
    /// As they were when the call began.
    pub settings: Settings,
    pub client_gone: CancellationToken,
    pub activity: Arc<Activity>,
    definition: &'static Definition,
    arguments: Map<String, Value>,
    agent_folders: Vec<PathBuf>,
    began: Instant,
    answering: OnceLock<SessionInfo>,
    /// A run outlives its call, and finishes the activity entry itself.
    has_run: AtomicBool,
}

impl Call {
    pub async fn answer(
        tools: Tools,
        definition: &'static Definition,
        request: ToolCall,
        client_gone: CancellationToken,
    ) -> ToolResult {
        let settings = tools.settings.borrow().clone();
        let activity = Activity::begin(tools.supervisor.clone(), &request.client, definition.name);
        let mut call = Self {
            tools,
            client: request.client,
            settings,
            client_gone,
            activity: Arc::new(activity),
            definition,
            arguments: Map::new(),
            agent_folders: request.agent_folders,
            began: Instant::now(),
            answering: OnceLock::new(),
            has_run: AtomicBool::new(false),
        };
        let answer = call.run(request.arguments).await;
        if !call.has_run.load(Ordering::Relaxed) {
            call.activity.finish(answer.as_ref().err().map(|error| error.code), |_| {});
        }
        let (mut body, images) = match answer {
            Ok(Answer { body, images }) => (budget::fit_any(body, call.budget()), images),
            Err(error) => (call.refusal(&error), Vec::new()),
        };
        if let Some(fields) = body.as_object_mut() {
            fields.extend(call.session_fields());
        }
        let is_error = body["success"].as_bool().map(|success| !success);
        ToolResult { text: body.to_string(), images, is_error }
    }

    async fn run(&mut self, arguments: Map<String, Value>) -> Result<Answer> {
        self.arguments = parameter::check(&self.definition.parameters, arguments, "")?;
        (self.definition.run)(self).await
    }

    fn refusal(&self, error: &Error) -> Value {
        budget::fit(self.budget(), |allowance| {
            Error::new(error.code, cut_middle(&error.message, allowance)).refusal()
        })
    }

    fn session_fields(&self) -> Map<String, Value> {
        let fields = self.answering.get().into_iter().flat_map(|info| {
            [("session_id", info.id()), ("language", info.runtime.language.as_str())]
        });
        fields.map(|(key, value)| (key.to_owned(), value.into())).collect()
    }

    /// The checked arguments, with their defaults.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.arguments).map_err(|error| Error::invalid_argument(error.to_string()))
    }

    /// How many bytes of JSON the tool's body may take.
    pub fn budget(&self) -> usize {
        let reserved = budget::size(&Value::Object(self.session_fields()));
        self.settings.max_output_characters.saturating_sub(reserved)
    }

    /// When the client must have its answer.
    pub fn deadline(&self) -> Instant {
        self.began + LONGEST_CALL
    }

    /// The session that this call is for.
    pub async fn session(&self) -> Result<Arc<dyn Session>> {
        let route = Route {
            session_id: self.session_id(),
            agent_folders: &self.agent_folders,
            may_change: self.definition.effect != Effect::Reads,
        };
        let session = self.tools.router.pick(route).await?;
        self.answers_from(session.info());
        Ok(session)
    }

    /// The run that this call is about: by default the newest in the session that it is for.
    pub async fn find_run(&self, run_id: Option<&str>) -> Result<Arc<Run>> {
        if run_id.is_none() {
            return self.tools.runs.find(None, Some(self.session().await?.info().id()));
        }
        let run = self.tools.runs.find(run_id, self.session_id())?;
        self.answers_from(run.session.clone());
        Ok(run)
    }

    fn session_id(&self) -> Option<&str> {
        self.arguments.get("session_id").and_then(Value::as_str)
    }

    fn answers_from(&self, info: SessionInfo) {
        let code = self.arguments.get("code").and_then(Value::as_str);
        self.activity.update(|entry| {
            entry.session_id = Some(info.id().to_owned());
            entry.language = Some(info.runtime.language.clone());
            entry.detail.code = code.map(str::to_owned);
        });
        let _ = self.answering.set(info);
    }

    pub fn hand_over_to_run(&self) {
        self.has_run.store(true, Ordering::Relaxed);
    }

    /// Runs a probe: takes the session's turn, and interrupts the probe if it takes too long.
    pub async fn probe<T, F: Future<Output = Result<T>>>(
        &self,
        session: &dyn Session,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Result<T> {
        let _turn = self.tools.take_turn(session).await?;
        self.within_timeout(work).await
    }

    /// Bounds work that runs no code in the session, or whose turn the caller holds.
    pub async fn within_timeout<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Result<T> {
        let timeout = Duration::from_millis(self.settings.execution_timeout_ms);
        let deadline = self.deadline().min(Instant::now() + timeout);
        interrupt_at(deadline, self.client_gone.child_token(), work).await
    }

    /// Gets the user's leave to run `code`, then the turn of the very session that they were shown.
    pub async fn permitted_turn(&self, session: &dyn Session, code: &str) -> Result<Turn> {
        if self.settings.access == Access::Ask {
            // Nobody should be asked about code that would then be refused.
            drop(self.tools.take_turn(session).await?);
        }
        let shown = self.permit(session, code).await?;
        let turn = self.tools.take_turn(session).await?;
        if turn.session.generation != shown.generation {
            return Err(Error::new(
                ErrorCode::SessionEnded,
                "The session restarted and lost its state, so the code was not run. \
                 Look at the variables before you try again.",
            ));
        }
        Ok(turn)
    }

    /// Applies the access mode. Gives the session as the user was shown it.
    pub async fn permit(&self, session: &dyn Session, code: &str) -> Result<SessionInfo> {
        let shown = session.info();
        let action = Action {
            client: self.client.clone(),
            tool: self.definition.name.to_owned(),
            session: shown.clone(),
            code: code.to_owned(),
        };
        self.tools.supervisor.permit(action, &self.client_gone).await?;
        self.check_client()?;
        Ok(shown)
    }

    /// In read-only mode that is the refusal to give, whatever else is wrong with a call.
    pub async fn refusal_if_read_only(&self) -> Option<Error> {
        if self.settings.access != Access::ReadOnly {
            return None;
        }
        self.permit(&*self.session().await.ok()?, "").await.err()
    }

    pub fn check_client(&self) -> Result<()> {
        if self.client_gone.is_cancelled() {
            let message = "The call was cancelled, and its code was not run.";
            return Err(Error::new(ErrorCode::Interrupted, message));
        }
        Ok(())
    }
}
