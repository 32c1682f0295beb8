//! `setup` and `skill install`.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

use anyhow::bail;
use os::Home;
use session::{Agent, Settings, Snapshot};
use setup::{Registration, Transport};

use super::refreshed_snapshot;
use crate::arguments::{Setup, Skill};
use crate::output;

pub async fn set_up(home: &Home, arguments: Setup) -> anyhow::Result<()> {
    let snapshot = refreshed_snapshot(home).await;
    let settings = match &snapshot {
        Some(snapshot) => snapshot.settings.clone(),
        None => setup::settings::load(home)?.settings,
    };
    let transport = transport(home, &arguments, &settings, snapshot.as_ref())?;
    let registration =
        Registration { agent: arguments.client.0, entry: settings.client_entry, transport };
    if arguments.config {
        output::warn(registration.config_warnings().await);
        output::result(registration.config())?;
        output::tell(registration.config_next_step());
    } else {
        output::warn(registration.warnings().await);
        output::result(registration.commands())?;
        output::tell(registration.next_step());
    }
    Ok(())
}

fn transport(
    home: &Home,
    arguments: &Setup,
    settings: &Settings,
    snapshot: Option<&Snapshot>,
) -> anyhow::Result<Transport> {
    if arguments.workbench {
        return Ok(Transport::Workbench);
    }
    // A host with no display often has many accounts, and they cannot all have the one port.
    if arguments.stdio || !(arguments.http || os::has_display()) {
        return Ok(Transport::Stdio);
    }
    let obstacle = match endpoint(settings, snapshot) {
        _ if arguments.client.0 == Agent::ClaudeDesktop => "Claude Desktop cannot use local HTTP.",
        Err(obstacle) => obstacle,
        Ok(endpoint) => {
            if settings.port == 0 {
                output::warn(["`port` is 0, so this address will not last. `--stdio` needs none."]);
            }
            let token = settings.require_token.then(|| setup::token::load_or_create(home));
            return Ok(Transport::Http { endpoint, token: token.transpose()? });
        }
    };
    if arguments.http {
        bail!("{obstacle} `--stdio` works even so.");
    }
    output::tell(format!("{obstacle} So this uses stdio."));
    Ok(Transport::Stdio)
}

fn endpoint(settings: &Settings, snapshot: Option<&Snapshot>) -> Result<String, &'static str> {
    match snapshot {
        Some(Snapshot { endpoint: Some(endpoint), .. }) => Ok(endpoint.clone()),
        // Its address would send the agent to someone else's server.
        Some(Snapshot { listen_error: Some(_), .. }) => Err("The app could not get its port."),
        _ if settings.port == 0 => {
            Err("`port` is 0, so there is no address until the app listens.")
        }
        _ if is_taken(settings.port) => Err("Another program is using the app's port."),
        _ => Ok(setup::endpoint(settings.port)),
    }
}

fn is_taken(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
}

pub async fn skill(home: &Home, Skill::Install { dir }: Skill) -> anyhow::Result<()> {
    // A shell leaves `~` alone in quotes and after `--dir=`, and Windows' shells may do so anywhere.
    let folder = dir.as_deref().map_or_else(setup::skill::default_folder, os::expand_tilde);
    let file = setup::skill::install(folder)?;
    refreshed_snapshot(home).await;
    output::result(file.display())?;
    output::tell("The skill is installed. Reload your agent; in Codex, try `$positron`.");
    Ok(())
}
