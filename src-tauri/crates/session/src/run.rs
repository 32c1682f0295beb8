//! One visible run of code, and what comes out of it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::{Display, Error};

/// How much of a run's text is kept from its start. Past it only the tail is kept.
pub const RUN_HEAD_BYTES: usize = 8 << 20;
/// How much of each stream is kept from the end of a flood.
pub const RUN_TAIL_BYTES: usize = 1 << 20;
/// Of a run's plots the newest are kept, up to this many and this much base64.
pub const RUN_PLOTS: usize = 500;
pub const RUN_PLOT_BYTES: usize = 24 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct RunRequest {
    pub run_id: String,
    pub code: String,
    /// Shown in the console above the code.
    pub agent_name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RunEvent {
    /// The interpreter took the code up. Until then it is queued.
    Started,
    Output {
        stream: Stream,
        text: String,
    },
    /// The backend dropped this much of a flood, at this point of the stream.
    Skipped {
        stream: Stream,
        characters: u64,
        /// Only a kernel tells.
        #[serde(skip)]
        bytes: usize,
    },
    /// Output of unknown size never arrived.
    OutputLost,
    /// `clear_output`: all output so far is wiped, now or, with `wait`, when the next comes.
    Clear {
        wait: bool,
    },
    /// The printed value, by MIME type.
    Value {
        data: Map<String, Value>,
    },
    /// A static plot. One with the `display_id` of an earlier one replaces it.
    Plot {
        image: Image,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        display_id: Option<String>,
    },
    /// Rich output. It takes the place of its plain text.
    Display {
        display: Display,
    },
    /// The Plots pane shows another plot than before the run.
    PanePlot {
        image: Image,
    },
    /// Positron switched consoles to show the run.
    ForegroundChanged,
    /// Why nothing has been heard of the run for a while, though it is still followed; or `None`
    /// when it is heard again.
    Contact {
        lost: Option<Error>,
    },
    /// Positron was reloaded. What follows comes from the console's history, which may lack some.
    Reloaded,
    Finished {
        outcome: RunOutcome,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RunOutcome {
    Success,
    Raised {
        error: CodeError,
    },
    Interrupted,
    /// Not the code's own error: the session ended, the link was lost, input was requested.
    Failed {
        error: Error,
    },
}

/// An error that the interpreter raised.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct CodeError {
    pub name: String,
    pub message: String,
    pub traceback: Vec<String>,
}

impl CodeError {
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.name, &mut self.message].into_iter().chain(&mut self.traceback)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Image {
    pub mime_type: String,
    /// Base64, padded or not; SVG too.
    pub data: String,
}
