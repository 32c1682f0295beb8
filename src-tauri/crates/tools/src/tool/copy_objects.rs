//! Has the live session write objects for the workbench.
//!
//! The caller never names a path: the files go to a new folder of the app's, which the workbench's
//! sandbox cannot reach. The caller takes the files and removes the folder.

use std::time::Duration;

use probes::transfer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, Result};
use toolkit::text::cut_middle;
use toolkit::{Answer, Changes, Proposal, SafeFields};

use crate::call::{Permit, SessionCall};
use crate::turn::interrupt_at;

/// When the files of a caller that has died are removed.
const KEPT_FOR: Duration = Duration::from_secs(300);
/// With the folder's path, the result then fits the smallest budget.
const LONGEST_NOTES: usize = 400;

#[derive(Deserialize, JsonSchema)]
pub struct CopyObjects {
    #[schemars(length(min = 1, max = 25))]
    names: Vec<String>,
    target: transfer::Target,
}

#[derive(Serialize)]
pub struct Written {
    folder: String,
    notes: String,
}

impl Changes<SessionCall> for CopyObjects {
    const NAME: &str = "copy_objects";
    /// Refused: no release could show what the files hold.
    const SAFE: SafeFields = &[];
    type Output = Written;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        let shown =
            format!("# Copy to the agent's workbench, changing nothing here: {:?}", self.names);
        call.propose_turn(call.session_to_change().await?, shown).await
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<Written>> {
        let _turn = call.take_turn(&permit).await?;
        let folder = tempfile::TempDir::with_prefix_in("copies-", call.live.runs.output_folder())
            .map_err(|error| {
            Error::failed(format!("No folder could be made for copies: {error}."))
        })?;
        let path = folder.path();
        let write = |cancel| async move {
            transfer::write(&*permit.session, &self.names, self.target, path, &cancel).await
        };
        let notes = interrupt_at(call.deadline, call.client_gone.child_token(), write).await?;

        let notes = cut_middle(&notes.join("; "), LONGEST_NOTES).into();
        let written = Written { folder: path.to_string_lossy().into(), notes };
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            drop(folder);
        });
        Ok(Answer { asked_for: &["folder"], ..written.into() })
    }
}
