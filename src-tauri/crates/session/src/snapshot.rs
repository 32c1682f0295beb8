//! The whole state of the app at one moment.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Action, Notice, PendingRelease, SavedSnapshot, SessionInfo, Settings, TaskSummary, View,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Snapshot {
    pub version: String,
    pub pid: u32,
    /// Without a tray, the shim shows the notices.
    pub has_tray: bool,
    /// Whether the desktop had a place for the icon, at the last `Command::Refresh`.
    #[serde(default)]
    pub shows_icon: bool,
    pub status: Status,
    /// The status in words, for the menu and the status bar.
    pub summary: String,
    /// Present while listening.
    pub endpoint: Option<String>,
    /// Why the listener could not start. Tools still answer over the link.
    pub listen_error: Option<String>,
    pub windows: Vec<WindowSummary>,
    pub kernels: Vec<KernelSummary>,
    /// What could be attached, as of the last look.
    #[serde(default)]
    pub jupyter_kernels: Vec<JupyterKernel>,
    /// The variables that are saved on disk, newest first.
    #[serde(default)]
    pub snapshots: Vec<SavedSnapshot>,
    /// The worker's, newest first.
    #[serde(default)]
    pub tasks: Vec<TaskSummary>,
    pub pending: Vec<PendingApproval>,
    /// Apart from `pending`, all of which the first extension shows as code to allow.
    #[serde(default)]
    pub releases: Vec<PendingRelease>,
    pub notices: Vec<Notice>,
    pub settings: Settings,
    pub settings_problems: Vec<String>,
    pub checklist: Checklist,
    pub can_undo: bool,
    /// Set when something asked for the window; `serial` rises with each request.
    pub window_request: Option<WindowRequest>,
}

impl Snapshot {
    /// How many questions wait for the user.
    pub fn unanswered(&self) -> usize {
        self.pending.len() + self.releases.len()
    }

    pub fn sessions(&self) -> impl Iterator<Item = &SessionInfo> {
        let in_windows = self.windows.iter().flat_map(|window| &window.sessions);
        in_windows.chain(self.kernels.iter().map(|kernel| &kernel.session))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Stopped,
    WaitingForPositron,
    Connected,
    RunningCode,
    NeedsAttention,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct WindowSummary {
    pub window_id: String,
    pub name: String,
    pub folders: Vec<String>,
    pub health: LinkHealth,
    pub shim_version: String,
    pub positron_version: String,
    /// Functions of Positron's API that the shim looked for and did not find.
    pub missing_api: Vec<String>,
    pub sessions: Vec<SessionInfo>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum LinkHealth {
    Connected,
    /// Connected, but not answering.
    Stalled,
    /// Gone for now; it keeps its place for a while.
    Lost,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct KernelSummary {
    pub session: SessionInfo,
    pub attached: bool,
    pub connection_file: String,
}

/// A kernel that Jupyter is running.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct JupyterKernel {
    pub connection_file: String,
    pub kernel_name: String,
    pub notebook: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PendingApproval {
    pub id: String,
    /// Ready to show: control and bidirectional characters in its texts are made visible.
    pub action: Action,
    /// The name of the action's subject.
    #[serde(default)]
    pub place: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Checklist {
    pub extension_connected: bool,
    pub agent_has_called: bool,
    pub skill_installed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct WindowRequest {
    pub serial: u64,
    pub view: View,
}
