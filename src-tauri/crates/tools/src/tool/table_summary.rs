use probes::tables::{ColumnKind, Profile, Summary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use session::{Error, ErrorCode, Result, Session, did_you_mean};
use toolkit::{Answer, Note, Reads, Tool, budget};

use crate::call::SessionCall;

/// No column's schema and profile take fewer bytes, so no more are profiled than might fit.
const SMALLEST_COLUMN: usize = 250;
const SAMPLE_NOTE: &str = "missing, min, max, mean and true or false counts cover all rows. The \
    other figures and counts are of sampled_rows rows; positron_table_query gives exact ones.";
const CUT_NOTE: &str = "Some columns are left out. For more, ask for one table with its \
    next_offset as `offset`, or name them in `columns`.";

/// Profiles data frames: size, column types, missing and distinct counts, quartiles and commonest
/// values.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Table summary")]
pub struct TableSummary {
    /// Variable names.
    #[schemars(length(min = 1, max = 25))]
    names: Vec<String>,
    /// Default: all.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    columns: Vec<String>,
    /// Columns to skip.
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize)]
pub struct Summaries {
    tables: Vec<Value>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<Note>,
}

struct Table {
    /// The fields that are about the whole table.
    head: Map<String, Value>,
    /// From `offset` on: a schema each, and a profile if there is one.
    columns: Vec<(Value, Option<Value>)>,
    /// How many columns the call asked for, before `offset` and on later pages too.
    wanted: usize,
}

impl Tool for TableSummary {
    const NAME: &str = "positron_table_summary";
    type Output = Summaries;
}

impl Reads<SessionCall> for TableSummary {
    async fn run(self, call: &SessionCall) -> Result<Answer<Summaries>> {
        let session = call.session().await?;
        let tables = match by_probe(call, &*session, &self).await {
            Err(error) if error.code == ErrorCode::Unsupported => {
                call.within_timeout(|_| by_backend(&*session, &self)).await?
            }
            probed => probed?,
        };
        Ok(budget::fit(call.budget(), |columns| render(&tables, self.offset, columns)).into())
    }
}

fn render(tables: &[Table], offset: usize, most_columns: usize) -> Summaries {
    let mut is_cut = false;
    let items = tables.iter().map(|table| {
        // With no column at all, `next_offset` would never advance.
        let shown = &table.columns[..table.columns.len().min(most_columns.max(1))];
        let mut item = Value::Object(table.head.clone());
        item["column_schemas"] = shown.iter().map(|(schema, _)| schema.clone()).collect();
        item["column_profiles"] = shown.iter().filter_map(|(_, profile)| profile.clone()).collect();
        if offset + shown.len() < table.wanted {
            item["next_offset"] = (offset + shown.len()).into();
            is_cut = true;
        }
        item
    });
    let (items, mut note) = (items.collect(), None);
    if tables.iter().any(|table| table.head.contains_key("sampled_rows")) {
        Note::add(&mut note, SAMPLE_NOTE);
    }
    if is_cut {
        Note::add(&mut note, CUT_NOTE);
    }
    Summaries { tables: items, truncated: is_cut, note }
}

async fn by_probe(
    call: &SessionCall,
    session: &dyn Session,
    arguments: &TableSummary,
) -> Result<Vec<Table>> {
    let TableSummary { names, columns, offset } = arguments;
    let most_columns = call.budget() / SMALLEST_COLUMN + 1;
    call.probe(session, |cancel| async move {
        let mut tables = Vec::new();
        for key in names {
            let name = variable_name(key);
            let summary =
                probes::tables::summarise(session, &name, columns, *offset, most_columns, &cancel);
            tables.push(from_summary(&name, key, summary.await?, columns));
        }
        Ok(tables)
    })
    .await
}

/// Positron's access keys for Python are JSON, and they name a variable as well as its name does.
fn variable_name(key: &str) -> String {
    let parsed: Value = serde_json::from_str(key).unwrap_or_default();
    parsed["data"].as_str().unwrap_or(key).to_owned()
}

fn from_summary(name: &str, access_key: &str, summary: Summary, named: &[String]) -> Table {
    let Summary { num_rows, num_columns, index_columns, sampled_rows, columns } = summary;
    let head = known_fields(json!({
        "name": name,
        "access_key": access_key,
        "num_rows": num_rows,
        "num_columns": num_columns,
        "index_columns": (!index_columns.is_empty()).then_some(index_columns),
        "sampled_rows": sampled_rows,
    }));
    let columns = columns.iter().map(|column| (schema(column), Some(profile(column, num_rows))));
    let wanted = if named.is_empty() { num_columns } else { named.len() };
    Table { head, columns: columns.collect(), wanted }
}

fn schema(Profile { schema, .. }: &Profile) -> Value {
    Value::Object(known_fields(json!({
        "column_name": schema.name,
        "column_index": schema.position,
        "type_name": schema.type_name,
        "type_display": schema.kind,
        "timezone": schema.time_zone.as_ref().filter(|zone| !zone.is_empty()),
    })))
}

fn profile(column: &Profile, num_rows: u64) -> Value {
    let (stats_name, stats) = stats(column, num_rows);
    let summary_stats = json!({"type_display": column.schema.kind, stats_name: stats});
    Value::Object(known_fields(json!({
        "column_name": column.schema.name,
        "type_display": column.schema.kind,
        "summary_stats": column.error.is_none().then_some(summary_stats),
        "missing": column.missing,
        "distinct": column.distinct,
        "quartiles": column.quartiles.as_ref().map(|all| all.each_ref().map(rounded)),
        "commonest": column.commonest,
        "error": column.error,
    })))
}

/// By Positron's names, and like Positron with the figures of numbers as text.
fn stats(column: &Profile, num_rows: u64) -> (&'static str, Value) {
    let Profile { schema, distinct, min, max, mean, trues, .. } = column;
    let median = column.quartiles.as_ref().map(|[_, median, _]| median);
    let numbers = || {
        json!({
            "min_value": min.as_ref().and_then(as_text),
            "max_value": max.as_ref().and_then(as_text),
            "mean": mean.as_ref().and_then(|mean| as_text(&rounded(mean))),
            "median": median.and_then(|median| as_text(&rounded(median))),
            "stdev": column.stdev.as_ref().and_then(|stdev| as_text(&rounded(stdev))),
        })
    };
    let dates = || {
        json!({
            "num_unique": distinct,
            "min_date": min,
            "mean_date": mean,
            "median_date": median,
            "max_date": max,
        })
    };
    match schema.kind {
        ColumnKind::Integer
        | ColumnKind::Floating
        | ColumnKind::Decimal
        | ColumnKind::Interval
        | ColumnKind::Time => ("number_stats", numbers()),
        ColumnKind::Date => ("date_stats", dates()),
        ColumnKind::Datetime => ("datetime_stats", dates()),
        ColumnKind::String => {
            ("string_stats", json!({"num_empty": column.empty, "num_unique": distinct}))
        }
        ColumnKind::Boolean => {
            let others = trues.unwrap_or(0) + column.missing.unwrap_or(0);
            let falses = num_rows.saturating_sub(others);
            ("boolean_stats", json!({"true_count": trues, "false_count": falses}))
        }
        ColumnKind::Object => ("other_stats", json!({"num_unique": distinct})),
    }
}

/// To ten digits: the rest of a computed figure is noise that takes room.
fn rounded(value: &Value) -> Value {
    let Some(number) = value.as_f64().filter(|number| number.fract() != 0.0) else {
        return value.clone();
    };
    format!("{number:.9e}").parse().unwrap_or(number).into()
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        number => Some(number.to_string().trim_end_matches(".0").to_owned()),
    }
}

fn known_fields(object: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = object else { return Map::new() };
    fields.retain(|_, value| !value.is_null());
    fields
}

/// For a session in which no probe can run: the figures that its backend has.
async fn by_backend(session: &dyn Session, arguments: &TableSummary) -> Result<Vec<Table>> {
    let variables = session.variables(&[]).await?;
    let mut tables = Vec::new();
    for name in &arguments.names {
        let found = variables.iter().find(|v| v.display_name == *name || v.access_key == *name);
        let variable = found.ok_or_else(|| {
            let near = did_you_mean(name, variables.iter().map(|v| v.display_name.as_str()));
            let message = format!("There is no variable `{name}`.{near} See positron_variables.");
            Error::new(ErrorCode::VariableNotFound, message)
        })?;
        let summary = session.table_summary(&variable.access_key).await?;
        let (schemas, profiles) =
            (parsed(&summary.column_schemas), parsed(&summary.column_profiles));
        let schemas = chosen(schemas, &arguments.columns, name)?;
        let wanted = schemas.len();
        // A column whose figures failed has no profile, so the two lists need not line up.
        let with_profile = |schema: Value| {
            let profile = profiles.iter().find(|each| each["column_name"] == schema["column_name"]);
            (schema, profile.cloned())
        };
        let head = known_fields(json!({
            "name": variable.display_name,
            "access_key": variable.access_key,
            "num_rows": summary.num_rows,
            "num_columns": summary.num_columns,
        }));
        let columns = schemas.into_iter().skip(arguments.offset).map(with_profile).collect();
        tables.push(Table { head, columns, wanted });
    }
    Ok(tables)
}

fn parsed(documents: &[String]) -> Vec<Value> {
    documents.iter().filter_map(|document| serde_json::from_str(document).ok()).collect()
}

fn chosen(schemas: Vec<Value>, columns: &[String], table: &str) -> Result<Vec<Value>> {
    if columns.is_empty() {
        return Ok(schemas);
    }
    let find = |column: &String| {
        schemas.iter().find(|schema| schema["column_name"] == **column).cloned().ok_or_else(|| {
            let near =
                did_you_mean(column, schemas.iter().filter_map(|s| s["column_name"].as_str()));
            Error::new(
                ErrorCode::ColumnNotFound,
                format!("`{table}` has no column `{column}`.{near}"),
            )
        })
    };
    columns.iter().map(find).collect()
}
