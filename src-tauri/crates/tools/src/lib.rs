//! The MCP tools.

mod activity;
mod budget;
mod call;
mod checkpoint;
mod definition;
mod images;
mod mcp;
mod parameter;
mod run;
mod tool;
mod turn;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use session::{
    CallControl, Error, Result, Router, Settings, Supervisor, ToolCall, ToolResult, ToolService,
};
use tokio::sync::{mpsc, watch};

use crate::call::Call;
pub use crate::images::fit_image;
pub use crate::mcp::McpServer;
use crate::run::Runs;
use crate::turn::Turns;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Tools {
    router: Arc<dyn Router>,
    supervisor: Arc<dyn Supervisor>,
    settings: watch::Receiver<Settings>,
    turns: Arc<Turns>,
    runs: Arc<Runs>,
}

impl Tools {
    /// Long output goes to files in `output_folder`. They have no name, so they end with us.
    pub fn new(
        router: Arc<dyn Router>,
        supervisor: Arc<dyn Supervisor>,
        settings: watch::Receiver<Settings>,
        output_folder: PathBuf,
    ) -> Self {
        let runs = Arc::new(Runs::new(output_folder));
        Self { router, supervisor, settings, turns: Arc::default(), runs }
    }

    /// The user's own interrupt. Gives a sentence to show them.
    pub async fn interrupt_run(&self, run_id: &str) -> Result<String> {
        let run = self.runs.find(Some(run_id), None)?;
        Ok(if run.stop().await {
            "The agent's code has stopped.".to_owned()
        } else {
            "The interrupt was sent, but the code has not stopped yet.".to_owned()
        })
    }

    /// The user's own undo, by default of the last run that changed something.
    pub async fn undo_run(&self, run_id: Option<&str>, session_id: Option<&str>) -> Result<String> {
        let run = match run_id {
            Some(run_id) => self.runs.find(Some(run_id), None)?,
            None => self.runs.last_change(session_id)?,
        };
        tool::undo::for_user(self, &run).await
    }
}

#[async_trait]
impl ToolService for Tools {
    async fn call_tool(&self, request: ToolCall, control: CallControl) -> ToolResult {
        let definition = match tool::find(&request.name) {
            Ok(definition) => definition,
            Err(error) => return error.into(),
        };
        // In a task of its own, a call winds down in order even if its caller is dropped.
        let client_gone = control.cancel.child_token();
        let caller = client_gone.clone().drop_guard();
        let answer = tokio::spawn(Call::answer(self.clone(), definition, request, client_gone));
        let answer = tokio::select! {
            answer = answer => answer,
            never = report_progress(control.progress) => match never {},
        };
        caller.disarm();
        answer.unwrap_or_else(|_| {
            Error::failed(
                "positron-codex met a fault of its own, and any code in this call may have run. \
                 Look at the session before you try again.",
            )
            .into()
        })
    }
}

async fn report_progress(progress: Option<mpsc::Sender<String>>) -> std::convert::Infallible {
    let Some(progress) = progress else { return std::future::pending().await };
    let began = Instant::now();
    loop {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        let _ = progress.try_send(format!("Still working after {} s", began.elapsed().as_secs()));
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
