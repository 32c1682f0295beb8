//! The activity file: one line of JSON for each finished call.

use std::collections::VecDeque;
use std::path::PathBuf;

use os::LineFile;
use serde::{Deserialize, Serialize};
use session::{ActivityDetail, ActivityEntry, Outcome};

const FORMAT_VERSION: u32 = 1;
const MOST_BYTES: u64 = 512 << 10;

/// All that reaches the disk. It has no field that could hold code or a value.
#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    version: u32,
    when: u64,
    client: String,
    tool: String,
    session_id: Option<String>,
    language: Option<String>,
    duration_ms: u64,
    outcome: Outcome,
}

impl Line {
    pub fn of(entry: &ActivityEntry) -> Self {
        Self {
            version: FORMAT_VERSION,
            when: entry.when,
            client: entry.client.clone(),
            tool: entry.tool.clone(),
            session_id: entry.session_id.clone(),
            language: entry.language.clone(),
            duration_ms: entry.duration_ms,
            outcome: entry.outcome,
        }
    }

    fn into_entry(self, id: String) -> ActivityEntry {
        let Self { when, client, tool, session_id, language, duration_ms, outcome, .. } = self;
        let detail = ActivityDetail::default();
        ActivityEntry { id, when, client, tool, session_id, language, duration_ms, outcome, detail }
    }
}

pub(super) struct Journal {
    file: LineFile,
    is_failing: bool,
}

impl Journal {
    pub fn new(path: PathBuf) -> Self {
        Self { file: LineFile::new(path, MOST_BYTES), is_failing: false }
    }

    /// Oldest first. Torn lines, and those of another format, are passed over.
    pub fn newest(&self, most: usize) -> VecDeque<ActivityEntry> {
        let text = self.file.read();
        let lines = text.lines().rev().filter_map(|line| serde_json::from_str::<Line>(line).ok());
        let mut entries = VecDeque::new();
        for line in lines.filter(|line| line.version == FORMAT_VERSION).take(most) {
            entries.push_front(line.into_entry(format!("earlier-{}", entries.len())));
        }
        entries
    }

    /// A full disk costs the line, never the call.
    pub fn append(&mut self, line: &Line) {
        let Ok(mut bytes) = serde_json::to_vec(line) else { return };
        bytes.push(b'\n');
        let outcome = self.file.append(&bytes);
        if let (Err(error), false) = (&outcome, self.is_failing) {
            tracing::warn!(%error, "could not write the activity file");
        }
        self.is_failing = outcome.is_err();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    fn line(client: &str) -> Line {
        Line::of(&ActivityEntry { client: client.to_owned(), ..ActivityEntry::default() })
    }

    proptest! {
        #[test]
        fn a_file_torn_anywhere_loses_only_the_torn_line(
            clients in prop::collection::vec("(?s).{0,12}", 1..5),
            tear in any::<Index>(),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("activity.jsonl");
            let mut journal = Journal::new(path.clone());
            clients.iter().for_each(|client| journal.append(&line(client)));
            let bytes = std::fs::read(&path).unwrap();
            let end = tear.index(bytes.len());
            std::fs::write(&path, &bytes[..end]).unwrap();

            let mut journal = Journal::new(path);
            journal.append(&line("next"));

            let whole = bytes[..=end].iter().filter(|byte| **byte == b'\n').count();
            let read: Vec<_> = journal.newest(9).into_iter().map(|entry| entry.client).collect();
            prop_assert_eq!(read, [&clients[..whole], &["next".to_owned()]].concat());
        }
    }
}
