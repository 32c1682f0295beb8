//! The programs that read the tables of Python's libraries.

use super::TABLE;
use crate::inspect::VARIABLES;
use crate::{Program, VALUES};

macro_rules! program {
    ($name:literal, $($need:ident),+) => {
        Program::new($name, "", include_str!(concat!("../python/", $name, ".py")), &[$(&$need),+])
    };
}

pub(super) const SCALE: Program = program!("table_scale", VALUES);

// NumPy computes on the columns of pandas, Arrow and its own arrays.
const VECTORS: Program = program!("table_vectors", TABLE);
const GROUPS: Program = program!("table_groups", VECTORS);
const OBJECTS: Program = program!("table_objects", VECTORS);
const NUMPY: Program = program!("table_numpy", GROUPS, OBJECTS);
const ARROW: Program = program!("table_arrow", GROUPS, OBJECTS);
const PANDAS: Program = program!("table_pandas", NUMPY, ARROW);
const POLARS: Program = program!("table_polars", TABLE);

const LAZY: Program = program!("table_lazy", TABLE);
const LAZY_POLARS: Program = program!("table_polars_lazy", LAZY, POLARS);
const DATASET: Program = program!("table_dataset", LAZY, ARROW);
const DUCKDB: Program = program!("table_duckdb", LAZY);

/// A program that needs it can import any reader.
pub(super) const READERS: Program =
    program!("table_sources", VARIABLES, PANDAS, LAZY_POLARS, DATASET, DUCKDB);
