//! The vocabulary that all parts share. No I/O happens here.

mod activity;
mod app;
mod command;
mod display;
mod error;
mod ide;
mod info;
mod near;
mod notebook;
mod notice;
mod release;
mod router;
mod run;
mod saved;
mod script;
mod session;
mod settings;
mod snapshot;
mod task;
mod tool;

pub use activity::*;
pub use app::*;
pub use command::*;
pub use display::*;
pub use error::*;
pub use ide::*;
pub use info::*;
pub use near::*;
pub use notebook::*;
pub use notice::*;
pub use release::*;
pub use router::*;
pub use run::*;
pub use saved::*;
pub use script::*;
pub use session::*;
pub use settings::*;
pub use snapshot::*;
pub use task::*;
pub use tool::*;

/// The version of every program in the workspace.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Such as `1 session` and `2 sessions`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `a, b and 3 more`.
pub fn first_few(names: impl IntoIterator<Item = impl Into<String>>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(most).map(Into::into)).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
