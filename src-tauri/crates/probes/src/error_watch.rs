//! The class and the line of the error that ends a visible run in R.

use serde::Deserialize;
use serde_json::{Value, json};
use session::{Result, Session};
use tokio_util::sync::CancellationToken;

use crate::Program;

pub(crate) const PARSE_ERROR: Program =
    Program::new("parse_error", include_str!("r/parse_error.R"), "", &[]);
const ERROR_WATCH: Program =
    Program::new("error_watch", include_str!("r/error_watch.R"), "", &[&PARSE_ERROR]);

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Noted {
    pub class: Option<String>,
    pub line: Option<u64>,
}

pub async fn watch(session: &dyn Session, cancel: &CancellationToken) -> Result<()> {
    ERROR_WATCH.call::<Value>(session, "watch", json!({}), cancel).await.map(drop)
}

pub async fn finish(
    session: &dyn Session,
    code: &str,
    cancel: &CancellationToken,
) -> Result<Noted> {
    ERROR_WATCH.call(session, "finish", json!({"code": code}), cancel).await
}
