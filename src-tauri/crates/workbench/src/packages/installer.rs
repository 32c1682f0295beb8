//! Runs the ecosystem's own installer, twice.
//!
//! First in the workers' sandbox, which can read the user's settings but has no network, to learn
//! the indexes. Then in a closed one, which has the network but none of the user's files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use os::sandbox::{Access, EnvVar, Outlet, Policy, Rule, Sandbox};
use os::{SupervisedChild, TemporaryFolder};
use session::{Error, ErrorCode, Language, Result};
use tokio::time::timeout;

use super::proxy::Proxy;
use super::request_head::Url;
use super::{Kind, cache};
use crate::workers::{Workers, scratch_in};

const LONGEST_LOOK: Duration = Duration::from_secs(60);
const LONGEST_INSTALL: Duration = Duration::from_secs(3600);
/// Starts each line that a script's `describe` prints. A start-up file may print others.
const FACT: &str = "positron-workbench ";
const PASSED_ON: [&str; 4] = ["PATH", "LANG", "LC_ALL", "TZ"];
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];

pub struct Installer {
    pub kind: Kind,
    program: PathBuf,
    /// Changes with the interpreter's version, and with the packages that it has.
    fingerprint: String,
    /// The interpreter's own folders, and indexes and certificates on this disk.
    readable: Vec<PathBuf>,
    indexes: Vec<String>,
    settings: Vec<EnvVar>,
}

impl Installer {
    pub async fn find(kind: Kind, workers: &Workers) -> Result<Self> {
        let (config, folder) = (&workers.config, workers.folder().await?);
        let program = workers.interpreter(kind.worker()).await?.program;
        let mut environment = workers.environment(Vec::new(), &scratch_in(folder));
        environment.extend(resolver_environment(workers));
        let scratch = scratch_in(folder);
        let own = vec![(folder.to_owned(), Access::Read), (scratch.clone(), Access::Write)];
        let mut command = with_sandbox(workers, |it| it.command(&program, own, environment))?;
        command.args(script_in(folder, kind, config.r_vanilla)?).args(["describe", kind.name()]);
        // Code that can write a project's start-up files must not choose what an installer sees.
        command.current_dir(if config.policy.read_write.is_empty() {
            &config.project
        } else {
            folder
        });

        let mut command = tokio::process::Command::from(command);
        let output =
            timeout(LONGEST_LOOK, command.stdin(Stdio::null()).kill_on_drop(true).output());
        let problem = |why: &str| {
            Error::failed(format!("{}'s package settings cannot be read: {why}", kind.name()))
        };
        let output = output.await.map_err(|_| problem("it did not answer."))?;
        let output = output.map_err(|error| problem(&error.to_string()))?;
        if !output.status.success() {
            return Err(problem(String::from_utf8_lossy(&output.stderr).trim()));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let facts = |name: &'static str| {
            let value = move |line| str::strip_prefix(line, FACT)?.strip_prefix(name);
            text.lines().filter_map(value).map(str::trim_start)
        };
        let settings = facts("set").filter_map(|setting| setting.split_once('='));
        Ok(Self {
            kind,
            program: facts("program").next().map_or(program, PathBuf::from),
            fingerprint: facts("fingerprint").collect(),
            readable: facts("read").map(PathBuf::from).collect(),
            indexes: facts("index").map(str::to_owned).collect(),
            settings: settings.map(|(name, value)| (name.into(), value.into())).collect(),
        })
    }

    /// What a library depends on, beside its names.
    pub fn identity(&self) -> impl std::hash::Hash {
        (self.kind, &self.program, &self.fingerprint, &self.indexes)
    }

    /// For the user to allow.
    pub fn describe(&self, names: &[String]) -> String {
        let indexes = match self.indexes.join(", ") {
            none if none.is_empty() => "its usual index".to_owned(),
            listed => self.without_passwords(&listed),
        };
        format!("{}: {}\n  from {indexes}", self.kind.name(), names.join(", "))
    }

    /// Dropping the future ends the installer.
    pub async fn install(
        &self,
        names: &[String],
        library: &Path,
        below: &[PathBuf],
        workers: &Workers,
    ) -> Result<()> {
        let failed = |error| Error::failed(format!("The installer could not be run: {error}."));
        let temporary = std::env::temp_dir().canonicalize().map_err(failed)?;
        let work = TemporaryFolder::create(&temporary, "installer-").map_err(failed)?;
        let (home, us) = (work.path().join("home"), std::env::current_exe().map_err(failed)?);
        std::fs::create_dir(&home).map_err(failed)?;
        let proxy = Proxy::open(work.path(), &self.indexes, user_environment(workers));
        let proxy = proxy.map_err(failed)?;
        let outlet = Outlet { port: free_port().map_err(failed)?, socket: proxy.address().into() };

        let mut rules = self.rules(&workers.config.project)?;
        let read = [us.clone(), work.path().to_owned(), outlet.socket.clone()];
        rules.extend(read.iter().chain(below).map(|path| (path.clone(), Access::Read)));
        rules.extend([home.clone(), library.to_owned()].map(|path| (path, Access::Write)));
        let environment = self.environment(workers, &home, below, outlet.port);
        let mut command =
            with_sandbox(workers, |it| it.closed_command(&us, rules, &outlet, environment))?;
        command.args(["relay", &outlet.port.to_string()]).arg(&outlet.socket).arg("--");
        command.arg(&self.program).args(script_in(work.path(), self.kind, true)?);
        command.args(["install", self.kind.name()]).arg(library).args(names).current_dir(&home);

        let child = SupervisedChild::spawn(command.into(), &[]).map_err(failed)?;
        let (exit, refused) = proxy.serve_during(timeout(LONGEST_INSTALL, child.exit())).await;
        let failure = format!("{} could not install {}", self.kind.name(), names.join(", "));
        match exit {
            Ok(Some(status)) if status.success() => Ok(()),
            Ok(_) => {
                let said = self.without_passwords(child.stderr_tail().await.trim());
                Err(Error::failed(format!("{failure}:\n{said}{refused}")))
            }
            Err(_) => Err(Error::new(ErrorCode::TimedOut, format!("{failure} within an hour."))),
        }
    }

    /// A folder that holds the home or the project is never shown, whatever names it.
    fn rules(&self, project: &Path) -> Result<Vec<Rule>> {
        let cache = cache::folder()?;
        let private =
            [Some(project.to_owned()), std::env::home_dir(), cache.parent().map(Into::into)];
        let private = private.into_iter().flatten().filter_map(|path| path.canonicalize().ok());
        let private = Vec::from_iter(private.filter(|path| path.parent().is_some()));
        let is_apart = |path: &&PathBuf| {
            let holds_private = |real: PathBuf| private.iter().any(|it| it.starts_with(&real));
            !path.canonicalize().is_ok_and(holds_private)
        };
        let readable = self.readable.iter().filter(is_apart).map(|it| (it.clone(), Access::Read));
        Ok(private.iter().map(|path| (path.clone(), Access::Deny)).chain(readable).collect())
    }

    /// None of the user's other variables, which may hold keys.
    fn environment(
        &self,
        workers: &Workers,
        home: &Path,
        below: &[PathBuf],
        port: u16,
    ) -> Vec<EnvVar> {
        let mut all = user_environment(workers);
        all.retain(|(name, _)| PASSED_ON.iter().any(|passed| name == passed));
        all.extend(resolver_environment(workers).chain(self.settings.iter().cloned()));
        all.retain(|(name, _)| !name.eq_ignore_ascii_case("no_proxy"));
        all.extend(["HOME", "TMPDIR"].map(|name| (name.into(), home.into())));
        let proxy = format!("http://127.0.0.1:{port}");
        all.extend(PROXY_VARIABLES.map(|name| (name.into(), proxy.clone().into())));
        let below = Vec::from_iter(below.iter().rev().map(|folder| folder.to_string_lossy()));
        all.push(("WORKBENCH_LIBRARIES".into(), below.join("\n").into()));
        all
    }

    fn without_passwords(&self, text: &str) -> String {
        let logins = self.indexes.iter().filter_map(|index| Url::parse(index)?.login);
        logins.fold(text.to_owned(), |text, login| text.replace(&format!("{login}@"), "****@"))
    }
}

/// Installers are confined even where the workers are not.
fn with_sandbox(
    workers: &Workers,
    make: impl FnOnce(&Sandbox) -> Result<Command>,
) -> Result<Command> {
    match &workers.sandbox {
        Some(sandbox) => make(sandbox),
        None => make(&Sandbox::find(&Policy::default()).map_err(|_| {
            Error::unsupported("Installers run only in a sandbox, and none can be enforced here.")
        })?),
    }
}

fn resolver_environment(workers: &Workers) -> impl Iterator<Item = EnvVar> {
    workers.config.resolver.iter().flatten().map(|(name, value)| (name.into(), value.into()))
}

fn user_environment(workers: &Workers) -> Vec<EnvVar> {
    let configured = workers.config.environment.iter().map(|(name, it)| (name.into(), it.into()));
    workers.inherited().into_iter().chain(configured).chain(resolver_environment(workers)).collect()
}

/// Writes the script, and gives the arguments with which the interpreter runs it.
fn script_in(folder: &Path, kind: Kind, r_vanilla: bool) -> Result<Vec<String>> {
    let (file, text) = match kind.worker() {
        Language::R => (folder.join("install.R"), include_str!("install.R")),
        Language::Python => (folder.join("install.py"), include_str!("install.py")),
    };
    os::write_atomically(&file, text.replace('\r', "").as_bytes())?;
    let file = file.to_string_lossy().into_owned();
    if kind != Kind::R {
        return Ok(vec![file]);
    }
    let start = if r_vanilla { "--vanilla" } else { "--no-restore" };
    Ok([start, "--no-echo", &format!("--file={file}"), "--args"].map(Into::into).into())
}

/// On macOS the sandbox shares our loopback.
fn free_port() -> std::io::Result<u16> {
    Ok(std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}
