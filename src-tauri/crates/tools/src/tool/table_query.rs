use probes::tables::{ColumnKind, Page, Place, Query, Schema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_with::skip_serializing_none;
use session::Result;
use toolkit::text::has_cut;
use toolkit::{Answer, Note, Reads, SafeFields, budget};

use super::table_summary::details::{Details, secret_texts};
use crate::aggregates::PrivateTable;
use crate::call::SessionCall;

/// Beyond so many columns or value labels, only the labels of the codes on the page are given.
const FEW: usize = 12;
const MOST_LEVELS: usize = 20;

/// Reads rows of a data frame, matrix or lazy table: select, filter, group, aggregate, sort and
/// page, with no code. Missing values match only is_missing and sort last.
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
    column_details: Option<Map<String, Value>>,
    rows: Vec<Vec<Value>>,
    total_rows: Option<usize>,
    truncated: bool,
    next_offset: Option<usize>,
    note: Option<Note>,
}

impl Reads<SessionCall> for TableQuery {
    const NAME: &str = "positron_table_query";
    const SAFE: SafeFields = &[
        "columns column_types rows total_rows truncated next_offset note",
        "column_details.*: class label unit levels more_levels ordered more_value_labels",
        "column_details.*.value_labels: *",
    ];
    type Output = Rows;

    async fn run(self, call: &SessionCall) -> Result<Answer<Rows>> {
        let (session, query, room) = (&*call.session().await?, &self.query, call.budget());
        let work = |cancel| async move {
            if !call.settings.private_data {
                return probes::tables::query(session, query, room, &cancel).await;
            }
            let place = Place::new(&query.name, &query.path);
            PrivateTable::open(call, session, place, &cancel).await?.query(query).await
        };
        let page = call.probe(session, work).await?;

        // Rows give way first, as they can be paged. Columns give way only to fit one row.
        let all_columns = page.columns.len();
        let whole_rows =
            budget::fit(room, |rows| render(&page, query.offset, rows.max(1), all_columns));
        let body = if budget::size(&whole_rows) <= room {
            whole_rows
        } else {
            budget::fit(room, |columns| render(&page, query.offset, 1, columns.max(1)))
        };
        // To name a column is to ask for its values.
        if !query.columns.is_empty() || !query.group_by.is_empty() {
            return Ok(Answer { asked_for: &["rows"], ..body.into() });
        }
        let named_values = page.columns.iter().enumerate().flat_map(|(position, column)| {
            secret_texts(column, body.rows.iter().filter_map(|row| row.get(position)))
        });
        let settings = body.rows.iter().flat_map(|row| toolkit::secrets_in_row(row));
        Ok(Answer { named_values: named_values.chain(settings).collect(), ..body.into() })
    }
}

fn render(page: &Page, offset: usize, most_rows: usize, most_columns: usize) -> Rows {
    let columns = &page.columns[..page.columns.len().min(most_columns)];
    let rows = page.rows.iter().take(most_rows);
    let rows: Vec<_> = rows.map(|row| row[..row.len().min(most_columns)].to_vec()).collect();
    let next_offset = offset + rows.len();
    let has_more_rows =
        page.total_rows.is_none_or(|total| next_offset < total) && !columns.is_empty();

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
    let truncated = note.is_some();
    page.notes.iter().for_each(|each| Note::add(&mut note, each));
    Rows {
        columns: columns.iter().map(|column| column.name.clone()).collect(),
        column_types: columns.iter().map(|column| column.kind).collect(),
        column_details: column_details(columns, &rows),
        rows,
        total_rows: page.total_rows,
        truncated,
        next_offset: has_more_rows.then_some(next_offset),
        note,
    }
}

/// By name, for the columns whose cells do not speak for themselves.
fn column_details(columns: &[Schema], rows: &[Vec<Value>]) -> Option<Map<String, Value>> {
    let mut all = Map::new();
    for (position, Schema { name, meaning, .. }) in columns.iter().enumerate() {
        let are_few = columns.len().max(meaning.value_labels.as_ref().map_or(0, Vec::len)) <= FEW;
        let is_on_page = |code: &Value| rows.iter().any(|row| row.get(position) == Some(code));
        let mut details =
            Details::of(meaning).with_value_labels(meaning, |_, code| are_few || is_on_page(code));
        if meaning.ordered == Some(true) {
            details = details.with_levels(meaning, MOST_LEVELS);
        }
        if details != Details::default() {
            all.insert(name.clone(), json!(details));
        }
    }
    (!all.is_empty()).then_some(all)
}

fn is_shortened(cell: &Value) -> bool {
    cell.as_str().is_some_and(has_cut) || cell.get("preview").is_some()
}
