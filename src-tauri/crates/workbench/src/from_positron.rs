//! Copies objects from the user's live session into the workbench.
//!
//! Data flows one way. The live session writes in a folder of the app's, we move the files to the
//! inbox, and the sandbox reads them there. It can write to neither, so it cannot plant a link that
//! would steer the live session or us.

use std::path::{Path, PathBuf};

use link::Client;
use os::Home;
use probes::surroundings;
use probes::transfer::{self, ObjectFile, Target};
use serde::Deserialize;
use serde_json::json;
use session::{Error, Language, Result, Session, ToolCall, ToolService};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

/// Files in the inbox. Dropping this removes them.
pub struct Copies {
    files: Vec<ObjectFile>,
    target: Target,
    source: Language,
    notes: String,
    are_twins: bool,
    folder: TempDir,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Written { folder: PathBuf, language: Language, notes: String, twins: Option<Vec<String>> },
    Refused { error: Error },
}

/// Never starts the app: without one there is no live session to copy from.
pub async fn fetch(
    names: &[String],
    target: Target,
    inbox: &Path,
    cancel: &CancellationToken,
) -> Result<Copies> {
    let call = ToolCall {
        name: "copy_objects".to_owned(),
        arguments: [("names".into(), json!(names)), ("target".into(), json!(target))]
            .into_iter()
            .collect(),
        client: "Workbench".to_owned(),
        agent_folders: std::env::current_dir().into_iter().collect(),
    };
    let client = Client::connect(&Home::locate()?).await?;
    let answer = serde_json::from_str(&client.call_tool(call, cancel.clone()).await.text)
        .map_err(|error| Error::failed(format!("The app's answer could not be read: {error}.")))?;
    let (written, source, notes, twins) = match answer {
        Answer::Written { folder, language, notes, twins } => (folder, language, notes, twins),
        Answer::Refused { error } => return Err(error),
    };

    let cannot_take = |error| Error::failed(format!("The copies could not be taken in: {error}."));
    let folder = TempDir::with_prefix_in("copies-", inbox).map_err(cannot_take)?;
    let mut files = transfer::files(names, source, target, folder.path());
    let are_twins = twins.is_some();
    for (file, library) in files.iter_mut().zip(twins.into_iter().flatten()) {
        file.holds_twin(library);
    }
    let moved = move_files(&written, folder.path()).await;
    let _ = tokio::fs::remove_dir(&written).await;
    moved.map_err(cannot_take)?;
    Ok(Copies { files, target, source, notes, are_twins, folder })
}

async fn move_files(from_folder: &Path, to_folder: &Path) -> std::io::Result<()> {
    let mut entries = tokio::fs::read_dir(from_folder).await?;
    while let Some(entry) = entries.next_entry().await? {
        let (from, to) = (entry.path(), to_folder.join(entry.file_name()));
        // The two folders may be on different disks.
        if tokio::fs::rename(&from, &to).await.is_err() {
            tokio::fs::copy(&from, &to).await?;
            tokio::fs::remove_file(&from).await?;
        }
    }
    Ok(())
}

impl Copies {
    /// Defines the names in the cell's interpreter. Gives a bracketed line for the reply.
    pub async fn load(self, session: &dyn Session, cancel: &CancellationToken) -> Result<String> {
        let names = Vec::from_iter(self.files.iter().map(|file| file.name.clone()));
        let (folder, mut load_notes) = (self.folder.path(), Vec::new());
        // There are none from another language, or from an earlier release's app.
        let has_surroundings = surroundings::file_in(folder).exists();
        if has_surroundings {
            load_notes = surroundings::load(session, &names, folder, cancel).await?;
        }
        load_notes.extend(transfer::load(session, &self.files, self.target, cancel).await?);
        if has_surroundings {
            surroundings::adopt(session, &names, cancel).await?;
        }
        let names = names.join(", ");
        let source = self.source.name();
        let copied = match self.are_twins {
            true => format!(
                "SYNTHETIC twin of the live {source} session's {names}, as data is private: the \
                 same columns, with invented and unrelated values and no row names. Debug code on \
                 it, report no figure from it, then run the code with positron_execute"
            ),
            false => format!("copied from the live {source} session: {names}"),
        };
        let parts = [copied, self.notes].into_iter().chain(load_notes);
        Ok(format!("[{}]", Vec::from_iter(parts.filter(|part| !part.is_empty())).join("; ")))
    }
}
