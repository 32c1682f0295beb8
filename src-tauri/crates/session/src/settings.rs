//! The values of `settings.toml`.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub const TIMEOUT_RANGE_MS: RangeInclusive<u64> = 1_000..=600_000;
pub const OUTPUT_RANGE: RangeInclusive<u64> = 1_000..=1_000_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Settings {
    pub port: u16,
    pub auto_start: bool,
    pub execution_timeout_ms: u64,
    pub on_timeout: OnTimeout,
    pub evaluate_returns: Returns,
    pub max_output_characters: usize,
    pub access: Access,
    pub require_same_user: bool,
    pub require_token: bool,
    pub mask_secrets: bool,
    pub private_data: bool,
    pub private_min_group: u64,
    pub checkpoint_memory_mb: u64,
    pub snapshot_disk_mb: u64,
    pub client_entry: String,
    /// Empty while the worker is off.
    pub worker_agent: String,
    pub worker_timeout_ms: u64,
    pub computer_use: ComputerUse,
    /// Besides Positron, with commas between.
    pub computer_use_apps: String,
    pub computer_use_codex_path: String,
    pub computer_use_app_path: String,
}

impl Settings {
    /// While data is private, nothing runs unasked.
    pub fn access_in_effect(&self) -> Access {
        match self.access {
            Access::Full if self.private_data => Access::Ask,
            chosen => chosen,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            port: 37821,
            auto_start: true,
            execution_timeout_ms: 60_000,
            on_timeout: OnTimeout::Interrupt,
            evaluate_returns: Returns::Both,
            max_output_characters: 24_000,
            access: Access::Full,
            require_same_user: true,
            require_token: false,
            mask_secrets: true,
            private_data: false,
            private_min_group: 10,
            checkpoint_memory_mb: 1024,
            snapshot_disk_mb: 10_240,
            client_entry: "positron".to_owned(),
            worker_agent: String::new(),
            worker_timeout_ms: 1_800_000,
            computer_use: ComputerUse::Off,
            computer_use_apps: String::new(),
            computer_use_codex_path: String::new(),
            computer_use_app_path: String::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "lowercase")]
pub enum OnTimeout {
    Interrupt,
    Continue,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "lowercase")]
pub enum Returns {
    Text,
    Json,
    #[default]
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Full,
    Ask,
    ReadOnly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum ComputerUse {
    Off,
    Look,
    Act,
}
