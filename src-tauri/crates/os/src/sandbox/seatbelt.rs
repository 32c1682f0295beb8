//! macOS: Seatbelt, through `sandbox-exec`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::seatbelt_profile::{parameter, profile};
use super::{EnvVar, Rule};

pub const ADVICE: &str = "One sandbox cannot run inside another: start the workbench outside any.";

pub fn locate() -> Result<PathBuf, &'static str> {
    which::which("/usr/bin/sandbox-exec").map_err(|_| "`sandbox-exec` was not found")
}

pub fn command(
    sandbox_exec: &Path,
    rules: &[Rule],
    network: bool,
    environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    let mut command = Command::new(sandbox_exec);
    // macOS keeps the loader's variables from its own programs, so they are set inside.
    let (of_loader, others): (Vec<_>, Vec<_>) = environment
        .into_iter()
        .partition(|(name, _)| name.as_encoded_bytes().starts_with(b"DYLD_"));
    command.env_clear().envs(others);
    for (index, (path, _)) in rules.iter().enumerate() {
        let name = OsString::from(parameter(index));
        command.arg("-D").arg([&*name, path.as_os_str()].join(OsStr::new("=")));
    }
    let profile = profile(rules.iter().map(|(_, access)| *access), network);
    command.args(["-p", &profile, "--"]);
    if !of_loader.is_empty() {
        let assign = |(name, value): EnvVar| [name, value].join(OsStr::new("="));
        command.arg("/usr/bin/env").args(of_loader.into_iter().map(assign));
    }
    Ok(command)
}
