//! While data is private, what an agent's code puts out goes to the user first.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Image, ToolResult};

/// Output that waits for Release or Withhold. It holds none of the output: views ask for that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct PendingRelease {
    pub id: String,
    /// Who would get it.
    pub client: String,
    /// The tool that made it.
    pub tool: String,
    pub session_id: Option<String>,
    /// The name of that session.
    pub place: Option<String>,
}

/// All that a release sends: `parts` and `rest` make up the result's text between them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct HeldOutput {
    /// The fields that the agent gets in no other way.
    pub parts: Vec<OutputPart>,
    /// The other fields, as JSON.
    pub rest: String,
    pub images: Vec<Image>,
    /// What made the output.
    pub code: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct OutputPart {
    pub name: String,
    pub text: String,
}

/// A call's wish for the output of the call `source`, which may be itself.
pub struct Review {
    pub source: String,
    pub client: String,
    /// The result, and how the user reads it. An earlier one that `client` has yet to get is first.
    pub offer: Option<(ToolResult, HeldOutput)>,
    pub wait: Duration,
}

pub enum Verdict {
    /// Exactly what the user saw.
    Released(ToolResult),
    Withheld,
    /// The question stays open, for a later call.
    Waiting,
    NothingHeld,
}
