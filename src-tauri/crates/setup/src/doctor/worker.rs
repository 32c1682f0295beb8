//! The worker's parts, once it is turned on.

use os::Home;
use session::Settings;
use worker::trial::{self, Fault};

use super::Check;

const NAME: &str = "worker";

pub async fn check(home: &Home, settings: &Settings) -> Option<Check> {
    if settings.worker_agent.is_empty() {
        return None;
    }
    if settings.private_data {
        return Some(Check::skipped(NAME, "It is off while data is private."));
    }
    let (detail, fix) = match trial::run(&settings.worker_agent, &home.host_folder()).await {
        Ok(()) => {
            let detail = "Git and the sandbox work, and the agent opened a session in it.";
            return Some(Check::ok(NAME, detail));
        }
        Err(Fault::Git) => ("Git 2.31 or later was not found.", "Install or update git."),
        Err(Fault::Sandbox) => (
            "The sandbox cannot be enforced here, so no task will start.",
            "Run `positron-workbench check` for the cause and what to install.",
        ),
        Err(Fault::AgentMissing) => (
            "The agent's program was not found.",
            "Install it (codex-acp, reasonix or opencode), or set `worker_agent` to its full path.",
        ),
        Err(Fault::AgentFails) => (
            "The agent opened no session in the sandbox, or its own sandbox is not sound.",
            "Check that it is signed in and works in a terminal. A task's `reason` has its words.",
        ),
    };
    Some(Check::failed(NAME, detail, fix))
}
