//! The message that interrupts our code, and as little else as the kernel allows.

use std::sync::atomic::Ordering;

use jupyter_protocol::JupyterMessage;
use serde_json::{Value, json};
use session::{Evaluation, Language};
use tokio_util::sync::CancellationToken;

use crate::hidden::python_call;
use crate::kernel::Kernel;
use crate::sockets::outgoing;

const NARROW_INTERRUPT: &str = "positron_codex_interrupt_request";

impl Kernel {
    /// For a kernel in which the user works too. Ark signals no child in any case.
    pub(crate) async fn spare_child_processes(self) {
        if self.language() != Language::Python || cfg!(windows) {
            return;
        }
        let code = python_call(include_str!("interrupt.py"), "install", NARROW_INTERRUPT);
        match self.evaluate(&code, &CancellationToken::new()).await {
            Ok(Evaluation::Value { .. }) => self.spares_children().store(true, Ordering::Relaxed),
            _ => tracing::warn!("an interrupt of this kernel will reach its child processes"),
        }
    }

    /// With a time in `children_since`, the processes that were started after it get it too.
    pub(crate) fn interrupt_request(&self, children_since: &Value) -> JupyterMessage {
        if self.spares_children().load(Ordering::Relaxed) {
            outgoing(NARROW_INTERRUPT, json!({"children_since": children_since}))
        } else {
            outgoing("interrupt_request", json!({}))
        }
    }
}
