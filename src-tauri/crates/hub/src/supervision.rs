//! The user's side of every call, as the tools see it.

use async_trait::async_trait;
use session::{
    Action, ActivityEntry, Decision, Error, ErrorCode, Result, Review, Supervisor, ToolResult,
    Verdict,
};
use tokio_util::sync::CancellationToken;

use crate::activity::ActivityLog;
use crate::approvals::Approvals;
use crate::releases::Releases;

pub(crate) struct Supervision {
    pub approvals: Approvals,
    pub releases: Releases,
    pub activity: ActivityLog,
}

impl Supervision {
    pub fn answer(&self, id: &str, decision: Decision) -> Result<&'static str> {
        self.releases.answer(id, decision).unwrap_or_else(|| self.approvals.answer(id, decision))
    }

    /// What waits was asked under the other rules.
    pub fn follow_privacy(&self, is_private: bool) {
        self.releases.close_all(!is_private);
        let message = format!(
            "The user turned private data {} while this request waited, so nothing ran. Ask again.",
            if is_private { "on" } else { "off" }
        );
        self.approvals.refuse_all(&Error::new(ErrorCode::Denied, message));
    }
}

#[async_trait]
impl desktop::User for Supervision {
    async fn confirm(&self, action: &Action, cancel: &CancellationToken) -> Result<()> {
        self.approvals.confirm(action, cancel).await
    }

    fn is_being_asked(&self) -> bool {
        self.approvals.is_user_being_asked()
    }
}

#[async_trait]
impl Supervisor for Supervision {
    async fn permit(&self, action: Action, cancel: &CancellationToken) -> Result<()> {
        self.approvals.permit(&action, cancel).await
    }

    async fn review(&self, review: Review, cancel: &CancellationToken) -> Verdict {
        let origin = self.activity.entry(&review.source).unwrap_or_default();
        self.releases.review(review, origin, cancel).await
    }

    fn record(&self, entry: ActivityEntry) {
        self.activity.record(entry);
    }

    fn record_sent(&self, id: &str, result: &ToolResult) {
        self.activity.record_sent(id, result);
    }
}
