//! `setup --apply`: shows the change, asks, and makes it.

use std::io::Write;

use anyhow::ensure;
use os::Home;
use setup::{Registration, apply};

use super::refreshed_snapshot;
use crate::output;

pub async fn run(home: &Home, registration: &Registration, yes: bool) -> anyhow::Result<()> {
    let changes = apply::preview(registration).await?;
    output::warn(registration.program_warning());
    if changes.is_empty() {
        return output::result(format!("{} is already set up.", registration.agent.name()));
    }
    changes.iter().try_for_each(|change| output::result(format!("{change}\n")))?;
    ensure!(
        yes || agrees()?,
        "Nothing was changed. Answer `y`, or add `--yes`, to make the changes."
    );
    let done = apply::apply(registration, changes).await?;
    refreshed_snapshot(home).await;
    output::result(done)
}

fn agrees() -> std::io::Result<bool> {
    write!(std::io::stderr(), "Make these changes? [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
