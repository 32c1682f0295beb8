//! Asking a window, and saying what it means when the window does not answer.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use session::{Error, ErrorCode, Result, SessionState};
use tokio::time::{Instant, timeout};

use super::{Link, State, Window};
use crate::peer::Fault;
use crate::protocol::{ToWindow, WindowReport};

/// How long a call waits for a window that dropped, as it does for a reload.
const RETURN_LIMIT: Duration = Duration::from_secs(3);
const RELISTING_LIMIT: Duration = Duration::from_secs(20);
/// For a window that shows signs of life but never gets round to our request.
pub const ANSWER_LIMIT: Duration = Duration::from_secs(30);

/// What became of the caller's code when the link failed.
#[derive(Clone, Copy)]
pub enum Code {
    NotSent,
    MayHaveRun,
}

impl Window {
    /// Asks the window for its sessions and its foreground session.
    pub async fn refresh(self: &Arc<Self>) -> Result<()> {
        self.describe().await.map_err(|fault| self.explain(fault, Code::NotSent))
    }

    pub(super) async fn describe(self: &Arc<Self>) -> Result<(), Fault> {
        let window = self.clone();
        let take_report = move |report: &Value| {
            if let Ok(report) = WindowReport::deserialize(report) {
                window.update(report, Some(Instant::now()));
            }
        };
        let asking = self.read::<IgnoredAny>(&ToWindow::Describe {}, take_report);
        timeout(ANSWER_LIMIT, asking).await.unwrap_or(Err(Fault::Stalled)).map(drop)
    }

    /// For a request that runs no code, so that it may be repeated once the window is back.
    pub(super) async fn read<T: DeserializeOwned>(
        &self,
        request: &ToWindow,
        inspect: impl FnOnce(&Value) + Clone + Send + 'static,
    ) -> Result<T, Fault> {
        let link = self.link().await?;
        let ask = async |link: Arc<Link>, inspect| {
            link.peer.request_and_inspect(request, inspect)?.answer().await
        };
        match ask(link, inspect.clone()).await {
            Err(Fault::Closed) => ask(self.link().await?, inspect).await,
            answer => answer,
        }
    }

    /// The open connection, after a brief wait if the window has dropped.
    pub(super) async fn link(&self) -> Result<Arc<Link>, Fault> {
        timeout(RETURN_LIMIT, self.link_when(|_| true)).await.ok().flatten().ok_or(Fault::Closed)
    }

    /// The next connection, unless the window loses its place first.
    pub(super) async fn link_on_return(&self, session_id: &str) -> Option<Arc<Link>> {
        // A window that has reloaded lists its sessions one by one, as it reconnects to them.
        let has_session = |state: &State| {
            use SessionState::{Initializing, Offline, Starting, Uninitialized};
            let state = state.session(session_id).map_or(Offline, |info| info.runtime.state);
            !matches!(state, Uninitialized | Initializing | Starting | Offline)
        };
        self.link_when(|_| true).await?;
        match timeout(RELISTING_LIMIT, self.link_when(has_session)).await {
            Ok(link) => link,
            Err(_) => self.link_when(|_| true).await,
        }
    }

    async fn link_when(&self, is_ready: impl Fn(&State) -> bool) -> Option<Arc<Link>> {
        let is_open = |link: &Arc<Link>| !link.peer.closed().is_cancelled();
        let is_back = |state: &State| state.link().is_some_and(is_open) && is_ready(state);
        let mut states = self.state.subscribe();
        let state = states.wait_for(|state| state.is_gone() || is_back(state)).await.ok()?;
        state.link().cloned()
    }

    pub(super) fn explain(&self, fault: Fault, code: Code) -> Error {
        let name = self.name();
        let consequence = match code {
            Code::NotSent => "No code was run.",
            Code::MayHaveRun => {
                "The code may have run and may still be running, so look at the session before \
                 sending it again."
            }
        };
        match fault {
            Fault::Refused(error) => error,
            Fault::Closed => Error::new(
                ErrorCode::LinkLost,
                format!(
                    "The link to the Positron window `{name}` was lost. {consequence} A window \
                     that is reloading reconnects by itself; one that was closed must be opened \
                     again."
                ),
            ),
            Fault::Stalled => Error::new(
                ErrorCode::LinkStalled,
                format!(
                    "The link to the Positron window `{name}` is stalled: the window is connected \
                     but does not answer. {consequence} If this lasts, ask the user to reload the \
                     window and run `positron-codex doctor`."
                ),
            ),
        }
    }
}
