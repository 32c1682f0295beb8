//! Code that leaves no trace: no history, no output, and the last value as it was.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use session::{Error, ErrorCode, Evaluation, Language, Result, RunEvent, RunOutcome};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::client::Origin;
use crate::execution::{Execution, INTERRUPTED, input_requested};
use crate::kernel::Kernel;

const LARGEST_ANSWER: u64 = 64 << 20;
/// How long an idle kernel may take to acknowledge a request.
const STALL_LIMIT: Duration = Duration::from_secs(10);
/// How long interrupted code may take to stop before we stop waiting for it.
const STOP_LIMIT: Duration = Duration::from_secs(5);
const NO_VALUE: &str = "The code jumped to the top level without a value.";
/// Ark does not tell us the prompt of R's debugger.
pub const BROWSER_PROMPT: &str = "Browse[1]> ";

/// What only the interpreter can tell about itself.
#[derive(Debug, Clone, Default)]
pub struct Situation {
    pub at_debugger_prompt: bool,
    pub working_directory: Option<String>,
}

impl Kernel {
    /// Evaluates one expression whose value is a string, as [`session::Session::evaluate`] does.
    pub async fn evaluate(&self, code: &str, cancel: &CancellationToken) -> Result<Evaluation> {
        if let Some(evaluation) = self.ask(code, cancel).await? {
            return Ok(evaluation);
        }
        // Ark ends the request as if all were well when the code reaches `browser()`.
        if self.situation().await?.at_debugger_prompt {
            return Err(self.leave_debugger().await);
        }
        Ok(Evaluation::Raised { message: NO_VALUE.to_owned() })
    }

    /// At the prompt of R's debugger, which is the user's and so is never quit.
    pub(crate) async fn evaluate_in_debugger(
        &self,
        code: &str,
        cancel: &CancellationToken,
    ) -> Result<Evaluation> {
        let evaluation = self.ask(code, cancel).await?;
        Ok(evaluation.unwrap_or_else(|| Evaluation::Raised { message: NO_VALUE.to_owned() }))
    }

    pub async fn situation(&self) -> Result<Situation> {
        self.look_around(false).await
    }

    /// With `release`, it also undoes [`Self::prepare_for_interrupts`].
    pub(crate) async fn look_around(&self, release: bool) -> Result<Situation> {
        let release = if release { "TRUE" } else { "FALSE" };
        let look = r_call(include_str!("situation.R"), release);
        let code = match self.language() {
            Language::R if release == "TRUE" => &format!("{{{}; {look}}}", turn_pages("FALSE")),
            Language::R => &look,
            Language::Python => r#""TRUE " + __import__("os").getcwd()"#,
        };
        match self.ask(code, &CancellationToken::new()).await? {
            Some(Evaluation::Value { text }) => Ok(Situation {
                at_debugger_prompt: text.starts_with("FALSE"),
                working_directory: text.split_once(' ').map(|(_, folder)| folder.to_owned()),
            }),
            // The working directory was deleted.
            _ => Ok(Situation::default()),
        }
    }

    /// Makes an interrupt stop all of a run, not just its current statement, and guards the console.
    pub fn prepare_for_interrupts(&self) {
        if self.language() == Language::R {
            let code = r_call(include_str!("interrupts.R"), &string_literal(INTERRUPTED));
            let code = format!("{{{}; {code}}}", r_call(include_str!("console_guard.R"), ""));
            let code = format!("{{{}; {code}}}", turn_pages("TRUE"));
            Execution::send(self, &code, json!({}), Origin::Hidden);
        }
    }

    /// Quits R's debugger, and gives the error for the run that opened it.
    pub(crate) async fn leave_debugger(&self) -> Error {
        let mut run = Execution::send(self, "Q", json!({}), Origin::Hidden);
        let never = CancellationToken::new();
        let _ = tokio::time::timeout(STALL_LIMIT, finish(&mut run, &never, None)).await;
        let ending = "The debugger was quit, and the session is back at its top level. Top-level \
                      statements after the call that stopped, if any, ran inside the debugger";
        input_requested(BROWSER_PROMPT, ending)
    }

    /// `None` if the request ended well but the code did not reach its end.
    async fn ask(&self, code: &str, cancel: &CancellationToken) -> Result<Option<Evaluation>> {
        self.ensure_alive()?;
        let cancel = cancel.child_token();
        let _stop_if_dropped = cancel.drop_guard_ref();
        let (started, has_started) = oneshot::channel();
        // In a task, so that code which we stop waiting for is still interrupted when it starts.
        let answer = tokio::spawn(self.clone().exchange(code.to_owned(), cancel.clone(), started));
        tokio::select! {
            answer = answer => answer.map_err(|error| Error::failed(error.to_string()))?,
            () = self.stalled(has_started) => Err(stall_error("The code may still run if it resumes")),
            () = async { cancel.cancelled().await; tokio::time::sleep(STOP_LIMIT).await } => {
                Ok(Some(Evaluation::Abandoned))
            }
        }
    }

    async fn stalled(&self, mut has_started: oneshot::Receiver<()>) {
        while tokio::time::timeout(STALL_LIMIT, &mut has_started).await.is_err() {
            if !self.client().now().others {
                return;
            }
        }
        std::future::pending().await
    }

    async fn exchange(
        self,
        code: String,
        cancel: CancellationToken,
        started: oneshot::Sender<()>,
    ) -> Result<Option<Evaluation>> {
        let file = self.folder().join(uuid::Uuid::new_v4().to_string());
        let mut run = match self.language() {
            Language::R => {
                let file = string_literal(&file.to_string_lossy());
                let arguments = format!("base::quote({code}\n), {file}");
                Execution::send(
                    &self,
                    &r_call(include_str!("hidden.R"), &arguments),
                    json!({}),
                    Origin::Hidden,
                )
            }
            Language::Python => {
                let answer = python_call(include_str!("hidden.py"), "Answer", code.trim());
                Execution::send(&self, "", json!({"answer": answer}), Origin::Hidden)
            }
        };
        let outcome = finish(&mut run, &cancel, Some(started)).await;
        let answer = match self.language() {
            Language::R => take_file(&file),
            Language::Python => answer_in(run.reply()),
        };
        Ok(match (outcome, answer.as_ref().and_then(|answer| answer.split_at_checked(1))) {
            (RunOutcome::Failed { error }, _) => return Err(error),
            (_, Some(("V", text))) => Some(Evaluation::Value { text: text.to_owned() }),
            (_, Some((_, message))) => Some(Evaluation::Raised { message: message.to_owned() }),
            (RunOutcome::Raised { error }, _) => {
                Some(Evaluation::Raised { message: error.message })
            }
            (RunOutcome::Interrupted, _) => {
                Some(Evaluation::Raised { message: INTERRUPTED.to_owned() })
            }
            (RunOutcome::Success, None) => None,
        })
    }
}

pub(crate) fn stall_error(consequence: &str) -> Error {
    let message = format!(
        "The kernel does not answer: it may be suspended. {consequence}. Resume the kernel or \
         start a new session."
    );
    Error::new(ErrorCode::LinkStalled, message)
}

async fn finish(
    run: &mut Execution,
    cancel: &CancellationToken,
    mut started: Option<oneshot::Sender<()>>,
) -> RunOutcome {
    loop {
        match run.next_unattended(cancel).await {
            RunEvent::Finished { outcome } => return outcome,
            _ => drop(started.take()),
        }
    }
}

fn turn_pages(is_on: &str) -> String {
    r_call(include_str!("new_pages.R"), is_on)
}

/// The function is made in the base environment, where the user's own `paste` or `c` is not seen.
pub(crate) fn r_call(function: &str, arguments: &str) -> String {
    session::past_r_debugger(&format!("({function})({arguments})"))
}

/// An expression that calls a function of `module` and leaves no name behind.
pub(crate) fn python_call(module: &str, function: &str, argument: &str) -> String {
    let (module, argument) = (string_literal(module), string_literal(argument));
    // The user may have variables named `exec` or `eval`.
    let run = "__import__('builtins').exec";
    format!("(lambda names: {run}({module}, names) or names['{function}']({argument}))({{}})")
}

fn answer_in(reply: &Value) -> Option<String> {
    let mut payloads = reply["payload"].as_array()?.iter();
    payloads.find(|payload| payload["source"] == "positron_codex")?["text"].as_str().map(Into::into)
}

/// Text as a string literal of R or Python: both read all of JSON's escapes that serde writes.
pub fn string_literal(text: &str) -> String {
    Value::from(text).to_string()
}

pub(crate) fn take_file(file: &Path) -> Option<String> {
    let mut options = std::fs::File::options();
    // A sandboxed kernel could leave a link or a pipe here.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NOFOLLOW | libc::O_NONBLOCK,
    );
    let mut bytes = Vec::new();
    let opened = options.read(true).open(file).ok()?;
    let read = opened.take(LARGEST_ANSWER + 1).read_to_end(&mut bytes);
    let _ = std::fs::remove_file(file);
    if read.ok()? as u64 > LARGEST_ANSWER {
        return Some(format!("EThe answer is over {} MiB.", LARGEST_ANSWER >> 20));
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
