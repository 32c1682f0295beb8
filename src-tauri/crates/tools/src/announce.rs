//! Telling the user in their console what was put back.

use std::time::Duration;

use session::{RunRequest, Session};
use tokio_util::sync::CancellationToken;

const MOST_NAMES_SHOWN: usize = 12;
const LONGEST_ANNOUNCEMENT: Duration = Duration::from_secs(5);

/// A comment in the console tells the user, and makes R refresh its Variables pane.
pub async fn announce(session: &dyn Session, run_id: String, comment: String, by: &str) {
    let request = RunRequest { run_id, code: comment, agent_name: by.to_owned() };
    let shown = async {
        if let Ok(mut events) = session.execute(request, CancellationToken::new()).await {
            while events.recv().await.is_some() {}
        }
    };
    let _ = tokio::time::timeout(LONGEST_ANNOUNCEMENT, shown).await;
}

/// Escaped, because a line break in a name would end the comment and run the rest as code.
pub fn escaped_list(names: &[String]) -> String {
    if names.is_empty() {
        return "nothing".to_owned();
    }
    let escaped = names.iter().map(|name| name.escape_debug().take(100).collect::<String>());
    session::first_few(escaped, MOST_NAMES_SHOWN)
}
