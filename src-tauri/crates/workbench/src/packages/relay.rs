//! Runs inside an installer's sandbox: starts the installer, and carries its connections out.

use std::ffi::OsString;
use std::net::Ipv4Addr;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tokio::process::Command;

pub async fn run(port: u16, socket: String, command: Vec<OsString>) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    tokio::spawn(async move {
        while let Ok((mut inside, _)) = listener.accept().await {
            let socket = socket.clone();
            tokio::spawn(async move {
                let mut outside = os::socket::connect(&socket).await?;
                tokio::io::copy_bidirectional(&mut inside, &mut outside).await
            });
        }
    });
    let (program, arguments) = command.split_first().context("There is nothing to run")?;
    // Only standard error is kept for the reply.
    let child = Command::new(program).args(arguments).stdout(std::io::stderr()).spawn();
    let status = child.with_context(|| format!("Cannot run {}", program.display()))?.wait().await?;
    ensure!(status.success(), "The installer ended with {status}.");
    Ok(())
}
