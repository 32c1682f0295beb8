//! Registers the toolsets. Each is an MCP server of its own, behind the same guard and gate.

use std::sync::Arc;

use desktop::Desktop;
use session::{Error, Result, Settings, Supervisor, ToolService};
use tokio::sync::watch;
use toolkit::{Dispatcher, Listing};
use tools::LiveSessions;
use worker::Tasks;

/// The live session's comes first, and is the one that needs no name.
pub(crate) type Toolsets = Vec<(Arc<Listing>, Arc<dyn ToolService>)>;

pub(crate) fn register(
    live: LiveSessions,
    tasks: Tasks,
    desktop: Desktop,
    supervisor: Arc<dyn Supervisor>,
    settings: watch::Receiver<Settings>,
) -> Toolsets {
    let live = Dispatcher::new(tools::toolset(), live, supervisor.clone(), settings.clone());
    let tasks = Dispatcher::new(worker::toolset(), tasks, supervisor.clone(), settings.clone());
    let desktop = Dispatcher::new(desktop::toolset(), desktop, supervisor, settings);
    vec![
        (live.listing(), Arc::new(live)),
        (tasks.listing(), Arc::new(tasks)),
        (desktop.listing(), Arc::new(desktop)),
    ]
}

/// A toolset's listing, with no app running.
pub fn listing(name: Option<&str>) -> Result<Arc<Listing>> {
    let all = [
        tools::toolset().into_listing(),
        worker::toolset().into_listing(),
        desktop::toolset().into_listing(),
    ];
    all.iter().find(|it| name.is_none_or(|name| it.name == name)).cloned().ok_or_else(|| {
        let (name, all) = (name.unwrap_or_default(), all.each_ref().map(|it| it.name).join(", "));
        Error::invalid_argument(format!("There is no toolset `{name}`. The toolsets are: {all}."))
    })
}
