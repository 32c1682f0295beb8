//! Whether anyone but us has run code. The extension counts that, and a reload loses its count.

use session::HistoryEntry;

/// The first count that one call was given.
pub struct FirstCount {
    pub count: u64,
    pub activation_id: String,
    /// Milliseconds since the epoch.
    pub asked_at: u64,
}

impl FirstCount {
    /// The count carried over a reload. It stays the same only if the console's history shows our
    /// own code since then, and nothing else.
    pub fn after_reload(&self, new_count: u64, newest: &[HistoryEntry], own_code: &str) -> u64 {
        let since: Vec<_> = newest.iter().filter(|entry| entry.when >= self.asked_at).collect();
        let is_only_ours = matches!(since[..], [entry]
            if entry.input.split_whitespace().eq(own_code.split_whitespace()));
        self.count + new_count + u64::from(!is_only_ours)
    }
}
