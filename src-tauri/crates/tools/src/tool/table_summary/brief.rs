//! One short row for a column.

use probes::tables::{ColumnKind, Commonest, Profile};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::details::{as_text, rounded};

pub const FIELDS: [&str; 8] =
    ["column", "type", "missing", "distinct", "min", "median", "mean", "max"];
const DIGITS: usize = 4;
const EXTREME_DIGITS: usize = 7;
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
    let mut row = vec![
        json!(schema.name),
        json!(meaning.class.as_ref().unwrap_or(&schema.type_name)),
        json!(missing),
        json!(distinct),
        json!(min.as_ref().map(|min| rounded(min, EXTREME_DIGITS))),
        json!(column.median().map(|median| rounded(median, DIGITS))),
        json!(mean.as_ref().map(|mean| rounded(mean, DIGITS))),
        json!(max.as_ref().map(|max| rounded(max, EXTREME_DIGITS))),
    ];
    row.truncate(row.iter().rposition(|cell| !cell.is_null()).map_or(0, |last| last + 1));

    let is_counted = min.is_none() || meaning.value_labels.is_some();
    let commonest = column.commonest.iter().flatten().take(MOST_COMMONEST);
    let commonest = Vec::from_iter(commonest.map(|each| (named(each, column), each.count)));
    let remarks = Remarks {
        label: meaning.label.as_deref().map(shortened),
        // A duration's figures say their own unit.
        unit: meaning.unit.clone().filter(|_| schema.kind != ColumnKind::Interval),
        commonest: (is_counted && !commonest.is_empty()).then_some(commonest),
        error: schema.error.clone(),
    };
    if remarks != Remarks::default() {
        row.push(json!(remarks));
    }
    row
}

fn named(Commonest { value, .. }: &Commonest, column: &Profile) -> Value {
    let mut labels = column.schema.meaning.value_labels.iter().flatten();
    match labels.find(|(code, _)| code == value) {
        Some((code, label)) => format!("{} {}", as_text(code), shortened(label)).into(),
        None => value.clone(),
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
