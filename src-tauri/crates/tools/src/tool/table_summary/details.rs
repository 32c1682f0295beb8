//! What a column's class says of its values, as summaries and queries show it.

use probes::tables::{ColumnKind, Meaning, Schema};
use serde::Serialize;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use toolkit::{NamedValue, is_secret_column, whole_secret};

#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Details {
    pub class: Option<String>,
    pub label: Option<String>,
    pub unit: Option<String>,
    levels: Option<Vec<Value>>,
    more_levels: Option<usize>,
    ordered: Option<bool>,
    value_labels: Option<Map<String, Value>>,
    more_value_labels: Option<usize>,
    missing_values: Option<Vec<Value>>,
    missing_range: Option<[Value; 2]>,
}

impl Details {
    /// With no levels and no value labels.
    pub fn of(meaning: &Meaning) -> Self {
        let Meaning { class, label, unit, missing_values, missing_range, .. } = meaning;
        Self {
            class: class.clone(),
            label: label.clone(),
            unit: unit.clone(),
            missing_values: missing_values.clone(),
            missing_range: missing_range.clone(),
            ..Self::default()
        }
    }

    pub fn with_levels(mut self, meaning: &Meaning, most: usize) -> Self {
        if let Some(levels) = &meaning.levels {
            let shown = &levels[..levels.len().min(most)];
            self.more_levels = left_out(meaning.num_levels.unwrap_or(levels.len()), shown.len());
            self.levels = Some(shown.to_vec());
            self.ordered = meaning.ordered.filter(|is_ordered| *is_ordered);
        }
        self
    }

    /// `is_wanted` gets each label's position and code.
    pub fn with_value_labels(
        mut self,
        meaning: &Meaning,
        is_wanted: impl Fn(usize, &Value) -> bool,
    ) -> Self {
        if let Some(labels) = &meaning.value_labels {
            let wanted = labels.iter().enumerate().filter(|(n, (code, _))| is_wanted(*n, code));
            let shown: Map<_, _> =
                wanted.map(|(_, (code, label))| (as_text(code), label.as_str().into())).collect();
            let all = meaning.num_value_labels.unwrap_or(labels.len());
            self.more_value_labels = left_out(all, shown.len());
            self.value_labels = (!shown.is_empty()).then_some(shown);
        }
        self
    }
}

fn left_out(all: usize, shown: usize) -> Option<usize> {
    all.checked_sub(shown).filter(|more| *more > 0)
}

/// The texts in these cells that are to be masked, as their column or key has a secret's name.
pub fn secret_texts<'a>(
    column: &Schema,
    cells: impl Iterator<Item = &'a Value>,
) -> Vec<NamedValue> {
    let mut found = Vec::new();
    if matches!(column.kind, ColumnKind::String | ColumnKind::Object) {
        cells.for_each(|cell| find_secrets(&column.name, cell, &mut found));
    }
    found
}

fn find_secrets(name: &str, value: &Value, found: &mut Vec<NamedValue>) {
    match value {
        Value::String(text) if is_secret_column(name) => found.push(whole_secret(text)),
        Value::Array(items) => items.iter().for_each(|item| find_secrets(name, item, found)),
        Value::Object(fields) => fields.iter().for_each(|(key, it)| find_secrets(key, it, found)),
        _ => {}
    }
}

pub fn as_text(cell: &Value) -> String {
    match cell {
        Value::String(text) => text.clone(),
        number => number.to_string().trim_end_matches(".0").to_owned(),
    }
}

/// To so many significant digits, but never into the whole part.
pub fn rounded(figure: &Value, digits: usize) -> Value {
    let Some(number) = figure.as_f64().filter(|number| number.fract() != 0.0) else {
        return figure.clone();
    };
    let digits = digits.max(format!("{:.0}", number.abs()).len()) - 1;
    format!("{number:.digits$e}").parse().unwrap_or(number).into()
}
