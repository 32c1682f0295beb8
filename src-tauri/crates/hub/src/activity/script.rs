//! What agents executed in one session, as a file that runs.

use serde::Serialize;
use session::{ActivityEntry, Error, ErrorCode, Language, Outcome, Result};

use crate::visible;

/// The outcomes of code that was sent but may not have reached its end.
const UNFINISHED: [ErrorCode; 7] = [
    ErrorCode::CodeFailed,
    ErrorCode::InputRequested,
    ErrorCode::Interrupted,
    ErrorCode::LinkLost,
    ErrorCode::LinkStalled,
    ErrorCode::SessionEnded,
    ErrorCode::TimedOut,
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Script {
    pub file_name: String,
    pub text: String,
}

pub(super) fn export<'a>(
    session_id: &str,
    entries: impl Iterator<Item = &'a ActivityEntry>,
    has_dropped_runs: bool,
) -> Result<Script> {
    let runs: Vec<_> = entries
        .filter(|entry| entry.session_id.as_deref() == Some(session_id))
        .filter_map(|entry| Some((entry, code_of(entry)?)))
        .collect();
    let Some((first, _)) = runs.first() else {
        let message = "No agent has executed code in this session since the app started.";
        return Err(Error::new(ErrorCode::RunNotFound, message));
    };
    let extension = match first.language.as_deref().unwrap_or_default().parse() {
        Ok(Language::R) => "R",
        Ok(Language::Python) => "py",
        Err(_) => return Err(Error::unsupported("Only R and Python sessions can be exported.")),
    };
    let mut text = format!(
        "# What agents executed in session {}, in order.\n\
         # It may need objects that were made in the console.\n",
        visible::name(session_id)
    );
    if has_dropped_runs {
        text += "# The app no longer holds its oldest runs, so the start may be missing.\n";
    }
    text.extend(runs.iter().map(|(entry, code)| step(entry, code)));
    let file_name = format!("agent-{}.{extension}", local_time(first.when, "%Y-%m-%d-%H%M"));
    Ok(Script { file_name, text })
}

/// The code of an execute that reached the session.
pub(super) fn code_of(entry: &ActivityEntry) -> Option<&str> {
    let was_sent = !matches!(entry.outcome, Outcome::Failed(code) if !UNFINISHED.contains(&code));
    let runs_code = matches!(&*entry.tool, "positron_execute" | "positron_notebook_edit");
    entry.detail.code.as_deref().filter(|_| runs_code && was_sent)
}

fn step(entry: &ActivityEntry, code: &str) -> String {
    let heading = format!("\n# {}, {}", local_time(entry.when, "%Y-%m-%d %H:%M:%S"), entry.client);
    let reason = if entry.detail.undone {
        "it was undone".to_owned()
    } else if entry.outcome != Outcome::Success {
        format!("it did not finish ({})", entry.outcome)
    } else {
        return format!("{heading}\n{}\n", code.replace("\r\n", "\n").trim_end());
    };
    let comments: String =
        visible::code(code.trim_end()).lines().map(|line| format!("# {line}\n")).collect();
    format!("{heading}. Left out, because {reason}:\n{comments}")
}

fn local_time(milliseconds: u64, format: &str) -> String {
    let instant = i64::try_from(milliseconds).ok();
    let instant = instant.and_then(|it| jiff::Timestamp::from_millisecond(it).ok());
    jiff::ZonedDateTime::new(instant.unwrap_or_default(), jiff::tz::TimeZone::system())
        .strftime(format)
        .to_string()
}
