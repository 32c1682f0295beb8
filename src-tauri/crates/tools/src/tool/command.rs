use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use session::{
    Error, ErrorCode, Foreground, Ide, IdePart, Result, SessionInfo, SessionState, Subject,
};
use toolkit::{Answer, Changes, Leave, Proposal};

use crate::call::SessionCall;
use crate::command::{CommandReport, acts_on_foreground, is_read_only, loss};
use crate::turn::IDLE_WAIT;

/// Runs an IDE command that positron_context lists under `commands`. One can start a session.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "IDE command")]
pub struct IdeCommand {
    id: String,
    /// Positional arguments.
    #[serde(default)]
    #[schemars(length(max = 32))]
    args: Vec<Value>,
}

/// The window that the user was shown, and what must still be in front in it.
pub struct CommandPermit {
    ide: Arc<dyn Ide>,
    only_if: Option<Foreground>,
}

impl Changes<SessionCall, CommandPermit> for IdeCommand {
    const NAME: &str = "positron_command";
    type Output = CommandReport;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<CommandPermit>> {
        let id = &self.id;
        let ide = call.ide(true).await?;
        let is_harmless = is_read_only(&ide.context(IdePart::Commands).await?, id);
        let mut leave = if is_harmless { Leave::Needless } else { Leave::Usual };
        let mut code = format!("{id} {}", json!(self.args));
        let foreground = ide.foreground().await?;
        let window = ide.summary();
        let is_named = |session: &SessionInfo| Some(session.id()) == call.session_id();
        let session = window.sessions.into_iter().find(is_named).or(foreground.clone());
        session.iter().for_each(|session| call.answers_from(session));

        let mut only_if = None;
        if acts_on_foreground(id) && (session.is_some() || !is_harmless) {
            let session_id = session.as_ref().ok_or_else(|| no_session(id))?.id().to_owned();
            require_in_front(id, &session_id, foreground.as_ref())?;
            let mut must_be_idle = false;
            if let Some(loss) = loss(id) {
                code = format!("{code}\n# {loss}");
                match work_in(call).await? {
                    Work::None => must_be_idle = true,
                    Work::Agents => {}
                    Work::Users => {
                        code += "\n# Your own code is running in this session.";
                        leave = Leave::Always;
                    }
                }
            }
            only_if = Some(Foreground { session_id, must_be_idle });
        }
        let subject = match session.filter(|session| !session.runtime.state.has_ended()) {
            Some(session) => Subject::Session(session.into()),
            None => Subject::Window { window_id: window.window_id, name: window.name },
        };
        Ok(Proposal { subject, code, leave, permit: CommandPermit { ide, only_if } })
    }

    async fn run(self, call: &SessionCall, permit: CommandPermit) -> Result<Answer<CommandReport>> {
        let (Self { id, args }, CommandPermit { ide, only_if }) = (self, permit);
        // The user may have taken minutes to answer, and an older extension does not check this.
        if let Some(Foreground { session_id, must_be_idle }) = &only_if {
            let foreground = ide.foreground().await?;
            require_in_front(&id, session_id, foreground.as_ref())?;
            if *must_be_idle && foreground.as_ref().is_some_and(is_at_work) {
                let message = "Code has just started in the session, so the command was not run. \
                               Call again, and the user will be asked.";
                return Err(Error::new(ErrorCode::RuntimeNotIdle, message));
            }
        }
        let name = id.clone();
        let work = async move { ide.command(&id, &args, only_if).await };
        call.live.commands.run(call, name, call.timeout(), work).await
    }
}

/// Whose code a session is running.
enum Work {
    None,
    Agents,
    Users,
}

async fn work_in(call: &SessionCall) -> Result<Work> {
    let session = call.session_to_change().await?.wait_until_idle(IDLE_WAIT).await?;
    let newest = call.live.runs.find(None, Some(session.id()));
    Ok(if !is_at_work(&session) {
        Work::None
    } else if newest.is_ok_and(|run| run.is_surely_running()) {
        Work::Agents
    } else {
        Work::Users
    })
}

/// A session that does not tell its state may be.
fn is_at_work(session: &SessionInfo) -> bool {
    use SessionState::{Busy, Interrupting, Offline, Unknown};
    session.runtime.at_debugger_prompt
        || matches!(session.runtime.state, Busy | Interrupting | Offline | Unknown)
}

fn require_in_front(id: &str, session_id: &str, foreground: Option<&SessionInfo>) -> Result<()> {
    if foreground.is_some_and(|session| session.id() == session_id) {
        return Ok(());
    }
    Err(Error::invalid_argument(format!(
        "`{id}` acts on the session in front, which is {} and not `{session_id}`, so it was not \
         run. Ask the user to switch to that session, or use the command that selects one.",
        foreground.map_or("none".to_owned(), SessionInfo::describe),
    )))
}

fn no_session(id: &str) -> Error {
    let message = format!("`{id}` acts on the session in front, and there is none. Nothing ran.");
    Error::new(ErrorCode::NoActiveRuntime, message)
}
