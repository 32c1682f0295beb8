//! Python's debugger waits inside the user's cell, so only the control channel can be asked.

use std::time::Duration;

use serde_json::json;
use session::{Error, ErrorCode, Evaluation, Language, Result};
use tokio_util::sync::CancellationToken;

use crate::hidden::python_call;
use crate::kernel::Kernel;

const LOOK: &str = "positron_codex_look_request";
/// Compiled code that holds Python's lock also holds up the control channel.
const SIGN_LIMIT: Duration = Duration::from_secs(3);
const ANSWER_LIMIT: Duration = Duration::from_secs(20);

impl Kernel {
    pub(crate) async fn prepare_for_debugger(&self) {
        let code = python_call(include_str!("debugger.py"), "install", LOOK);
        if self.language() == Language::Python {
            let installed = self.evaluate(&code, &CancellationToken::new()).await;
            if !matches!(installed, Ok(Evaluation::Value { .. })) {
                tracing::warn!("this kernel cannot be looked at while its debugger waits");
            }
        }
    }

    pub(crate) async fn is_at_python_debugger(&self) -> bool {
        self.ask_beside_debugger("''", SIGN_LIMIT).await.is_some()
    }

    pub(crate) async fn evaluate_beside_debugger(&self, code: &str) -> Result<Evaluation> {
        let text = self.ask_beside_debugger(code, ANSWER_LIMIT).await.ok_or_else(|| {
            let message = "The session has left the debugger's prompt. Check positron_session.";
            Error::new(ErrorCode::RuntimeNotIdle, message)
        })?;
        Ok(Evaluation::Value { text })
    }

    async fn ask_beside_debugger(&self, code: &str, limit: Duration) -> Option<String> {
        let reply = self.client().ask_control(LOOK, json!({"code": code}));
        let reply = tokio::time::timeout(limit, reply).await.ok()?.ok()?;
        reply["text"].as_str().map(str::to_owned)
    }
}
