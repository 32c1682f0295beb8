//! What the hub has decided to tell the user.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Command;

/// Stays in the snapshot until it is dismissed or out of date, because a notification can be lost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Notice {
    /// Rises with each notice, so a view can show each one once.
    pub id: u64,
    pub kind: NoticeKind,
    pub title: String,
    pub body: String,
    pub buttons: Vec<Button>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    FirstRun,
    PortChanged,
    PortTaken,
    SettingsProblem,
    KernelProblem,
    ApprovalNeeded,
    ReleaseNeeded,
    TaskWaiting,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Button {
    pub label: String,
    pub command: Command,
}
