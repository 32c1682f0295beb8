//! The arguments of `send`: their schema, and reading them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use session::{Error, Result};
use toolkit::{Schema, default};

use crate::language::CellLanguage;
use crate::requirements::Requirements;

const MAX_COPIES: usize = 25;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    Interrupt,
    Restart,
}

pub struct Cell {
    pub language: CellLanguage,
    pub code: String,
    /// Objects of the live session, to copy in first.
    pub from_positron: Vec<String>,
}

pub struct Arguments {
    pub cell: Option<Cell>,
    pub stdin: String,
    pub wait: Duration,
    pub control: Option<Control>,
    pub requirements: Requirements,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Send {
    /// One whole R cell. Every visible value is printed.
    #[schemars(length(min = 0))]
    r: Option<String>,
    /// One whole Python cell. The last expression is printed.
    #[schemars(length(min = 0))]
    python: Option<String>,
    /// DuckDB SQL. It sees the workbench's data frames by name, and reads CSV, Parquet and JSON
    /// files. Shows 20 rows.
    #[schemars(length(min = 0))]
    sql: Option<String>,
    /// Names of objects in the user's live session, to copy in before the cell runs: any object
    /// within its own language, and tables between all three.
    #[serde(default)]
    from_positron: Vec<String>,
    /// Input for a prompt or debugger, queued as given: end a line with \n.
    #[serde(default)]
    #[schemars(length(min = 0))]
    stdin: String,
    /// How long to wait. It never stops the code.
    #[serde(default = "default::<60_000>")]
    timeout_ms: usize,
    /// Applied first. `interrupt` keeps all objects; `restart` discards them.
    #[schemars(extend("expected" = "`interrupt` or `restart`"))]
    control: Option<Control>,
    /// Packages to install for the workbench alone, before the cell runs. The user may be asked.
    /// `add` is the default; `set` replaces what was added and `reset` drops it. `{"action":
    /// "get"}`, alone, lists what is installed.
    requirements: Option<Requirements>,
}

impl Arguments {
    pub fn schema(languages: &[CellLanguage]) -> Schema {
        let mut schema = Schema::of::<Send>();
        let others = CellLanguage::ALL.into_iter().filter(|it| !languages.contains(it));
        others.for_each(|language| schema.remove(language.field()));
        schema
    }

    pub fn read(given: Map<String, Value>, schema: &Schema) -> Result<Self> {
        let Send { r, python, sql, from_positron, stdin, timeout_ms, control, requirements } =
            toolkit::typed(&schema.check(given)?)?;
        if from_positron.len() > MAX_COPIES {
            return Err(Error::invalid_argument(format!(
                "`from_positron` takes at most {MAX_COPIES} names. Copy the rest in another call."
            )));
        }
        let cells = CellLanguage::ALL.into_iter().zip([r, python, sql]);
        let mut cells = cells.filter_map(|(language, code)| Some((language, code?)));
        let cell = match cells.next() {
            Some(_) if cells.next().is_some() => {
                return Err(Error::invalid_argument(
                    "only one of `r`, `python`, or `sql` may be supplied. Send one cell per call.",
                ));
            }
            Some((language, code)) => Some(Cell { language, code, from_positron }),
            None if from_positron.is_empty() => None,
            None => {
                return Err(Error::invalid_argument(
                    "`from_positron` copies into a cell's language. Send it with `r`, `python` or `sql`.",
                ));
            }
        };
        let wait = Duration::from_millis(timeout_ms as u64);
        Ok(Self { cell, stdin, wait, control, requirements: requirements.unwrap_or_default() })
    }
}
