//! Registers the toolsets. Each is an MCP server of its own, behind the same guard and gate.

use std::sync::Arc;

use session::{Error, Result, Settings, Supervisor, ToolService};
use tokio::sync::watch;
use toolkit::{Dispatcher, Listing};
use tools::LiveSessions;

/// The live session's comes first, and is the one that needs no name.
pub(crate) type Toolsets = Vec<(Arc<Listing>, Arc<dyn ToolService>)>;

pub(crate) fn register(
    live: LiveSessions,
    supervisor: Arc<dyn Supervisor>,
    settings: watch::Receiver<Settings>,
) -> Toolsets {
    let live = Dispatcher::new(tools::toolset(), live, supervisor, settings);
    vec![(live.listing(), Arc::new(live))]
}

/// A toolset's listing, with no app running.
pub fn listing(name: Option<&str>) -> Result<Arc<Listing>> {
    let all = [tools::toolset().into_listing()];
    all.iter().find(|it| name.is_none_or(|name| it.name == name)).cloned().ok_or_else(|| {
        let (name, all) = (name.unwrap_or_default(), all.each_ref().map(|it| it.name).join(", "));
        Error::invalid_argument(format!("There is no toolset `{name}`. The toolsets are: {all}."))
    })
}
