//! An R or Python that was found, and the command that starts it as a kernel.

#[cfg(unix)]
mod locale;
mod positron;
mod python;
mod r;
#[cfg(windows)]
mod registry;
mod search;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use os::Shell;
use session::{Error, Language, Result};
use tokio::process::Command;

use search::Launcher;

#[derive(Debug, Clone)]
pub struct Interpreter {
    pub language: Language,
    /// The `R` or `python` executable.
    pub program: PathBuf,
    /// What is started: Ark, or Python itself.
    kernel: PathBuf,
    /// What this installation needs before the kernel's usual arguments.
    options: Vec<&'static str>,
    environment: Vec<(&'static str, OsString)>,
}

impl Interpreter {
    /// The `chosen` program or virtual environment, else the one that Positron would pick.
    pub async fn find(language: Language, folder: &Path, chosen: Option<&Path>) -> Result<Self> {
        Self::find_with(language, folder, chosen, &|program| Ok(Command::new(program))).await
    }

    /// As [`Self::find`], running what it finds only through `launcher`, such as a sandbox.
    pub async fn find_with(
        language: Language,
        folder: &Path,
        chosen: Option<&Path>,
        launcher: Launcher<'_>,
    ) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::invalid_argument(format!("{} is not a folder.", folder.display())));
        }
        let chosen = chosen.map(|path| folder.join(path));
        match language {
            Language::R => r::find(folder, chosen, launcher).await,
            Language::Python => python::find(folder, chosen, launcher).await,
        }
    }

    pub fn command(&self, connection_file: &Path) -> Command {
        let mut command = Command::new(&self.kernel);
        command.args(&self.options);
        match self.language {
            Language::R => command
                .arg("--connection_file")
                .arg(connection_file)
                // Only console mode prints every visible value. The log would hold code and the key.
                .args(["--session-mode", "console", "--log"])
                .arg(if cfg!(windows) { "NUL" } else { "/dev/null" })
                .args(["--", "--interactive", "--no-save", "--no-restore-data", "--quiet"]),
            Language::Python => command
                .args(["-m", "ipykernel_launcher", "--HistoryManager.enabled=False", "-f"])
                .arg(connection_file),
        };
        command.envs(self.environment.iter().cloned());
        command
    }

    /// For the user to paste into their shell.
    pub fn pip_install(&self, packages: &[impl AsRef<str>]) -> String {
        let words = ["-m", "pip", "install"].into_iter().chain(packages.iter().map(AsRef::as_ref));
        Shell::NATIVE.command(&self.program.to_string_lossy(), &Vec::from_iter(words))
    }

    pub(crate) fn start_error(&self, cause: &str) -> Error {
        let program = &*self.program.to_string_lossy();
        Error::failed(if cause.contains("No module named ipykernel") {
            format!(
                "{program} has no ipykernel. Install it with `{}`, or `{}`. To use another Python, \
                 make a .venv in the project.",
                self.pip_install(&["ipykernel"]),
                Shell::NATIVE.command("uv", &["pip", "install", "--python", program, "ipykernel"]),
            )
        } else {
            format!("{program} did not start as a kernel: {}", cause.trim())
        })
    }
}
