//! For `doctor`: tries each part that a task needs, and asks no model.

use std::path::Path;

use session::{Error, Result};

use crate::acp;
use crate::confinement::{Confinement, Running, Surroundings};
use crate::git::Git;
use crate::profile::Agent;

const OLDEST_GIT: (u32, u32) = (2, 31);

/// The first part that is at fault.
pub enum Fault {
    Git,
    Sandbox,
    AgentMissing,
    AgentFails,
}

/// `parent` is a folder in the app's home.
pub async fn run(worker_agent: &str, parent: &Path) -> Result<(), Fault> {
    let version = Git::at("/".as_ref()).run(&["version"]).await.unwrap_or_default();
    let mut numbers = version.split([' ', '.']).filter_map(|part| part.parse().ok());
    numbers.next().zip(numbers.next()).filter(|found| *found >= OLDEST_GIT).ok_or(Fault::Git)?;
    let agent = Agent::find(worker_agent).await;
    let needed = agent.iter().map(|agent| agent.program.clone()).collect();
    let (around, running) =
        (Surroundings { needed, ..Surroundings::default() }, Running::default());
    let sandbox = Confinement::find(around, true, &running).await.map_err(|_| Fault::Sandbox)?;
    let agent = agent.map_err(|_| Fault::AgentMissing)?;
    let open = async {
        let unusable = |error| os::file_error("use", parent, &error);
        let folder = os::private_temp_dir(parent, "trial-").map_err(unusable)?;
        let real = folder.path().canonicalize().map_err(unusable)?;
        os::create_private_folder(&real.join("worktree"))?;
        let places = (real.join("worktree"), real.join("agent"));
        let opened = acp::with_session(&agent, &sandbox, places, async |_, _| Ok(())).await;
        running.end().await.and(opened)
    };
    open.await.map_err(|_: Error| Fault::AgentFails)
}
