//! Finding the notebook that a call means, and the edits of cells that can still be undone.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use session::{
    Cell, CellEdit, CellRange, EditedCell, Error, ErrorCode, Ide, Notebook, Result, Route,
    SessionInfo, Subject, editing_needs_positron,
};
use tokio::time::Instant;
use toolkit::Recorder;

use crate::call::{LiveSessions, SessionCall};

const MOST_EDITS: usize = 100;

/// A notebook that is open in Positron.
#[derive(Clone)]
pub struct OpenNotebook {
    pub ide: Arc<dyn Ide>,
    pub path: String,
    /// Its kernel, if that is running.
    pub session: Option<SessionInfo>,
}

impl OpenNotebook {
    pub fn subject(&self) -> Subject {
        let window = self.ide.summary();
        match &self.session {
            Some(session) => Subject::Session(session.clone().into()),
            None => Subject::Window { window_id: window.window_id, name: window.name },
        }
    }
}

impl SessionCall {
    /// The cells, and where they are open. For a kernel outside Positron they are the saved ones.
    pub(crate) async fn read_cells(
        &self,
        mut range: CellRange,
        may_change: bool,
    ) -> Result<(Notebook, Option<OpenNotebook>)> {
        let owner = range.path.as_deref().and_then(|path| self.live.owner_of(path));
        let session_id = self.session_id().or(owner.as_deref());
        let route = Route { session_id, agent_folders: &self.agent_folders, may_change };
        let ide = match self.live.router.pick_ide(route).await {
            Err(error) if error.code != ErrorCode::Unsupported => return Err(error),
            Err(_) if may_change => return Err(editing_needs_positron()),
            Err(_) => {
                let kernel = self.live.router.pick(route).await?;
                self.answers_from(&kernel.info());
                return Ok((self.within_timeout(|_| kernel.saved_notebook(range)).await?, None));
            }
            Ok(ide) => ide,
        };
        let in_window = |id: &str| ide.summary().sessions.into_iter().find(|it| it.id() == id);
        range.path = range.path.or_else(|| in_window(self.session_id()?)?.runtime.document);
        let notebook = self.within_timeout(|_| ide.read_cells(range)).await?;
        let session = notebook.session_id.as_deref().and_then(in_window);
        session.iter().for_each(|session| self.answers_from(session));
        let open = OpenNotebook { ide, path: notebook.path.clone(), session };
        Ok((notebook, Some(open)))
    }

    /// Makes the edit, and keeps its undo under this call's id.
    pub(crate) async fn edit_cell(&self, notebook: OpenNotebook, edit: CellEdit) -> Result<Cell> {
        self.check_client()?;
        let EditedCell { cell, undo } = notebook.ide.edit_cell(&notebook.path, edit).await?;
        self.live.edits.add(Edit {
            id: self.recorder.id(),
            notebook,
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
        let is_wanted =
            |edit: &&Arc<Edit>| edit.stands() && session_id.is_none_or(|id| edit.belongs_to(id));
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
    pub notebook: OpenNotebook,
    made: Instant,
    undo: Mutex<Option<CellEdit>>,
    recorder: Arc<Recorder>,
}

impl Edit {
    /// A notebook without a kernel goes with every session of its window.
    fn belongs_to(&self, session_id: &str) -> bool {
        match &self.notebook.session {
            Some(own) => own.id() == session_id,
            None => self.notebook.ide.summary().sessions.iter().any(|it| it.id() == session_id),
        }
    }

    /// Gives a sentence on what was done.
    pub async fn undo(&self) -> Result<String> {
        let nothing = |why: &str| {
            let message = format!("The edit `{}` was not undone. {why}", self.id);
            Error::new(ErrorCode::NothingToUndo, message)
        };
        let taken = self.undo.lock().take();
        let undo = taken.ok_or_else(|| nothing("It has been undone already, or given up."))?;
        let OpenNotebook { ide, path, .. } = &self.notebook;
        let edited = ide.edit_cell(path, undo.clone()).await.map_err(|error| {
            // After a lost link it may have been done, and an insertion must not be done twice.
            if !matches!(
                error.code,
                ErrorCode::LinkLost | ErrorCode::LinkStalled | ErrorCode::TimedOut
            ) {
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
        Ok(format!("Cell {} of {path} {done}.", edited.cell.index))
    }

    pub fn stands(&self) -> bool {
        self.undo.lock().is_some()
    }

    pub fn forget(&self) -> String {
        if self.undo.lock().take().is_some() {
            self.recorder.update(|entry| entry.detail.undoable = false);
        }
        "The edit stays, and can no longer be undone.".to_owned()
    }
}
