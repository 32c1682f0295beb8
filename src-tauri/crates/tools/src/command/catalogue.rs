//! What is known of a command before it runs.
//!
//! Positron says only whether one is read-only. The rest is told from the words of its id, so that
//! a command that a later release adds or renames is treated like its kin.

use serde::Serialize;
use serde_json::Value;
use toolkit::budget::size;

/// An id that has all the words of one of the groups.
type Kind = &'static [&'static [&'static str]];

const LOSSES: [(Kind, &str); 4] = [
    (
        &[&["restart"], &["shutdown"], &["quit"], &["delete", "session"], &["clear", "variables"]],
        "Loses all of the session's variables, and every undo.",
    ),
    (&[&["interrupt"]], "Stops the code that is running, and loses its unfinished work."),
    (
        &[&["clear", "console"], &["clear", "history"], &["clear", "plots"], &["clear", "outputs"]],
        "Erases what it clears, for good.",
    ),
    (
        &[&["updateall"], &["upgradeall"]],
        "Replaces the version of every package, which may break the user's code. There is no undo.",
    ),
];
const ON_FOREGROUND: Kind = &[&["packages"], &["activesession"], &["r.runapp"]];
/// These only show a pane, or list all sessions.
const ON_NO_SESSION: Kind = &[&[".focus"], &["getactivesessions"]];

/// What the user loses by the command, if it is one of the dangerous ones.
pub fn loss(id: &str) -> Option<&'static str> {
    LOSSES.iter().find(|(kind, _)| is_of(kind, id)).map(|(_, loss)| *loss)
}

pub fn acts_on_foreground(id: &str) -> bool {
    loss(id).is_some() || (is_of(ON_FOREGROUND, id) && !is_of(ON_NO_SESSION, id))
}

pub fn is_read_only(listed: &Value, id: &str) -> bool {
    let is_marked = |entry: &Value| entry["id"] == id && entry["readOnly"] == true;
    loss(id).is_none() && listed.as_array().is_some_and(|all| all.iter().any(is_marked))
}

fn is_of(kind: Kind, id: &str) -> bool {
    let id = id.to_lowercase();
    kind.iter().any(|words| words.iter().all(|word| id.contains(word)))
}

#[derive(Serialize)]
pub struct Page {
    commands: Vec<Value>,
    total_commands: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

impl Page {
    /// Whole entries of Positron's list that have every word of `search`, and at least one.
    pub fn of(listed: Value, search: &str, offset: usize, mut room: usize) -> Self {
        let mut found = if let Value::Array(all) = listed { all } else { Vec::new() };
        for entry in &mut found {
            if let Some(loss) = entry["id"].as_str().and_then(loss) {
                entry["warning"] = loss.into();
            }
        }
        let search = search.to_lowercase();
        found.retain(|entry| {
            let text = format!("{} {}", entry["id"], entry["description"]).to_lowercase();
            search.split_whitespace().all(|word| text.contains(word))
        });
        let (total_commands, mut commands) = (found.len(), Vec::new());
        for entry in found.into_iter().skip(offset) {
            room = room.saturating_sub(size(&entry) + 1);
            if room == 0 && !commands.is_empty() {
                break;
            }
            commands.push(entry);
        }
        let next = offset.saturating_add(commands.len());
        Self { commands, total_commands, next_offset: (next < total_commands).then_some(next) }
    }
}
