//! Which process has a TCP socket, on macOS.
//!
//! It asks the system's `lsof`: the crate that serves on Windows needs Apple's SDK even for a check.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{io, sync, thread};

use crate::sockets::Connection;

const LSOF_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) fn client_process(Connection { client, server }: Connection) -> Option<u32> {
    let wanted = format!("{client}->{server}");
    process_with(client.port(), |name| name == wanted)
}

pub(super) fn listening_process(port: u16) -> Option<u32> {
    process_with(port, |name| !name.contains("->"))
}

fn process_with(port: u16, is_wanted: impl Fn(&str) -> bool) -> Option<u32> {
    let mut lsof = Command::new("/usr/sbin/lsof");
    // -b keeps it from waiting on a network drive.
    lsof.args(["-b", "-w", "-n", "-P", "-Fpn", &format!("-iTCP:{port}")]);
    let listing = output_in_time(&mut lsof)?;
    let mut process = None;
    for line in listing.lines() {
        match line.split_at_checked(1) {
            Some(("p", id)) => process = id.parse().ok(),
            Some(("n", name)) if is_wanted(name) => return process,
            _ => {}
        }
    }
    None
}

fn output_in_time(command: &mut Command) -> Option<String> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (stdout, (sender, output)) = (child.stdout.take()?, sync::mpsc::channel());
    thread::spawn(move || sender.send(io::read_to_string(stdout)));
    let output = output.recv_timeout(LSOF_TIMEOUT);
    let _ = child.kill();
    // One that is stuck in the kernel outlasts the signal.
    thread::spawn(move || child.wait());
    output.ok()?.ok()
}
