//! The windows that were connected when the app last ran.
//!
//! After a restart they reconnect one by one. A call in that moment would find no window, or only
//! the wrong one, so it waits for them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use session::WindowSummary;
use tokio::time::{Instant, timeout_at};

use super::Windows;

const EXPECTED_FOR: Duration = Duration::from_secs(5);

pub(super) struct Returning {
    window_ids: BTreeSet<String>,
    deadline: Instant,
}

impl Windows {
    /// Returns at once, except in the first seconds of the app.
    pub async fn wait_for_returning(&self) {
        let Some(Returning { window_ids, deadline }) = self.0.returning.get() else { return };
        if Instant::now() < *deadline {
            let mut summaries = self.summaries();
            let all_back = summaries.wait_for(|windows| window_ids.is_subset(&ids(windows)));
            let _ = timeout_at(*deadline, all_back).await;
        }
    }

    /// Expects the windows that `file` names, and keeps it current for the next start.
    pub(crate) async fn remember_in(self, file: PathBuf) {
        let content = std::fs::read(&file).unwrap_or_default();
        let mut stored: BTreeSet<String> = serde_json::from_slice(&content).unwrap_or_default();
        let deadline = Instant::now() + EXPECTED_FOR;
        let _ = self.0.returning.set(Returning { window_ids: stored.clone(), deadline });
        self.wait_for_returning().await;
        let mut summaries = self.summaries();
        while let Ok(current) =
            summaries.wait_for(|windows| ids(windows) != stored).await.map(|windows| ids(&windows))
        {
            stored = current;
            let (file, content) = (file.clone(), serde_json::json!(stored).to_string());
            // Without the file, only the wait at the next start is lost.
            let _ = os::unblock(move || os::write_atomically(&file, content.as_bytes())).await;
        }
    }
}

fn ids(windows: &[WindowSummary]) -> BTreeSet<String> {
    windows.iter().map(|window| window.window_id.clone()).collect()
}
