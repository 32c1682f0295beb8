//! A session's history as one story: the console's entries, joined with what we know of the
//! agents' runs and of restarts. Texts are whole and unmasked.

use session::{HistoryEntry, Result, Session};

use crate::call::LiveSessions;
use crate::tool::{snapshot, undo};

/// As many entries as one link message is sure to hold.
pub const DEEPEST: usize = 10_000;
pub const USER: &str = "user";
const ANNOUNCEMENTS: [&str; 2] = [undo::ANNOUNCEMENT, snapshot::ANNOUNCEMENT];

pub struct Entry {
    pub console: HistoryEntry,
    pub author: Author,
    pub is_undone: bool,
    /// Its undo left options, packages or a random stream as the run had made them.
    pub left_state: bool,
    /// An agent's run that did not reach its end, by no error of its own.
    pub was_stopped: bool,
    /// The interpreter that ran it is gone, and so is all that it made.
    pub is_before_restart: bool,
}

#[derive(PartialEq)]
pub enum Author {
    /// Or any front end or extension but ours.
    User,
    Agent {
        name: String,
        run_id: String,
    },
    /// Our comment that tells of an undo or a restore.
    App,
}

impl Author {
    pub fn name(&self) -> &str {
        match self {
            Self::User => USER,
            Self::Agent { name, .. } => name,
            Self::App => "positron-codex",
        }
    }
}

/// The newest `depth` finished entries, oldest first. It runs no code, so the session may be busy.
pub async fn read(live: &LiveSessions, session: &dyn Session, depth: usize) -> Result<Vec<Entry>> {
    let entries = session.history(depth.min(DEEPEST)).await?;
    let mut signatures = live.runs.signatures(session.info().id());
    let restarted_at = session.restarted_at();
    let join = |console: HistoryEntry| {
        let position = signatures.iter().position(|signature| signature.fits(&console));
        let signature = position.map(|position| signatures.remove(position));
        let author = match &signature {
            Some(run) => Author::Agent { name: run.by.clone(), run_id: run.run_id.clone() },
            None if ANNOUNCEMENTS.iter().any(|it| console.input.starts_with(it)) => Author::App,
            None => Author::User,
        };
        let fate = signature.map(|run| *run.fate.lock()).unwrap_or_default();
        Entry {
            author,
            is_undone: fate.is_undone,
            left_state: fate.left_state,
            was_stopped: fate.was_stopped,
            is_before_restart: restarted_at.is_some_and(|time| console.when <= time),
            console,
        }
    };
    Ok(entries.into_iter().map(join).collect())
}
