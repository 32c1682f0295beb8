//! A connection to Ark or ipykernel, and its process if we started it.

use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jupyter_protocol::ConnectionInfo;
use os::SupervisedChild;
use serde_json::{Value, json};
use session::{Error, ErrorCode, Evaluation, Language, Result};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::client::{Client, Observer, Origin};
use crate::connection::{self, ConnectionFiles};
use crate::execution::Execution;
use crate::hidden::python_call;
use crate::interpreter::Interpreter;
use crate::sockets::{Channel, Fault, Greeting, Sockets, is_listening, outgoing};

/// A project's start-up files may load large packages.
const START_LIMIT: Duration = Duration::from_secs(120);
const START_CHECK_INTERVAL: Duration = Duration::from_millis(5);
const ATTACH_LIMIT: Duration = Duration::from_secs(4);
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);
/// A process and its sockets end at nearly the same moment, in either order.
const EXIT_LAG: Duration = Duration::from_millis(300);

/// A started kernel is killed when the last clone is dropped.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    client: Client,
    language: Language,
    about: Value,
    spares_children: AtomicBool,
    process: Option<SupervisedChild>,
    folder: TempDir,
    _socket_folder: Option<TempDir>,
}

impl Kernel {
    /// Runs `command`, which is [`Interpreter::command`] or a wrapper around it.
    pub async fn start(
        interpreter: &Interpreter,
        command: Command,
        files: ConnectionFiles,
        observer: Observer,
    ) -> Result<Self> {
        let language = interpreter.language;
        let failed = |error: std::io::Error| interpreter.start_error(&error.to_string());
        #[cfg(windows)]
        let mut command = command;
        #[cfg(windows)]
        let interrupter = crate::interrupt_event::offer(&mut command, language).map_err(failed)?;
        #[cfg(not(windows))]
        let interrupter = Box::new(|| false);
        let process = SupervisedChild::spawn(command, &files.folders()).map_err(failed)?;
        let (sockets, greeting) = tokio::select! {
            Some(joined) = join_when_ready(&files.info) => joined,
            status = process.exit() => {
                let stderr = process.stderr_tail().await;
                return Err(interpreter.start_error(&format!("{}. {stderr}", describe_exit(status))));
            }
            () = tokio::time::sleep(START_LIMIT) => {
                return Err(interpreter.start_error("it did not answer within two minutes"));
            }
        };
        let client = Client::spawn(sockets, greeting.unanswered, observer, interrupter);
        // A child that the kernel forked can keep the sockets open.
        let (exit, closed) = (process.exit(), client.closed.clone());
        tokio::spawn(async move {
            exit.await;
            tokio::time::sleep(EXIT_LAG).await;
            closed.cancel();
        });
        let ConnectionFiles { folder, socket_folder: _socket_folder, .. } = files;
        let (about, process) = (greeting.about, Some(process));
        let spares_children = AtomicBool::new(false);
        let inner =
            Inner { client, language, about, spares_children, process, folder, _socket_folder };
        let kernel = Self(Arc::new(inner));
        kernel.forward_child_output().await;
        Ok(kernel)
    }

    async fn forward_child_output(&self) {
        if cfg!(windows) && self.language() == Language::Python {
            let code = python_call(include_str!("child_output.py"), "install", "");
            let installed = self.evaluate(&code, &CancellationToken::new()).await;
            if !matches!(installed, Ok(Evaluation::Value { .. })) {
                tracing::warn!("what this kernel's child processes print will be missing");
            }
        }
    }

    pub(crate) async fn attach(file: &Path, parent: &Path, observer: Observer) -> Result<Self> {
        let refuse =
            |why: &str| Error::invalid_argument(format!("The kernel of {} {why}", file.display()));
        let info = connection::read(file)?;
        let joining = async {
            if !is_listening(&info).await {
                return Err(Fault::Disconnected);
            }
            let mut sockets = Sockets::connect(&info).await.map_err(|_| Fault::Disconnected)?;
            sockets.greet(true).await.map(|greeting| (sockets, greeting))
        };
        let (sockets, Greeting { about, unanswered }) = match timeout(ATTACH_LIMIT, joining).await {
            Ok(Ok(joined)) => joined,
            Ok(Err(Fault::Disconnected)) => {
                return Err(refuse("is not running: the file is stale. Use a running kernel's."));
            }
            Ok(Err(Fault::WrongKey)) => {
                return Err(refuse("signs with another key than the file's. Use its own file."));
            }
            Err(_) => {
                return Err(refuse(
                    "did not answer. Either the key in the file is wrong, or the kernel is busy: \
                     check the file, and try again when the kernel is idle.",
                ));
            }
        };
        let language = supported_language(&about).map_err(|why| refuse(&why))?;
        let folder = os::private_temp_dir(parent, connection::KERNEL_PREFIX)
            .map_err(|error| connection::unwritable(parent, &error))?;
        let client = Client::spawn(sockets, unanswered, observer, Box::new(|| false));
        let (process, _socket_folder) = (None, None);
        let spares_children = AtomicBool::new(false);
        let inner =
            Inner { client, language, about, spares_children, process, folder, _socket_folder };
        Ok(Self(Arc::new(inner)))
    }

    pub fn language(&self) -> Language {
        self.0.language
    }

    /// Sends code as a console would. Keep calling [`Execution::next`] until it has finished.
    pub fn run(&self, code: &str) -> Execution {
        Execution::send(self, code, json!({}), Origin::Ours)
    }

    pub fn has_ended(&self) -> bool {
        self.client().now().ended
    }

    /// Shuts down a kernel that we started, and only hangs up on any other.
    pub async fn close(&self) {
        if let Some(process) = &self.0.process {
            let request = outgoing("shutdown_request", json!({"restart": false}));
            self.client().send(Channel::Control, request);
            let _ = timeout(SHUTDOWN_LIMIT, process.exit()).await;
        }
        self.kill().await;
        let _ = std::fs::remove_dir_all(self.folder());
    }

    /// Like [`Self::close`], with no time for the interpreter to tidy up.
    pub async fn kill(&self) {
        if let Some(process) = &self.0.process {
            process.kill();
            let _ = timeout(SHUTDOWN_LIMIT, process.exit()).await;
        }
        self.client().closed.cancel();
        self.client().until(|_| false).await;
    }

    /// How the process ended, for a kernel that we started and that has just gone.
    pub async fn exit_status(&self) -> Option<ExitStatus> {
        timeout(SHUTDOWN_LIMIT, self.0.process.as_ref()?.exit()).await.ok()?
    }

    pub(crate) fn client(&self) -> &Client {
        &self.0.client
    }

    /// The content of the kernel's `kernel_info_reply`.
    pub(crate) fn about(&self) -> &Value {
        &self.0.about
    }

    pub(crate) fn spares_children(&self) -> &AtomicBool {
        &self.0.spares_children
    }

    /// A private folder that the kernel can write to.
    pub(crate) fn folder(&self) -> &Path {
        self.0.folder.path()
    }

    pub(crate) fn ensure_alive(&self) -> Result<()> {
        if self.has_ended() { Err(self.ended_error()) } else { Ok(()) }
    }

    pub(crate) fn ended_error(&self) -> Error {
        let (how, next) = match &self.0.process {
            Some(process) => (describe_exit(process.status()), "start a new session"),
            None => ("it stopped or was restarted".to_owned(), "restart or attach a kernel"),
        };
        let name = self.language().name();
        let message = format!(
            "The {name} session ended ({how}), and its state is lost. Ask the user to {next}."
        );
        Error::new(ErrorCode::SessionEnded, message)
    }
}

async fn join_when_ready(info: &ConnectionInfo) -> Option<(Sockets, Greeting)> {
    while !is_listening(info).await {
        tokio::time::sleep(START_CHECK_INTERVAL).await;
    }
    let mut sockets = Sockets::connect(info).await.ok()?;
    let greeting = sockets.greet(false).await.ok()?;
    Some((sockets, greeting))
}

fn supported_language(about: &Value) -> Result<Language, String> {
    let language = about["language_info"]["name"].as_str().unwrap_or("an unknown language");
    let implementation = about["implementation"].as_str().unwrap_or_default();
    match (language.parse(), implementation) {
        (Ok(Language::Python), "ipython") => Ok(Language::Python),
        // Older versions of Ark do not give their name.
        (Ok(Language::R), "ark" | "") => Ok(Language::R),
        _ => Err(format!(
            "runs {language} ({implementation}). Only Ark for R and ipykernel for Python can be \
             attached."
        )),
    }
}

fn describe_exit(status: Option<ExitStatus>) -> String {
    status.map_or_else(|| "it quit".to_owned(), |status| status.to_string())
}
