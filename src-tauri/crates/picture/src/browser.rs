//! An installed Chrome, Edge or Chromium: headless, with a scratch profile and no network.

use std::path::{Path, PathBuf};
use std::time::Duration;

use os::{SupervisedChild, TemporaryFolder};
use session::{Error, ErrorCode, Image, Result};
use tokio::process::Command;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use crate::Page;
use crate::server::{Observed, Server};

const VARIABLE: &str = "POSITRON_CODEX_BROWSER";
/// Ubuntu's Chromium is a snap, which is known by this path but not behind `chromium-browser`.
const ON_UNIX: [&str; 9] = [
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "/opt/google/chrome/chrome",
    "/opt/microsoft/msedge/msedge",
    "chromium",
    "/snap/bin/chromium",
    "chromium-browser",
];
const ON_MACOS: [&str; 3] = ["Google Chrome", "Microsoft Edge", "Chromium"];
const ON_WINDOWS: [&str; 3] = [
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
    r"Chromium\Application\chrome.exe",
];
const FLAGS: [&str; 18] = [
    "--headless",
    "--hide-scrollbars",
    "--force-device-scale-factor=1",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-extensions",
    "--mute-audio",
    // Large scatter plots need WebGL, also where there is no graphics card.
    "--enable-unsafe-swiftshader",
    // Else it asks for the user's keyring.
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE ::1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];
/// The page's timers run ahead this far before the picture is taken.
const VIRTUAL_TIME: &str = "--virtual-time-budget=5000";
const TIME_LIMIT: Duration = Duration::from_secs(60);
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
const EXIT_LIMIT: Duration = Duration::from_secs(2);
const END_OF_PNG: &[u8] = b"IEND\xae\x42\x60\x82";

/// Each takes hundreds of megabytes.
static AT_ONCE: Semaphore = Semaphore::const_new(2);

pub struct Browser {
    program: PathBuf,
    scratch: TemporaryFolder,
    _turn: Option<SemaphorePermit<'static>>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

pub struct Shot {
    pub image: Image,
    pub observed: Observed,
}

impl Browser {
    pub async fn find() -> Result<Self> {
        let _turn = AT_ONCE.acquire().await.ok();
        let program = os::unblock(installed).await?;
        // A snap sees neither our temporary folder nor the hidden folders of the home.
        let parent = match std::env::home_dir() {
            Some(home) if program.starts_with("/snap") => home.join("snap/chromium/common"),
            _ => std::env::temp_dir(),
        };
        let scratch = TemporaryFolder::create(&parent, "positron-codex-browser-")
            .map_err(|error| os::file_error("create a folder in", &parent, &error))?;
        Ok(Self { program, scratch, _turn })
    }

    /// The page's server gives this script to the page first, if the file is there.
    pub fn library_file(&self) -> PathBuf {
        self.scratch.path().join("library.js")
    }

    pub async fn shoot(self, page: Page, size: Size) -> Result<Shot> {
        let not_started = |error: std::io::Error| {
            Error::failed(format!("{} could not be started: {error}.", self.program.display()))
        };
        let file = self.scratch.path().join("picture.png");
        let app = page.app.clone();
        let server = Server::start(page, self.library_file()).await.map_err(not_started)?;
        let command = self.command(&server, app.as_deref(), size, &file);
        let folders = [self.scratch.path().to_owned()];
        let process = SupervisedChild::spawn(command, &folders).map_err(not_started)?;
        // The process may stay after its work is done, and on Windows may hand its work to another.
        let mut checks_after_exit = EXIT_LIMIT.div_duration_f32(CHECK_INTERVAL) as u32;
        let picture = async {
            while checks_after_exit > 0 {
                match tokio::fs::read(&file).await {
                    Ok(png) if png.ends_with(END_OF_PNG) => return Some(png),
                    _ => checks_after_exit -= u32::from(process.status().is_some()),
                }
                sleep(CHECK_INTERVAL).await;
            }
            None
        };
        let Some(png) = timeout(TIME_LIMIT, picture).await.map_err(|_| too_slow())? else {
            let said = process.stderr_tail().await;
            let said = toolkit::text::cut_middle(said.trim(), 400);
            let program = self.program.display();
            return Err(Error::failed(format!(
                "{program} ended without a picture: {said} The user can name another browser in \
                 {VARIABLE}."
            )));
        };
        // Given a moment, it removes its own temporary files.
        let _ = timeout(EXIT_LIMIT, process.exit()).await;
        Ok(Shot { image: crate::image(&png), observed: server.observed() })
    }

    fn command(&self, server: &Server, app: Option<&str>, size: Size, file: &Path) -> Command {
        let profile = self.scratch.path().join("profile");
        let mut command = Command::new(&self.program);
        command.args(FLAGS).env("CHROME_CONFIG_HOME", &profile).current_dir(self.scratch.path());
        // It will not start as root otherwise.
        command.args(os::is_root().then_some("--no-sandbox"));
        // An app answers in real time.
        command.args(app.is_none().then_some(VIRTUAL_TIME));
        // Every request, also for another port of this machine, goes to our server, which relays none.
        let app = app.map(|authority| format!(";{authority}")).unwrap_or_default();
        command.args([
            format!("--proxy-server=http://{}", server.address),
            format!("--proxy-bypass-list=<-loopback>{app}"),
            format!("--user-data-dir={}", profile.display()),
            format!("--window-size={},{}", size.width, size.height),
            format!("--screenshot={}", file.display()),
            server.url(),
        ]);
        command
    }
}

fn installed() -> Result<PathBuf> {
    if let Some(chosen) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
        return which::which(&chosen).map_err(|_| {
            Error::unsupported(format!(
                "{VARIABLE} names {}, which is no program. Ask the user to correct it.",
                chosen.display()
            ))
        });
    }
    candidates().into_iter().find_map(|program| which::which(program).ok()).ok_or_else(|| {
        Error::unsupported(format!(
            "No Chrome, Edge or Chromium was found. Ask the user to install one, or to name it in \
             {VARIABLE}."
        ))
    })
}

fn candidates() -> Vec<PathBuf> {
    let mut found = Vec::new();
    if cfg!(windows) {
        let roots = ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].map(std::env::var_os);
        for program in ON_WINDOWS {
            found.extend(roots.iter().flatten().map(|root| Path::new(root).join(program)));
        }
        found.extend(["chrome", "msedge"].map(PathBuf::from));
        return found;
    }
    if cfg!(target_os = "macos") {
        for root in [PathBuf::from("/")].into_iter().chain(std::env::home_dir()) {
            let program = |name| format!("Applications/{name}.app/Contents/MacOS/{name}");
            found.extend(ON_MACOS.map(|name| root.join(program(name))));
        }
    }
    found.extend(ON_UNIX.map(PathBuf::from));
    found
}

fn too_slow() -> Error {
    let seconds = TIME_LIMIT.as_secs();
    let message = format!("The page was not drawn within {seconds} s. Show less data in it.");
    Error::new(ErrorCode::TimedOut, message)
}
