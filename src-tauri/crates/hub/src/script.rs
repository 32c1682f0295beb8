//! The script of a session, for the window and Positron's palette.

use serde_json::json;
use session::{Error, Reply, Result, Script, ScriptFormat, ScriptPage};

use crate::lifecycle::Core;
use crate::visible;

/// A message has little room. The command line gives all.
const MOST_REASONS: usize = 3;

impl Core {
    pub async fn script(&self, session: &str, format: ScriptFormat, verify: bool) -> Result<Reply> {
        let arguments = json!({"session_id": session, "format": format, "verify": verify});
        let call = |tool, arguments| self.call_as_user::<ScriptPage>(tool, arguments);
        let whole = ScriptPage::gather(arguments, call).await?;
        let language =
            whole.language.ok_or_else(|| Error::failed("The script could not be read."))?;
        let (same, other) = (whole.reproduced.len(), whole.not_reproduced.len());
        let mut sentences = vec![match verify {
            true => format!("It reproduces {same} of {} variables.", same + other),
            false => "It has not been verified.".to_owned(),
        }];
        let shown = whole.not_reproduced.iter().take(MOST_REASONS);
        sentences.extend(shown.map(|it| format!("`{}`: {}", visible::name(&it.name), it.reason)));
        if other > MOST_REASONS {
            sentences.push("`positron-codex script --verify` explains the others.".to_owned());
        }
        sentences.push(whole.note);
        let message = visible::code(sentences.join(" ").trim_end()).to_string();
        Ok(Reply {
            message,
            script: Some(Script { language, text: whole.script }),
            ..Reply::default()
        })
    }
}
