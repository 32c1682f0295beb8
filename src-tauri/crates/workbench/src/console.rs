//! One workspace, one cell at a time. A call starts or steers the cell, waits, and takes the output.

use std::sync::Arc;
use std::time::Duration;

use os::sandbox::Sandbox;
use serde_json::Value;
use session::{Error, ErrorCode, Language, Result};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, Control};
use crate::config::Config;
use crate::output::Reply;
use crate::packages::Plan;
use crate::shared::{Phase, Shared};
use crate::workers::{STATE_LOST, Workers};
use crate::{cell, requirements};

const MAX_UNREAD_INPUT: usize = 1 << 20;
/// How long an interrupt may take to stop a cell when the same call brings the next one.
const STOP_LIMIT: Duration = Duration::from_secs(5);

pub struct Console {
    shared: Arc<Shared>,
    /// The last cell's task. Held while a call changes anything, but not while it waits.
    cell: tokio::sync::Mutex<Option<JoinHandle<()>>>,
}

impl Console {
    pub fn new(config: Config, sandbox: Option<Sandbox>) -> Self {
        let shared = Shared::new(config, sandbox);
        Self { shared: Arc::new(shared), cell: tokio::sync::Mutex::default() }
    }

    pub fn workers(&self) -> &Workers {
        &self.shared.workers
    }

    /// If `cancel` fires the cell goes on, and its output is kept for the next call.
    pub async fn send(
        &self,
        arguments: Arguments,
        plan: Option<Plan>,
        cancel: &CancellationToken,
    ) -> Result<Reply> {
        let wait = arguments.wait;
        self.admit(arguments, plan).await?;
        if cancel.run_until_cancelled(self.shared.settle(wait)).await.is_none() {
            return Err(Error::new(ErrorCode::Interrupted, "Cancelled. Poll with an empty send."));
        }
        let mut reply = self.shared.output.lock().take();
        let phase = *self.shared.phase.borrow();
        match phase {
            Phase::Installing => {
                reply.add_line("[installing packages]\n[running; poll with an empty send]")
            }
            Phase::Starting => {
                reply.add_line("[worker starting]\n[running; poll with an empty send]")
            }
            Phase::Running | Phase::Ending => reply.add_line("[running; poll with an empty send]"),
            Phase::WaitingForStdin => reply.add_line("[waiting for stdin]"),
            Phase::Finished if reply.text.is_empty() && reply.images.is_empty() => {
                reply.add_line("[done]");
            }
            Phase::Finished if !reply.is_error => {}
            Phase::Idle | Phase::Finished => reply.add_line("[idle]"),
        }
        if phase == Phase::Finished {
            self.shared.phase.send_replace(Phase::Idle);
        }
        Ok(reply)
    }

    pub async fn installed(&self) -> Result<Value> {
        let _turn = self.cell.lock().await;
        self.ensure_no_cell()?;
        self.workers().report_deaths().await;
        let offered = &self.workers().config.languages;
        let is_used = |worker: &Language| offered.iter().any(|cell| cell.worker() == *worker);
        let languages: Vec<_> =
            [Language::R, Language::Python].into_iter().filter(is_used).collect();
        Ok(requirements::installed(self.workers(), &languages).await)
    }

    pub async fn close(&self) {
        self.stop(&mut *self.cell.lock().await).await;
    }

    async fn admit(&self, arguments: Arguments, plan: Option<Plan>) -> Result<()> {
        let has_work = arguments.cell.is_some() || plan.is_some();
        let (shared, mut task) = (&self.shared, self.cell.lock().await);
        match arguments.control {
            Some(Control::Restart) => {
                self.stop(&mut task).await;
                shared.output.lock().line(STATE_LOST);
            }
            Some(Control::Interrupt) => {
                shared.interrupt();
                if has_work {
                    shared.settle(STOP_LIMIT).await;
                }
            }
            None => {}
        }
        if !shared.phase.borrow().has_cell() {
            shared.workers.report_deaths().await;
        } else if has_work {
            self.ensure_no_cell()?;
        }
        if shared.stdin.borrow().len() + arguments.stdin.len() > MAX_UNREAD_INPUT {
            let message = "Over 1 MiB of `stdin` would be unread. Send less; a restart clears it.";
            return Err(Error::new(ErrorCode::LimitReached, message));
        }
        if !arguments.stdin.is_empty() {
            shared.stdin.send_modify(|queued| queued.push_str(&arguments.stdin));
            shared.wake();
        }
        if has_work {
            shared.phase.send_replace(if plan.is_some() {
                Phase::Installing
            } else {
                Phase::Starting
            });
            let work = cell::run(shared.clone(), plan, arguments.cell, shared.next_interrupt());
            *task = Some(tokio::spawn(work));
        }
        Ok(())
    }

    pub fn ensure_no_cell(&self) -> Result<()> {
        if !self.shared.phase.borrow().has_cell() {
            return Ok(());
        }
        Err(Error::new(
            ErrorCode::RuntimeNotIdle,
            "[worker is already evaluating a cell; poll without a code field]\nNothing new was \
             run. To stop that cell, send `control`: `interrupt` or `restart`.",
        ))
    }

    async fn stop(&self, task: &mut Option<JoinHandle<()>>) {
        if let Some(task) = task.take() {
            task.abort();
            let _ = task.await;
        }
        self.workers().stop_all().await;
        self.shared.stdin.send_replace(String::new());
        self.shared.phase.send_replace(Phase::Idle);
    }
}
