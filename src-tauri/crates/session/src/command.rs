//! Everything that a person can ask of the app. No tool can send these.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Language, Script, ScriptFormat, TaskAction, TaskDetail};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    Start,
    Stop,
    Restart,
    Quit,
    /// Asks an idle, automatically started `serve` to exit, so that a tray can take its place.
    HandOver,
    CopyEndpoint,
    /// For the address that the listener has now.
    CopySetup {
        agent: Agent,
    },
    /// For the port in the settings, which the listener takes at its next start.
    CopyNextSetup,
    RestartAndCopySetup,
    CopyWorkbenchSetup {
        agent: Agent,
    },
    CopySkillInstall {
        agent: Agent,
    },
    /// Saves a free port in the settings and listens on it.
    UseFreePort,
    OpenWindow {
        view: View,
    },
    StartKernel {
        language: Language,
    },
    AttachKernel {
        connection_file: PathBuf,
    },
    /// Fills the snapshot's `jupyter_kernels`.
    FindKernels,
    /// Shuts down a kernel that we started; only detaches from any other.
    CloseKernel {
        session_id: String,
    },
    /// `value` as a person would type it.
    SetSetting {
        key: String,
        value: String,
    },
    /// Reads the settings file again and looks for the skill and the icon, before it answers.
    Refresh,
    RotateToken,
    /// For output that waits, `Allow` releases it and `Deny` withholds it.
    Answer {
        id: String,
        decision: Decision,
    },
    Interrupt {
        run_id: String,
    },
    /// With no `run_id`, the last change: in that session if one is given, else in any. Options
    /// and the like are put back too.
    Undo {
        run_id: Option<String>,
        #[serde(default)]
        #[ts(optional)]
        session_id: Option<String>,
    },
    /// Lets go of what a run's undo holds.
    Forget {
        run_id: String,
    },
    /// Saves all of the session's variables to disk.
    SaveSnapshot {
        session_id: String,
    },
    RestoreSnapshot {
        snapshot_id: String,
        session_id: String,
    },
    DeleteSnapshot {
        snapshot_id: String,
    },
    /// For all the session's variables. With `verify`, it answers when the replay has ended.
    Script {
        session_id: String,
        format: ScriptFormat,
        verify: bool,
    },
    Task {
        task_id: String,
        request: TaskAction,
    },
    DismissNotice {
        id: u64,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Reply {
    /// What happened and what to do next; empty if there is nothing to say.
    pub message: String,
    /// For the view that sent the command to put on the clipboard.
    pub clipboard: Option<String>,
    /// For that view to show or save.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub script: Option<Script>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub task: Option<Box<TaskDetail>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    AllowFor15Minutes,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum View {
    Setup,
    Sessions,
    Activity,
    Settings,
    Diagnostics,
    Tasks,
}

/// The MCP clients that we have set-up text for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    Codex,
    ClaudeCode,
    Gemini,
    Cursor,
    Vscode,
    Opencode,
    Pi,
    ClaudeDesktop,
}

impl Agent {
    pub const ALL: [Self; 8] = [
        Self::Codex,
        Self::ClaudeCode,
        Self::Gemini,
        Self::Cursor,
        Self::Vscode,
        Self::Opencode,
        Self::Pi,
        Self::ClaudeDesktop,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "Codex",
            Self::ClaudeCode => "Claude Code",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Opencode => "opencode",
            Self::Pi => "Pi",
            Self::ClaudeDesktop => "Claude Desktop",
        }
    }
}
