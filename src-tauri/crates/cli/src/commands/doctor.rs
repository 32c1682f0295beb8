//! `doctor`: one line for each check.

use std::process::ExitCode;

use os::Home;
use serde_json::json;
use setup::doctor::{self, Status};

use crate::output;

pub async fn run(home: &Home, as_json: bool, live: bool) -> anyhow::Result<ExitCode> {
    if live && !as_json {
        output::tell("Trying every tool. This keeps each console busy for about 10 s.");
    }
    let checks = doctor::run(home, live).await;
    let ok = checks.iter().all(|check| check.status != Status::Failed);
    if as_json {
        output::result(json!({"ok": ok, "checks": checks}))?;
    } else {
        checks.iter().try_for_each(output::result)?;
    }
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
