use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result};
use toolkit::{Answer, Reads, SafeFields};

use crate::call::SessionCall;
use crate::run::Status;

/// Stops a run of positron_execute. Never stops the user's own code.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Interrupt a run")]
pub struct Interrupt {
    /// Default: the one running in the session.
    run_id: Option<String>,
}

#[derive(Serialize)]
pub struct Interrupted {
    run_id: String,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

impl Reads<SessionCall> for Interrupt {
    const NAME: &str = "positron_interrupt";
    const SAFE: SafeFields = &["run_id status note"];
    type Output = Interrupted;

    async fn run(self, call: &SessionCall) -> Result<Answer<Interrupted>> {
        if let Some(job) = self.run_id.as_ref().and_then(|id| call.live.scripts.find(id)) {
            let status = job.stop().await;
            return Ok(Interrupted { run_id: job.id.clone(), status, note: None }.into());
        }
        let run = call.find_run(self.run_id.as_deref(), true).await?;
        if self.run_id.is_none() && run.has_ended() {
            let message = "No code of an agent is running in this session. \
                           Only the user can interrupt their own.";
            return Err(Error::new(ErrorCode::RunNotFound, message));
        }
        let note = "The code has not stopped yet. Wait for it with positron_output.";
        let note = (!run.stop().await).then_some(note);
        Ok(Interrupted { run_id: run.id.clone(), status: run.status(), note }.into())
    }
}
