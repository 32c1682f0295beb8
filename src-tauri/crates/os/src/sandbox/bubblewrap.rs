//! Linux: namespaces from bubblewrap, and a system call filter for what they leave open.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{Access, EnvVar, Outlet, Policy, Rule};

pub const ADVICE: &str = "Install bubblewrap (`sudo apt install bubblewrap`, or `dnf`), and allow \
                          it to make user namespaces.";

pub const SYSTEM_FOLDERS: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store"];

/// On x86-64 each system call has a second number, with this bit set.
const X32_BIT: i64 = 0x4000_0000;
const SOCKET_TYPE_MASK: u64 = 0xf;

pub fn locate() -> Result<PathBuf, &'static str> {
    let found = which::which("/usr/bin/bwrap").or_else(|_| which::which("bwrap"));
    found.map_err(|_| "`bwrap` was not found")
}

pub fn command(
    bwrap: &Path,
    rules: &[Rule],
    &Policy { network, loopback, nests, .. }: &Policy,
    environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    let mut command = isolated(bwrap, environment);
    // Without its capabilities, root cannot make a namespace. Under another id it can.
    if nests && crate::is_root() {
        command.args(["--unshare-user", "--uid", "1000"]);
    }
    command.args(network.then_some("--share-net")).args(["--ro-bind", "/", "/"]);
    let (of_root, rules) = rules.split_at(rules.partition_point(|(path, _)| path == "/"));
    mount(&mut command, of_root);
    command.args(["--dev", "/dev", "--proc", "/proc"]);
    mount(&mut command, rules);
    filtered(command, if network || loopback { Sockets::Internet } else { Sockets::Unconnected })
}

/// It starts from an empty root, and its loopback is its own, so the outlet needs no rule.
pub fn closed_command(
    bwrap: &Path,
    rules: &[Rule],
    _outlet: &Outlet,
    environment: Vec<EnvVar>,
) -> std::io::Result<Command> {
    let mut command = isolated(bwrap, environment);
    command.args(["--dev", "/dev", "--proc", "/proc", "--dir", "/tmp"]);
    mount(&mut command, rules);
    filtered(command, Sockets::Any)
}

#[derive(Clone, Copy, PartialEq)]
enum Sockets {
    Unconnected,
    Internet,
    /// For a sandbox in which no socket of the user's can be seen.
    Any,
}

fn isolated(bwrap: &Path, environment: Vec<EnvVar>) -> Command {
    let mut command = Command::new(bwrap);
    command.env_clear();
    for (name, value) in environment {
        // These would load libraries, which code may have written, into bubblewrap itself.
        if name.as_encoded_bytes().starts_with(b"LD_") {
            command.arg("--setenv").arg(name).arg(value);
        } else {
            command.env(name, value);
        }
    }
    command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command
}

fn filtered(mut command: Command, sockets: Sockets) -> std::io::Result<Command> {
    let (reader, mut writer) = std::io::pipe()?;
    writer.write_all(&socket_filter(sockets).map_err(std::io::Error::other)?)?;
    command.args(["--seccomp", &reader.as_raw_fd().to_string(), "--"]);
    // SAFETY: `fcntl` is one system call, which is safe between fork and exec.
    unsafe {
        command
            .pre_exec(move || Ok(rustix::io::fcntl_setfd(&reader, rustix::io::FdFlags::empty())?));
    }
    Ok(command)
}

fn mount(command: &mut Command, rules: &[Rule]) {
    for (path, access) in rules {
        match access {
            Access::Read => command.arg("--ro-bind").arg(path),
            Access::Write => command.arg("--bind").arg(path),
            Access::Replace => command.arg("--tmpfs"),
            Access::Deny if path.is_dir() => command.args(["--perms", "0111", "--tmpfs"]),
            Access::Deny => command.args(["--ro-bind", "/dev/null"]),
        }
        .arg(path);
    }
    // Last, as a narrower rule needs its mount point made inside.
    for (path, _) in rules.iter().filter(|(path, access)| *access == Access::Deny && path.is_dir())
    {
        command.arg("--remount-ro").arg(path);
    }
}

/// A read-only mount does not stop `connect` to a socket file, and a filter cannot read addresses.
/// So without a network nothing may connect, and with one there are no Unix sockets but pairs.
fn socket_filter(sockets: Sockets) -> Result<Vec<u8>, BackendError> {
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let unix_of_type = |kind| {
        let conditions =
            vec![argument(0, Eq, libc::AF_UNIX)?, argument(1, MaskedEq(SOCKET_TYPE_MASK), kind)?];
        SeccompRule::new(conditions)
    };
    // Datagrams reach an address without `connect`.
    let datagrams = vec![unix_of_type(libc::SOCK_DGRAM)?, unix_of_type(libc::SOCK_RAW)?];
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let families =
        families.into_iter().chain((sockets != Sockets::Internet).then_some(libc::AF_UNIX));
    let other_family = families.map(|family| argument(0, Ne, family)).collect::<Result<_, _>>()?;

    let mut refused = BTreeMap::from([
        (libc::SYS_socket, [datagrams.clone(), vec![SeccompRule::new(other_family)?]].concat()),
        (libc::SYS_socketpair, datagrams),
        // Its operations pass no filter.
        (libc::SYS_io_uring_setup, Vec::new()),
    ]);
    if sockets == Sockets::Unconnected {
        refused.insert(libc::SYS_connect, Vec::new());
    }
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_keys().map(|call| (call | X32_BIT, Vec::new())));
    }
    let (refusal, arch) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, arch.try_into()?)?;
    let instructions = BpfProgram::try_from(filter)?.into_iter();
    Ok(instructions
        .flat_map(|i| [&i.code.to_ne_bytes()[..], &[i.jt, i.jf], &i.k.to_ne_bytes()].concat())
        .collect())
}
