//! Which apps an agent may see and use.

use session::{Error, ErrorCode, Result, Settings};

const POSITRON: [&str; 4] =
    ["Positron", "co.posit.positron", "com.rstudio.positron", "/Applications/Positron.app"];
/// In our name, our bundle's id and our path. A click there could answer the agent's own request.
const OURS: &str = "positron-codex";

/// As the agent is told them.
pub fn allowed(settings: &Settings) -> Vec<&str> {
    ["Positron"].into_iter().chain(named(settings)).collect()
}

fn named(settings: &Settings) -> impl Iterator<Item = &str> {
    settings.computer_use_apps.split(',').map(str::trim).filter(|name| !name.is_empty())
}

fn is_allowed(app: &str, settings: &Settings) -> bool {
    let app = app.trim().trim_end_matches('/').to_lowercase();
    !app.contains(OURS)
        && POSITRON.into_iter().chain(named(settings)).any(|it| it.to_lowercase() == app)
}

pub fn check(app: &str, settings: &Settings) -> Result<()> {
    if is_allowed(app, settings) {
        return Ok(());
    }
    let message = if app.to_lowercase().contains(OURS) {
        "positron-codex's own window is for the user alone.".to_owned()
    } else {
        format!(
            "Only these apps may be used: {}. The user can name more in `computer_use_apps`.",
            allowed(settings).join(", ")
        )
    };
    Err(Error::new(ErrorCode::Denied, format!("Nothing was done. {message}")))
}

/// The lines of a list of apps that name an allowed one.
pub fn only_allowed(list: &str, settings: &Settings) -> String {
    let shown = list.lines().filter(|line| {
        let mut names = line.split(['—', '[', '(', ')', '\t', ',']);
        !line.to_lowercase().contains(OURS) && names.any(|name| is_allowed(name, settings))
    });
    Vec::from_iter(shown).join("\n")
}
