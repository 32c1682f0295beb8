//! The languages of a cell.

use probes::transfer::Target;
use serde::Deserialize;
use session::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CellLanguage {
    R,
    Python,
    Sql,
}

impl CellLanguage {
    pub const ALL: [Self; 3] = [Self::R, Self::Python, Self::Sql];

    /// DuckDB lives in the Python worker.
    pub fn worker(self) -> Language {
        if self == Self::R { Language::R } else { Language::Python }
    }

    pub fn target(self) -> Target {
        match self {
            Self::R => Target::R,
            Self::Python => Target::Python,
            Self::Sql => Target::Sql,
        }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Sql { "SQL" } else { self.worker().name() }
    }

    pub fn field(self) -> &'static str {
        if self == Self::Sql { "sql" } else { self.worker().id() }
    }
}
