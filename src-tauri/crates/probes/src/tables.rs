//! Queries and summaries of tables.
//!
//! Whatever does not need the rows is decided here, once for every language and library.

mod operand;
mod place;
mod python;
mod query;
mod schema;

pub use place::{Layout, Place};
pub use query::*;
pub use schema::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Result, Session};
use tokio_util::sync::CancellationToken;

use crate::{BINDINGS, Program, VALUES};

pub(crate) const TABLE: Program = Program::new(
    "table",
    concat!(
        include_str!("r/table.R"),
        include_str!("r/table_column.R"),
        include_str!("r/table_schema.R"),
        include_str!("r/table_arrow.R"),
        include_str!("r/table_lazy.R"),
    ),
    include_str!("python/table.py"),
    &[&BINDINGS, &VALUES, &python::SCALE],
);

pub(crate) const TABLES: Program = Program::new(
    "tables",
    concat!(
        include_str!("r/table_filter.R"),
        include_str!("r/table_query.R"),
        include_str!("r/table_summary.R")
    ),
    include_str!("python/tables.py"),
    &[&VALUES, &TABLE, &python::READERS],
);

/// Past either limit, the figures that need sorting or hashing come from a sample.
const MOST_ROWS_READ_WHOLE: u64 = 2_000_000;
const MOST_CELLS_READ_WHOLE: u64 = 10_000_000;
const SAMPLED_ROWS: u64 = 100_000;

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Summary {
    /// Unknown for a lazy table, whose columns have no figures either.
    pub num_rows: Option<u64>,
    pub num_columns: usize,
    /// Row names or a pandas index: no part of `num_columns`, but they can be asked for by name.
    pub index_columns: Vec<String>,
    pub sampled_rows: Option<u64>,
    pub columns: Vec<Profile>,
}

/// `missing`, `min`, `max`, `mean` and `trues` are exact even where the rest is from a sample.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Profile {
    #[serde(flatten)]
    pub schema: Schema,
    pub missing: Option<u64>,
    pub distinct: Option<u64>,
    pub commonest: Option<Vec<Commonest>>,
    pub empty: Option<u64>,
    pub trues: Option<u64>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub mean: Option<Value>,
    pub stdev: Option<Value>,
    pub quartiles: Option<[Value; 3]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commonest {
    pub value: Value,
    pub count: u64,
}

impl Profile {
    pub fn median(&self) -> Option<&Value> {
        self.quartiles.as_ref().map(|[_, median, _]| median).filter(|median| !median.is_null())
    }
}

/// Up to `most_columns` of `columns` from `offset` on; of all columns if none is named.
pub struct Wanted<'a> {
    pub columns: &'a [String],
    pub offset: usize,
    pub most_columns: usize,
    pub most_commonest: usize,
}

impl Place {
    pub async fn summarise(
        &mut self,
        session: &dyn Session,
        Wanted { columns, offset, most_columns, most_commonest }: Wanted<'_>,
        cancel: &CancellationToken,
    ) -> Result<Summary> {
        let arguments = json!({
            "columns": columns,
            "offset": offset,
            "most_columns": most_columns,
            "most_commonest": most_commonest,
            "sampling": {
                "most_rows": MOST_ROWS_READ_WHOLE,
                "most_cells": MOST_CELLS_READ_WHOLE,
                "rows": SAMPLED_ROWS,
            },
        });
        self.find(session, "summarise", arguments, cancel).await
    }
}
