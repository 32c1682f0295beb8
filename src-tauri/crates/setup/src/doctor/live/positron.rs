//! What we rely on in Positron beyond its documented API.

use serde_json::{Value, json};
use session::{ErrorCode, Language};

use super::Trial;
use crate::doctor::{Answer, Check};

/// A step, its claim, and an expression that is true if the claim holds.
type Assumption = (&'static str, &'static str, &'static str);

const PYTHON: [Assumption; 2] = [
    (
        "variables_pane",
        "The Variables pane can be told of an undo.",
        "(lambda service: hasattr(service, 'snapshot_user_ns') and hasattr(service, \
         'poll_variables'))(get_ipython().kernel.variables_service)",
    ),
    (
        "figures",
        "A figure can be fetched when the Plots pane has no picture of it.",
        "all(plot._comm.comm_id and plot._render.__self__.figure \
         for plot in get_ipython().kernel.plots_service._plots)",
    ),
];
const R: [Assumption; 1] = [(
    "panes",
    "An evaluation can be kept from opening a pane.",
    "base::is.function(base::environment(utils::View)$.ps.Call)",
)];

impl Trial<'_> {
    pub(super) async fn try_commands(&mut self) {
        let answer = self.call("context", json!({"search": "session"})).await;
        let listed = answer.body["commands"].as_array().cloned().unwrap_or_default();
        let named = |word: &str| {
            listed.iter().find(|entry| entry["id"].as_str().is_some_and(|id| id.contains(word)))
        };
        let has_warning = |word| named(word).is_some_and(|entry| entry["warning"].is_string());
        let holds = has_warning("restart") && has_warning("interrupt");
        let claim = "The commands that restart and interrupt are known as such.";
        self.expect("dangerous_commands", claim, &answer, holds);

        let listing = named("getActiveSessions").filter(|entry| entry["readOnly"] == true);
        let Some(id) = listing.map(|entry| entry["id"].clone()) else {
            return self.skip("read_only_command", "Positron does not mark the one that we try.");
        };
        let answer = self.call("command", json!({"id": id})).await;
        let holds = answer.body["result"].is_array();
        self.expect("read_only_command", "A read-only command runs unasked.", &answer, holds);
    }

    pub(super) async fn try_internals(&mut self) {
        let is_r = self.session.language() == Some(Language::R);
        for (step, claim, code) in if is_r { &R[..] } else { &PYTHON[..] } {
            let answer = self.call_with("evaluate", code, json!({"returns": "json"})).await;
            self.expect(step, claim, &answer, answer.body["result"] == Value::Bool(true));
        }
    }

    /// The extension refuses a run that Positron would never report on, and names the setting.
    pub(super) fn note_extension_host(&mut self, run: &Answer) {
        let message = run.body["error"]["message"].as_str().unwrap_or_default();
        if run.error() == Some(ErrorCode::Unsupported) && message.contains("affinity") {
            let detail = "The extension runs apart from Positron's sessions.";
            let fix = "Remove extensions.experimental.affinity from Positron's settings.";
            self.checks.push(Check::failed(&self.title("extension_host"), detail, fix));
        }
    }
}
