//! What we assume of notebooks. No cell of the user's is changed or run, so a cell's run is not tried.

use serde_json::json;
use session::{ErrorCode, Source};

use super::Trial;

/// Ids are hexadecimal, so no cell has this one.
const NO_CELL: &str = "no-such-cell";

impl Trial<'_> {
    pub(super) async fn try_notebook_tools(&mut self) {
        if self.session.source != Source::Positron {
            return;
        }
        let answer = self.call("notebook", json!({"count": 1})).await;
        match answer.error() {
            Some(ErrorCode::Denied) => {
                return self.skip("notebook", "The notebook in front is kept from AI.");
            }
            Some(ErrorCode::InvalidArgument) => {
                self.judge("notebook", "Positron says that no notebook is open.", &answer, true);
            }
            _ => {
                let holds = answer.body["total"] == 0 || answer.body["cells"][0]["id"].is_string();
                self.expect("notebook", "The notebook in front gives its cells.", &answer, holds);
            }
        }
        let answer =
            self.call("notebook_edit", json!({"action": "run", "expected_id": NO_CELL})).await;
        let holds = answer.error() == Some(ErrorCode::InvalidArgument);
        self.judge("notebook_edit", "A cell that is not there is refused.", &answer, holds);
    }

    pub(super) async fn try_notebook_session(&mut self, may_run_code: bool) {
        let answer = self.call("notebook", json!({"count": 1})).await;
        if answer.error() == Some(ErrorCode::Denied) {
            return self.skip("notebook_document", "The notebook is kept from AI.");
        }
        let holds = answer.body["session_id"] == self.session.id()
            && answer.body["path"].as_str() == self.session.runtime.document.as_deref();
        let claim = "A notebook's session names the document that holds its cells.";
        self.expect("notebook_document", claim, &answer, holds);

        if may_run_code {
            let answer = self.call_with("evaluate", "1 + 1", json!({"returns": "json"})).await;
            let claim = "A notebook's session evaluates silently, as a checkpoint needs.";
            self.expect("notebook_checkpoint", claim, &answer, answer.body["result"] == 2);
        }
    }
}
