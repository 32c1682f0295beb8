//! What calls share with the task that runs the cell.

use std::sync::Arc;
use std::time::Duration;

use os::sandbox::Sandbox;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::output::Output;
use crate::workers::Workers;

/// How much longer a call waits for the last output of code that has ended.
const ENDING_GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Idle,
    Installing,
    Starting,
    Running,
    /// The code has ended, and its last output is on its way.
    Ending,
    WaitingForStdin,
    /// Idle, and no reply has said yet that the cell is over.
    Finished,
}

impl Phase {
    pub fn has_cell(self) -> bool {
        !matches!(self, Self::Idle | Self::Finished)
    }
}

pub struct Shared {
    pub workers: Workers,
    pub output: Arc<Mutex<Output>>,
    pub phase: watch::Sender<Phase>,
    pub stdin: watch::Sender<String>,
    interrupt: Mutex<CancellationToken>,
}

impl Shared {
    pub fn new(config: Config, sandbox: Option<Sandbox>) -> Self {
        let output = Arc::<Mutex<Output>>::default();
        Self {
            workers: Workers::new(config, sandbox, output.clone()),
            output,
            phase: watch::Sender::new(Phase::Idle),
            stdin: watch::Sender::default(),
            interrupt: Mutex::default(),
        }
    }

    pub fn interrupt(&self) {
        std::mem::take(&mut *self.interrupt.lock()).cancel();
        self.wake();
    }

    /// Fires at the next interrupt.
    pub fn next_interrupt(&self) -> CancellationToken {
        self.interrupt.lock().clone()
    }

    pub fn announce(&self, prompt: &str) {
        self.output.lock().line(&format!("[input requested: {}]", Value::from(prompt)));
    }

    /// Safe to cancel.
    pub async fn read_line(&self) -> String {
        let mut stdin = self.stdin.subscribe();
        loop {
            let line = stdin.borrow_and_update().split_once('\n').map(|(line, _)| line.to_owned());
            if let Some(line) = line {
                self.stdin.send_modify(|queued| drop(queued.drain(..=line.len())));
                return line.trim_end_matches('\r').to_owned();
            }
            self.phase.send_replace(Phase::WaitingForStdin);
            let _ = stdin.changed().await;
        }
    }

    /// The cell has news to act on, so a call must not take it for still waiting.
    pub fn wake(&self) {
        if *self.phase.borrow() == Phase::WaitingForStdin {
            self.phase.send_replace(Phase::Running);
        }
    }

    pub async fn settle(&self, limit: Duration) {
        let mut phase = self.phase.subscribe();
        let stopped = phase
            .wait_for(|now| matches!(now, Phase::Idle | Phase::WaitingForStdin | Phase::Finished));
        drop(timeout(limit, stopped).await);
        drop(timeout(ENDING_GRACE, phase.wait_for(|now| *now != Phase::Ending)).await);
    }
}
