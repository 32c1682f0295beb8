//! What a column holds, and so what can be asked of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use session::{Error, Result};

/// Positron's display types. A factor is a `String`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    Boolean,
    Integer,
    Floating,
    Decimal,
    String,
    Date,
    Datetime,
    Time,
    Interval,
    Object,
}

impl std::fmt::Display for ColumnKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Schema {
    /// Unique in its table.
    pub name: String,
    pub position: usize,
    pub kind: ColumnKind,
    #[serde(default)]
    pub type_name: String,
    /// Empty for the machine's own zone, and `None` for times that have no zone.
    pub time_zone: Option<String>,
    /// Why the column cannot be read, or why some of its figures are absent.
    pub error: Option<String>,
    #[serde(flatten)]
    pub meaning: Meaning,
}

/// What a column's class says of its values, beyond their kind.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Meaning {
    pub class: Option<String>,
    pub label: Option<String>,
    pub unit: Option<String>,
    /// The first of `num_levels`, in their order.
    pub levels: Option<Vec<Value>>,
    pub num_levels: Option<usize>,
    /// The first of `num_value_labels`.
    pub value_labels: Option<Vec<(Value, String)>>,
    pub num_value_labels: Option<usize>,
    /// Codes that are shown as they are, and count as missing.
    pub missing_values: Option<Vec<Value>>,
    pub missing_range: Option<[Value; 2]>,
    /// Of an `Object` column: its cells are the class's own text, and can be told apart.
    pub formatted: Option<bool>,
    /// The levels, or the formatted values, have an order.
    pub ordered: Option<bool>,
}

impl Schema {
    pub fn is_formatted(&self) -> bool {
        self.kind == ColumnKind::Object && self.meaning.formatted == Some(true)
    }

    /// `verb` is what needs values to be told apart, such as "grouped".
    pub(super) fn check_comparable(&self, verb: &str) -> Result<()> {
        if self.kind != ColumnKind::Object || self.is_formatted() {
            return Ok(());
        }
        Err(self.refusal(verb))
    }

    pub(super) fn check_ordered(&self, verb: &str) -> Result<()> {
        if self.is_formatted() && self.meaning.ordered != Some(true) {
            return Err(self.refusal(verb));
        }
        self.check_comparable(verb)
    }

    pub(super) fn refusal(&self, verb: &str) -> Error {
        let name = &self.name;
        let problem = match (&self.error, &self.meaning.class) {
            (Some(error), _) => format!("cannot be read ({error}), so it"),
            (None, Some(class)) => format!("holds values of the class {class}, which"),
            (None, None) => "holds nested or mixed values, which".to_owned(),
        };
        let message = format!("`{name}` {problem} cannot be {verb} here. Use positron_evaluate.");
        Error::invalid_argument(message)
    }
}
