use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Result, Runtime, SessionInfo, SessionState, Source};
use toolkit::{Answer, Reads, SafeFields};

use crate::call::SessionCall;

/// The user's live R or Python session: language, version and state, and any other sessions. Call
/// it first.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Session")]
pub struct DescribeSession {}

#[derive(Serialize)]
pub struct Description {
    #[serde(flatten)]
    session: SessionInfo,
    other_sessions: Vec<OtherSession>,
}

#[derive(Serialize)]
struct OtherSession {
    session_id: String,
    language: String,
    session_name: String,
    session_mode: String,
    state: SessionState,
    source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    document: Option<String>,
}

impl Reads<SessionCall> for DescribeSession {
    const NAME: &str = "positron_session";
    const SAFE: SafeFields = &[
        "session_id language language_name language_version session_name session_mode state",
        "runtime runtime_version runtime_source runtime_id source generation",
        "working_directory workspace at_debugger_prompt",
        "other_sessions: session_id language session_name session_mode state source workspace",
    ];
    type Output = Description;

    async fn run(self, call: &SessionCall) -> Result<Answer<Description>> {
        let session = call.session().await?.info();
        let others = call.live.router.sessions().into_iter().filter(|it| it.id() != session.id());
        let others = others.map(|SessionInfo { runtime, source, workspace, .. }| {
            let Runtime { session_id, language, session_name, session_mode, state, .. } = runtime;
            OtherSession {
                session_id,
                language,
                session_name,
                session_mode,
                state,
                source,
                workspace,
                document: runtime.document,
            }
        });
        Ok(Description { other_sessions: others.collect(), session }.into())
    }
}
