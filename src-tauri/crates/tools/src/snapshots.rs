//! The snapshots on disk: a folder each, with a file for each variable and a manifest.
//!
//! One is written under another name, flushed, and only then renamed. So it is whole or absent.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use os::{TemporaryFolder, file_error};
use probes::saved::Contents;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result, SavedSnapshot, SessionInfo, did_you_mean};
use tokio::sync::watch;

const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "snapshot.json";
const DRAFT_PREFIX: &str = "draft-";
/// A younger draft may be another host's, on a shared home.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Snapshots {
    folder: PathBuf,
    /// As of the last look.
    known: watch::Sender<Vec<SavedSnapshot>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    #[serde(flatten)]
    pub about: SavedSnapshot,
    pub contents: Contents,
}

impl Snapshots {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: watch::Sender::default() }
    }

    pub fn watch(&self) -> watch::Receiver<Vec<SavedSnapshot>> {
        self.known.subscribe()
    }

    /// Looks at no file.
    pub(crate) fn newest_known(&self, session: Option<&SessionInfo>) -> Option<String> {
        let known = self.known.borrow();
        let newest = known.iter().find(|it| session.is_none_or(|session| it.belongs_to(session)));
        newest.map(|it| it.snapshot_id.clone())
    }

    pub fn folder_of(&self, id: &str) -> PathBuf {
        self.folder.join(id)
    }

    /// Newest first, without those that this version cannot read.
    pub async fn list(&self) -> Result<Vec<Manifest>> {
        let folder = self.folder.clone();
        let mut all = os::unblock(move || {
            Ok(Vec::from_iter(ids_in(&folder).flat_map(|it| read(&folder, &it))))
        })
        .await?;
        all.sort_by_key(|manifest| std::cmp::Reverse(manifest.about.when));
        self.known.send_replace(all.iter().map(|manifest| manifest.about.clone()).collect());
        Ok(all)
    }

    /// The id is compared with the folder's entries, so it never becomes a path of its own.
    pub async fn find(&self, id: &str) -> Result<Manifest> {
        let (folder, id) = (self.folder.clone(), id.to_owned());
        os::unblock(move || read(&folder, &listed(&folder, id)?)).await
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        let (folder, id) = (self.folder.clone(), id.to_owned());
        os::unblock(move || {
            let id = listed(&folder, id)?;
            let (whole, gone) = (folder.join(&id), folder.join(format!("{DRAFT_PREFIX}{id}")));
            let removed =
                std::fs::rename(&whole, &gone).and_then(|()| std::fs::remove_dir_all(gone));
            removed.map_err(|error| file_error("remove", &whole, &error))
        })
        .await?;
        self.list().await.map(drop)
    }

    /// We never delete one to make room: it may be the only copy of someone's work.
    pub async fn check_room(&self, bytes: u64, limit_mb: u64) -> Result<()> {
        let all = self.list().await?;
        let used: u64 = all.iter().map(|manifest| manifest.about.bytes).sum();
        if used + bytes <= limit_mb << 20 {
            return Ok(());
        }
        let oldest = all.last().map(|it| format!(" (the oldest is `{}`)", it.about.snapshot_id));
        let message = format!(
            "Nothing was saved: it takes about {} MB, and snapshots already use {} of the \
             {limit_mb} MB that snapshot_disk_mb allows. Save fewer `names`, delete a snapshot{}, \
             or have the user raise that setting.",
            bytes.div_ceil(1 << 20),
            used >> 20,
            oldest.unwrap_or_default()
        );
        Err(Error::new(ErrorCode::LimitReached, message))
    }

    pub async fn draft(&self) -> Result<TemporaryFolder> {
        let folder = self.folder.clone();
        os::unblock(move || {
            os::create_private_folder(&folder)?;
            remove_abandoned_drafts(&folder);
            TemporaryFolder::create(&folder, DRAFT_PREFIX)
                .map_err(|error| file_error("write in", &folder, &error))
        })
        .await
    }

    pub async fn publish(
        &self,
        draft: TemporaryFolder,
        id: String,
        session: &SessionInfo,
        contents: Contents,
        limit_mb: u64,
    ) -> Result<Manifest> {
        let files = contents.variables.iter().map(|it| draft.path().join(&it.file));
        let files = BTreeSet::from_iter(files);
        let bytes = os::unblock(move || files.iter().map(|file| flush(file)).sum()).await?;
        self.check_room(bytes, limit_mb).await?;
        let about = SavedSnapshot {
            snapshot_id: id,
            when: session::milliseconds_now(),
            language: session.runtime.language.clone(),
            session_name: session.runtime.session_name.clone(),
            workspace: session.workspace.clone(),
            variables: contents.variables.iter().filter(|it| !it.is_hidden).count(),
            bytes,
        };
        let manifest = Manifest { version: FORMAT_VERSION, about, contents };
        let text = serde_json::json!(manifest).to_string();
        let target = self.folder_of(&manifest.about.snapshot_id);
        os::unblock(move || {
            os::write_atomically(&draft.path().join(MANIFEST), text.as_bytes())?;
            flush_names(draft.path());
            let renamed = std::fs::rename(draft.path(), &target);
            renamed.map_err(|error| file_error("write", &target, &error))?;
            target.parent().into_iter().for_each(flush_names);
            Ok(())
        })
        .await?;
        self.list().await.and(Ok(manifest))
    }
}

fn ids_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| !name.starts_with(DRAFT_PREFIX))
}

fn listed(folder: &Path, id: String) -> Result<String> {
    let ids = Vec::from_iter(ids_in(folder));
    if ids.contains(&id) {
        return Ok(id);
    }
    let near = did_you_mean(&id, ids.iter().map(String::as_str));
    Err(Error::invalid_argument(format!(
        "There is no snapshot `{id}`.{near} The action `list` shows those that there are."
    )))
}

fn read(folder: &Path, id: &str) -> Result<Manifest> {
    let file = folder.join(id).join(MANIFEST);
    let bytes = std::fs::read(&file).map_err(|error| file_error("read", &file, &error))?;
    let fields: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if fields["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into()) {
        return Err(Error::unsupported(format!(
            "A newer positron-codex saved the snapshot `{id}`. Upgrade this one to restore it."
        )));
    }
    let mut manifest = Manifest::deserialize(fields).map_err(|_| {
        Error::failed(format!("{} is damaged. Use another snapshot.", file.display()))
    })?;
    // The user may have renamed or copied the folder.
    manifest.about.snapshot_id = id.to_owned();
    Ok(manifest)
}

/// Gives its size.
fn flush(file: &Path) -> Result<u64> {
    let flushed = File::options().append(true).open(file).and_then(|opened| {
        opened.sync_data()?;
        Ok(opened.metadata()?.len())
    });
    flushed.map_err(|error| file_error("write", file, &error))
}

/// Windows and some network disks cannot flush a folder.
fn flush_names(folder: &Path) {
    let _ = File::open(folder).and_then(|opened| opened.sync_all());
}

/// What a power cut has left.
fn remove_abandoned_drafts(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let changed = entry.metadata().and_then(|about| about.modified());
        let is_old = changed.is_ok_and(|when| when + ABANDONED_AFTER < SystemTime::now());
        if is_old && entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
