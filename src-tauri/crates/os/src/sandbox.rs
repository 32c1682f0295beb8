//! What sandboxed code may touch, and the program that enforces it.

#[cfg_attr(target_os = "linux", path = "sandbox/bubblewrap.rs")]
#[cfg_attr(target_os = "macos", path = "sandbox/seatbelt.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "sandbox/unavailable.rs")]
mod backend;
mod enclosure;
mod rules;
#[cfg(any(target_os = "macos", test))]
mod seatbelt_profile;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use session::{Error, Result};

pub use enclosure::Enclosure;
use rules::Rules;

/// What the user's configuration adds to "read all, write nothing, no network".
#[derive(Clone, Default)]
pub struct Policy {
    pub read_only: Vec<PathBuf>,
    pub read_write: Vec<PathBuf>,
    pub deny: Vec<PathBuf>,
    /// Denied folders in whose place a program expects to write, such as `/tmp`.
    pub replace: Vec<PathBuf>,
    pub network: bool,
    /// Without the network, programs in it may still dial each other. Only Linux can allow that.
    pub loopback: bool,
    /// The program starts sandboxes of its own.
    pub nests: bool,
}

/// Of two rules for one path, the later variant wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Write,
    Read,
    Deny,
    /// Denied. On Linux an empty folder in memory takes its place.
    Replace,
}

/// A real path and all below it. In a list, a folder comes before what it holds.
pub type Rule = (PathBuf, Access);

/// Of two with one name, the later one wins.
pub type EnvVar = (OsString, OsString);

/// The one way out of a closed sandbox: a program in it listens on `port`, and relays to `socket`.
pub struct Outlet {
    pub port: u16,
    pub socket: PathBuf,
}

pub struct Sandbox {
    program: PathBuf,
    rules: Rules,
    policy: Policy,
}

impl Sandbox {
    /// Succeeds only if a command has really run in the sandbox.
    pub fn find(policy: &Policy) -> Result<Self> {
        let rules = Rules::resolve(policy)?;
        let refuse = |cause: &str| {
            let cause = cause.trim();
            Error::unsupported(format!(
                "The sandbox cannot be enforced: {cause}. {}",
                backend::ADVICE
            ))
        };
        let program = backend::locate().map_err(refuse)?;
        if rules.could_replace(&program) {
            return Err(Error::failed(format!(
                "{} enforces the sandbox, so it cannot be in a writable folder. Grant a narrower \
                 folder, or install it elsewhere.",
                program.display()
            )));
        }
        let trial = backend::command(&program, &[], policy, Vec::new());
        let trial = trial.and_then(|mut command| {
            command.args(["/bin/sh", "-c", ":"]).current_dir("/").stdin(Stdio::null()).output()
        });
        match trial {
            Ok(trial) if trial.status.success() => {
                Ok(Self { program, rules, policy: policy.clone() })
            }
            Ok(trial) => Err(refuse(&String::from_utf8_lossy(&trial.stderr))),
            Err(error) => Err(refuse(&error.to_string())),
        }
    }

    /// A command that runs `program` in the sandbox. `own` are the caller's own folders.
    pub fn command(
        &self,
        program: &Path,
        own: Vec<Rule>,
        environment: Vec<EnvVar>,
    ) -> Result<Command> {
        let rules = self.rules.for_command(own)?;
        running(program, backend::command(&self.program, &rules, &self.policy, environment))
    }

    /// As [`Self::command`], for code that has the network by way of `outlet`. It sees only the
    /// system's own folders and `own`, and none of the policy's grants.
    pub fn closed_command(
        &self,
        program: &Path,
        own: Vec<Rule>,
        outlet: &Outlet,
        environment: Vec<EnvVar>,
    ) -> Result<Command> {
        let rules = self.rules.for_closed_command(backend::SYSTEM_FOLDERS, own)?;
        running(program, backend::closed_command(&self.program, &rules, outlet, environment))
    }
}

fn running(program: &Path, sandbox: std::io::Result<Command>) -> Result<Command> {
    let mut command = sandbox
        .map_err(|error| Error::failed(format!("The sandbox could not be set up: {error}.")))?;
    command.arg(program);
    Ok(command)
}
