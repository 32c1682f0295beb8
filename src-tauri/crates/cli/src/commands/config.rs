//! `config` and `token`. They work on the files, so they need no running app.

use os::Home;
use session::{ErrorCode, NoticeKind};
use setup::settings;

use super::refreshed_snapshot;
use crate::arguments::{Config, Token};
use crate::{UsageError, output};

const SET_UP_AGAIN: &str = "Each agent that uses HTTP needs `positron-codex setup --apply` again.";

pub async fn run(home: &Home, action: Config) -> anyhow::Result<()> {
    match action {
        Config::Path => output::result(home.settings_file().display()),
        Config::Get { key } => {
            let loaded = settings::load(home)?;
            output::warn(&loaded.warnings);
            output::result(settings::get(&loaded.settings, &key).map_err(usage_or_failure)?)
        }
        Config::Set { key, value } => set(home, &key, &value).await,
    }
}

async fn set(home: &Home, key: &str, value: &str) -> anyhow::Result<()> {
    let mut before = settings::load(home).unwrap_or_default();
    if before.named.is_empty()
        && let Some(snapshot) = refreshed_snapshot(home).await
    {
        before.settings = snapshot.settings;
    }
    let after = settings::set(home, key, value, &before.settings).map_err(usage_or_failure)?;
    output::warn(&before.warnings);
    let notices = refreshed_snapshot(home).await.map(|it| it.notices).unwrap_or_default();
    if after.port != before.settings.port {
        let about_port = notices.iter().filter(|notice| notice.kind == NoticeKind::PortChanged);
        about_port.for_each(|notice| output::tell(&notice.body));
        output::tell(format!("Run `positron-codex restart` if the app is running. {SET_UP_AGAIN}"));
    } else if after.require_token && !before.settings.require_token {
        output::tell(SET_UP_AGAIN);
    }
    Ok(())
}

fn usage_or_failure(error: session::Error) -> anyhow::Error {
    match error.code {
        ErrorCode::InvalidArgument => UsageError(error.message).into(),
        _ => error.into(),
    }
}

pub fn token(home: &Home, action: Token) -> anyhow::Result<()> {
    match action {
        Token::Show => output::result(setup::token::load_or_create(home)?)?,
        Token::Rotate => {
            setup::token::rotate(home)?;
            output::tell(format!("The old token no longer works. {SET_UP_AGAIN}"));
        }
    }
    if settings::load(home).is_ok_and(|loaded| !loaded.settings.require_token) {
        output::tell("No call needs it until `positron-codex config set require_token true`.");
    }
    Ok(())
}
