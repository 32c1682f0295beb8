//! macOS: a Seatbelt profile. Of two rules that match, the later one wins.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Access, EnvVar, Rule};

pub const ADVICE: &str = "One sandbox cannot run inside another: start the workbench outside any.";

/// Reading a terminal would take what the user types. A socket is of no use without a rule below.
const BASE: &str = r#"(version 1)
(deny default)
(allow file-read* process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm)
(deny file-read* (regex #"^/dev/tty"))
(allow system-socket (socket-domain AF_UNIX))
(allow signal process-info* (target same-sandbox))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.fonts")
  (global-name "com.apple.FontObjectsServer"))
"#;

const NETWORK: &str = r#"(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))
"#;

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
    let mut profile = [BASE, if network { NETWORK } else { "" }].concat();
    for (index, (path, access)) in rules.iter().enumerate() {
        // As a parameter, a path needs no quoting.
        let mut parameter = OsString::from(format!("PATH_{index}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
        let tree = format!("(subpath (param \"PATH_{index}\"))");
        profile += &match access {
            Access::Read => format!("(allow file-read* {tree})\n(deny file-write* {tree})\n"),
            // The kernel listens on sockets in its folder. Nothing may connect to one.
            // The folder itself stays in place, so that the rules below it hold.
            Access::Write => format!(
                "(allow file-read* file-write* network-bind network-inbound {tree})\n\
                 (deny file-write-unlink (literal (param \"PATH_{index}\")))\n"
            ),
            Access::Deny => format!("(deny file-read* file-write* {tree})\n"),
        };
    }
    command.args(["-p", &profile, "--"]);
    if !of_loader.is_empty() {
        let assign = |(name, value): EnvVar| [name, value].join(OsStr::new("="));
        command.arg("/usr/bin/env").args(of_loader.into_iter().map(assign));
    }
    Ok(command)
}
