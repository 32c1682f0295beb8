use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Result, Runtime, SessionInfo, SessionState, Settings, Source};
use tokio::time::Instant;
use toolkit::{Answer, Reads, SafeFields};

use crate::busy::{self, Running};
use crate::call::SessionCall;

const PRIVATE_NOTE: &str = "Data is private: you get names, types and aggregates, but no rows. \
    Write and debug code on a synthetic twin (the workbench's from_positron), then run it with \
    positron_execute: the user approves it, and may release its output. Print aggregates only, \
    and do not read the data's files.";

/// The user's live R or Python session: language, version, state, what is running, and any other
/// sessions. Call it first.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Session")]
pub struct DescribeSession {
    /// Wait until it is idle.
    #[schemars(range(max = 600_000))]
    wait_ms: Option<u64>,
}

#[derive(Serialize)]
pub struct Description {
    #[serde(flatten)]
    session: SessionInfo,
    #[serde(skip_serializing_if = "Option::is_none")]
    running: Option<Running>,
    other_sessions: Vec<OtherSession>,
    #[serde(flatten)]
    privacy: Option<Privacy>,
}

#[derive(Serialize)]
struct Privacy {
    private_data: bool,
    private_min_group: u64,
    note: &'static str,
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
        "working_directory workspace at_debugger_prompt private_data private_min_group note",
        "document runs_in_cells",
        "other_sessions: session_id language session_name session_mode state source workspace",
        "other_sessions: document",
    ];
    type Output = Description;

    async fn run(self, call: &SessionCall) -> Result<Answer<Description>> {
        let picked = &*call.session().await?;
        if let Some(wait_ms) = self.wait_ms.filter(|wait_ms| *wait_ms > 0) {
            let deadline = call.deadline.min(Instant::now() + Duration::from_millis(wait_ms));
            let waiting = busy::wait(&call.live, picked, deadline);
            call.client_gone.run_until_cancelled(waiting).await.transpose()?;
        }
        let mut running = None;
        if busy::is_busy(&picked.info()) {
            running = Some(busy::running(&call.live, picked, call.budget()).await);
        }
        let mut session = picked.info();
        let running = running.filter(|_| busy::is_busy(&session));
        session.runtime.at_debugger_prompt |=
            running.as_ref().is_some_and(|it| it.at_debugger_prompt);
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
        let Settings { private_data, private_min_group, .. } = call.settings;
        let privacy =
            private_data.then_some(Privacy { private_data, private_min_group, note: PRIVATE_NOTE });
        Ok(Description { other_sessions: others.collect(), privacy, session, running }.into())
    }
}
