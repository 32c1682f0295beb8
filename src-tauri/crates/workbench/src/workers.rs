//! The R and Python processes, each started in the sandbox at its first use.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use kernel::{ConnectionFiles, Interpreter, Kernel, Observer, Origin, string_literal};
use os::TemporaryFolder;
use os::sandbox::{Access, EnvVar, Sandbox};
use parking_lot::Mutex;
use session::{Error, Evaluation, Language, Result};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::output::Output;
use crate::packages::{self, Libraries};
use crate::tables::Tables;

pub const STATE_LOST: &str = "[worker stopped: in-memory state lost]\n[starting new worker]";
/// The module that `worker.py` becomes, as an expression that makes no variable.
pub const PYTHON_MODULE: &str = "__import__('positron_workbench')";

pub struct Workers {
    pub config: Config,
    pub tables: Tables,
    pub libraries: Libraries,
    pub sandbox: Option<Sandbox>,
    output: Arc<Mutex<Output>>,
    folder: OnceCell<TemporaryFolder>,
    running: Mutex<HashMap<Language, Kernel>>,
}

impl Workers {
    pub fn new(config: Config, sandbox: Option<Sandbox>, output: Arc<Mutex<Output>>) -> Self {
        let (tables, libraries, folder, running) = Default::default();
        Self { config, tables, libraries, sandbox, output, folder, running }
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox.is_some()
    }

    pub fn running(&self, language: Language) -> Option<Kernel> {
        self.running.lock().get(&language).cloned()
    }

    pub async fn get(&self, language: Language) -> Result<Kernel> {
        if let Some(kernel) = self.running(language) {
            return Ok(kernel);
        }
        let kernel = self.start(language).await?;
        self.running.lock().insert(language, kernel.clone());
        Ok(kernel)
    }

    pub async fn stop_all(&self) {
        let running = std::mem::take(&mut *self.running.lock());
        for (language, kernel) in running {
            self.tables.forget(language);
            kernel.kill().await;
        }
    }

    /// Forgets the workers that have died, and says so in the output.
    pub async fn report_deaths(&self) {
        let dead: Vec<_> = self.running.lock().extract_if(|_, kernel| kernel.has_ended()).collect();
        for (language, kernel) in dead {
            self.tables.forget(language);
            let exit = self.describe_exit(kernel.exit_status().await);
            let scope = match (self.running.lock().is_empty(), language) {
                (true, _) => "",
                (false, Language::R) => "[it was R's worker: Python and SQL keep their state]\n",
                (false, Language::Python) => "[it was Python's and SQL's: R keeps its state]\n",
            };
            self.output.lock().fault(&format!("[worker {exit}]\n{scope}{STATE_LOST}"));
        }
    }

    /// A line for each package: its kind, a space, and its name.
    pub async fn installed(&self, language: Language) -> Result<String> {
        let code = match language {
            Language::R => r#"base::paste("r", base::.packages(TRUE), collapse = "\n")"#,
            Language::Python => &format!("{PYTHON_MODULE}.installed()"),
        };
        ask(&self.get(language).await?, code).await
    }

    pub async fn interpreter(&self, language: Language) -> Result<Interpreter> {
        let Config { project, r, python, .. } = &self.config;
        let chosen = if language == Language::R { r } else { python };
        let Some(sandbox) = &self.sandbox else {
            return Interpreter::find(language, project, chosen.as_deref()).await;
        };
        // Code may have written the program that is found.
        let confined = |program: &Path| {
            sandbox
                .command(program, Vec::new(), self.inherited())
                .map(tokio::process::Command::from)
        };
        Interpreter::find_with(language, project, chosen.as_deref(), &confined).await
    }

    /// Private. Code in the sandbox can read it, and write only to the folders made for it inside.
    pub async fn folder(&self) -> Result<&Path> {
        let create = || async {
            let parent = std::env::temp_dir();
            let parent = if cfg!(unix) { parent.canonicalize()? } else { parent };
            let folder = TemporaryFolder::create(&parent, "workbench-")?;
            std::fs::create_dir(scratch_in(folder.path()))?;
            self.output.lock().set_folder(folder.path().to_owned());
            Ok(folder)
        };
        let folder =
            self.folder.get_or_try_init(create).await.map_err(|error: std::io::Error| {
                Error::failed(format!("No temporary folder could be made: {error}. Check TMPDIR."))
            })?;
        Ok(folder.path())
    }

    async fn start(&self, language: Language) -> Result<Kernel> {
        let (interpreter, folder) = (self.interpreter(language).await?, self.folder().await?);
        let files = if self.is_sandboxed() && self.config.policy.network {
            ConnectionFiles::create_on_loopback(folder, language).await?
        } else {
            ConnectionFiles::create(folder, language).await?
        };
        let command = self.command(&interpreter, &files, folder)?;
        let kernel = Kernel::start(&interpreter, command.into(), files, self.observer()).await?;
        ask(&kernel, &preparation(language)).await?;
        if !self.libraries.is_empty()
            && let Some(note) = self.libraries.lay_under(&kernel).await
        {
            self.output.lock().line(&format!("[{note}]"));
        }
        kernel.stand_in_for_viewer().await;
        kernel.prepare_for_interrupts();
        Ok(kernel)
    }

    fn command(
        &self,
        interpreter: &Interpreter,
        files: &ConnectionFiles,
        folder: &Path,
    ) -> Result<Command> {
        let (config, scratch) = (&self.config, scratch_in(folder));
        let kernel = interpreter.command(&files.connection_file()).into_std();
        let own = kernel.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let (program, environment) =
            (Path::new(kernel.get_program()), self.environment(own.collect(), &scratch));
        let mut command = match &self.sandbox {
            None => {
                let mut command = Command::new(program);
                command.env_clear().envs(environment);
                command
            }
            Some(sandbox) => {
                let writable = files.folders().into_iter().chain([scratch]);
                let writable = writable.filter_map(|path| path.canonicalize().ok());
                let own = writable.map(|path| (path, Access::Write));
                let readable = packages::cache_folder().into_iter().chain([folder.to_owned()]);
                let own = own.chain(readable.map(|path| (path, Access::Read))).collect();
                sandbox.command(program, own, environment)?
            }
        };
        command.args(kernel.get_args()).current_dir(&config.project);
        match interpreter.language {
            Language::R => command.args(config.r_vanilla.then_some("--vanilla")),
            Language::Python => command.arg("--InteractiveShell.xmode=Plain"),
        };
        Ok(command)
    }

    /// `own` is what the program itself needs.
    pub fn environment(&self, own: Vec<EnvVar>, scratch: &Path) -> Vec<EnvVar> {
        let mut all = self.inherited();
        all.extend(own);
        all.extend(["TMPDIR", "TEMP", "TMP"].map(|name| (name.into(), scratch.into())));
        all.push(("IPYTHONDIR".into(), scratch.join(".ipython").into()));
        all.push(("NO_COLOR".into(), "1".into()));
        if self.is_sandboxed() {
            // These warn if they cannot write to the home folder.
            all.push(("MPLCONFIGDIR".into(), scratch.join(".matplotlib").into()));
            all.push(("XDG_CACHE_HOME".into(), scratch.join(".cache").into()));
        }
        all.extend(self.config.environment.iter().map(|(name, value)| (name.into(), value.into())));
        all
    }

    pub fn inherited(&self) -> Vec<EnvVar> {
        let is_kept = |(name, _): &EnvVar| {
            self.config.inherit_environment
                || ["PATH", "SystemRoot"].iter().any(|needed| name.eq_ignore_ascii_case(needed))
        };
        std::env::vars_os().filter(is_kept).collect()
    }

    /// Keeps what threads and subprocesses print after their cell has ended.
    fn observer(&self) -> Observer {
        let output = self.output.clone();
        Box::new(move |message, origin| {
            if origin == Origin::Other
                && let Some(event) = &message.output
            {
                output.lock().show(event.clone());
            }
        })
    }

    fn describe_exit(&self, status: Option<std::process::ExitStatus>) -> String {
        #[cfg(unix)]
        let signal =
            status.and_then(|status| std::os::unix::process::ExitStatusExt::signal(&status));
        #[cfg(not(unix))]
        let signal: Option<i32> = None;
        match (signal, status.and_then(|status| status.code())) {
            (Some(signal), _) => format!("terminated by signal {signal}"),
            // Bubblewrap reports a signal as a shell does.
            (_, Some(code @ 129..160)) if self.is_sandboxed() => {
                format!("terminated by signal {}", code - 128)
            }
            (_, Some(code)) => format!("exited with status {code}"),
            (None, None) => "exited".to_owned(),
        }
    }
}

/// The temporary folder of both workers.
pub fn scratch_in(folder: &Path) -> PathBuf {
    folder.join("tmp")
}

fn preparation(language: Language) -> String {
    match language {
        Language::R => include_str!("worker.R").to_owned(),
        Language::Python => format!(
            "(lambda module: exec({}, vars(module)) or __import__('sys').modules\
             .setdefault(module.__name__, module).prepare())\
             (__import__('types').ModuleType('positron_workbench'))",
            string_literal(include_str!("worker.py"))
        ),
    }
}

pub async fn ask(kernel: &Kernel, code: &str) -> Result<String> {
    match kernel.evaluate(code, &CancellationToken::new()).await? {
        Evaluation::Value { text } => Ok(text),
        Evaluation::Raised { message } => Err(Error::failed(message)),
        Evaluation::Abandoned => Err(Error::failed("The worker did not answer. Restart it.")),
    }
}
