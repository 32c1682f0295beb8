//! The tools, one file each.

mod command;
mod console_history;
mod context;
mod copy_objects;
mod evaluate;
mod execute;
mod help;
mod interrupt;
mod output;
mod plot;
mod session_info;
mod table_query;
mod table_summary;
pub mod undo;
mod variables;

use std::sync::LazyLock;

use session::{Error, Result, did_you_mean};

use crate::definition::Definition;
use toolkit::text::cut_middle;

/// The order is part of the contract: add at the end.
static LISTED: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let definitions = [
        session_info::definition(),
        variables::definition(),
        table_summary::definition(),
        console_history::definition(),
        evaluate::definition(),
        execute::definition(),
        table_query::definition(),
        output::definition(),
        plot::definition(),
        context::definition(),
        help::definition(),
        interrupt::definition(),
        undo::definition(),
        command::definition(),
    ];
    definitions.map(Definition::with_session_id).into()
});

/// For the workbench, over the link. MCP clients cannot call it.
static UNLISTED: LazyLock<Definition> =
    LazyLock::new(|| copy_objects::definition().with_session_id());

pub fn listed() -> &'static [Definition] {
    &LISTED
}

pub fn find(name: &str) -> Result<&'static Definition> {
    let mut all = LISTED.iter().chain([&*UNLISTED]);
    all.find(|definition| definition.name == name).ok_or_else(|| unknown(name))
}

pub fn unknown(name: &str) -> Error {
    let name = cut_middle(name, 80);
    // Every name has this prefix, so with it all would look alike.
    let stem = |name: &'static str| name.trim_start_matches("positron_");
    let stems = LISTED.iter().map(|definition| stem(definition.name));
    let near =
        did_you_mean(name.trim_start_matches("positron_"), stems).replace(" `", " `positron_");
    let all: Vec<_> = LISTED.iter().map(|definition| definition.name).collect();
    Error::invalid_argument(format!(
        "There is no tool `{name}`.{near} The tools are: {}.",
        all.join(", ")
    ))
}
