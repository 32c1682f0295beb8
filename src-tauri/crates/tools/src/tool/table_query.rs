use probes::tables::{ColumnKind, Page, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use session::Result;
use toolkit::{Answer, Note, Reads, Tool, budget};

use crate::call::SessionCall;

/// How the probes mark a text or a nested value that they shortened.
const CUT_TEXT: &str = " characters left out ...]\n";

/// Reads rows of a data frame or matrix: select, filter, group, aggregate, sort and page, with no
/// code. Missing values match only is_missing and sort last.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Table query")]
pub struct TableQuery {
    #[serde(flatten)]
    query: Query,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Rows {
    columns: Vec<String>,
    column_types: Vec<ColumnKind>,
    rows: Vec<Vec<Value>>,
    total_rows: usize,
    truncated: bool,
    next_offset: Option<usize>,
    note: Option<Note>,
}

impl Tool for TableQuery {
    const NAME: &str = "positron_table_query";
    type Output = Rows;
}

impl Reads<SessionCall> for TableQuery {
    async fn run(self, call: &SessionCall) -> Result<Answer<Rows>> {
        let (session, query, room) = (&*call.session().await?, &self.query, call.budget());
        let work =
            |cancel| async move { probes::tables::query(session, query, room, &cancel).await };
        let page = call.probe(session, work).await?;

        // Rows give way first, as they can be paged. Columns give way only to fit one row.
        let all_columns = page.columns.len();
        let whole_rows =
            budget::fit(room, |rows| render(&page, query.offset, rows.max(1), all_columns));
        if budget::size(&whole_rows) <= room {
            return Ok(whole_rows.into());
        }
        Ok(budget::fit(room, |columns| render(&page, query.offset, 1, columns.max(1))).into())
    }
}

fn render(page: &Page, offset: usize, most_rows: usize, most_columns: usize) -> Rows {
    let columns = &page.columns[..page.columns.len().min(most_columns)];
    let rows = page.rows.iter().take(most_rows);
    let rows: Vec<_> = rows.map(|row| row[..row.len().min(most_columns)].to_vec()).collect();
    let next_offset = offset + rows.len();
    let has_more_rows = next_offset < page.total_rows && !columns.is_empty();

    let mut note = None;
    if has_more_rows {
        Note::add(&mut note, "For more rows, pass next_offset as `offset`.");
    }
    let (shown, all) = (columns.len(), page.total_columns);
    if shown < all {
        Note::add(
            &mut note,
            format!("These are {shown} of {all} columns: name others in `columns`."),
        );
    }
    if rows.iter().flatten().any(is_shortened) {
        Note::add(&mut note, "Long cells are cut: ask for fewer cells, or use positron_evaluate.");
    }
    let (columns, column_types) = columns.iter().cloned().unzip();
    let (total_rows, next_offset) = (page.total_rows, has_more_rows.then_some(next_offset));
    Rows { columns, column_types, rows, total_rows, truncated: note.is_some(), next_offset, note }
}

fn is_shortened(cell: &Value) -> bool {
    cell.as_str().is_some_and(|text| text.contains(CUT_TEXT)) || cell.get("preview").is_some()
}
