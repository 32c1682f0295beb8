//! Windows has no sandbox of ours.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{EnvVar, Outlet, Policy, Rule};

pub const ADVICE: &str = "On Windows, run this in WSL.";
pub const SYSTEM_FOLDERS: &[&str] = &[];

pub fn locate() -> Result<PathBuf, &'static str> {
    Err("there is one only on Linux and macOS")
}

pub fn command(
    _program: &Path,
    _rules: &[Rule],
    _policy: &Policy,
    _environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub fn closed_command(
    _program: &Path,
    _rules: &[Rule],
    _outlet: &Outlet,
    _environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    Err(std::io::ErrorKind::Unsupported.into())
}
