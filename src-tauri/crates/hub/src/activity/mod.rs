//! What agents have done: whole in memory, and as metadata on disk.

mod journal;
mod sent;

use std::collections::{HashMap, VecDeque};

use os::Home;
use parking_lot::Mutex;
use serde::Serialize;
use session::{ActivityEntry, DOCTOR_CLIENT, Image, Outcome, ToolResult};
use tokio::sync::watch;
use ts_rs::TS;

use self::journal::Journal;
pub use self::sent::Sent;
use self::sent::SentResults;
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
        if entry.client == DOCTOR_CLIENT {
            return;
        }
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

    pub fn record_sent(&self, id: &str, result: &ToolResult) {
        if self.recent.lock().put_sent(id, result) {
            self.changes.send_replace(());
        }
    }

    pub fn sent(&self, id: &str) -> Option<Sent> {
        let sent = self.recent.lock().sent.get(id);
        sent.map(Sent::outlined)
    }

    pub fn page(&self, after: Option<u64>) -> ActivityPage {
        self.recent.lock().page(after)
    }

    pub fn plot(&self, id: &str) -> Option<Image> {
        self.recent.lock().entries.iter().rfind(|entry| entry.id == id)?.detail.plot.clone()
    }

    pub fn entry(&self, id: &str) -> Option<ActivityEntry> {
        self.recent.lock().entries.iter().rfind(|entry| entry.id == id).cloned()
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn has_running_call(&self) -> bool {
        self.recent.lock().entries.iter().any(is_running)
    }
}

/// What a view needs to catch up from an earlier `revision`.
#[derive(Serialize, TS)]
pub struct ActivityPage {
    pub revision: u64,
    /// Of all the entries that are kept.
    pub ids: Vec<String>,
    pub changed: Vec<ActivityRow>,
}

/// An entry without its plot and its result, which are large and seldom looked at.
#[derive(Serialize, TS)]
pub struct ActivityRow {
    pub entry: ActivityEntry,
    pub has_plot: bool,
    /// Rises when there is news of it, such as its result.
    pub revision: u64,
}

/// The newest entries, oldest first, with running totals over them.
#[derive(Default)]
struct Recent {
    entries: VecDeque<ActivityEntry>,
    /// Rises at each `put`.
    revision: u64,
    /// By id, when each entry was last `put`. Also spares each new call a search of them all.
    revisions: HashMap<String, u64>,
    sent: SentResults,
    text_bytes: usize,
    plot_bytes: usize,
    undoable: usize,
}

impl Recent {
    /// Gives back the entry with the same id, if this one replaces it.
    fn put(&mut self, entry: ActivityEntry) -> Option<ActivityEntry> {
        self.text_bytes += text_bytes(&entry);
        self.plot_bytes += plot_bytes(&entry);
        self.undoable += usize::from(entry.detail.undoable);
        self.revision += 1;
        let is_new = self.revisions.insert(entry.id.clone(), self.revision).is_none();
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

    /// False for a call that is not listed.
    fn put_sent(&mut self, id: &str, result: &ToolResult) -> bool {
        let Some(revision) = self.revisions.get_mut(id) else { return false };
        self.revision += 1;
        *revision = self.revision;
        self.sent.put(id, result);
        true
    }

    fn page(&mut self, after: Option<u64>) -> ActivityPage {
        let is_news = |id| after.is_none() || self.revisions.get(id).copied() > after;
        let ids: Vec<_> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        let news = self.entries.iter_mut().zip(&ids).filter(|(_, id)| is_news(*id));
        let changed = news.map(|(entry, id)| {
            let plot = entry.detail.plot.take();
            let revision = self.revisions.get(id).copied().unwrap_or_default();
            let row = ActivityRow { entry: entry.clone(), has_plot: plot.is_some(), revision };
            entry.detail.plot = plot;
            row
        });
        ActivityPage { revision: self.revision, changed: changed.collect(), ids }
    }

    fn trim(&mut self) {
        while self.entries.len() > MOST_ENTRIES || self.text_bytes > MOST_TEXT_BYTES {
            // A long job keeps its row, and so its Interrupt button.
            let oldest = self.entries.iter().position(|entry| !is_running(entry)).unwrap_or(0);
            let Some(dropped) = self.entries.remove(oldest) else { break };
            self.revisions.remove(&dropped.id);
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
    let names = lists.flatten().chain(detail.shapes.keys()).chain(&detail.state_changes);
    let arguments = detail.arguments.iter().flat_map(|(name, value)| [name, value]);
    names.chain(arguments).chain(&detail.code).map(String::len).sum()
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
        assert_eq!([recent.entries.len(), recent.revisions.len()], [MOST_ENTRIES; 2]);
        assert_eq!([&recent.entries[0].id, &recent.entries[1].id], ["0", "2"]);
        assert_eq!(recent.undoable, 0);
    }

    #[test]
    fn a_view_is_given_only_what_has_changed_and_no_plot() {
        let plot = Some(Image { mime_type: "image/png".to_owned(), data: "AAAA".to_owned() });
        let mut recent = Recent::default();
        recent.put(entry(0, Outcome::Running, ActivityDetail::default()));
        recent.put(entry(1, Outcome::Success, ActivityDetail::default()));
        let first = recent.page(None);
        assert_eq!(first.changed.len(), 2);

        let detail = ActivityDetail { plot: plot.clone(), ..Default::default() };
        recent.put(entry(0, Outcome::Success, detail));
        let ActivityPage { revision, ids, changed } = recent.page(Some(first.revision));
        let rows: Vec<_> =
            changed.iter().map(|it| (&*it.entry.id, it.has_plot, &it.entry.detail.plot)).collect();
        assert_eq!((ids, rows), (vec!["0".into(), "1".into()], vec![("0", true, &None)]));
        assert_eq!(recent.entries[0].detail.plot, plot);
        assert!(recent.page(Some(revision)).changed.is_empty());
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
