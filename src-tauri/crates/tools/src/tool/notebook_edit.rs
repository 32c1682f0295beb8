use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{Cell, CellEdit, CellRange, Error, ErrorCode, Notebook, OnTimeout, Outcome, Result};
use session::{Route, Session};
use toolkit::text::{cut_middle, has_cut};
use toolkit::{Answer, Changes, Leave, Proposal};

use super::execute::run_visibly;
use crate::call::{Permit, SessionCall};
use crate::cells::OpenNotebook;
use crate::run::{Limit, Report, RunCell};

/// Enough to know a cell by. The agent has the rest.
const SOURCE_BYTES: usize = 300;

/// Changes or runs a cell that positron_notebook gave. positron_undo takes it back.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Edit a notebook")]
pub struct EditNotebook {
    action: Action,
    path: Option<String>,
    /// Insert goes before it, or last.
    index: Option<usize>,
    source: Option<String>,
    r#type: Option<CellType>,
    /// Pass the cell's id: the user may have changed it.
    expected_id: Option<String>,
    on_timeout: Option<OnTimeout>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Insert,
    Replace,
    Delete,
    Run,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Code,
    Markdown,
}

enum Plan {
    Run(Cell),
    Edit { edit: CellEdit, replaced: Option<String> },
}

/// What the user was shown. It goes by the cell's id, so it holds if they move the cell meanwhile.
pub enum Allowed {
    Run(Permit, Cell),
    Edit { notebook: Box<OpenNotebook>, edit: CellEdit, replaced: Option<String> },
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Done {
    Ran(Box<Report>),
    Edited(Edited),
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Edited {
    success: bool,
    run_id: String,
    path: String,
    cell: BriefCell,
    /// The source before, for an agent that did not say which cell it expected.
    replaced: Option<String>,
}

#[derive(Serialize)]
struct BriefCell {
    index: usize,
    id: String,
    r#type: String,
    source: String,
}

impl Changes<SessionCall, Allowed> for EditNotebook {
    const NAME: &str = "positron_notebook_edit";
    type Output = Done;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Allowed>> {
        let path = self.path.clone();
        let all = CellRange { path, first: 0, count: u32::MAX as usize, with_outputs: false };
        let (cells, open) = call.read_cells(all, true).await?;
        let notebook = Box::new(open.ok_or_else(session::editing_needs_positron)?);
        match self.plan(&cells)? {
            (Plan::Run(cell), shown) => {
                let session = kernel_of(call, &notebook).await?;
                call.recorder.update(|entry| entry.detail.code = Some(cell.source.clone()));
                Ok(call.propose_turn(session, shown).await?.map(|it| Allowed::Run(it, cell)))
            }
            (Plan::Edit { edit, replaced }, code) => {
                // Only the heading, since the activity's code is what ran.
                let heading = code.lines().next().map(str::to_owned);
                call.recorder.update(|entry| entry.detail.code = heading);
                let subject = notebook.subject();
                let permit = Allowed::Edit { notebook, edit, replaced };
                Ok(Proposal { subject, code, leave: Leave::Usual, permit })
            }
        }
    }

    async fn run(self, call: &SessionCall, allowed: Allowed) -> Result<Answer<Done>> {
        let (notebook, edit, replaced) = match allowed {
            Allowed::Run(permit, Cell { index, id, source, .. }) => {
                let limit = Limit::new(call, None, self.on_timeout);
                let cell = Some(RunCell { index, id, is_new: false });
                let ran = run_visibly(call, permit, source, limit, cell).await?;
                return Ok(ran.map(|report| Done::Ran(Box::new(report))));
            }
            Allowed::Edit { notebook, edit, replaced } => (*notebook, edit, replaced),
        };
        let path = notebook.path.clone();
        let Cell { index, id, cell_type, source, .. } = call.edit_cell(notebook, edit).await?;
        call.recorder.update(|entry| entry.detail.undoable = true);
        let brief = |source: String| cut_middle(&source, SOURCE_BYTES).into_owned();
        let cell = BriefCell { index, id, r#type: cell_type, source: brief(source) };
        let (run_id, replaced) = (call.recorder.id(), replaced.map(brief));
        let edited = Edited { success: true, run_id, path, cell, replaced };
        Ok(Answer { outcome: Some(Outcome::Success), ..Done::Edited(edited).into() })
    }
}

impl EditNotebook {
    /// With the text that the user is asked to allow.
    fn plan(&self, notebook: &Notebook) -> Result<(Plan, String)> {
        let source = self.checked_source()?;
        let cell = self.cell_in(notebook)?;
        let index = cell.map_or(notebook.total, |cell| cell.index);
        let shown = |verb: &str, text: &str| {
            format!(
                "# {verb} cell {index} of {}\n{text}",
                notebook.path.replace(char::is_control, " ")
            )
        };
        let cell_type = self.r#type.map(|it| match it {
            CellType::Code => "code",
            CellType::Markdown => "markdown",
        });
        let edit = |edit| Plan::Edit { edit, replaced: None };
        let refuse = |message: String| Err(Error::invalid_argument(message));
        match (self.action, cell) {
            (Action::Insert, _) => {
                let insert = CellEdit::Insert {
                    before: cell.map(|cell| cell.id.clone()),
                    index: cell.map(|cell| cell.index),
                    cell_type: cell_type.unwrap_or("code").to_owned(),
                    source: source.to_owned(),
                };
                Ok((edit(insert), shown("Insert", source)))
            }
            (_, None) => refuse("Give the cell's `index` and `expected_id`.".to_owned()),
            (_, Some(cell)) if cell_type.is_some_and(|it| it != cell.cell_type) => refuse(format!(
                "Cell {index} is {}, and a cell keeps its type. Insert a new one, and delete this.",
                cell.cell_type
            )),
            (Action::Replace, Some(cell)) => {
                let edit = CellEdit::Replace { id: cell.id.clone(), source: source.to_owned() };
                let replaced = self.expected_id.is_none().then(|| cell.source.clone());
                Ok((Plan::Edit { edit, replaced }, shown("Replace", source)))
            }
            (Action::Delete, Some(cell)) => {
                Ok((edit(CellEdit::Delete { id: cell.id.clone() }), shown("Delete", &cell.source)))
            }
            (Action::Run, Some(cell)) if cell.cell_type != "code" || !has_code(&cell.source) => {
                refuse(format!("Cell {index} holds no code to run."))
            }
            (Action::Run, Some(cell)) => Ok((Plan::Run(cell.clone()), shown("Run", &cell.source))),
        }
    }

    fn checked_source(&self) -> Result<&str> {
        let takes_source = matches!(self.action, Action::Insert | Action::Replace);
        let why = match self.source.as_deref() {
            None if takes_source => "Give the cell's whole `source`.",
            Some(_) if !takes_source => {
                "`source` is for insert and replace. To run new code, replace the cell first."
            }
            Some(source) if has_cut(source) => {
                "`source` holds our mark for a cut, so the cell would lose that part. Give the \
                 whole source, or insert a new cell."
            }
            source => return Ok(source.unwrap_or_default()),
        };
        Err(Error::invalid_argument(why))
    }

    /// `None` stands for the end of the notebook.
    fn cell_in<'a>(&self, notebook: &'a Notebook) -> Result<Option<&'a Cell>> {
        let Notebook { path, total, cells, .. } = notebook;
        let with_id = |id: &str| cells.iter().find(|cell| cell.id == id);
        let why = match (self.index, self.expected_id.as_deref().map(|id| (id, with_id(id)))) {
            (Some(index), Some((id, Some(cell)))) if cell.index != index => {
                format!("The cell `{id}` is at index {} now, not {index}.", cell.index)
            }
            (_, Some((_, Some(cell)))) => return Ok(Some(cell)),
            (_, Some((id, None))) => format!(
                "No cell of {path} has the id `{id}` now: it was edited or deleted. Read the \
                 notebook again."
            ),
            (None, None) => return Ok(None),
            (Some(index), None) if index < total + usize::from(self.action == Action::Insert) => {
                return Ok(cells.get(index));
            }
            (Some(_), None) => format!("`index` counts from 0, and {path} has {total} cells."),
        };
        Err(Error::invalid_argument(format!("{why} Nothing was changed or run.")))
    }
}

/// Lines that begin with `#|` are a chunk's options.
fn has_code(source: &str) -> bool {
    source.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with("#|"))
}

async fn kernel_of(call: &SessionCall, notebook: &OpenNotebook) -> Result<Arc<dyn Session>> {
    let OpenNotebook { path, session, .. } = notebook;
    let Some(own) = session.as_ref().map(|session| session.id()) else {
        let message = format!("{path} has no running kernel. Ask the user to start it.");
        return Err(Error::new(ErrorCode::NoActiveRuntime, message));
    };
    if call.session_id().is_some_and(|named| named != own) {
        let message =
            format!("{path} runs in the session `{own}`, so nothing was run. Pass that id.");
        return Err(Error::invalid_argument(message));
    }
    call.live
        .router
        .pick(Route { session_id: Some(own), agent_folders: &[], may_change: true })
        .await
}
