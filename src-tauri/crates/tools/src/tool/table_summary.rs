mod backend;
mod brief;
pub(crate) mod details;
mod profile;

use probes::tables::{Place, Profile, Summary, Wanted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;
use session::{ErrorCode, Result, Session};
use toolkit::{Answer, NamedValue, Note, Reads, SafeFields, budget};

use self::details::secret_texts;
use self::profile::{ColumnProfile, ColumnSchema};
use crate::aggregates::PrivateTable;
use crate::call::SessionCall;

/// No column takes fewer bytes, so no more are profiled than might fit.
const SMALLEST_COLUMN: usize = 250;
const SMALLEST_BRIEF_COLUMN: usize = 40;
/// How many levels or value labels a column shows, and how many if it was asked for by name.
const MOST_LABELS: usize = 30;
const MOST_LABELS_OF_NAMED: usize = 200;
const MOST_COMMONEST: usize = 5;
const PRIVATE_NOTE: &str = "Data is private: extremes, rare values, and figures that would tell of \
    few rows are left out or null.";
const RENAMED_NOTE: &str = "V1, V2 and so on stand for column names that may be values.";
const SAMPLE_NOTE: &str = "missing, min, max, mean and true or false counts cover all rows. The \
    other figures and counts are of sampled_rows rows; positron_table_query gives exact ones.";
const CUT_NOTE: &str = "Some columns are left out. For more, ask for one table with its \
    next_offset as `offset`, or name them in `columns`.";
const LAZY_NOTE: &str = "A lazy table's rows were not read. positron_table_query gives rows, counts \
    and figures.";

/// Profiles tables: size, column types and labels, missing and distinct counts, quartiles and
/// commonest values.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Table summary")]
pub struct TableSummary {
    /// Variable names.
    #[schemars(length(min = 1, max = 25))]
    names: Vec<String>,
    /// Child names below each.
    #[serde(default)]
    #[schemars(length(max = 32))]
    path: Vec<String>,
    /// Default: all.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    columns: Vec<String>,
    /// Columns to skip.
    #[serde(default)]
    offset: usize,
    /// One short row a column. Best for a first look.
    #[serde(default)]
    brief: bool,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Summaries {
    /// What the cells of a brief row are.
    fields: Option<[&'static str; 8]>,
    tables: Vec<ShownTable>,
    truncated: bool,
    note: Option<Note>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct ShownTable {
    #[serde(flatten)]
    head: Head,
    column_schemas: Option<Vec<Value>>,
    column_profiles: Option<Vec<Value>>,
    columns: Option<Vec<Vec<Value>>>,
    next_offset: Option<usize>,
}

/// What is about the whole table.
#[skip_serializing_none]
#[derive(Clone, Default, Serialize)]
struct Head {
    name: String,
    access_key: Option<String>,
    path: Option<Vec<String>>,
    lazy: Option<bool>,
    num_rows: Option<u64>,
    num_columns: usize,
    index_columns: Option<Vec<String>>,
    sampled_rows: Option<u64>,
}

struct Table {
    head: Head,
    /// From `offset` on.
    columns: Vec<Column>,
    /// How many columns the call asked for, before `offset` and on later pages too.
    wanted: usize,
    is_renamed: bool,
    named_values: Vec<NamedValue>,
}

enum Column {
    /// A schema and a profile: ours, or as the backend gave them.
    Full(Value, Option<Value>),
    Brief(Vec<Value>),
}

impl Reads<SessionCall> for TableSummary {
    const NAME: &str = "positron_table_summary";
    const SAFE: SafeFields = &[
        "fields truncated note",
        "tables: name access_key path lazy num_rows num_columns index_columns sampled_rows",
        "tables: columns next_offset",
        "tables.columns: label unit commonest error",
        "tables.column_schemas: column_name column_index type_name type_display timezone",
        "tables.column_schemas: class label unit levels more_levels ordered more_value_labels",
        "tables.column_schemas.value_labels: *",
        "tables.column_profiles: column_name type_display missing distinct quartiles error",
        "tables.column_profiles.commonest: value count",
        "tables.column_profiles.summary_stats: type_display",
        "tables.column_profiles.summary_stats.*: mean median stdev mean_date median_date",
        "tables.column_profiles.summary_stats.*: num_unique num_empty true_count false_count",
    ];
    type Output = Summaries;

    async fn run(self, call: &SessionCall) -> Result<Answer<Summaries>> {
        let session = call.session().await?;
        let is_private = call.settings.private_data;
        let tables = match self.by_probe(call, &*session).await {
            Err(error) if error.code == ErrorCode::Unsupported && !is_private => {
                call.within_timeout(|_| backend::tables(&*session, &self)).await?
            }
            probed => probed?,
        };
        let body = budget::fit(call.budget(), |columns| self.render(&tables, columns, is_private));
        let named_values = tables.into_iter().flat_map(|table| table.named_values).collect();
        Ok(Answer { named_values, ..body.into() })
    }
}

impl TableSummary {
    async fn by_probe(&self, call: &SessionCall, session: &dyn Session) -> Result<Vec<Table>> {
        let smallest = if self.brief { SMALLEST_BRIEF_COLUMN } else { SMALLEST_COLUMN };
        let most_columns = call.budget() / smallest + 1;
        call.probe(session, |cancel| async move {
            let mut tables = Vec::new();
            for key in &self.names {
                let mut place = Place::new(key, &self.path);
                let (columns, offset) = (self.columns.as_slice(), self.offset);
                let mut is_renamed = false;
                let mut summary = if call.settings.private_data {
                    let table = PrivateTable::open(call, session, place, &cancel).await?;
                    (place, is_renamed) = (table.place.clone(), table.is_renamed());
                    table.summarise(columns, offset, most_columns).await?
                } else {
                    let most_commonest = MOST_COMMONEST;
                    let wanted = Wanted { columns, offset, most_columns, most_commonest };
                    place.summarise(session, wanted, &cancel).await?
                };
                let commonest = summary.columns.iter_mut().filter_map(|it| it.commonest.as_mut());
                commonest.for_each(|values| values.truncate(MOST_COMMONEST));
                tables.push(Table { is_renamed, ..self.table(place, key, summary) });
            }
            Ok(tables)
        })
        .await
    }

    fn table(&self, Place { name, path }: Place, key: &str, summary: Summary) -> Table {
        let Summary { num_rows, num_columns, index_columns, sampled_rows, columns } = summary;
        let head = Head {
            name,
            access_key: (!self.brief).then(|| key.to_owned()),
            path: (!path.is_empty()).then_some(path),
            lazy: num_rows.is_none().then_some(true),
            num_rows,
            num_columns,
            index_columns: (!index_columns.is_empty()).then_some(index_columns),
            sampled_rows,
        };
        let named_values = columns.iter().flat_map(secrets_in).collect();
        let columns = columns.iter().map(|column| self.column(column, num_rows)).collect();
        let wanted = if self.columns.is_empty() { num_columns } else { self.columns.len() };
        Table { head, columns, wanted, is_renamed: false, named_values }
    }

    fn column(&self, column: &Profile, num_rows: Option<u64>) -> Column {
        if self.brief {
            return Column::Brief(brief::row(column));
        }
        let most_labels = if self.columns.is_empty() { MOST_LABELS } else { MOST_LABELS_OF_NAMED };
        let profile = num_rows.map(|num_rows| json!(ColumnProfile::of(column, num_rows)));
        Column::Full(json!(ColumnSchema::of(&column.schema, most_labels)), profile)
    }

    fn render(&self, tables: &[Table], most_columns: usize, is_private: bool) -> Summaries {
        // With no column at all, `next_offset` would never advance.
        let shown =
            Vec::from_iter(tables.iter().map(|table| self.show(table, most_columns.max(1))));
        let truncated = shown.iter().any(|table| table.next_offset.is_some());
        let mut note = None;
        if is_private {
            Note::add(&mut note, PRIVATE_NOTE);
        }
        if tables.iter().any(|table| table.is_renamed) {
            Note::add(&mut note, RENAMED_NOTE);
        }
        if tables.iter().any(|table| table.head.sampled_rows.is_some()) {
            Note::add(&mut note, SAMPLE_NOTE);
        }
        if tables.iter().any(|table| table.head.lazy.is_some()) {
            Note::add(&mut note, LAZY_NOTE);
        }
        if truncated {
            Note::add(&mut note, CUT_NOTE);
        }
        Summaries { fields: self.brief.then_some(brief::FIELDS), tables: shown, truncated, note }
    }

    fn show(&self, table: &Table, most_columns: usize) -> ShownTable {
        let (mut schemas, mut profiles, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for column in table.columns.iter().take(most_columns) {
            match column {
                Column::Full(schema, profile) => {
                    schemas.push(schema.clone());
                    profiles.extend(profile.clone());
                }
                Column::Brief(row) => rows.push(row.clone()),
            }
        }
        let next_offset = self.offset + schemas.len() + rows.len();
        ShownTable {
            head: table.head.clone(),
            column_schemas: (!self.brief).then_some(schemas),
            column_profiles: (!self.brief).then_some(profiles),
            columns: self.brief.then_some(rows),
            next_offset: (next_offset < table.wanted).then_some(next_offset),
        }
    }
}

fn secrets_in(Profile { schema, commonest, min, max, .. }: &Profile) -> Vec<NamedValue> {
    let commonest = commonest.iter().flatten().map(|each| &each.value);
    let levels = schema.meaning.levels.iter().flatten();
    secret_texts(schema, commonest.chain(levels).chain(min).chain(max))
}
