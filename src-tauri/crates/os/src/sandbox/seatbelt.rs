//! macOS: Seatbelt, through `sandbox-exec`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::seatbelt_profile::{OUTLET, closed_profile, parameter, profile};
use super::{EnvVar, Outlet, Policy, Rule};

pub const ADVICE: &str = "One sandbox cannot run inside another: start this outside any.";

pub const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/etc",
    "/var/db",
    "/var/select",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/Library",
    "/Applications/Xcode.app",
    "/opt/homebrew",
    "/opt/R",
    "/opt/gfortran",
    "/nix/store",
];

pub fn locate() -> Result<PathBuf, &'static str> {
    which::which("/usr/bin/sandbox-exec").map_err(|_| "`sandbox-exec` was not found")
}

pub fn command(
    sandbox_exec: &Path,
    rules: &[Rule],
    policy: &Policy,
    environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    let profile = profile(rules.iter().map(|(_, access)| *access), policy.network);
    Ok(with_profile(Command::new(sandbox_exec), &profile, rules, environment))
}

pub fn closed_command(
    sandbox_exec: &Path,
    rules: &[Rule],
    outlet: &Outlet,
    environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    let mut command = Command::new(sandbox_exec);
    let socket = outlet.socket.canonicalize()?;
    command.arg("-D").arg([OsStr::new(OUTLET), socket.as_os_str()].join(OsStr::new("=")));
    let profile = closed_profile(rules.iter().map(|(_, access)| *access), outlet.port);
    Ok(with_profile(command, &profile, rules, environment))
}

fn with_profile(
    mut command: Command,
    profile: &str,
    rules: &[Rule],
    environment: Vec<EnvVar>,
) -> Command {
    // macOS keeps the loader's variables from its own programs, so they are set inside.
    let (of_loader, others): (Vec<_>, Vec<_>) = environment
        .into_iter()
        .partition(|(name, _)| name.as_encoded_bytes().starts_with(b"DYLD_"));
    command.env_clear().envs(others);
    for (index, (path, _)) in rules.iter().enumerate() {
        let name = OsString::from(parameter(index));
        command.arg("-D").arg([&*name, path.as_os_str()].join(OsStr::new("=")));
    }
    command.args(["-p", profile, "--"]);
    if !of_loader.is_empty() {
        let assign = |(name, value): EnvVar| [name, value].join(OsStr::new("="));
        command.arg("/usr/bin/env").args(of_loader.into_iter().map(assign));
    }
    command
}
