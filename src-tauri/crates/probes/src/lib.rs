//! Small R and Python programs, and their typed calls.
//!
//! Every call expects an idle session whose turn the caller holds. `cancel` interrupts it.

mod carrier;
pub mod checkpoint;
pub mod error_watch;
mod evaluate;
mod inspect;
pub mod pictures;
mod program;
pub mod saved;
pub mod script;
pub mod stack;
pub mod surroundings;
pub mod tables;
pub mod transfer;

pub use carrier::language_of;
pub(crate) use evaluate::PANES;
pub use evaluate::*;
pub use inspect::*;
use program::Program;

/// Reads the user's variables without running the user's code.
const BINDINGS: Program =
    Program::new("bindings", include_str!("r/bindings.R"), include_str!("python/bindings.py"), &[]);

/// Writes Python's times and narrow floats exactly.
const NOTATION: Program =
    Program::new("notation", "", include_str!("python/notation.py"), &[&BINDINGS]);

/// Encodes the user's values as JSON.
const VALUES: Program = Program::new(
    "values",
    concat!(include_str!("r/classes.R"), include_str!("r/shapes.R"), include_str!("r/values.R")),
    include_str!("python/values.py"),
    &[&BINDINGS, &NOTATION],
);
