//! Finds Codex and the Computer Use client, and checks that OpenAI signed both.

use std::path::{Path, PathBuf};
use std::time::Duration;

use session::{Error, Result, Settings};

const TEAM: &str = "2DC432GLL2";
const CODEX_PLACES: [&str; 2] = [
    "/Applications/ChatGPT.app/Contents/Resources/codex-cli/CodexCLI.app/Contents/MacOS/codex",
    "/Applications/ChatGPT.app/Contents/Resources/codex",
];
const APP_PLACES: [&str; 1] = ["~/.codex/computer-use/Codex Computer Use.app"];
const CLIENT: &str =
    "Contents/SharedSupport/SkyComputerUseClient.app/Contents/MacOS/SkyComputerUseClient";
const CODESIGN_LIMIT: Duration = Duration::from_secs(60);

pub struct Programs {
    pub codex: PathBuf,
    pub client: PathBuf,
}

impl Programs {
    pub async fn find(settings: &Settings) -> Result<Self> {
        let codesign = codesign()?;
        let (codex, app) = (&settings.computer_use_codex_path, &settings.computer_use_app_path);
        let codex = locate("Codex", "computer_use_codex_path", places(codex, &CODEX_PLACES))?;
        let clients = places(app, &APP_PLACES).into_iter().map(|app| app.join(CLIENT)).collect();
        let client = locate("Computer Use", "computer_use_app_path", clients)?;
        verify(&codesign, &codex).await?;
        verify(&codesign, &client).await?;
        Ok(Self { codex, client })
    }
}

pub fn codesign() -> Result<PathBuf> {
    // For tests on other systems. A release build does not hold these lines.
    #[cfg(debug_assertions)]
    if let Some(stand_in) = std::env::var_os("POSITRON_CODEX_TEST_CODESIGN") {
        return Ok(stand_in.into());
    }
    let elsewhere = || Error::unsupported("Computer Use exists only on macOS.");
    cfg!(target_os = "macos").then(|| "/usr/bin/codesign".into()).ok_or_else(elsewhere)
}

fn places(chosen: &str, usual: &[&str]) -> Vec<PathBuf> {
    let all = if chosen.is_empty() { usual } else { &[chosen] };
    all.iter().map(|place| os::expand_tilde(place.as_ref())).collect()
}

/// The real path, so that what is checked is what runs.
fn locate(what: &str, setting: &str, places: Vec<PathBuf>) -> Result<PathBuf> {
    let mut found = places.iter().filter_map(|place| place.canonicalize().ok());
    found.find(|place| place.is_file()).ok_or_else(|| {
        let places = Vec::from_iter(places.iter().map(|place| place.to_string_lossy()));
        Error::unsupported(format!(
            "{what} was not found. Install the ChatGPT app and turn on Computer Use in it, or set \
             `{setting}`. Looked in: {}.",
            places.join("; ")
        ))
    })
}

/// Anyone can write a team's id into a signature, so the certificate must be Apple's for that team.
async fn verify(codesign: &Path, program: &Path) -> Result<()> {
    let requirement =
        format!("=anchor apple generic and certificate leaf[subject.OU] = \"{TEAM}\"");
    let path = program.to_string_lossy();
    let arguments = ["--verify", "--strict", "-R", &requirement, &path];
    let cause = match setup::run_program(codesign, &arguments, CODESIGN_LIMIT).await {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Error::unsupported(format!(
        "{path} has no valid signature of OpenAI's (team {TEAM}), so it was not started. Install \
         the ChatGPT app again. codesign says: {cause}"
    )))
}
