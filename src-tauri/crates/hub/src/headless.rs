//! The view for a terminal: what a tray would show goes to standard error.

use std::io::Write;

use session::{Agent, NoticeKind};
use setup::{Proxy, Transport};

use crate::lifecycle::Core;

pub(crate) async fn run(core: &Core) {
    core.ended.run_until_cancelled(follow(core)).await;
}

async fn follow(core: &Core) {
    let mut snapshots = core.state.subscribe();
    announce(core).await;
    let mut last_shown = 0;
    loop {
        let notices = snapshots.borrow_and_update().notices.clone();
        for notice in notices {
            // The announcement has said all that the first-run notice says.
            if notice.id > last_shown && notice.kind != NoticeKind::FirstRun {
                say(format!("{}. {}", notice.title, notice.body)).await;
                last_shown = notice.id;
            }
        }
        if snapshots.changed().await.is_err() {
            return;
        }
    }
}

pub(crate) async fn announce(core: &Core) {
    let snapshot = core.state.read(Clone::clone);
    let codex = |transport| {
        let commands = core.registration(Agent::Codex, transport).commands();
        format!("To connect Codex, run:\n\n{commands}\n")
    };
    say(match snapshot.endpoint {
        // Standard error often ends up in a log, which is no place for the token.
        Some(endpoint) if snapshot.settings.require_token => format!(
            "Listening at {endpoint}\nTo connect Codex, run what `positron-codex setup` prints."
        ),
        Some(endpoint) if Proxy::obstacle().await.is_some() => {
            format!("Listening at {endpoint}\n{}", codex(Transport::Stdio))
        }
        Some(endpoint) => {
            format!(
                "Listening at {endpoint}\n{}",
                codex(Transport::Http { endpoint: endpoint.clone(), token: None })
            )
        }
        None if snapshot.listen_error.is_some() => {
            format!("Not listening, but the tools answer over stdio. {}", codex(Transport::Stdio))
        }
        None => "The server is stopped. `positron-codex start` starts it.".to_owned(),
    })
    .await;
}

/// Unlike `eprintln!`, it survives a closed terminal, and a paused one holds up no call.
async fn say(text: String) {
    let _ = tokio::task::spawn_blocking(move || writeln!(std::io::stderr(), "{text}")).await;
}
