//! Edits a JSON file, with or without comments, and keeps its layout.

use jsonc_parser::cst::{CstInputValue, CstObject};
use serde_json::Value;

use super::entry::Edit;
use crate::agent_files;

pub fn edited(text: &str, place: &[&str], edits: &[Edit]) -> Option<String> {
    let root = agent_files::parse_json(text).ok()?;
    let open = |table: CstObject, key: &str| table.object_value_or_create(key);
    let entry = place.iter().copied().try_fold(root.object_value_or_create()?, open)?;
    for Edit { within, key, new, .. } in edits {
        let table = within.iter().map(String::as_str).try_fold(entry.clone(), open)?;
        match (table.get(key), new) {
            (Some(old), Some(new)) => old.set_value(input(new)),
            (None, Some(new)) => drop(table.append(key, input(new))),
            (old, None) => old?.remove(),
        }
    }
    Some(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(is_on) => CstInputValue::Bool(*is_on),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
