use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Outcome, Result};
use toolkit::{Answer, Changes, Proposal};

use crate::call::{Permit, SessionCall, proposal};

/// Runs one of the IDE commands that positron_context lists under `commands`.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "IDE command")]
pub struct IdeCommand {
    id: String,
    /// Positional arguments.
    #[serde(default)]
    #[schemars(length(max = 32))]
    args: Vec<Value>,
}

#[derive(Serialize)]
pub struct Done {
    success: bool,
    id: String,
    result: Value,
}

impl Changes<SessionCall> for IdeCommand {
    const NAME: &str = "positron_command";
    type Output = Done;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        Ok(proposal(call.session_to_change().await?, format!("{} {}", self.id, json!(self.args))))
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<Done>> {
        let Self { id, args } = self;
        let result = call.within_timeout(|_| permit.session.ide_command(&id, &args)).await?;
        Ok(Answer { outcome: Some(Outcome::Success), ..Done { success: true, id, result }.into() })
    }
}
