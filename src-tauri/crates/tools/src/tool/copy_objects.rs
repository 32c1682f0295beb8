//! Has the live session write objects for the workbench. While data is private, we write twins.
//!
//! The caller never names a path: the files go to a new folder of the app's, which the workbench's
//! sandbox cannot reach. The caller takes the files and removes the folder.

use std::path::Path;
use std::time::Duration;

use probes::tables::Place;
use probes::{surroundings, transfer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result, Session};
use tokio_util::sync::CancellationToken;
use toolkit::text::cut_middle;
use toolkit::{Answer, Changes, Leave, Proposal, SafeFields};

use crate::aggregates::{PrivateTable, twin};
use crate::call::{Permit, SessionCall, proposal};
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
    /// If they are twins, whose kind of table each is.
    twins: Option<Vec<String>>,
}

impl Changes<SessionCall> for CopyObjects {
    const NAME: &str = "copy_objects";
    const SAFE: SafeFields = &["folder notes twins"];
    type Output = Written;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        let session = call.session_to_change().await?;
        let mut shown =
            format!("# Copy to the agent's workbench, changing nothing here: {:?}", self.names);
        if call.settings.private_data {
            // A twin tells no more than a summary.
            return Ok(Proposal { leave: Leave::Needless, ..proposal(session, shown) });
        }
        if self.brings_surroundings(&*session) {
            shown += "\n# Your functions and classes go too, with any data inside them.";
        }
        call.propose_turn(session, shown).await
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<Written>> {
        let _turn = call.take_turn(&permit).await?;
        let folder = tempfile::TempDir::with_prefix_in("copies-", call.live.runs.output_folder())
            .map_err(|error| {
            Error::failed(format!("No folder could be made for copies: {error}."))
        })?;
        let path = folder.path();
        let write = |cancel| async move {
            let (session, names) = (&*permit.session, &self.names);
            let is_private = call.settings.private_data;
            let written = if is_private {
                let (notes, libraries) = self.write_twins(call, session, path, &cancel).await?;
                (notes, Some(libraries))
            } else {
                (transfer::write(session, names, self.target, path, &cancel).await?, None)
            };
            if self.brings_surroundings(session) {
                surroundings::write(session, names, !is_private, path, &cancel).await?;
            }
            Ok(written)
        };
        let (notes, twins) =
            interrupt_at(call.deadline, call.client_gone.child_token(), write).await?;

        let notes = cut_middle(&notes.join("; "), LONGEST_NOTES).into();
        let written = Written { folder: path.to_string_lossy().into(), notes, twins };
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            drop(folder);
        });
        Ok(Answer { asked_for: &["folder"], ..written.into() })
    }
}

impl CopyObjects {
    fn brings_surroundings(&self, session: &dyn Session) -> bool {
        session.info().language().is_some_and(|source| self.target.is_own(source))
    }

    /// Gives the notes, and the library of each table.
    async fn write_twins(
        &self,
        call: &SessionCall,
        session: &dyn Session,
        folder: &Path,
        cancel: &CancellationToken,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let language = probes::language_of(session)?;
        let (mut notes, mut libraries) = (Vec::new(), Vec::new());
        for copy in transfer::files(&self.names, language, self.target, folder) {
            let opened = PrivateTable::open(call, session, Place::new(&copy.name, &[]), cancel);
            let table = opened.await.map_err(|error| match error.code {
                ErrorCode::NotATable => Error::private(format!(
                    "Only a table has a synthetic twin, and `{}` is none. Make what you need from \
                     a table's twin, or define it in the workbench.",
                    copy.name
                )),
                _ => error,
            })?;
            let released = table.summarise(&[], 0, table.names().len()).await?;
            let file = copy.file;
            let write = move || {
                let twin = twin(&released, language);
                std::fs::write(file, twin.file).map(|()| twin.notes)
            };
            let written = tokio::task::spawn_blocking(write).await.map_err(std::io::Error::other);
            let noted = written.flatten().map_err(|error| {
                call.vouch_for(Error::failed(format!("The twin could not be written: {error}.")))
            })?;
            notes.extend(noted.iter().map(|note| format!("in `{}`, {note}", copy.name)));
            libraries.push(table.library().to_owned());
        }
        Ok((notes, libraries))
    }
}
