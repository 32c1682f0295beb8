//! A shell waits on a pipe from us. When the pipe closes, it kills the child's process group.
//!
//! That works after SIGKILL too, and on macOS, which has no parent-death signal.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

const WATCHDOG: &str = r#"trap '' HUP INT TERM
read -r group && { read -r _; kill -s KILL -- "-$group"; }
rm -rf -- "$@""#;

pub struct ProcessTree(Watchdog);

impl ProcessTree {
    pub fn spawn(command: &mut Command, folders: &[PathBuf]) -> io::Result<(Child, Self)> {
        let mut watchdog = Watchdog::spawn(folders)?;
        let child = command.process_group(0).spawn()?;
        if let Some(group) = child.id() {
            watchdog.pipe.write_all(format!("{group}\n").as_bytes())?;
        }
        Ok((child, Self(watchdog)))
    }

    pub async fn kill(self) {
        let Watchdog { mut shell, pipe } = self.0;
        drop(pipe);
        let _ = shell.wait().await;
    }
}

pub struct Watchdog {
    shell: Child,
    pipe: io::PipeWriter,
}

impl Watchdog {
    pub fn spawn(folders: &[PathBuf]) -> io::Result<Self> {
        let (reader, pipe) = io::pipe()?;
        let shell = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "positron-codex-watcher"])
            .args(folders)
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { shell, pipe })
    }
}

/// A program that outlives its starter.
pub struct Detached(JoinHandle<io::Result<ExitStatus>>);

impl Detached {
    /// In a session of its own, as agents end the whole process group of a relay.
    pub fn spawn(command: std::process::Command) -> io::Result<Self> {
        let mut command = Command::from(command);
        // SAFETY: `setsid` is one system call, which is safe between fork and exec.
        let mut child =
            unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }.spawn()?;
        Ok(Self(tokio::spawn(async move { child.wait().await })))
    }

    pub fn has_ended(&self) -> bool {
        self.0.is_finished()
    }
}
