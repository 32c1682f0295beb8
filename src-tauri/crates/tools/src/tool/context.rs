use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use session::{ErrorCode, IdePart, Result, Session};
use toolkit::budget::size;
use toolkit::{Answer, Reads, SafeFields};

use crate::call::SessionCall;
use crate::command::Page;

/// For the fields of a page of commands, and the note.
const PAGE_FRAME_BYTES: usize = 200;

/// What the user has open: the editor with its selection and unsaved text, the notebook, the Data
/// Explorer's filters. Also package versions, the working directory and interpreter (environment),
/// and the IDE commands open to agents.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "IDE context")]
pub struct IdeContext {
    /// Default: all but packages and commands.
    #[serde(default)]
    #[schemars(length(max = 6))]
    include: Vec<Part>,
    /// Only commands with these words.
    search: Option<String>,
    /// Of commands.
    offset: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    Editor,
    Notebook,
    DataExplorer,
    Packages,
    Environment,
    Commands,
}

#[derive(Serialize)]
pub struct Parts {
    /// Each as Positron or the interpreter gives it.
    #[serde(flatten)]
    parts: Map<String, Value>,
    #[serde(flatten)]
    commands: Option<Page>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

impl Reads<SessionCall> for IdeContext {
    const NAME: &str = "positron_context";
    const SAFE: SafeFields = &[
        "editor: path language unsaved line_count",
        "notebook: uri language cell_count",
        "environment: working_directory interpreter version platform prefix library_paths locale",
        "packages: attached",
        "packages.loaded: *",
        "packages.installed: *",
        "commands: id description args readOnly warning",
        "total_commands next_offset",
        "commands.args: name description required",
        "*.error: code",
    ];
    type Output = Parts;

    async fn run(mut self, call: &SessionCall) -> Result<Answer<Parts>> {
        if self.search.is_some() || self.offset.is_some() {
            self.include.retain(|part| *part != Part::Commands);
            self.include.push(Part::Commands);
        } else if self.include.is_empty() {
            self.include =
                vec![Part::Editor, Part::Notebook, Part::DataExplorer, Part::Environment];
        }
        let session = match call.session().await {
            Err(error) if error.code != ErrorCode::NoActiveRuntime => return Err(error),
            session => session,
        };
        let session = session.as_deref().map_err(Clone::clone);
        let (mut parts, mut errors) = (Map::new(), Vec::new());
        for part in &self.include {
            // One part that cannot be had does not spoil the others.
            let content = read(call, session.clone(), *part).await.unwrap_or_else(|error| {
                errors.push(error.clone());
                json!({"error": error})
            });
            parts.insert(json!(part).as_str().unwrap_or_default().to_owned(), content);
        }
        if errors.len() == self.include.len() {
            return Err(errors.remove(0));
        }
        let is_listed = parts.get("commands").is_some_and(Value::is_array);
        let commands = is_listed.then(|| {
            let listed = parts.remove("commands").unwrap_or_default();
            let room = call.budget().saturating_sub(size(&parts) + PAGE_FRAME_BYTES);
            Page::of(listed, &self.search.unwrap_or_default(), self.offset.unwrap_or(0), room)
        });
        let note = "Long texts and lists are cut. Ask for one part at a time.";
        Ok(Parts { note: (size(&parts) > call.budget()).then_some(note), parts, commands }.into())
    }
}

async fn read(call: &SessionCall, session: Result<&dyn Session>, part: Part) -> Result<Value> {
    let part = match part {
        Part::Packages => {
            let session = session?;
            let list = |cancel| async move { probes::packages(session, &cancel).await };
            return call.probe(session, list).await;
        }
        Part::Environment => {
            let session = session?;
            let describe = |cancel| async move { probes::environment(session, &cancel).await };
            return call.probe(session, describe).await;
        }
        Part::Editor => IdePart::Editor,
        Part::Notebook => IdePart::Notebook,
        Part::DataExplorer => IdePart::DataExplorer,
        Part::Commands => IdePart::Commands,
    };
    match session {
        Ok(session) => call.within_timeout(|_| session.ide_context(part)).await,
        Err(_) => call.ide(false).await?.context(part).await,
    }
}
