//! The command line of positron-codex.

mod arguments;
mod commands;
mod output;
mod stdio;

use std::process::ExitCode;

use clap::Parser;
use os::Home;
use tokio::runtime::Builder;

use crate::arguments::{Arguments, Subcommand};
use crate::commands::{
    agents, approval, call, config, control, doctor, script, serve, snapshot, status, task,
};

/// An error in how a command was typed, which exits with 2 as clap's own do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

pub fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    // Slow work goes to blocking threads. A second worker would only add wake-ups to each call.
    let runtime = Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(run(command));
        // A read of standard input cannot be cancelled, so do not wait for it.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        output::tell(format!("error: {error:#}"));
        if error.is::<UsageError>() { ExitCode::from(2) } else { ExitCode::FAILURE }
    })
}

async fn run(command: Subcommand) -> anyhow::Result<ExitCode> {
    let home = Home::locate()?;
    match command {
        Subcommand::Status { json } => return status::run(&home, json).await,
        Subcommand::Call(arguments) => return call::run(&home, arguments).await,
        Subcommand::Snapshot(action) => return snapshot::run(&home, action).await,
        Subcommand::Script(arguments) => return script::run(&home, arguments).await,
        Subcommand::Doctor { json, live } => return doctor::run(&home, json, live).await,
        Subcommand::Serve(arguments) => serve::run(home, arguments).await?,
        Subcommand::Start => control::start(&home).await?,
        Subcommand::Stop => control::stop(&home).await?,
        Subcommand::Restart => control::restart(&home).await?,
        Subcommand::Quit => control::quit(&home).await?,
        Subcommand::Attach { name } => control::attach(&home, name.as_deref()).await?,
        Subcommand::Detach { session_id } => control::detach(&home, session_id).await?,
        Subcommand::Stdio { toolset } => stdio::run(home, toolset.as_deref()).await?,
        Subcommand::Setup(arguments) => agents::set_up(&home, arguments).await?,
        Subcommand::Task(action) => task::run(&home, action).await?,
        Subcommand::Skill(action) => agents::skill(&home, action).await?,
        Subcommand::Config(action) => config::run(&home, action).await?,
        Subcommand::Token(action) => config::token(&home, action)?,
        Subcommand::Approve { id } => approval::approve(&home, id).await?,
        Subcommand::Deny { id } => approval::deny(&home, id).await?,
        Subcommand::Completions { shell } => output::result(arguments::completions(shell))?,
    }
    Ok(ExitCode::SUCCESS)
}
