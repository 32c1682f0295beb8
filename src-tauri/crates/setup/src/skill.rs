//! The skill that tells an agent when to look in Positron.

use std::path::{Path, PathBuf};

use session::{Agent, Result};

use crate::{Shell, agent_files, files, programs};

pub(crate) const TEXT: &str = include_str!("../../../../skills/positron/SKILL.md");
const SECONDS_IN_A_DAY: u64 = 24 * 60 * 60;

/// Writes `folder/positron/SKILL.md`, and returns that path.
pub fn install(folder: impl AsRef<Path>) -> Result<PathBuf> {
    let file = file_in(folder.as_ref());
    os::write_atomically(&file, TEXT.as_bytes())?;
    Ok(file)
}

pub fn install_command(agent: Agent) -> String {
    let folder = folder_of(agent);
    let folder_text = folder.to_string_lossy();
    let mut arguments = vec!["skill", "install"];
    if folder != default_folder() {
        arguments.extend(["--dir", &folder_text]);
    }
    Shell::NATIVE.command(&programs::locate(programs::COMMAND_LINE).to_string_lossy(), &arguments)
}

/// What to do with [`install_command`].
pub fn next_step(agent: Agent) -> String {
    let then = match agent {
        Agent::Codex => "reload Codex, and try `$positron`".to_owned(),
        Agent::ClaudeDesktop => {
            "then zip the `positron` folder in Downloads and upload it in Claude's settings"
                .to_owned()
        }
        _ => format!("then reload {}", agent.name()),
    };
    format!("Run it in {}, {then}.", Shell::NATIVE.place())
}

/// Whether some agent has this version of the skill.
pub fn is_installed() -> bool {
    copies().any(|copy| copy.is_current)
}

/// Every agent reads this one, but for the two Claudes.
pub fn default_folder() -> PathBuf {
    agent_files::in_user_home(&[".agents", "skills"])
}

pub(crate) struct Copy {
    /// The folder by its usual name, which gives nothing away about the user.
    pub place: &'static str,
    pub is_current: bool,
    pub age_in_days: usize,
}

pub(crate) fn copies() -> impl Iterator<Item = Copy> {
    let places = [
        ("~/.agents/skills", default_folder()),
        ("~/.claude/skills", folder_of(Agent::ClaudeCode)),
        ("~/.codex/skills", agent_files::codex_folder().join("skills")),
    ];
    places.into_iter().filter_map(|(place, folder)| {
        let file = file_in(&folder);
        let bytes = files::read_small(&file).ok()?;
        let is_current = os::decode_text(&bytes).text.lines().eq(TEXT.lines());
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some(Copy { place, is_current, age_in_days: (age.as_secs() / SECONDS_IN_A_DAY) as usize })
    })
}

pub(crate) fn file_of(agent: Agent) -> PathBuf {
    file_in(&folder_of(agent))
}

fn folder_of(agent: Agent) -> PathBuf {
    match agent {
        Agent::ClaudeCode => agent_files::folder("CLAUDE_CONFIG_DIR", &[".claude"]).join("skills"),
        // It reads no folder: skills are uploaded to it.
        Agent::ClaudeDesktop => agent_files::in_user_home(&["Downloads"]),
        _ => default_folder(),
    }
}

fn file_in(folder: &Path) -> PathBuf {
    folder.join("positron").join("SKILL.md")
}
