//! The tray app: a view of the hub's snapshot that sends it commands.

#![windows_subsystem = "windows"]

mod actions;
mod agent_setup;
mod desktop;
mod launch;
mod login;
mod menu;
mod notifications;
mod tray;
mod window;
mod window_api;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;
use session::Language;

/// Serves your live R and Python sessions to Codex and other agents, from the tray.
#[derive(Parser)]
#[command(name = "positron-codex-tray", version)]
struct Arguments {
    /// Listen on this port instead of the one in the settings; 0 picks a free one
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Also start a session of the app's own
    #[arg(long, value_name = "r|python")]
    kernel: Option<Language>,

    /// Started by a program or at login, not by a person
    #[arg(long, hide = true)]
    automatic: bool,
}

fn main() -> ExitCode {
    desktop::prepare();
    let arguments = Arguments::parse();
    let desktop = desktop::connect();
    let has_tray = desktop.is_ok();
    if let Err(reason) = desktop {
        say(&format!("{reason}, so positron-codex runs without its tray icon."));
    }
    let Err(error) = run(&arguments, has_tray) else { return ExitCode::SUCCESS };
    say(&format!("{error:#}"));
    if has_tray && !std::io::stderr().is_terminal() {
        notifications::show_last_words(&format!("{error:#}"));
    }
    ExitCode::FAILURE
}

fn run(arguments: &Arguments, has_tray: bool) -> anyhow::Result<()> {
    // A second worker would double the wake-ups of a call. What waits for the main thread, or for
    // the desktop, has a thread of its own.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let Some(hub) = runtime.block_on(launch::start(arguments, has_tray))? else { return Ok(()) };
    if has_tray {
        runtime.block_on(hub.announce());
        tray::run(hub, runtime.handle(), arguments.automatic)?;
    } else {
        runtime.block_on(hub.run_headless());
    }
    runtime.shutdown_background();
    Ok(())
}

fn context() -> tauri::Context {
    tauri::generate_context!()
}

/// Unlike `eprintln!`, survives the closing of the terminal that started us.
fn say(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
