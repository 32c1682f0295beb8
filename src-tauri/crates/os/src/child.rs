//! A child process that ends with us however we end, and so do its own children.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::sys::process::ProcessTree;

const STDERR_TAIL_BYTES: usize = 2000;
const STDERR_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it kills the process.
pub struct SupervisedChild {
    pub id: u32,
    /// The outer option is filled once the process has gone.
    exit: watch::Receiver<Option<Option<ExitStatus>>>,
    stderr_tail: watch::Receiver<Option<String>>,
    killed: CancellationToken,
}

impl SupervisedChild {
    /// `folders` are removed when the process ends, where the platform can do so without us.
    pub fn spawn(mut command: Command, folders: &[PathBuf]) -> std::io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (child, tree) = ProcessTree::spawn(command.kill_on_drop(true), folders)?;
        Ok(Self::supervise(child, tree))
    }

    /// For a program that we talk to on its standard input and output.
    pub fn spawn_piped(
        mut command: Command,
        folders: &[PathBuf],
    ) -> std::io::Result<(Self, ChildStdin, ChildStdout)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, tree) = ProcessTree::spawn(command.kill_on_drop(true), folders)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        Ok((Self::supervise(child, tree), input, output))
    }

    fn supervise(mut child: Child, tree: ProcessTree) -> Self {
        let pid = child.id();
        tracing::debug!(pid, "started a child process");
        let (tail, stderr_tail) = watch::channel(None);
        if let Some(stderr) = child.stderr.take() {
            tokio::spawn(async move { tail.send(Some(read_tail(stderr).await)) });
        }
        let (status, exit) = watch::channel(None);
        let killed = CancellationToken::new();
        let kill = killed.clone();
        tokio::spawn(async move {
            let killed = kill.run_until_cancelled(child.wait()).await.is_none();
            tree.kill().await;
            let _ = child.start_kill();
            let exit = child.wait().await.ok();
            let how = exit.map(tracing::field::display);
            tracing::debug!(pid, killed, how, "a child process ended");
            status.send(Some(exit))
        });
        Self { id: pid.unwrap_or_default(), exit, stderr_tail, killed }
    }

    pub fn exit(&self) -> impl Future<Output = Option<ExitStatus>> + use<> {
        let mut exit = self.exit.clone();
        async move { exit.wait_for(Option::is_some).await.ok()?.flatten() }
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.exit.borrow().flatten()
    }

    /// The end of what the process wrote to its standard error, once it has gone.
    pub async fn stderr_tail(&self) -> String {
        let mut tail = self.stderr_tail.clone();
        let _ = tokio::time::timeout(STDERR_TIMEOUT, tail.wait_for(Option::is_some)).await;
        tail.borrow().clone().unwrap_or_default()
    }

    pub fn kill(&self) {
        self.killed.cancel();
    }
}

impl Drop for SupervisedChild {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn read_tail(mut stderr: ChildStderr) -> String {
    let (mut tail, mut marker) = (Vec::with_capacity(4 * STDERR_TAIL_BYTES), "");
    while let Ok(1..) = stderr.read_buf(&mut tail).await {
        if tail.len() > STDERR_TAIL_BYTES {
            tail.drain(..tail.len() - STDERR_TAIL_BYTES);
            marker = "...";
        }
    }
    format!("{marker}{}", String::from_utf8_lossy(&tail))
}
