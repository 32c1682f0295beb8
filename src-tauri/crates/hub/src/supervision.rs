//! The user's side of every call, as the tools see it.

use async_trait::async_trait;
use session::{Action, ActivityEntry, Result, Supervisor};
use tokio_util::sync::CancellationToken;

use crate::activity::ActivityLog;
use crate::approvals::Approvals;

pub(crate) struct Supervision {
    pub approvals: Approvals,
    pub activity: ActivityLog,
}

#[async_trait]
impl Supervisor for Supervision {
    async fn permit(&self, action: Action, cancel: &CancellationToken) -> Result<()> {
        self.approvals.permit(&action, cancel).await
    }

    fn record(&self, entry: ActivityEntry) {
        self.activity.record(entry);
    }
}
