//! Finding the notebook that a call means, and the edits of cells that can still be undone.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use session::{
    Cell, CellEdit, CellRange, EditedCell, Error, ErrorCode, Notebook, Result, Route, Session,
    SessionInfo,
};
use tokio::time::Instant;
use toolkit::Recorder;

use crate::call::{LiveSessions, SessionCall};

const MOST_EDITS: usize = 100;

impl SessionCall {
    /// The notebook, and its own session if it has one. Otherwise a session of its window.
    pub(crate) async fn notebook(
        &self,
        mut range: CellRange,
        may_change: bool,
    ) -> Result<(Arc<dyn Session>, Notebook)> {
        let owner = range.path.as_deref().and_then(|path| self.live.owner_of(path));
        let session_id = self.session_id.as_deref().or(owner.as_deref());
        let route = Route { session_id, agent_folders: &self.agent_folders, may_change };
        let mut session = self.live.router.pick(route).await?;
        if self.session_id.is_some() {
            range.path = range.path.or(session.info().runtime.document);
        }
        let notebook = self.within_timeout(|_| session.read_cells(range)).await?;
        if notebook.session_id.as_ref().is_some_and(|own| own != session.info().id()) {
            let session_id = notebook.session_id.as_deref();
            session = self.live.router.pick(Route { session_id, ..route }).await?;
        }
        self.answers_from(&session.info());
        Ok((session, notebook))
    }

    /// Makes the edit, and keeps its undo under this call's id.
    pub(crate) async fn edit_cell(
        &self,
        session: &dyn Session,
        path: &str,
        edit: CellEdit,
    ) -> Result<Cell> {
        self.check_client()?;
        let EditedCell { cell, undo } = session.edit_cell(path, edit).await?;
        self.live.edits.add(Edit {
            id: self.recorder.id(),
            session: session.info(),
            path: path.to_owned(),
            made: Instant::now(),
            undo: Mutex::new(Some(undo)),
            recorder: self.recorder.clone(),
        });
        Ok(cell)
    }
}

impl LiveSessions {
    /// The id of the only session whose document goes by `path`.
    fn owner_of(&self, path: &str) -> Option<String> {
        let mut owners = self.router.sessions().into_iter().filter(|session| {
            session.runtime.document.as_ref().is_some_and(|it| Path::new(it).ends_with(path))
        });
        owners.next().filter(|_| owners.next().is_none()).map(|owner| owner.runtime.session_id)
    }

    /// The edit, unless it only made the cell for a run whose own changes still stand.
    pub(crate) fn edit_alone(&self, id: &str) -> Option<Arc<Edit>> {
        let run = self.runs.find(Some(id), None).ok();
        let stands = run.is_some_and(|run| run.ending().is_none_or(|it| it.may_hold_a_change()));
        self.edits.find(id).filter(|_| !stands)
    }

    /// The last edit that stands, if no run has changed anything since.
    pub(crate) fn last_edit(&self, session_id: Option<&str>) -> Option<Arc<Edit>> {
        let is_wanted = |edit: &&Arc<Edit>| {
            edit.undo.lock().is_some() && session_id.is_none_or(|id| id == edit.session.id())
        };
        let edit = self.edits.0.lock().iter().rfind(is_wanted)?.clone();
        let is_last = self.runs.last_change(session_id).ok().is_none_or(|it| it.began < edit.made);
        self.edit_alone(&edit.id).filter(|_| is_last)
    }
}

/// Apart from the runs, since an edit needs no idle kernel, and outlives a restart.
#[derive(Default)]
pub struct Edits(Mutex<Vec<Arc<Edit>>>);

impl Edits {
    pub fn find(&self, id: &str) -> Option<Arc<Edit>> {
        self.0.lock().iter().find(|edit| edit.id == id).cloned()
    }

    fn add(&self, edit: Edit) {
        let mut edits = self.0.lock();
        edits.push(Arc::new(edit));
        if edits.len() > MOST_EDITS {
            edits.remove(0).forget();
        }
    }
}

pub struct Edit {
    id: String,
    session: SessionInfo,
    pub path: String,
    made: Instant,
    undo: Mutex<Option<CellEdit>>,
    recorder: Arc<Recorder>,
}

impl Edit {
    /// A session of the notebook's window. Its own may have been shut down since.
    pub async fn session(&self, live: &LiveSessions) -> Result<Arc<dyn Session>> {
        let is_listed = live.router.sessions().iter().any(|it| it.id() == self.session.id());
        let folders = Vec::from_iter(self.session.workspace.iter().map(Into::into));
        let session_id = is_listed.then(|| self.session.id());
        live.router.pick(Route { session_id, agent_folders: &folders, may_change: true }).await
    }

    /// Gives a sentence on what was done.
    pub async fn undo(&self, session: &dyn Session) -> Result<String> {
        let nothing = |why: &str| {
            let message = format!("The edit `{}` was not undone. {why}", self.id);
            Error::new(ErrorCode::NothingToUndo, message)
        };
        let taken = self.undo.lock().take();
        let undo = taken.ok_or_else(|| nothing("It has been undone already, or given up."))?;
        let edited = session.edit_cell(&self.path, undo.clone()).await.map_err(|error| {
            // After a lost link it may have been done, and an insertion must not be done twice.
            if !matches!(error.code, ErrorCode::LinkLost | ErrorCode::LinkStalled | ErrorCode::TimedOut) {
                *self.undo.lock() = Some(undo.clone());
            }
            if error.code == ErrorCode::InvalidArgument { nothing(&error.message) } else { error }
        })?;
        self.recorder.update(|entry| (entry.detail.undoable, entry.detail.undone) = (false, true));
        let done = match undo {
            CellEdit::Delete { .. } => "has been removed",
            CellEdit::Replace { .. } => "has its earlier source again, and has not been run",
            CellEdit::Insert { .. } => "is back, without its outputs and tags",
            CellEdit::Restore { .. } => "is back",
        };
        Ok(format!("Cell {} of {} {done}.", edited.cell.index, self.path))
    }

    pub fn forget(&self) {
        if self.undo.lock().take().is_some() {
            self.recorder.update(|entry| entry.detail.undoable = false);
        }
    }
}
