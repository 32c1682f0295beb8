//! `setup` and `skill install`.

use os::Home;
use setup::{Registration, Transport};

use super::{apply, refreshed_snapshot};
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
    let (agent, entry) = (arguments.client.0, settings.client_entry.clone());
    let mut registration = Registration { agent, entry, toolset, transport: Transport::Stdio };
    // Applying again, as after an update, does not undo a choice of stdio.
    let keeps_stdio = arguments.apply && registration.is_started_by_agent().await;
    if arguments.workbench {
        registration.transport = Transport::Workbench;
    } else if arguments.http || (setup::prefers_http() && !arguments.stdio && !keeps_stdio) {
        let (transport, remarks) =
            Transport::try_http(home, agent, &settings, snapshot.as_ref(), arguments.http).await?;
        remarks.iter().for_each(output::tell);
        registration.transport = transport;
    }
    if arguments.apply {
        apply::run(home, &registration, arguments.yes).await?;
    } else if arguments.config {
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

pub async fn skill(home: &Home, Skill::Install { dir }: Skill) -> anyhow::Result<()> {
    // A shell leaves `~` alone in quotes and after `--dir=`, and Windows' shells may do so anywhere.
    let folder = dir.as_deref().map_or_else(setup::skill::default_folder, os::expand_tilde);
    let file = setup::skill::install(folder)?;
    refreshed_snapshot(home).await;
    output::result(file.display())?;
    output::tell("The skill is installed. Reload your agent; in Codex, try `$positron`.");
    Ok(())
}
