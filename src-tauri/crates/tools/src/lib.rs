//! The live session's toolset.

mod aggregates;
mod announce;
mod busy;
mod call;
mod cells;
mod checkpoint;
mod code;
mod command;
mod history;
mod run;
mod script;
mod snapshots;
mod tool;
mod turn;

use session::Result;
use toolkit::Toolset;

pub use crate::call::{LiveSessions, SessionCall};
pub use crate::snapshots::Snapshots;
use crate::tool::*;

/// Codex shows only the first 250 characters at first, and in code mode repeats all with each tool.
const INSTRUCTIONS: &str = "The user's live R or Python session in Positron: their variables, \
    data frames, plots and console. Look here first, before you ask for a value, reload data or \
    say that no session exists. Start with positron_session, then positron_variables. \
    Prefer the read-only tools to code. Change things only with positron_execute, and never \
    repeat a change because it printed nothing. Where a secret is masked, use its variable. \
    If data is private, work from summaries and aggregates, and never work around PRIVATE.";

/// The order is part of the contract: add at the end.
pub fn toolset() -> Toolset<SessionCall> {
    Toolset::new("session", "positron-codex", INSTRUCTIONS)
        .reads::<session_info::DescribeSession>()
        .reads::<variables::Variables>()
        .reads::<table_summary::TableSummary>()
        .reads::<console_history::ConsoleHistory>()
        .changes::<evaluate::Evaluate>()
        .changes::<execute::Execute>()
        .reads::<table_query::TableQuery>()
        .reads::<output::Output>()
        .reads::<plot::Plot>()
        .reads::<context::IdeContext>()
        .reads::<help::Help>()
        .stops::<interrupt::Interrupt>()
        .changes_with::<undo::Undo, _>()
        .changes_with::<tool::command::IdeCommand, _>()
        .reads::<notebook::ReadNotebook>()
        .changes_with::<notebook_edit::EditNotebook, _>()
        .reads::<view::View>()
        .reads::<stack::Stack>()
        .changes_with::<snapshot::Snapshot, _>()
        .changes::<tool::script::Script>()
        .changes::<copy_objects::CopyObjects>()
        .unlisted()
        .changes_with::<allow_install::AllowInstall, _>()
        .unlisted()
}

/// What the user does themselves. Each gives a sentence to show them.
impl LiveSessions {
    pub async fn interrupt_run(&self, run_id: &str) -> Result<String> {
        if let Some(job) = self.scripts.find(run_id) {
            job.stop().await;
            return Ok("The replay has stopped.".to_owned());
        }
        let run = self.runs.find(Some(run_id), None)?;
        Ok(if run.stop().await {
            "The agent's code has stopped.".to_owned()
        } else {
            "The interrupt was sent, but the code has not stopped yet.".to_owned()
        })
    }

    /// By default the last run that changed something.
    pub async fn undo_run(&self, run_id: Option<&str>, session_id: Option<&str>) -> Result<String> {
        if let Some(edit) =
            run_id.map_or_else(|| self.last_edit(session_id), |id| self.edit_alone(id))
        {
            return edit.undo().await;
        }
        let run = match run_id {
            Some(run_id) => self.runs.find(Some(run_id), None)?,
            None => self.runs.last_change(session_id)?,
        };
        undo::for_user(self, &run).await
    }

    pub async fn forget_run(&self, run_id: &str) -> Result<String> {
        undo::forget_for_user(self, &*self.runs.find(Some(run_id), None)?).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_listing_is_under_14_kb() {
        let size = toolkit::budget::size(&toolset().into_listing().tools);
        assert!(size < 14_000, "{size} bytes");
    }

    #[test]
    fn the_start_of_the_instructions_stands_alone() {
        let first_step = "no session exists. Start with positron_session, then positron_variables.";
        assert!(INSTRUCTIONS[..247].contains(first_step));
    }
}
