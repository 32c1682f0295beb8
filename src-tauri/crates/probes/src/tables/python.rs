//! The programs that read the tables of Python's libraries.

use super::TABLE;
use crate::Program;

const PANDAS: Program =
    Program::new("table_pandas", "", include_str!("../python/table_pandas.py"), &[&TABLE]);

const POLARS: Program =
    Program::new("table_polars", "", include_str!("../python/table_polars.py"), &[&TABLE]);

/// Holds nothing itself: a program that needs it can import any reader.
pub(super) const READERS: Program = Program::new("table_readers", "", "", &[&PANDAS, &POLARS]);
