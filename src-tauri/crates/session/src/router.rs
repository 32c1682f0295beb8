//! Which session a call goes to.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Ide, Result, Session, SessionInfo};

#[async_trait]
pub trait Router: Send + Sync {
    /// Picks the one session that the whole call will use. Never starts one.
    async fn pick(&self, route: Route<'_>) -> Result<Arc<dyn Session>>;

    /// The window of the session that `pick` would give, even if it has no session yet.
    async fn pick_ide(&self, route: Route<'_>) -> Result<Arc<dyn Ide>>;

    /// Every session, as last known.
    fn sessions(&self) -> Vec<SessionInfo>;
}

#[derive(Debug, Clone, Copy)]
pub struct Route<'a> {
    pub session_id: Option<&'a str>,
    /// Where the calling agent works, if it said so.
    pub agent_folders: &'a [PathBuf],
    /// A call that may change something never runs on a guess between windows.
    pub may_change: bool,
}
