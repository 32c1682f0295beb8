//! Registers the toolsets. Each is an MCP server of its own, behind the same guard and gate.

use std::sync::{Arc, LazyLock};

use desktop::Desktop;
use session::{Error, Result, Settings, Supervisor, ToolService};
use tokio::sync::watch;
use toolkit::{Context, Dispatcher, Listing, Toolset};
use tools::LiveSessions;
use worker::Tasks;

/// The live session's comes first, and is the one that needs no name.
pub(crate) const NAMES: [&str; 3] = ["session", "worker", "desktop"];

/// In the order of [`NAMES`]. Each is built at its first use, so one that is unused never is.
pub(crate) type Toolsets = [OnDemand; NAMES.len()];
type OnDemand = LazyLock<Served, Box<dyn FnOnce() -> Served + Send>>;

pub(crate) struct Served {
    pub listing: Arc<Listing>,
    pub tools: Box<dyn ToolService>,
}

type Shared = (Arc<dyn Supervisor>, watch::Receiver<Settings>);

pub(crate) fn register(
    live: LiveSessions,
    tasks: Tasks,
    desktop: Desktop,
    shared: Shared,
) -> Toolsets {
    [
        on_demand(tools::toolset, live, shared.clone()),
        on_demand(worker::toolset, tasks, shared.clone()),
        on_demand(desktop::toolset, desktop, shared),
    ]
}

/// A toolset's listing, with no app running.
pub fn listing(name: Option<&str>) -> Result<Arc<Listing>> {
    match name.unwrap_or(NAMES[0]) {
        "session" => Ok(tools::toolset().into_listing()),
        "worker" => Ok(worker::toolset().into_listing()),
        "desktop" => Ok(desktop::toolset().into_listing()),
        other => Err(Error::invalid_argument(format!(
            "There is no toolset `{other}`. The toolsets are: {}.",
            NAMES.join(", ")
        ))),
    }
}

fn on_demand<C: Context>(
    toolset: fn() -> Toolset<C>,
    state: C::State,
    (supervisor, settings): Shared,
) -> OnDemand {
    LazyLock::new(Box::new(move || {
        let tools = Dispatcher::new(toolset(), state, supervisor, settings);
        Served { listing: tools.listing(), tools: Box::new(tools) }
    }))
}
