//! Checks a query against its table's columns, and has the session run it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Error, ErrorCode, Result, Session, did_you_mean};
use tokio_util::sync::CancellationToken;

use super::{ColumnKind, Meaning, Place, Schema, operand};

/// How many columns a query shows when it names none.
const MOST_DEFAULT_COLUMNS: usize = 100;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Query {
    /// Variable name.
    pub name: String,
    /// Child names below `name`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub path: Vec<String>,
    /// Default: all.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub columns: Vec<String>,
    /// All must hold.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub filters: Vec<Filter>,
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub group_by: Vec<String>,
    /// Named like mean_x. count with no column counts rows.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub aggregates: Vec<Aggregate>,
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub sort: Vec<Sort>,
    #[serde(default = "default_limit")]
    #[schemars(range(max = 10_000))]
    pub limit: usize,
    #[serde(default)]
    pub offset: usize,
}

fn default_limit() -> usize {
    50
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Filter {
    pub column: String,
    pub op: Op,
    /// A list for in. Dates in ISO 8601.
    #[serde(default)]
    pub value: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    In,
    Contains,
    IsMissing,
    NotMissing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Aggregate {
    // Without one, `count` counts rows.
    pub column: Option<String>,
    #[serde(rename = "fn")]
    pub function: Function,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Function {
    Count,
    Sum,
    Mean,
    Median,
    Min,
    Max,
    Sd,
    Distinct,
}

impl std::fmt::Display for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Sort {
    pub column: String,
    #[serde(default)]
    pub descending: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Page {
    #[serde(skip)]
    pub columns: Vec<Schema>,
    /// With those that a very wide table leaves out.
    #[serde(skip)]
    pub total_columns: usize,
    pub rows: Vec<Vec<Value>>,
    /// Unknown for a lazy table, unless the page reaches its end.
    pub total_rows: Option<usize>,
    #[serde(default)]
    pub notes: Vec<String>,
}

#[derive(Deserialize)]
struct Description {
    num_columns: usize,
    leading: Vec<Schema>,
    wanted: Vec<Schema>,
}

/// A column that can be sorted by and shown.
struct Output {
    schema: Schema,
    /// How the session finds it: by name, or by position in a grouped table.
    address: Value,
    /// For an aggregate, the column that it sums up.
    source: Option<String>,
}

/// What a grouped query will give.
pub struct Plan {
    /// The keys, then the aggregates. `sort` and `shown` give positions among them.
    pub columns: Vec<Schema>,
    /// True is descending.
    pub sort: Vec<(usize, bool)>,
    pub shown: Vec<usize>,
    pub notes: Vec<String>,
}

impl Place {
    pub async fn schemas(
        &self,
        session: &dyn Session,
        columns: &[String],
        cancel: &CancellationToken,
    ) -> Result<Vec<Schema>> {
        let arguments = json!({"wanted": columns, "most_columns": 0});
        Ok(self.call::<Description>(session, "describe", arguments, cancel).await?.wanted)
    }
}

/// The page holds at most one row more than fits in `max_characters`.
pub async fn query(
    session: &dyn Session,
    query: &Query,
    max_characters: usize,
    cancel: &CancellationToken,
) -> Result<Page> {
    let shows_leading = !query.is_grouped() && query.columns.is_empty();
    let arguments = json!({
        "wanted": query.source_columns(),
        "most_columns": if shows_leading { MOST_DEFAULT_COLUMNS } else { 0 },
    });
    let mut place = Place::new(&query.name, &query.path);
    let table: Description = place.find(session, "describe", arguments, cancel).await?;

    let filters = query.filters.iter().map(|f| operand::test(f, table.schema(&f.column)?));
    let filters = filters.collect::<Result<Vec<_>>>()?;
    let outputs = if query.is_grouped() { query.grouped_outputs(&table)? } else { table.outputs() };
    let sort = query.sort.iter().map(|sort| {
        let key = find_output(&outputs, &sort.column)?;
        key.schema.check_ordered("sorted")?;
        Ok(json!({"column": key.address, "descending": sort.descending}))
    });
    let sort = sort.collect::<Result<Vec<_>>>()?;
    let shown: Vec<_> = match query.columns.as_slice() {
        [] if shows_leading => outputs.iter().take(table.leading.len()).collect(),
        [] => outputs.iter().collect(),
        named => named.iter().map(|name| find_output(&outputs, name)).collect::<Result<_>>()?,
    };

    // A cell takes at least a digit and a comma.
    let most_rows = max_characters.checked_div(2 * shown.len()).map_or(0, |rows| rows + 1);
    let arguments = json!({
        "filters": filters,
        "group_by": query.group_by,
        "aggregates": query.aggregates,
        "sort": sort,
        "columns": Vec::from_iter(shown.iter().map(|output| &output.address)),
        "offset": query.offset,
        "limit": query.limit.min(most_rows),
        "max_characters": max_characters,
    });
    let mut page: Page = place.call(session, "query", arguments, cancel).await?;
    page.columns = shown.iter().map(|output| output.schema.clone()).collect();
    page.total_columns = if shows_leading { table.num_columns } else { shown.len() };
    page.notes.extend(query.unit_notes(&table));
    Ok(page)
}

impl Query {
    /// Checks a grouped query against the schemas of its `source_columns`, and asks no session.
    pub fn plan(&self, sources: Vec<Schema>) -> Result<Plan> {
        let table = Description { num_columns: 0, leading: Vec::new(), wanted: sources };
        for filter in &self.filters {
            operand::test(filter, table.schema(&filter.column)?)?;
        }
        let outputs = self.grouped_outputs(&table)?;
        let position = |output: &Output| output.address.as_u64().unwrap_or(0) as usize;
        let sort = self.sort.iter().map(|sort| {
            let key = find_output(&outputs, &sort.column)?;
            key.schema.check_ordered("sorted")?;
            Ok((position(key), sort.descending))
        });
        let named = self.columns.iter().map(|name| find_output(&outputs, name).map(position));
        let named = named.collect::<Result<Vec<_>>>()?;
        Ok(Plan {
            sort: sort.collect::<Result<_>>()?,
            shown: if named.is_empty() { (0..outputs.len()).collect() } else { named },
            notes: self.unit_notes(&table),
            columns: outputs.into_iter().map(|output| output.schema).collect(),
        })
    }

    fn unit_notes(&self, table: &Description) -> Vec<String> {
        let note = |filter: &Filter| operand::unit_note(filter, table.schema(&filter.column).ok()?);
        self.filters.iter().filter_map(note).collect()
    }

    pub fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || !self.aggregates.is_empty()
    }

    pub fn source_columns(&self) -> Vec<&String> {
        let mut names: Vec<_> = self.filters.iter().map(|filter| &filter.column).collect();
        names.extend(&self.group_by);
        names.extend(self.aggregates.iter().filter_map(|aggregate| aggregate.column.as_ref()));
        if !self.is_grouped() {
            names.extend(self.sort.iter().map(|sort| &sort.column).chain(&self.columns));
        }
        names
    }

    fn grouped_outputs(&self, table: &Description) -> Result<Vec<Output>> {
        let mut outputs: Vec<Output> = Vec::new();
        let mut add = |mut schema: Schema, source| {
            let wanted = schema.name.clone();
            for repeat in 1.. {
                if outputs.iter().all(|output| output.schema.name != schema.name) {
                    break;
                }
                schema.name = format!("{wanted}.{repeat}");
            }
            outputs.push(Output { schema, address: outputs.len().into(), source });
        };
        for name in &self.group_by {
            let key = table.schema(name)?;
            key.check_comparable("grouped")?;
            add(key.clone(), None);
        }
        for Aggregate { column, function } in &self.aggregates {
            match column {
                Some(name) => add(function.result(table.schema(name)?)?, column.clone()),
                None if *function == Function::Count => {
                    add(figure(function.to_string(), ColumnKind::Integer), None);
                }
                None => {
                    return Err(Error::invalid_argument(format!(
                        "The aggregate `{function}` needs a `column`. Only `count` can do without."
                    )));
                }
            }
        }
        Ok(outputs)
    }
}

impl Description {
    fn schema(&self, name: &str) -> Result<&Schema> {
        let found = self.wanted.iter().find(|schema| schema.name == name);
        found.ok_or_else(|| Error::new(ErrorCode::ColumnNotFound, format!("No column `{name}`.")))
    }

    fn outputs(&self) -> Vec<Output> {
        let schemas = self.leading.iter().chain(&self.wanted);
        let output = |schema: &Schema| Output {
            schema: schema.clone(),
            address: schema.name.as_str().into(),
            source: None,
        };
        schemas.map(output).collect()
    }
}

impl Function {
    fn result(self, source: &Schema) -> Result<Schema> {
        use ColumnKind::{Boolean, Decimal, Floating, Integer, Interval, Object};
        let name = format!("{self}_{}", source.name);
        let kind = match (self, source.kind) {
            (Self::Count, _) => return Ok(figure(name, Integer)),
            (Self::Distinct, _) => {
                source.check_comparable("aggregated, except by `count`,")?;
                return Ok(figure(name, Integer));
            }
            (Self::Min | Self::Max, _) => {
                source.check_ordered(&format!("aggregated by `{self}`"))?;
                let meaning = Meaning { label: None, levels: None, ..source.meaning.clone() };
                return Ok(Schema { name, meaning, ..source.clone() });
            }
            (_, Object) => return Err(source.refusal(&format!("aggregated by `{self}`"))),
            (Self::Sum, Boolean | Integer) => Integer,
            (Self::Sum, Decimal) => Decimal,
            (_, Interval) => return Ok(figure(name, Interval)),
            (_, Boolean | Integer | Floating | Decimal) => Floating,
            (_, kind) => {
                return Err(Error::invalid_argument(format!(
                    "`{self}` needs numbers, and `{}` is a {kind} column. \
                     Use count, distinct, min or max.",
                    source.name
                )));
            }
        };
        let meaning = Meaning { unit: source.meaning.unit.clone(), ..Meaning::default() };
        Ok(Schema { meaning, ..figure(name, kind) })
    }
}

/// A computed column.
fn figure(name: String, kind: ColumnKind) -> Schema {
    let (type_name, meaning) = Default::default();
    Schema { name, position: 0, kind, type_name, time_zone: None, error: None, meaning }
}

/// An aggregate also answers to the name of its column, if no other aggregate shares it.
fn find_output<'a>(outputs: &'a [Output], name: &str) -> Result<&'a Output> {
    let mut of_source = outputs.iter().filter(|output| output.source.as_deref() == Some(name));
    let only_one = of_source.next().filter(|_| of_source.next().is_none());
    outputs.iter().find(|output| output.schema.name == name).or(only_one).ok_or_else(|| {
        let names: Vec<_> = outputs.iter().map(|output| output.schema.name.as_str()).collect();
        let message = format!(
            "The grouped result has no column `{name}`. Its columns: `{}`.{}",
            names.join("`, `"),
            did_you_mean(name, names.iter().copied()),
        );
        Error::new(ErrorCode::ColumnNotFound, message)
    })
}
