//! One short row for a column.

use probes::tables::{Commonest, Profile};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;
use toolkit::text::cut_end;

use super::details::{as_text, rounded};

pub const FIELDS: [&str; 8] =
    ["column", "type", "missing", "distinct", "min", "median", "mean", "max"];
const DIGITS: usize = 4;
const EXTREME_DIGITS: usize = 7;
const SECONDS_IN: [(&str, f64); 5] =
    [("secs", 1.0), ("mins", 60.0), ("hours", 3600.0), ("days", 86_400.0), ("weeks", 604_800.0)];
const MOST_COMMONEST: usize = 3;
const LONGEST_TEXT: usize = 60;

#[skip_serializing_none]
#[derive(Default, PartialEq, Serialize)]
struct Remarks {
    label: Option<String>,
    unit: Option<String>,
    commonest: Option<Vec<(Value, u64)>>,
    error: Option<String>,
}

/// The `FIELDS` up to the last that applies, and then any remarks.
pub fn row(column: &Profile) -> Vec<Value> {
    let Profile { schema, missing, distinct, min, max, mean, .. } = column;
    let meaning = &schema.meaning;
    let figure = |cell: Option<&Value>, digits| match cell {
        Some(cell) => shortest(&in_unit(cell, meaning.unit.as_deref()), digits),
        None => Value::Null,
    };
    let mut row = vec![
        json!(schema.name),
        json!(meaning.class.as_ref().unwrap_or(&schema.type_name)),
        json!(missing),
        json!(distinct),
        figure(min.as_ref(), EXTREME_DIGITS),
        figure(column.median(), DIGITS),
        figure(mean.as_ref(), DIGITS),
        figure(max.as_ref(), EXTREME_DIGITS),
    ];
    row.truncate(row.iter().rposition(|cell| !cell.is_null()).map_or(0, |last| last + 1));

    let is_counted = min.is_none() || meaning.value_labels.is_some();
    let commonest = column.commonest.iter().flatten().take(MOST_COMMONEST);
    let commonest = Vec::from_iter(commonest.map(|each| (named(each, column), each.count)));
    let remarks = Remarks {
        label: meaning.label.as_deref().map(|label| cut_end(label, LONGEST_TEXT)),
        unit: meaning.unit.clone(),
        commonest: (is_counted && !commonest.is_empty()).then_some(commonest),
        error: schema.error.clone(),
    };
    if remarks != Remarks::default() {
        row.push(json!(remarks));
    }
    row
}

/// A duration as a number of its column's unit: 41 days rather than `PT3542400S`.
fn in_unit(cell: &Value, unit: Option<&str>) -> Value {
    let amount = || {
        let (_, length) = SECONDS_IN.iter().find(|(name, _)| Some(*name) == unit)?;
        let seconds: f64 = cell.as_str()?.strip_suffix('S')?.replacen("PT", "", 1).parse().ok()?;
        Some(seconds / length)
    };
    amount().map_or_else(|| cell.clone(), Value::from)
}

/// Rounded, and a whole number without its `.0`.
fn shortest(figure: &Value, digits: usize) -> Value {
    let figure = rounded(figure, digits);
    let whole = if figure.is_f64() { as_text(&figure).parse::<i64>().ok() } else { None };
    whole.map_or(figure, Value::from)
}

fn named(Commonest { value, .. }: &Commonest, column: &Profile) -> Value {
    let mut labels = column.schema.meaning.value_labels.iter().flatten();
    match labels.find(|(code, _)| code == value) {
        Some((code, label)) => format!("{} {}", as_text(code), cut_end(label, LONGEST_TEXT)).into(),
        None => value.clone(),
    }
}
