//! `setup` and `skill install`.

use anyhow::bail;
use os::Home;
use session::{Agent, Settings, Snapshot};
use setup::{NoEndpoint, Registration, Transport};

use super::refreshed_snapshot;
use crate::arguments::{Setup, Skill};
use crate::output;

pub async fn set_up(home: &Home, arguments: Setup) -> anyhow::Result<()> {
    let toolset = hub::listing(arguments.toolset.as_deref())?.name;
    let toolset = (toolset != hub::listing(None)?.name).then(|| toolset.to_owned());
    let snapshot = refreshed_snapshot(home).await;
    let settings = match &snapshot {
        Some(snapshot) => snapshot.settings.clone(),
        None => setup::settings::load(home)?.settings,
    };
    let transport = transport(home, &arguments, &settings, snapshot.as_ref())?;
    let registration = Registration {
        agent: arguments.client.0,
        entry: settings.client_entry,
        toolset,
        transport,
    };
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
    if arguments.stdio || !(arguments.http || setup::prefers_http()) {
        return Ok(Transport::Stdio);
    }
    let obstacle = match setup::usable_endpoint(snapshot, settings.port) {
        _ if arguments.client.0 == Agent::ClaudeDesktop => "Claude Desktop cannot use local HTTP.",
        Err(NoEndpoint::CouldNotListen) => "The app could not get its port.",
        Err(NoEndpoint::PortZero) => "`port` is 0, so there is no address until the app listens.",
        Err(NoEndpoint::PortTaken) => "Another program is using the app's port.",
        Ok(endpoint) => {
            if settings.port == 0 {
                output::warn(["`port` is 0, so this address will not last. `--stdio` needs none."]);
            }
            return Ok(Transport::http(home, settings, endpoint)?);
        }
    };
    if arguments.http {
        bail!("{obstacle} `--stdio` works even so.");
    }
    output::tell(format!("{obstacle} So this uses stdio."));
    Ok(Transport::Stdio)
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
