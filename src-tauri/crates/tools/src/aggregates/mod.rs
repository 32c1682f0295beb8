//! What may be said of a table while data is private: its structure, and figures of enough rows.
//!
//! The session computes as it always does, whatever the kind of table. All is then decided here.

mod query;
mod rules;
mod summary;
mod twin;

use probes::tables::{Layout, Meaning, Place, Schema};
use serde_json::Value;
use session::{Error, ErrorCode, Result, Session, did_you_mean};
use tokio_util::sync::CancellationToken;
use toolkit::Call;

use self::rules::is_same;
pub use self::twin::twin;

/// A table in a session whose turn the caller holds.
pub struct PrivateTable<'a> {
    pub place: Place,
    call: &'a Call,
    session: &'a dyn Session,
    cancel: &'a CancellationToken,
    layout: Layout,
    /// The columns' names for the agent, beside the real ones in `layout`.
    names: Vec<String>,
    /// The fewest rows that a figure may describe.
    least: u64,
}

impl<'a> PrivateTable<'a> {
    pub async fn open(
        call: &'a Call,
        session: &'a dyn Session,
        mut place: Place,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let least = call.settings.private_min_group;
        let is_variable = |place: &Place| place.path.is_empty();
        let layout = match place.layout(session, cancel).await {
            Ok(layout) if is_variable(&place) => layout,
            Ok(layout) if !layout.is_part && layout.num_rows.is_none_or(|rows| rows >= least) => {
                layout
            }
            // It offers only the names of variables.
            Err(error) if is_variable(&place) && error.code == ErrorCode::VariableNotFound => {
                return Err(call.vouch_for(error));
            }
            Err(error) if is_variable(&place) || !is_about_the_place(&error) => return Err(error),
            // One answer whatever is there, so that a key cannot be found by guessing.
            _ => {
                return Err(Error::private(format!(
                    "The names inside lists and dicts are withheld, and a path works only if it \
                     leads to a whole table of at least {least} rows. Ask the user for the path, \
                     or to assign the table to a variable."
                )));
            }
        };
        let names = match layout.names_are_values {
            true => (1..=layout.columns.len()).map(|number| format!("V{number}")).collect(),
            false => layout.columns.clone(),
        };
        Ok(Self { place, call, session, cancel, layout, names, least })
    }

    pub fn is_renamed(&self) -> bool {
        self.layout.names_are_values
    }

    pub fn library(&self) -> &str {
        &self.layout.library
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The schemas of these columns, without any levels or value labels.
    pub async fn schemas(&self, names: &[String]) -> Result<Vec<Schema>> {
        let schemas =
            self.place.schemas(self.session, &self.real_names(names)?, self.cancel).await?;
        Ok(schemas.iter().map(|schema| self.released(schema, &[])).collect())
    }

    fn real_names(&self, names: &[String]) -> Result<Vec<String>> {
        names.iter().map(|name| self.real_name(name)).collect()
    }

    fn real_name(&self, name: &String) -> Result<String> {
        if let Some(position) = self.names.iter().position(|known| known == name) {
            return Ok(self.layout.columns[position].clone());
        }
        if self.layout.index_columns.contains(name) {
            return Err(Error::private(format!(
                "`{name}` holds the row names, which are withheld. Use the table's columns."
            )));
        }
        let near = did_you_mean(name, self.names.iter().map(String::as_str));
        let message =
            format!("The table has no column `{name}`.{near} See positron_table_summary.");
        Err(self.call.vouch_for(Error::new(ErrorCode::ColumnNotFound, message)))
    }

    /// Of the levels and value labels, it keeps those of `common`: values that enough rows hold.
    fn released(&self, schema: &Schema, common: &[&Value]) -> Schema {
        let Schema { position, kind, time_zone, meaning, .. } = schema;
        let is_common = |value: &Value| common.iter().any(|each| is_same(each, value));
        let levels = meaning.levels.as_ref().map(|all| all.iter().filter(|it| is_common(it)));
        let labels =
            meaning.value_labels.as_ref().map(|all| all.iter().filter(|it| is_common(&it.0)));
        Schema {
            name: self.names.get(*position).cloned().unwrap_or_default(),
            position: *position,
            kind: *kind,
            type_name: bare_type(&schema.type_name).map_or(kind.to_string(), str::to_owned),
            time_zone: time_zone.clone(),
            error: schema.error.as_ref().map(|_| "the reason is withheld".to_owned()),
            meaning: Meaning {
                class: meaning.class.as_deref().and_then(bare_type).map(str::to_owned),
                label: meaning.label.clone(),
                unit: meaning.unit.clone(),
                levels: levels.map(|levels| levels.cloned().collect()),
                num_levels: meaning.num_levels,
                value_labels: labels.map(|labels| labels.cloned().collect()),
                num_value_labels: meaning.num_value_labels,
                formatted: meaning.formatted,
                ordered: meaning.ordered,
                ..Meaning::default()
            },
        }
    }
}

fn is_about_the_place(error: &Error) -> bool {
    matches!(error.code, ErrorCode::VariableNotFound | ErrorCode::NotATable | ErrorCode::Failed)
}

/// A type can spell out data, as `Enum(categories=[…])` and `struct<key: …>` do.
fn bare_type(name: &str) -> Option<&str> {
    let end = name.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(name.len());
    let (word, rest) = name.split_at(end);
    let inside = rest.trim_matches(['(', ')', '[', ']']);
    let is_size = inside.split(',').all(|part| part.trim().parse::<u32>().is_ok());
    let is_plain = is_size || ["s", "ms", "us", "ns", "pyarrow"].contains(&inside);
    (!word.is_empty()).then_some(if is_plain { name } else { word })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_keeps_its_size_but_not_its_members() {
        for name in ["fct(12)", "DECIMAL(10,2)", "datetime64[ns]", "haven_labelled"] {
            assert_eq!(bare_type(name), Some(name));
        }
        assert_eq!(bare_type("ENUM('7', '8')"), Some("ENUM"));
        assert_eq!(bare_type("struct<ana: int64>"), Some("struct"));
        assert_eq!(bare_type("<U12"), None);
    }
}
