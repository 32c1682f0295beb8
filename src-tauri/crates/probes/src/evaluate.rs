//! Silent evaluation that keeps values, errors and output as they are.

use serde::Deserialize;
use serde_json::{Value, json};
use session::{CodeError, Result, Returns, Session};
use tokio_util::sync::CancellationToken;

use crate::error_watch::PARSE_ERROR;
use crate::{BINDINGS, Program, VALUES};

const STAND_INS: Program = Program::new(
    "stand_ins",
    include_str!("r/stand_ins.R"),
    include_str!("python/stand_ins.py"),
    &[&BINDINGS],
);

const CAPTURE: Program = Program::new(
    "capture",
    include_str!("r/capture.R"),
    include_str!("python/capture.py"),
    &[&VALUES, &STAND_INS],
);

pub(crate) const PANES: Program =
    Program::new("panes", "", include_str!("python/panes.py"), &[&BINDINGS, &STAND_INS]);

const OFFSTAGE: Program = Program::new(
    "offstage",
    include_str!("r/offstage.R"),
    include_str!("python/offstage.py"),
    &[&BINDINGS, &STAND_INS, &CAPTURE, &PANES],
);

const RANDOM_STREAMS: Program = Program::new(
    "random_streams",
    include_str!("r/random_streams.R"),
    include_str!("python/random_streams.py"),
    &[&STAND_INS],
);

const EVALUATE: Program = Program::new(
    "evaluate",
    include_str!("r/evaluate.R"),
    include_str!("python/evaluate.py"),
    &[&BINDINGS, &VALUES, &STAND_INS, &CAPTURE, &OFFSTAGE, &RANDOM_STREAMS, &PARSE_ERROR],
);

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Evaluated {
    /// The last statement's value, or `{truncated: true, preview}` if that is too long.
    pub result: Value,
    /// The value as the console would print it.
    pub text: String,
    /// What the code printed, with its messages and warnings, in order.
    pub output: String,
    /// Something was left out of `result`, `text` or `output`.
    pub truncated: bool,
    /// Some text is not UTF-8, and is shown with bytes such as `<f6>`.
    pub has_invalid_text: bool,
    pub error: Option<CodeError>,
    /// Where R was in the code at the error. Python tells it in the traceback.
    pub error_line: Option<u64>,
    /// `error` says that the code was stopped at a prompt for input or a debugger.
    pub input_requested: bool,
    pub interrupted: bool,
}

/// Runs `code` in the global scope. `result` gets `max_characters`; the caller cuts the texts.
pub async fn evaluate(
    session: &dyn Session,
    code: &str,
    returns: Returns,
    max_characters: usize,
    cancel: &CancellationToken,
) -> Result<Evaluated> {
    let arguments = json!({"code": code, "returns": returns, "limit": max_characters});
    EVALUATE.call(session, "evaluate", arguments, cancel).await
}
