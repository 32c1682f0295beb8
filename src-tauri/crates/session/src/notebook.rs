//! A notebook's cells, and changes to them. A Quarto document's cells are its code chunks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{CodeError, Error, Stream};

/// Which cells to read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CellRange {
    /// By default, the notebook in front.
    pub path: Option<String>,
    pub first: usize,
    pub count: usize,
    pub with_outputs: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Notebook {
    pub path: String,
    /// Its kernel, if that is running.
    pub session_id: Option<String>,
    pub total: usize,
    pub selected: Option<usize>,
    /// Fewer than were asked for, if they are very large.
    pub cells: Vec<Cell>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Cell {
    pub index: usize,
    /// In Positron it stays the same when the cell is moved, and changes with its source.
    pub id: String,
    /// `code`, `markdown` or `raw`.
    pub cell_type: String,
    pub source: String,
    /// `running` or `pending`.
    pub status: Option<String>,
    pub execution_count: Option<u64>,
    pub outputs: Vec<CellOutput>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CellOutput {
    Stream {
        stream: Stream,
        text: String,
    },
    Error {
        error: CodeError,
    },
    /// By MIME type, as Jupyter has it. An image that was too much to send is empty.
    Display {
        data: BTreeMap<String, String>,
    },
}

/// Cells go by `id`, because the user can move them at any moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum CellEdit {
    /// Before the cell `before`; failing that, at `index`; failing that, at the end.
    Insert {
        before: Option<String>,
        index: Option<usize>,
        cell_type: String,
        source: String,
    },
    Replace {
        id: String,
        source: String,
    },
    Delete {
        id: String,
    },
    /// Puts a deleted chunk back with its header, between the texts that were around it.
    Restore {
        index: usize,
        before: String,
        text: String,
        after: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct EditedCell {
    /// As it is now, or was before its deletion.
    pub cell: Cell,
    pub undo: CellEdit,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct CellAddress {
    pub path: String,
    pub id: String,
}

pub fn editing_needs_positron() -> Error {
    Error::unsupported(
        "Changing or running a notebook's cells needs Positron, and this session is a kernel \
         outside it. Run code with positron_execute, and give the user the text for the cell.",
    )
}
