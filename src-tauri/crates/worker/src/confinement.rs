//! What a task's programs may touch. ACP confines nothing, so all of it is ours.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use os::sandbox::{Access, Enclosure, EnvVar, Policy, Rule, Sandbox};
use parking_lot::Mutex;
use session::{Error, Result};

use crate::process::{self, Finished, Limits, Pipes};

/// Positron keeps the key to its kernels here, too.
const POSITRON_FOLDERS: [&str; 3] =
    ["~/.config/Positron", "~/.positron-server/data", "~/Library/Application Support/Positron"];

/// The sandbox that a task has running. It has one at most.
#[derive(Default)]
pub struct Running(Mutex<Option<(Arc<Enclosure>, bool)>>);

impl Running {
    /// The one that could dial us.
    pub fn with_network(&self) -> Option<Arc<Enclosure>> {
        self.0.lock().clone().and_then(|(enclosure, network)| network.then_some(enclosure))
    }

    pub async fn end(&self) -> Result<()> {
        let Some((enclosure, _)) = self.0.lock().clone() else { return Ok(()) };
        enclosure.end().await?;
        *self.0.lock() = None;
        Ok(())
    }
}

pub struct Confinement<'a> {
    sandbox: Sandbox,
    network: bool,
    running: &'a Running,
}

/// What is particular to one task's sandbox.
#[derive(Default)]
pub struct Surroundings {
    /// Must stay readable, wherever they are.
    pub needed: Vec<PathBuf>,
    /// Those of attached kernels, which can be anywhere.
    pub connection_files: Vec<PathBuf>,
}

impl<'a> Confinement<'a> {
    /// Only the agent gets the network, for its model.
    pub async fn find(around: Surroundings, network: bool, running: &'a Running) -> Result<Self> {
        let find = move || {
            Sandbox::find(&Policy { network, loopback: true, nests: network, ..policy(around) })
        };
        let sandbox = os::unblock(find).await.map_err(|error| {
            Error::unsupported(format!("The worker runs only in a sandbox. {error}"))
        })?;
        Ok(Self { sandbox, network, running })
    }

    /// It can write to `own`, and as `rules` say.
    pub fn command(
        &self,
        program: &Path,
        own: &Path,
        mut rules: Vec<Rule>,
        mut environment: Vec<EnvVar>,
    ) -> Result<Confined> {
        rules.push((own.to_owned(), Access::Write));
        environment.push(("TMPDIR".into(), temporary_folder(own).into()));
        Ok(Confined {
            command: self.sandbox.command(program, rules, environment)?,
            own: own.into(),
        })
    }

    pub async fn start(
        &self,
        Confined { command, own }: Confined,
    ) -> Result<(Arc<Enclosure>, Pipes)> {
        self.running.end().await?;
        let (child, pipes) = process::spawn(command)?;
        let enclosure = Arc::new(Enclosure { child, own });
        *self.running.0.lock() = Some((enclosure.clone(), self.network));
        Ok((enclosure, pipes))
    }

    pub async fn run(&self, confined: Confined, input: &[u8], limits: Limits) -> Result<Finished> {
        let (enclosure, pipes) = self.start(confined).await?;
        let finished = process::finish(&enclosure.child, pipes, input, limits).await;
        self.running.end().await.map(|()| finished)
    }
}

pub struct Confined {
    pub command: Command,
    own: PathBuf,
}

pub fn temporary_folder(own: &Path) -> PathBuf {
    own.join("tmp")
}

/// The app's own variables that pass `keep`. `PATH` starts with `first`.
pub fn environment(first: Option<PathBuf>, keep: fn(&str) -> bool) -> Vec<EnvVar> {
    let path = std::env::join_paths(first.into_iter().chain(process::search_path()));
    let kept = std::env::vars_os().filter(|(name, _)| keep(&name.to_string_lossy()));
    kept.chain(path.ok().map(|path| (OsString::from("PATH"), path))).collect()
}

/// Kernels' connection files are in the temporary and runtime folders, and new ones can come at any
/// time, so those folders are hidden whole. The sandbox itself hides the app's.
fn policy(Surroundings { needed, connection_files }: Surroundings) -> Policy {
    let real = |path: PathBuf| path.canonicalize().ok();
    let temporary =
        Vec::from_iter([std::env::temp_dir(), "/tmp".into()].into_iter().filter_map(real));
    // Whatever else is needed from a temporary folder is shown by the folder that it lies in there.
    let needed = needed.into_iter().chain(process::search_path()).chain(std::env::home_dir());
    let needed = needed.flat_map(|path| [path.parent().map(Path::to_owned), Some(path)]);
    let mut read_only = Vec::new();
    for path in needed.flatten().filter_map(real) {
        let is_in_temporary =
            |it: &&Path| temporary.iter().any(|folder| it.parent() == Some(folder));
        read_only.extend(path.ancestors().filter(is_in_temporary).map(Path::to_owned));
    }
    let runtime =
        [kernel::runtime_folder(), std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from)];
    // Jupyter may not have run yet, and only a folder that exists can be hidden.
    runtime[0].iter().for_each(|folder| drop(os::create_private_folder(folder)));
    let positron = POSITRON_FOLDERS.map(|folder| os::expand_tilde(folder.as_ref()));
    let deny = runtime.into_iter().flatten().chain(positron).chain(connection_files);
    let mut deny = Vec::from_iter(deny.filter_map(real));
    // The sandbox's own rule for the app's folder covers the kernels that we start.
    let home = os::Home::locate().ok().and_then(|home| real(home.folder().into()));
    deny.retain(|path| home.as_ref().is_none_or(|home| !path.starts_with(home)));
    Policy { read_only, deny, replace: temporary, ..Policy::default() }
}
