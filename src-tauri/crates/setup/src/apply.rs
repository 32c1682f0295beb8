//! Set-up in one step: what would change in the agent's files, and then the change itself.

mod entry;
mod json;
mod toml;
mod user_file;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use session::{Agent, Error, Result};
use ts_rs::TS;

use self::user_file::UserFile;
use crate::agent_files::{self, Entry};
use crate::{Registration, Transport, skill};

/// What the user is shown before they agree. It holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FileChange {
    pub file: String,
    pub summary: String,
    /// Each starts with `+` or `-`.
    pub lines: Vec<String>,
}

impl fmt::Display for FileChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n  {}", self.file, self.summary)?;
        self.lines.iter().try_for_each(|line| write!(formatter, "\n    {line}"))
    }
}

/// Empty if all is in place. Writes nothing.
pub async fn preview(registration: &Registration) -> Result<Vec<FileChange>> {
    let registration = registration.clone();
    let drafts = os::unblock(move || drafts(&registration)).await?;
    Ok(drafts.into_iter().map(|draft| draft.change).collect())
}

/// Makes the changes that were `shown`, and no others. Says what was done, and what comes next.
pub async fn apply(registration: &Registration, shown: Vec<FileChange>) -> Result<String> {
    let registration = registration.clone();
    os::unblock(move || {
        // Read afresh: the agent itself may have written its file while the user was reading.
        let drafts = drafts(&registration)?;
        if !drafts.iter().map(|draft| &draft.change).eq(&shown) {
            return Err(Error::failed(
                "Nothing was changed, because the set-up is no longer what you were shown. Try \
                 again.",
            ));
        }
        let mut lines = Vec::new();
        for Draft { file, text, has_secret, change } in drafts {
            let after_those =
                |error: Error| Error::failed([&lines[..], &[error.message]].concat().join("\n"));
            lines.push(match file.replace(&text, has_secret).map_err(after_those)? {
                Some(backup) => {
                    format!("Changed {}. The old file is {}.", change.file, backup.display())
                }
                None => format!("Created {}.", change.file),
            });
        }
        lines.push(next_step(&registration));
        Ok(lines.join("\n"))
    })
    .await
}

fn next_step(registration: &Registration) -> String {
    let next = format!("Now {}", registration.last_step());
    if registration.agent == Agent::ClaudeDesktop && has_skill(registration) {
        let command = skill::install_command(registration.agent);
        return format!(
            "{next} For the skill: `{command}`. {}",
            skill::next_step(registration.agent)
        );
    }
    next
}

struct Draft {
    file: UserFile,
    text: String,
    has_secret: bool,
    change: FileChange,
}

fn drafts(registration: &Registration) -> Result<Vec<Draft>> {
    let config = config_draft(registration)?;
    // Claude Desktop reads no folder of skills.
    let installs_skill = has_skill(registration) && registration.agent != Agent::ClaudeDesktop;
    let skill = if installs_skill { skill_draft(registration.agent)? } else { None };
    let drafts = Vec::from_iter(config.into_iter().chain(skill));
    drafts.iter().try_for_each(|draft| draft.file.check_writable())?;
    Ok(drafts)
}

/// The skill is about the live session's tools.
fn has_skill(registration: &Registration) -> bool {
    registration.toolset.is_none() && registration.transport != Transport::Workbench
}

fn config_draft(registration: &Registration) -> Result<Option<Draft>> {
    let (agent, name) = (registration.agent, registration.name());
    let file = UserFile::read(agent_files::config_file(agent))?;
    let root = agent_files::parse(agent, file.text()).map_err(|cause| file.refusal(&cause))?;
    let place = agent_files::place_of(agent, &root, &name);
    let old = entry::at(&root, &place).map_err(|cause| file.refusal(&cause))?;
    if old.as_ref().is_some_and(Entry::is_posits_own) {
        return Err(Error::failed(format!("Nothing was changed. {}", registration.name_clash())));
    }
    let verb = if old.is_some() { "Updates" } else { "Adds" };
    let old = old.unwrap_or_default();
    let new = entry::merged(agent, &old, registration.entry_for_file());
    let edits = entry::edits(&old.0, &new.0);
    if edits.is_empty() {
        return Ok(None);
    }

    let edit = if agent == Agent::Codex { toml::edited } else { json::edited };
    let mut expected = root;
    *place.iter().fold(&mut expected, |value, key| &mut value[key]) = Value::Object(new.0);
    let text = edit(file.text(), &place, &edits)
        .filter(|text| agent_files::parse(agent, text).is_ok_and(|root| root == expected))
        .ok_or_else(|| file.refusal("it is written in a way that we cannot edit safely"))?;
    let kept = if file.exists() { " The rest stays, and a backup is kept." } else { "" };
    let change = FileChange {
        file: file.name(),
        summary: format!("{verb} {}'s entry `{name}`.{kept}", agent.name()),
        lines: edits.iter().flat_map(entry::Edit::lines).collect(),
    };
    let has_secret = matches!(registration.transport, Transport::Http { token: Some(_), .. });
    Ok(Some(Draft { file, text, has_secret, change }))
}

fn skill_draft(agent: Agent) -> Result<Option<Draft>> {
    let file = UserFile::read(skill::file_of(agent))?;
    if file.text().lines().eq(skill::TEXT.lines()) {
        return Ok(None);
    }
    let summary = if file.exists() {
        "Replaces the skill with this version's. A backup is kept.".to_owned()
    } else {
        format!("Installs the skill, which tells {} when to look in Positron.", agent.name())
    };
    let change = FileChange { file: file.name(), summary, lines: Vec::new() };
    Ok(Some(Draft { file, text: skill::TEXT.to_owned(), has_secret: false, change }))
}
