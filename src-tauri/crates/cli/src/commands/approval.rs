//! `approve` and `deny`.

use std::io::{IsTerminal, Write};

use anyhow::{Context, bail, ensure};
use link::Client;
use os::Home;
use session::{Action, Command, Decision, Snapshot};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{release, send};

pub async fn approve(home: &Home, id: String) -> anyhow::Result<()> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal(),
        "`approve` needs a terminal, because a person must read the request first. Run it in one, or \
         answer in Positron or in the app's window."
    );
    let client = Client::connect(home).await?;
    let Snapshot { pending, releases, .. } = client.snapshot().await?;
    if let Some(request) = releases.iter().find(|request| request.id == id) {
        return release::review(&client, request).await;
    }
    let request = pending.iter().find(|request| request.id == id).with_context(|| {
        format!("No request `{id}` is waiting. `positron-codex status` lists those that are.")
    })?;
    write!(std::io::stderr(), "{}", question(&request.action))?;

    let decision = match read_answer().await?.as_str() {
        "y" | "yes" => Decision::Allow,
        "15" => Decision::AllowFor15Minutes,
        "n" | "no" => Decision::Deny,
        _ => bail!("That was not y, 15 or n, so the request is still waiting."),
    };
    send(&client, Command::Answer { id, decision }).await
}

pub async fn deny(home: &Home, id: String) -> anyhow::Result<()> {
    send(&Client::connect(home).await?, Command::Answer { id, decision: Decision::Deny }).await
}

pub(super) async fn read_answer() -> anyhow::Result<String> {
    let line = BufReader::new(tokio::io::stdin()).lines().next_line().await?;
    Ok(line.unwrap_or_default().trim().to_lowercase())
}

/// The margin keeps code from passing for our words, and the count tells of lines that scrolled by.
fn question(action: &Action) -> String {
    let lines: Vec<_> = action.code.lines().collect();
    let numbered = (1..).zip(&lines).map(|(number, line)| format!("{number:>4} | {line}\n"));
    format!(
        "{} asks to use {} in {}:\n\n{}\nAllow {}? y = yes, 15 = yes, and more for 15 minutes, \
         n = no: ",
        action.client,
        action.tool,
        action.subject.describe(),
        String::from_iter(numbered),
        if lines.len() == 1 { "this".to_owned() } else { format!("these {} lines", lines.len()) },
    )
}
