//! Copies objects by way of files: the live session writes them, and the workbench loads them.

pub mod column_file;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use session::{Error, ErrorCode, Language, Result, Session};
use tokio_util::sync::CancellationToken;

use crate::carrier::language_of;
use crate::surroundings::SURROUNDINGS;
use crate::tables::{TABLE, TABLES};
use crate::{BINDINGS, Program, VALUES};

const COLUMN_FILE: Program = Program::new(
    "column_file",
    include_str!("r/column_file.R"),
    include_str!("python/column_file.py"),
    &[&VALUES, &TABLE, &TABLES],
);

pub(crate) const TRANSFER: Program = Program::new(
    "transfer",
    include_str!("r/transfer.R"),
    include_str!("python/transfer.py"),
    &[&BINDINGS, &VALUES, &TABLE, &COLUMN_FILE, &SURROUNDINGS],
);

// The language of the workbench's cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    R,
    Python,
    Sql,
}

impl Target {
    /// Whether any object can go there from `source`, and not only a table.
    pub fn is_own(self, source: Language) -> bool {
        matches!((source, self), (Language::R, Self::R) | (Language::Python, Self::Python))
    }
}

/// The file that holds one object.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ObjectFile {
    pub name: String,
    pub file: PathBuf,
    format: Format,
    target: Target,
    /// Whose kind of table it is to be, if not pandas' or base R's.
    library: String,
}

impl ObjectFile {
    /// A twin is a column file in every language.
    pub fn holds_twin(&mut self, library: String) {
        (self.format, self.library) = (Format::Columns, library);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    /// R's serialisation or Python's pickle: any object, within one language.
    Native,
    Columns,
}

/// The files are numbered, so that no variable's name becomes part of a path.
pub fn files(names: &[String], source: Language, target: Target, folder: &Path) -> Vec<ObjectFile> {
    let format = if target.is_own(source) { Format::Native } else { Format::Columns };
    let numbered = names.iter().enumerate();
    numbered
        .map(|(n, name)| ObjectFile {
            name: name.clone(),
            file: folder.join(n.to_string()),
            format,
            target,
            library: String::new(),
        })
        .collect()
}

/// Changes nothing in the session. Gives a note for each way in which a copy differs.
pub async fn write(
    session: &dyn Session,
    names: &[String],
    target: Target,
    folder: &Path,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let copies = files(names, language_of(session)?, target, folder);
    let local_zone = jiff::tz::TimeZone::system();
    let arguments =
        json!({"copies": as_json(&copies)?, "local_zone": local_zone.iana_name().unwrap_or("UTC")});
    let notes = TRANSFER.call(session, "write_copies", arguments, cancel).await;
    notes.map(|notes| named_notes(&copies, notes)).map_err(|error| match error.code {
        ErrorCode::NotATable => {
            Error::new(error.code, format!("Only a table can go to another language. {error}"))
        }
        _ => error,
    })
}

/// Defines all the names or none. For SQL, `session` is the Python that runs DuckDB.
pub async fn load(
    session: &dyn Session,
    copies: &[ObjectFile],
    target: Target,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let function = if target == Target::Sql { "load_for_sql" } else { "load_copies" };
    let notes =
        TRANSFER.call(session, function, json!({"copies": as_json(copies)?}), cancel).await?;
    Ok(named_notes(copies, notes))
}

fn as_json(copies: &[ObjectFile]) -> Result<serde_json::Value> {
    serde_json::to_value(copies)
        .map_err(|error| Error::failed(format!("The folder for copies cannot be used: {error}.")))
}

fn named_notes(copies: &[ObjectFile], notes: Vec<Vec<String>>) -> Vec<String> {
    let noted = copies.iter().zip(notes).filter(|(_, notes)| !notes.is_empty());
    noted.map(|(copy, notes)| format!("in `{}`, {}", copy.name, notes.join(", "))).collect()
}
