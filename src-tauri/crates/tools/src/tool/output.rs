use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::Result;
use tokio::time::Instant;
use toolkit::{Answer, Reads, SafeFields, default};

use crate::call::SessionCall;
use crate::command::CommandReport;
use crate::run::Report;
use crate::script::job::ScriptReport;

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

#[derive(Serialize)]
#[serde(untagged)]
pub enum Progress {
    Run(Box<Report>),
    Command(CommandReport),
    Script(ScriptReport),
}

impl Reads<SessionCall> for Output {
    const NAME: &str = "positron_output";
    const SAFE: SafeFields = Report::SAFE;
    type Output = Progress;

    async fn run(self, call: &SessionCall) -> Result<Answer<Progress>> {
        let end = call.deadline.min(Instant::now() + Duration::from_millis(self.wait_ms as u64));
        if let Some(job) = self.run_id.as_ref().and_then(|id| call.live.scripts.find(id)) {
            return Ok(job.report(call, end, self.offset).await?.map(Progress::Script));
        }
        // Private output can also be that of a call that is no run, such as a command.
        self.run_id.iter().for_each(|id| call.gives_output_of(id, Some(end)));
        if let Some(sent) = self.run_id.as_ref().and_then(|id| call.live.commands.find(id)) {
            return Ok(sent.report(call, end).await?.map(Progress::Command));
        }
        let run = call.find_run(self.run_id.as_deref(), false).await?;
        call.gives_output_of(&run.id, Some(end));
        call.client_gone.run_until_cancelled(run.wait_until(end)).await;
        let page = run.report_page(self.offset, call.budget()).await;
        Ok(page.map(|report| Progress::Run(report.into())))
    }
}
