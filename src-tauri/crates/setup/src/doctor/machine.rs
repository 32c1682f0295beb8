//! This computer: who may call, proxies, and the workbench's sandbox.

use std::env::consts::{ARCH, OS};

use os::Home;
use session::{Settings, VERSION};

use super::{Check, PROGRAM_LIMIT};
use crate::{Proxy, programs, settings};

pub fn version() -> Check {
    Check::ok("version", format!("positron-codex {VERSION} on {OS} {ARCH}."))
}

pub fn permissions(home: &Home, settings: &Settings, token_is_sound: bool) -> Check {
    let name = "permissions";
    if home.folder().exists() && os::create_private_folder(home.folder()).is_err() {
        let fix = "Make the folder of `positron-codex config path` yours alone.";
        return Check::failed(name, "Another account can write to our folder.", fix);
    }
    if settings.require_token && !token_is_sound {
        let fix = "Run `positron-codex token rotate`, then set up again.";
        return Check::failed(name, "The token is damaged, or open to other accounts.", fix);
    }
    let callers = match (settings.require_same_user, settings.require_token) {
        (true, true) => "Only this account, with the token, may call",
        (false, true) => "Any account with the token may call",
        (true, false) => "Only this account may call",
        (false, false) => {
            let detail = "Every account on this computer may run code as you.";
            let fix = "Run `positron-codex config set require_same_user true`.";
            return Check::warning(name, detail, fix);
        }
    };
    let access = settings::get(settings, "access").unwrap_or_default();
    Check::ok(name, format!("{callers}; access is {access}."))
}

pub async fn proxy(agent_uses_stdio: bool) -> Check {
    match Proxy::find().await {
        None => Check::ok("proxy", "No proxy is set for HTTP."),
        Some(Proxy { source, exempts_us: true }) => {
            Check::ok("proxy", format!("{source} is set, but 127.0.0.1 is exempt."))
        }
        Some(Proxy { source, .. }) if agent_uses_stdio => {
            Check::ok("proxy", format!("{source} is set, but stdio does not use it."))
        }
        Some(Proxy { source, .. }) => Check::warning(
            "proxy",
            format!("{source} is set, so an agent may send our calls there and see no tools."),
            "Run `positron-codex setup --stdio --apply`, or add 127.0.0.1 to NO_PROXY.",
        ),
    }
}

pub async fn sandbox() -> Check {
    let workbench = programs::locate(programs::WORKBENCH);
    let Ok(output) = programs::run(&workbench, &["check"], PROGRAM_LIMIT).await else {
        let fix = "Install it beside positron-codex, if you want the workbench.";
        return Check::warning("sandbox", "positron-workbench is missing or does not answer.", fix);
    };
    if output.status.success() {
        return Check::ok("sandbox", "The workbench's sandbox works.");
    }
    Check::warning(
        "sandbox",
        "The workbench's sandbox cannot be enforced here, so the workbench will not start.",
        "Run `positron-workbench check` for the cause and what to install.",
    )
}
