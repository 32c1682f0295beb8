//! The arguments that evaluate and execute share.

use schemars::JsonSchema;
use serde::Deserialize;
use session::{Error, OnTimeout, Result};
use toolkit::Proposal;

use crate::call::{Permit, SessionCall};
use crate::run::Limit;

#[derive(Deserialize, JsonSchema)]
pub struct Code {
    /// Complete code in the session's language.
    pub code: String,
    /// Default from settings: 60000.
    #[schemars(range(min = 1_000, max = 600_000))]
    timeout_ms: Option<u64>,
}

impl Code {
    pub async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        if self.code.trim().is_empty() {
            return Err(Error::invalid_argument(
                "`code` holds only white space. Give code to run.",
            ));
        }
        // R would end the code there, and run something other than what was shown.
        if self.code.contains('\0') {
            let message = "`code` holds a NUL character. Write it as an escape.";
            return Err(Error::invalid_argument(message));
        }
        let session = call.session_to_change().await?;
        call.recorder.update(|entry| entry.detail.code = Some(self.code.clone()));
        call.propose_turn(session, self.code.clone()).await
    }

    pub fn limit(&self, call: &SessionCall, on_timeout: OnTimeout) -> Limit {
        Limit::new(call, self.timeout_ms, Some(on_timeout))
    }
}
