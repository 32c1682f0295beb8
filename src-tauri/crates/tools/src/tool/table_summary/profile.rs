//! A column's schema and figures, by Positron's names.

use probes::tables::{ColumnKind, Commonest, Profile, Schema};
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::details::{Details, as_text, rounded};

/// The rest of a computed figure is noise that takes room.
const DIGITS: usize = 10;

#[skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct ColumnSchema {
    column_name: String,
    column_index: usize,
    type_name: String,
    type_display: ColumnKind,
    timezone: Option<String>,
    #[serde(flatten)]
    details: Details,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct ColumnProfile {
    column_name: String,
    type_display: ColumnKind,
    summary_stats: Option<SummaryStats>,
    missing: Option<u64>,
    distinct: Option<u64>,
    quartiles: Option<[Value; 3]>,
    commonest: Option<Vec<Commonest>>,
    error: Option<String>,
}

#[derive(Clone, Serialize)]
struct SummaryStats {
    type_display: ColumnKind,
    #[serde(flatten)]
    stats: Stats,
}

#[derive(Clone, Serialize)]
enum Stats {
    /// Like Positron, with the figures as text.
    #[serde(rename = "number_stats")]
    Number {
        min_value: Option<String>,
        max_value: Option<String>,
        mean: Option<String>,
        median: Option<String>,
        stdev: Option<String>,
    },
    #[serde(rename = "date_stats")]
    Date(DateStats),
    #[serde(rename = "datetime_stats")]
    Datetime(DateStats),
    #[serde(rename = "string_stats")]
    String { num_empty: Option<u64>, num_unique: Option<u64> },
    #[serde(rename = "boolean_stats")]
    Boolean { true_count: Option<u64>, false_count: Option<u64> },
    #[serde(rename = "other_stats")]
    Other {
        num_unique: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        min_value: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        max_value: Option<String>,
    },
}

#[derive(Clone, Serialize)]
struct DateStats {
    num_unique: Option<u64>,
    min_date: Option<Value>,
    mean_date: Option<Value>,
    median_date: Option<Value>,
    max_date: Option<Value>,
}

impl ColumnSchema {
    pub fn of(schema: &Schema, most_labels: usize) -> Self {
        let meaning = &schema.meaning;
        Self {
            column_name: schema.name.clone(),
            column_index: schema.position,
            type_name: schema.type_name.clone(),
            type_display: schema.kind,
            timezone: schema.time_zone.clone().filter(|zone| !zone.is_empty()),
            details: Details::of(meaning)
                .with_levels(meaning, most_labels)
                .with_value_labels(meaning, |position, _| position < most_labels),
        }
    }
}

impl ColumnProfile {
    pub fn of(column: &Profile, num_rows: u64) -> Self {
        let Schema { name, kind, error, .. } = &column.schema;
        let stats = || SummaryStats { type_display: *kind, stats: stats(column, num_rows) };
        let quartiles = column.quartiles.as_ref();
        Self {
            column_name: name.clone(),
            type_display: *kind,
            summary_stats: error.is_none().then(stats),
            missing: column.missing,
            distinct: column.distinct,
            quartiles: quartiles.map(|all| all.each_ref().map(|each| rounded(each, DIGITS))),
            commonest: column.commonest.clone(),
            error: error.clone(),
        }
    }
}

fn stats(column: &Profile, num_rows: u64) -> Stats {
    let Profile { schema, distinct, min, max, mean, trues, .. } = column;
    let (min_value, max_value) = (min.as_ref().map(as_text), max.as_ref().map(as_text));
    let computed = |figure: Option<&Value>| figure.map(|figure| as_text(&rounded(figure, DIGITS)));
    let dates = || DateStats {
        num_unique: *distinct,
        min_date: min.clone(),
        mean_date: mean.clone(),
        median_date: column.median().cloned(),
        max_date: max.clone(),
    };
    match schema.kind {
        ColumnKind::Integer
        | ColumnKind::Floating
        | ColumnKind::Decimal
        | ColumnKind::Interval
        | ColumnKind::Time => Stats::Number {
            min_value,
            max_value,
            mean: computed(mean.as_ref()),
            median: computed(column.median()),
            stdev: computed(column.stdev.as_ref()),
        },
        ColumnKind::Date => Stats::Date(dates()),
        ColumnKind::Datetime => Stats::Datetime(dates()),
        ColumnKind::String => Stats::String { num_empty: column.empty, num_unique: *distinct },
        ColumnKind::Boolean => {
            let present = num_rows.saturating_sub(column.missing.unwrap_or(0));
            let false_count = trues.map(|trues| present.saturating_sub(trues));
            Stats::Boolean { true_count: *trues, false_count }
        }
        ColumnKind::Object => Stats::Other { num_unique: *distinct, min_value, max_value },
    }
}
