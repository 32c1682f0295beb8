//! Running a program to its end, within limits.

use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use os::SupervisedChild;
use session::{Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};

pub struct Pipes {
    pub input: ChildStdin,
    pub output: ChildStdout,
}

pub struct Finished {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// Its end, if `is_cut`.
    pub output: Vec<u8>,
    pub is_cut: bool,
    pub errors: String,
}

pub struct Limits {
    pub time: Duration,
    pub bytes: usize,
}

pub fn spawn(command: Command) -> Result<(SupervisedChild, Pipes)> {
    let program = command.get_program().to_string_lossy().into_owned();
    let (child, input, output) = SupervisedChild::spawn_piped(command.into(), &[])
        .map_err(|error| Error::failed(format!("{program} could not be started: {error}.")))?;
    Ok((child, Pipes { input, output }))
}

pub async fn finish(
    child: &SupervisedChild,
    Pipes { mut input, mut output }: Pipes,
    given: &[u8],
    limits: Limits,
) -> Finished {
    let (mut kept, mut is_cut) = (Vec::new(), false);
    // It may well end without reading all.
    let write = async move { drop(input.write_all(given).await) };
    let read = async {
        let mut chunk = vec![0; 64 << 10];
        while let Ok(count @ 1..) = output.read(&mut chunk).await {
            kept.extend_from_slice(&chunk[..count]);
            if kept.len() > limits.bytes {
                kept.drain(..kept.len() - limits.bytes / 2);
                is_cut = true;
            }
        }
    };
    let ended = async { tokio::join!(write, read, child.exit()).2 };
    let status = tokio::time::timeout(limits.time, ended).await.ok().flatten();
    let errors = if status.is_some() { child.stderr_tail().await } else { String::new() };
    Finished { status, output: kept, is_cut, errors }
}

impl Finished {
    pub fn has_passed(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// With the places where installers put programs: an app that the desktop starts has a short `PATH`.
pub fn search_path() -> Vec<PathBuf> {
    let given = std::env::var_os("PATH").unwrap_or_default();
    let usual = ["~/.local/bin", "~/.opencode/bin", "/opt/homebrew/bin", "/usr/local/bin"];
    let usual = usual.map(|folder| os::expand_tilde(folder.as_ref()));
    std::env::split_paths(&given).chain(usual).filter(|folder| folder.is_absolute()).collect()
}
