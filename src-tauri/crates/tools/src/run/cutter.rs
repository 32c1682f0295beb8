//! Cuts the parts of a run's result to size.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use session::{Changes, Shapes};
use toolkit::Note;
use toolkit::budget::size;
use toolkit::text::cut_middle;

/// A plotting theme alone sets dozens of options.
const STATE_CHANGES_BYTES: usize = 600;
/// The start of a value that is too large shows its shape. More of it would tell no more.
const PREVIEW_BYTES: usize = 500;

/// Gives each part of a result the same allowance, and remembers whether any needed more.
pub struct Cutter {
    pub allowance: usize,
    pub has_cut: bool,
}

impl Cutter {
    pub fn text(&mut self, text: &str) -> String {
        self.has_cut |= text.len() > self.allowance;
        cut_middle(text, self.allowance).into()
    }

    pub fn value(&mut self, value: &Value) -> Value {
        if value.is_null() || size(value) <= self.allowance {
            return value.clone();
        }
        self.has_cut = true;
        let json = match (&value["truncated"], &value["preview"]) {
            (Value::Bool(true), Value::String(preview)) => preview.clone(),
            _ => value.to_string(),
        };
        let end = json.floor_char_boundary(self.allowance.min(PREVIEW_BYTES));
        json!({"truncated": true, "preview": json[..end]})
    }

    /// Plain text stands for the value; HTML beside it would only say the same at length.
    pub fn formats(&mut self, formats: &Value) -> Map<String, Value> {
        let has_plain_text = formats.get("text/plain").is_some();
        let mut kept = Map::new();
        for (mime_type, content) in formats.as_object().into_iter().flatten() {
            match content {
                _ if has_plain_text && mime_type != "text/plain" => None,
                Value::String(text) => kept.insert(mime_type.clone(), self.text(text).into()),
                other => kept.insert(mime_type.clone(), self.value(other)),
            };
        }
        kept
    }

    fn names(&self, names: &[String], most_bytes: usize) -> Vec<String> {
        let mut bytes = 0;
        Vec::from_iter(names.iter().cloned().take_while(|name| {
            bytes += name.len() + 3;
            bytes <= self.allowance.min(most_bytes)
        }))
    }

    pub fn shapes(&self, shapes: &BTreeMap<String, Shapes>) -> BTreeMap<String, Shapes> {
        if size(shapes) <= self.allowance { shapes.clone() } else { BTreeMap::new() }
    }

    pub fn state_changes(&self, names: &[String], note: &mut Option<Note>) -> Vec<String> {
        let shown = self.names(names, STATE_CHANGES_BYTES);
        if let left_out @ 1.. = names.len() - shown.len() {
            Note::add(
                note,
                format!("`state_changes` leaves out {left_out}; undo covers them too."),
            );
        }
        shown
    }

    pub fn changes(&self, changes: &Changes, note: &mut Option<Note>) -> Changes {
        let mut left_out = 0;
        let mut fitting = |names: &[String]| {
            let shown = self.names(names, self.allowance);
            left_out += names.len() - shown.len();
            shown
        };
        let Changes { added, changed, removed, unchecked } = changes;
        let [added, changed, removed, unchecked] =
            [added, changed, removed, unchecked].map(|names| fitting(names));
        if left_out > 0 {
            Note::add(
                note,
                format!("`changes` leaves out {left_out} names; undo covers them too."),
            );
        }
        Changes { added, changed, removed, unchecked }
    }
}
