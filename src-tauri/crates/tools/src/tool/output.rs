use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use session::Result;
use tokio::time::Instant;
use toolkit::{Answer, Reads, default};

use crate::call::SessionCall;
use crate::run::Report;

/// Waits for a run of positron_execute to end, and gives its status and a page of its output and
/// plots. `next_offset` is present while there is more.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Output of a run")]
pub struct Output {
    /// Default: the session's newest run.
    run_id: Option<String>,
    /// Waiting never stops the run.
    #[serde(default = "default::<20_000>")]
    #[schemars(range(max = 600_000))]
    wait_ms: usize,
    /// The last next_offset.
    #[serde(default)]
    offset: usize,
}

impl Reads<SessionCall> for Output {
    const NAME: &str = "positron_output";
    type Output = Report;

    async fn run(self, call: &SessionCall) -> Result<Answer<Report>> {
        let run = call.find_run(self.run_id.as_deref(), false).await?;
        let end = Instant::now() + Duration::from_millis(self.wait_ms as u64);
        call.client_gone.run_until_cancelled(run.wait_until(call.deadline.min(end))).await;
        Ok(run.report_page(self.offset, call.budget()).await)
    }
}
