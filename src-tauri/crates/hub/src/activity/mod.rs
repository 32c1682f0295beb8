//! What agents have done: whole in memory, and as metadata on disk.

mod journal;
mod script;

use std::collections::{HashSet, VecDeque};

use os::Home;
use parking_lot::Mutex;
use session::{ActivityEntry, Outcome, Result};
use tokio::sync::watch;

use self::journal::Journal;
pub use self::script::Script;
use crate::state::State;
use crate::visible;

const MOST_ENTRIES: usize = 2_000;
const MOST_TEXT_BYTES: usize = 16 << 20;
const MOST_PLOT_BYTES: usize = 8 << 20;

pub(crate) struct ActivityLog {
    state: State,
    recent: Mutex<Recent>,
    journal: Mutex<Journal>,
    changes: watch::Sender<()>,
}

impl ActivityLog {
    pub fn load(home: &Home, state: State) -> Self {
        let journal = Journal::new(home.host_folder().join("activity.jsonl"));
        let recent = Recent { entries: journal.newest(MOST_ENTRIES / 10), ..Recent::default() };
        let changes = watch::Sender::new(());
        Self { state, recent: Mutex::new(recent), journal: Mutex::new(journal), changes }
    }

    pub fn record(&self, mut entry: ActivityEntry) {
        entry.client = visible::name(&entry.client);
        let line = (!is_running(&entry)).then(|| journal::Line::of(&entry));
        let had_ended = {
            let mut recent = self.recent.lock();
            let replaced = recent.put(entry);
            let can_undo = recent.undoable > 0;
            if self.state.read(|snapshot| snapshot.can_undo) != can_undo {
                self.state.update(|snapshot| snapshot.can_undo = can_undo);
            }
            replaced.is_some_and(|earlier| !is_running(&earlier))
        };
        if let Some(line) = line.filter(|_| !had_ended) {
            self.journal.lock().append(&line);
        }
        self.changes.send_replace(());
    }

    pub fn entries(&self) -> Vec<ActivityEntry> {
        self.recent.lock().entries.iter().cloned().collect()
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn has_running_call(&self) -> bool {
        self.recent.lock().entries.iter().any(is_running)
    }

    pub fn export_script(&self, session_id: &str) -> Result<Script> {
        let recent = self.recent.lock();
        script::export(session_id, recent.entries.iter(), recent.has_dropped_runs)
    }
}

/// The newest entries, oldest first, with running totals over them.
#[derive(Default)]
struct Recent {
    entries: VecDeque<ActivityEntry>,
    /// Of the entries that were `put`. Spares each new call a search of them all.
    ids: HashSet<String>,
    text_bytes: usize,
    plot_bytes: usize,
    undoable: usize,
    has_dropped_runs: bool,
}

impl Recent {
    /// Gives back the entry with the same id, if this one replaces it.
    fn put(&mut self, entry: ActivityEntry) -> Option<ActivityEntry> {
        self.text_bytes += text_bytes(&entry);
        self.plot_bytes += plot_bytes(&entry);
        self.undoable += usize::from(entry.detail.undoable);
        let is_new = self.ids.insert(entry.id.clone());
        let known =
            if is_new { None } else { self.entries.iter_mut().rfind(|it| it.id == entry.id) };
        let replaced = match known {
            Some(known) => Some(std::mem::replace(known, entry)),
            None => {
                self.entries.push_back(entry);
                None
            }
        };
        if let Some(replaced) = &replaced {
            self.subtract(replaced);
        }
        self.trim();
        replaced
    }

    fn trim(&mut self) {
        while self.entries.len() > MOST_ENTRIES || self.text_bytes > MOST_TEXT_BYTES {
            // A long job keeps its row, and so its Interrupt button.
            let oldest = self.entries.iter().position(|entry| !is_running(entry)).unwrap_or(0);
            let Some(dropped) = self.entries.remove(oldest) else { break };
            self.has_dropped_runs |= script::code_of(&dropped).is_some();
            self.ids.remove(&dropped.id);
            self.subtract(&dropped);
        }
        for entry in &mut self.entries {
            if self.plot_bytes <= MOST_PLOT_BYTES {
                break;
            }
            self.plot_bytes -= plot_bytes(entry);
            entry.detail.plot = None;
        }
    }

    fn subtract(&mut self, entry: &ActivityEntry) {
        self.text_bytes -= text_bytes(entry);
        self.plot_bytes -= plot_bytes(entry);
        self.undoable -= usize::from(entry.detail.undoable);
    }
}

fn is_running(entry: &ActivityEntry) -> bool {
    entry.outcome == Outcome::Running
}

fn text_bytes(ActivityEntry { detail, .. }: &ActivityEntry) -> usize {
    let lists =
        detail.changes.iter().flat_map(|it| [&it.added, &it.changed, &it.removed, &it.unchecked]);
    lists.flatten().chain(&detail.code).map(String::len).sum()
}

fn plot_bytes(entry: &ActivityEntry) -> usize {
    entry.detail.plot.as_ref().map_or(0, |plot| plot.data.len())
}

#[cfg(test)]
mod tests {
    use session::{ActivityDetail, Image};

    use super::*;

    fn entry(id: usize, outcome: Outcome, detail: ActivityDetail) -> ActivityEntry {
        ActivityEntry { id: id.to_string(), outcome, detail, ..ActivityEntry::default() }
    }

    #[test]
    fn the_oldest_finished_entries_make_room() {
        let mut recent = Recent::default();
        recent.put(entry(0, Outcome::Running, ActivityDetail::default()));
        recent.put(entry(
            1,
            Outcome::Success,
            ActivityDetail { undoable: true, ..Default::default() },
        ));
        assert_eq!(recent.undoable, 1);
        for id in 2..=MOST_ENTRIES {
            recent.put(entry(id, Outcome::Success, ActivityDetail::default()));
        }
        assert_eq!([recent.entries.len(), recent.ids.len()], [MOST_ENTRIES; 2]);
        assert_eq!([&recent.entries[0].id, &recent.entries[1].id], ["0", "2"]);
        assert_eq!(recent.undoable, 0);
    }

    #[test]
    fn code_and_plots_stay_within_their_budgets() {
        let plot = Image { mime_type: "image/png".to_owned(), data: "A".repeat(3 << 20) };
        let code = Some("x".repeat(4 << 20));
        let detail = ActivityDetail { code, plot: Some(plot), ..Default::default() };
        let mut recent = Recent::default();
        for id in 0..6 {
            recent.put(entry(id, Outcome::Running, detail.clone()));
            recent.put(entry(id, Outcome::Success, detail.clone()));
        }
        let kept: Vec<_> =
            recent.entries.iter().map(|it| (it.id.as_str(), it.detail.plot.is_some())).collect();
        assert_eq!(kept, [("2", false), ("3", false), ("4", true), ("5", true)]);
    }
}
