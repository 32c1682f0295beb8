//! Runs one of our programs in an interpreter of its own.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use os::sandbox::{Access, EnvVar, Sandbox};
use os::{SupervisedChild, TemporaryFolder};
use probes::script::{ANSWER_VARIABLE, Setting, Standalone};
use serde::de::DeserializeOwned;
use session::{Error, Language, Result};
use toolkit::text::cut_start;

const LARGEST_ANSWER: u64 = 64 << 20;

/// A folder that sandboxed code may write to. We read its files only through handles that were
/// opened first, since that code can put a link or a pipe in their place.
pub struct Scratch {
    folder: TemporaryFolder,
    answer: File,
    progress: File,
}

/// How the interpreter ended without an answer, and the end of what it said.
pub struct Died(pub String);

impl Scratch {
    pub async fn create() -> Result<Arc<Self>> {
        let create = || -> io::Result<Self> {
            let parent = std::env::temp_dir();
            let parent = if cfg!(unix) { parent.canonicalize()? } else { parent };
            let folder = TemporaryFolder::create(&parent, "replay-")?;
            let file = |name| File::create_new(folder.path().join(name));
            Ok(Self { answer: file("answer")?, progress: file("progress")?, folder })
        };
        os::unblock(move || create().map(Arc::new).map_err(no_scratch)).await
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn progress_file(&self) -> PathBuf {
        self.path().join("progress")
    }

    /// The line of the script that the replay is at.
    pub fn line(&self) -> Option<usize> {
        String::from_utf8(read(&self.progress, 20).ok()?).ok()?.parse().ok()
    }

    /// The session's own interpreter and environment, which can write only here.
    pub fn confined(&self, sandbox: &Sandbox, setting: &Setting, folder: &Path) -> Result<Command> {
        let own = setting.environment.iter().map(|(name, value)| (name.into(), value.into()));
        let mut environment: Vec<EnvVar> = own.collect();
        let places = ["TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR", "XDG_CACHE_HOME"];
        environment.extend(places.map(|name| (name.into(), self.path().into())));
        let unattended = [("MPLBACKEND", "agg"), ("PYTHONBREAKPOINT", "0"), ("NO_COLOR", "1")];
        environment.extend(unattended.map(|(name, value)| (name.into(), value.into())));
        let writable = vec![(self.path().to_owned(), Access::Write)];
        let mut command = sandbox.command(&setting.program, writable, environment)?;
        command.current_dir(folder);
        Ok(command)
    }

    /// `interpreter` is R or Python with no arguments. Dropping the future kills it.
    pub async fn run<T: DeserializeOwned + Send + 'static>(
        self: &Arc<Self>,
        mut interpreter: Command,
        program: Standalone<T>,
    ) -> Result<Result<T, Died>> {
        let (file, language) = (self.path().join("program"), program.language);
        if language == Language::R {
            interpreter.args(["--vanilla", "--no-echo", "-f"]);
        }
        interpreter.arg(&file).env(ANSWER_VARIABLE, self.path().join("answer"));
        let write = move || File::create_new(file)?.write_all(program.source.as_bytes());
        os::unblock(|| write().map_err(no_scratch)).await?;
        let child = SupervisedChild::spawn(interpreter.into(), &[]).map_err(|error| {
            Error::failed(format!("A fresh {} could not be started: {error}.", language.name()))
        })?;
        let status = child.exit().await;
        let scratch = self.clone();
        let answer = os::unblock(move || {
            let reply = read(&scratch.answer, LARGEST_ANSWER).map_err(no_scratch)?;
            (!reply.is_empty()).then(|| Standalone::<T>::answer_in(&reply)).transpose()
        });
        if let Some(answer) = answer.await? {
            return Ok(Ok(answer));
        }
        let how = status.map_or_else(|| "it ended".to_owned(), |status| status.to_string());
        let said = child.stderr_tail().await;
        Ok(Err(Died(format!("{how}. {}", cut_start(said.trim(), 300)).trim_end().to_owned())))
    }
}

fn read(mut file: &File, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn no_scratch(error: io::Error) -> Error {
    Error::failed(format!("A temporary folder could not be used: {error}. Check TMPDIR."))
}
