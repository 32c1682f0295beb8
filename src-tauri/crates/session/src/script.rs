//! The code that makes a session's variables, as a file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Language;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "lowercase")]
pub enum ScriptFormat {
    #[default]
    Script,
    Quarto,
    Notebook,
}

impl ScriptFormat {
    pub fn extension(self, language: Language) -> &'static str {
        match (self, language) {
            (Self::Script, Language::R) => "R",
            (Self::Script, Language::Python) => "py",
            (Self::Quarto, _) => "qmd",
            (Self::Notebook, _) => "ipynb",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Script {
    pub language: Language,
    pub text: String,
}

/// One result of `positron_script`, or of `positron_output` for it, as a person's view reads it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ScriptPage {
    pub language: Option<Language>,
    pub script: String,
    pub reproduced: Vec<String>,
    pub not_reproduced: Vec<NotReproduced>,
    /// Present while there is more to come.
    pub run_id: Option<String>,
    pub next_offset: usize,
    pub note: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NotReproduced {
    pub name: String,
    pub reason: String,
}

impl ScriptPage {
    /// Gathers the whole script. `call` makes a tool call; only the first page has the verdict.
    pub async fn gather<E, F: Future<Output = Result<Self, E>>>(
        arguments: serde_json::Value,
        call: impl Fn(&'static str, serde_json::Value) -> F,
    ) -> Result<Self, E> {
        let mut whole = call("positron_script", arguments).await?;
        while let Some(run_id) = whole.run_id.take() {
            let offset = whole.next_offset;
            let next = serde_json::json!({"run_id": run_id, "offset": offset, "wait_ms": 200_000});
            let page = call("positron_output", next).await?;
            if offset == 0 {
                whole = page;
            } else {
                whole.script += &page.script;
                (whole.run_id, whole.next_offset) = (page.run_id, page.next_offset);
            }
        }
        whole.note = whole.note.replace(SCRIPT_GOES_ON, "").trim().to_owned();
        Ok(whole)
    }
}

pub const SCRIPT_GOES_ON: &str = "For the rest, call positron_output with run_id and next_offset.";
