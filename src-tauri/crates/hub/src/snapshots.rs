//! Save, Restore and Delete, from the tray and the window.

use serde::Deserialize;
use serde_json::{Value, json};
use session::Result;

use crate::lifecycle::Core;
use crate::visible;

const TOOL: &str = "positron_snapshot";
const MOST_NAMES_SHOWN: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Moved {
    #[serde(alias = "saved", alias = "restored")]
    variables: Option<Vec<String>>,
    skipped: Vec<Skipped>,
    truncated: bool,
    note: String,
}

#[derive(Deserialize)]
struct Skipped {
    name: String,
}

impl Core {
    pub async fn save_snapshot(&self, session_id: String) -> Result<String> {
        let arguments = json!({"action": "save", "session_id": session_id});
        Ok(self.call_as_user::<Moved>(TOOL, arguments).await?.describe("Saved"))
    }

    pub async fn restore_snapshot(&self, id: String, session_id: String) -> Result<String> {
        let arguments = json!({"action": "restore", "snapshot_id": id, "session_id": session_id});
        Ok(self.call_as_user::<Moved>(TOOL, arguments).await?.describe("Restored"))
    }

    pub async fn delete_snapshot(&self, id: String) -> Result<String> {
        self.call_as_user::<Value>(TOOL, json!({"action": "delete", "snapshot_id": id})).await?;
        Ok("The snapshot is deleted.".to_owned())
    }

    pub async fn follow_snapshots(&self) {
        let mut known = self.live.snapshots.watch();
        let _ = self.live.snapshots.list().await;
        while known.changed().await.is_ok() {
            self.state.update(|snapshot| snapshot.snapshots.clone_from(&known.borrow()));
        }
    }
}

impl Moved {
    fn describe(&self, verb: &str) -> String {
        let Some(count) = self.variables.as_ref().map(Vec::len) else {
            return "The snapshot is still being read. Activity shows when it is done.".to_owned();
        };
        let over = if self.truncated { "over " } else { "" };
        let plural = if count == 1 { "" } else { "s" };
        let mut text = format!("{verb} {over}{count} variable{plural}.");
        if !self.skipped.is_empty() {
            let names = self.skipped.iter().map(|it| visible::name(&it.name));
            text += &format!(" Left out: {}.", session::first_few(names, MOST_NAMES_SHOWN));
        }
        format!("{text} {}", self.note).trim_end().to_owned()
    }
}
