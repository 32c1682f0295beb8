//! Starting the app for a client that needs it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use os::{Detached, HOME_VARIABLE, Home, create_private_folder, has_display};
use session::{Error, ErrorCode, Result};
use tokio::time::{Instant, sleep};

use crate::Client;
use crate::server::read_address;

const TRAY: &str = "positron-codex-tray";
const COMMAND_LINE: &str = "positron-codex";
const START_LIMIT: Duration = Duration::from_secs(20);
/// A program that exits may have lost the lock to one that is still starting.
const RIVAL_LIMIT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(20);

/// Starts the app if none runs: the tray where there is a display, else `serve`. Not after Quit.
pub async fn connect_or_start(home: &Home) -> Result<Client> {
    if let Some(client) = connect_if_running(home).await? {
        return Ok(client);
    }
    if home.quit_marker().exists() {
        return Err(Error::new(
            ErrorCode::AppNotRunning,
            "The user quit the positron-codex app, so it does not start by itself. Ask the user \
             to open it, or to run `positron-codex serve`.",
        ));
    }
    create_private_folder(home.folder())?;
    let tray = has_display().then(|| find_program(home, TRAY)).flatten();
    let tray = tray.map(|program| (program, ["--automatic"].as_slice()));
    let serve = find_program(home, COMMAND_LINE);
    let serve = serve.map(|program| (program, ["serve", "--automatic"].as_slice()));
    for (program, arguments) in tray.into_iter().chain(serve) {
        if let Some(client) = start(home, &program, arguments).await? {
            return Ok(client);
        }
    }
    Err(Error::new(
        ErrorCode::AppNotRunning,
        "The positron-codex app is not running and could not be started. Run `positron-codex \
         serve` in a terminal to see why.",
    ))
}

async fn start(home: &Home, program: &Path, arguments: &[&str]) -> Result<Option<Client>> {
    let mut command = Command::new(program);
    command.args(arguments).env(HOME_VARIABLE, home.folder());
    // The app outlives its starter, so it must hold neither that one's folder nor its pipes.
    command.current_dir(env::home_dir().filter(|folder| folder.is_dir()).unwrap_or("/".into()));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let Ok(child) = Detached::spawn(command) else { return Ok(None) };
    let mut deadline = Instant::now() + START_LIMIT;
    while Instant::now() < deadline {
        sleep(RETRY).await;
        if let Some(client) = connect_if_running(home).await? {
            return Ok(Some(client));
        }
        if child.has_ended() {
            deadline = deadline.min(Instant::now() + RIVAL_LIMIT);
        }
    }
    Ok(None)
}

async fn connect_if_running(home: &Home) -> Result<Option<Client>> {
    match Client::connect(home).await {
        Err(error) if error.code == ErrorCode::AppNotRunning => Ok(None),
        connected => connected.map(Some),
    }
}

/// Beside this program, else beside the one that last served, else on `PATH`.
fn find_program(home: &Home, name: &str) -> Option<PathBuf> {
    let file_name = format!("{name}{}", env::consts::EXE_SUFFIX);
    let own = env::current_exe().map(|own| own.with_file_name(&file_name));
    // It may have run from /tmp, as an AppImage does, where anyone can make its folder anew.
    let last_served = read_address(home)
        .map(|address| Path::new(&address.program).with_file_name(&file_name))
        .filter(|program| program.ancestors().all(os::is_owned_by_us_or_the_system));
    own.into_iter()
        .chain(last_served)
        .find(|program| program.is_absolute() && program.is_file())
        .or_else(|| which::which_global(name).ok())
}
