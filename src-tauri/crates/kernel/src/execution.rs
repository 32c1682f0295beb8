//! One `execute_request`, from sending it to its outcome.

use std::time::Duration;

use serde_json::{Value, json};
use session::{Error, ErrorCode, Language, RunEvent, RunOutcome};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::client::{Origin, Request};
use crate::kernel::Kernel;
use crate::message::Message;
use crate::sockets::{Channel, outgoing};

/// A kernel ignores an interrupt that comes before it has taken the code up.
const FIRST_INTERRUPT_DELAY: Duration = Duration::from_millis(100);
const INTERRUPT_INTERVAL: Duration = Duration::from_secs(2);
const INTERRUPT_ATTEMPTS: u32 = 3;
/// A run ends with a reply and an `idle`. A flood can lose one, and an early interrupt the other.
const LAST_MESSAGE_WAIT: Duration = Duration::from_secs(3);
const MAX_REFUSED_PROMPTS: u32 = 8;
/// ipykernel turns this answer into `EOFError`.
const END_OF_INPUT: &str = "\u{4}";
const STOPPED_THERE: &str = "It was stopped there, and the session is back at its top level";
const STILL_WAITING: &str = "It asks again whenever it is stopped, so the session stays busy. Ask \
    the user to close the session and start it again, which loses its objects: with Close Session \
    in the tray menu, or with `positron-codex quit` and a new start. An attached kernel is \
    answered or restarted in its own front end";
pub(crate) const INTERRUPTED: &str = "The code was interrupted.";

pub enum Step {
    Event(RunEvent),
    /// The code waits until it is answered or interrupted.
    Prompt(Prompt),
}

pub struct Prompt {
    pub text: String,
    id: String,
}

pub struct Execution {
    kernel: Kernel,
    request: Request,
    origin: Origin,
    started: Option<Instant>,
    idle: bool,
    reply: Option<Message>,
    next_interrupt: Option<Instant>,
    interrupts_left: u32,
    interrupted: bool,
    cancelled: bool,
    refused_prompt: Option<String>,
    refusals: u32,
}

impl Execution {
    pub(crate) fn send(kernel: &Kernel, code: &str, expressions: Value, origin: Origin) -> Self {
        let content = json!({
            "code": code,
            "silent": origin == Origin::Hidden,
            "store_history": origin != Origin::Hidden,
            "user_expressions": expressions,
            "allow_stdin": true,
            // Otherwise our error would cancel what other front ends have queued.
            "stop_on_error": false,
        });
        Self {
            request: kernel.client().request("execute_request", content, origin),
            kernel: kernel.clone(),
            origin,
            started: None,
            idle: false,
            reply: None,
            next_interrupt: None,
            interrupts_left: 0,
            interrupted: false,
            cancelled: false,
            refused_prompt: None,
            refusals: 0,
        }
    }

    /// The next thing that happens. `Finished` is the last. Safe to cancel.
    pub async fn next(&mut self) -> Step {
        loop {
            if self.idle && self.reply.is_some() {
                return finished(self.outcome().await);
            }
            let is_ending = self.idle || self.reply.is_some();
            let interrupt_at = self.started.zip(self.next_interrupt);
            let interrupt_at = interrupt_at.map(|(at, next)| next.max(at + FIRST_INTERRUPT_DELAY));
            tokio::select! {
                biased;
                () = sleep_until(interrupt_at), if !is_ending => self.send_interrupt(),
                message = self.request.messages.recv() => match message {
                    Some(message) => if let Some(step) = self.take(message) {
                        return step;
                    },
                    None => return finished(self.ended().await),
                },
                () = tokio::time::sleep(LAST_MESSAGE_WAIT), if is_ending => {
                    return finished(self.outcome().await);
                }
            }
        }
    }

    /// Like [`Self::next`], with nobody there to answer: a prompt ends the run.
    pub async fn next_unattended(&mut self, cancel: &CancellationToken) -> RunEvent {
        loop {
            let step = tokio::select! {
                biased;
                () = cancel.cancelled(), if !self.cancelled => {
                    self.cancelled = true;
                    self.interrupt_up_to(INTERRUPT_ATTEMPTS);
                    continue;
                }
                step = self.next() => step,
            };
            match step {
                Step::Event(event) => return event,
                Step::Prompt(prompt) if self.refusals < MAX_REFUSED_PROMPTS => self.refuse(prompt),
                Step::Prompt(prompt) => {
                    let error = input_requested(&prompt.text, STILL_WAITING);
                    return RunEvent::Finished { outcome: RunOutcome::Failed { error } };
                }
            }
        }
    }

    /// Interrupts this run once; if it is still queued, when it starts.
    pub fn interrupt(&mut self) {
        self.interrupt_up_to(1);
    }

    pub fn answer(&self, prompt: Prompt, line: &str) {
        let mut reply = outgoing("input_reply", json!({"value": line}));
        let mut question = reply.header.clone();
        (question.msg_id, question.msg_type) = (prompt.id, "input_request".to_owned());
        reply.parent_header = Some(question);
        self.kernel.client().send(Channel::Stdin, reply);
    }

    pub(crate) fn reply(&self) -> &Value {
        self.reply.as_ref().map_or(&Value::Null, |reply| &reply.content)
    }

    fn take(&mut self, message: Message) -> Option<Step> {
        match message.kind() {
            // A hidden run has no `execute_input`, which is the better sign.
            "status" if message.is_status("busy") && self.origin == Origin::Hidden => {
                return Some(self.start());
            }
            "status" => self.idle |= message.is_status("idle"),
            "execute_input" => return Some(self.start()),
            "execute_reply" => self.reply = Some(message),
            "input_request" => {
                let text = message.text("prompt").to_owned();
                return Some(Step::Prompt(Prompt { text, id: message.header.msg_id }));
            }
            _ => return message.output().map(Step::Event),
        }
        None
    }

    fn start(&mut self) -> Step {
        self.started = Some(Instant::now());
        Step::Event(RunEvent::Started)
    }

    fn interrupt_up_to(&mut self, attempts: u32) {
        self.interrupts_left = attempts;
        self.next_interrupt = Some(Instant::now());
    }

    fn send_interrupt(&mut self) {
        self.kernel.client().interrupt(&self.request);
        self.interrupted = true;
        self.interrupts_left -= 1;
        self.next_interrupt =
            (self.interrupts_left > 0).then(|| Instant::now() + INTERRUPT_INTERVAL);
    }

    /// Python's debugger survives an interrupt but not the end of its input. Other code may catch
    /// either, so the two take turns.
    fn refuse(&mut self, prompt: Prompt) {
        let is_debugger = prompt.text.to_lowercase().contains("pdb");
        self.refused_prompt.get_or_insert_with(|| prompt.text.clone());
        let is_python = self.kernel.language() == Language::Python;
        if is_python && is_debugger == self.refusals.is_multiple_of(2) {
            self.answer(prompt, END_OF_INPUT);
        } else {
            self.interrupt_up_to(INTERRUPT_ATTEMPTS);
        }
        self.refusals += 1;
    }

    async fn outcome(&self) -> RunOutcome {
        if self.is_quitting() {
            let ended = self.kernel.client().until(|_| false);
            if tokio::time::timeout(LAST_MESSAGE_WAIT, ended).await.is_err() {
                // A thread that will not end keeps the process, but it takes no more code.
                self.kernel.client().closed.cancel();
            }
            return self.ended().await;
        }
        if let Some(prompt) = &self.refused_prompt {
            return RunOutcome::Failed { error: input_requested(prompt, STOPPED_THERE) };
        }
        let Some(reply) = &self.reply else { return RunOutcome::Interrupted };
        let is_r = self.kernel.language() == Language::R;
        match reply.text("status") {
            // Ark answers `ok` for a run that was interrupted.
            "ok" if is_r && self.interrupted => RunOutcome::Interrupted,
            "ok" => RunOutcome::Success,
            "error" if is_r && reply.text("evalue") == INTERRUPTED => RunOutcome::Interrupted,
            "error" if reply.text("ename") == "KeyboardInterrupt" => RunOutcome::Interrupted,
            "error" => RunOutcome::Raised { error: reply.code_error() },
            _ => RunOutcome::Failed {
                error: Error::new(
                    ErrorCode::RuntimeNotIdle,
                    "The code did not run: the kernel dropped its queue when another front end's \
                     code failed. Send it again.",
                ),
            },
        }
    }

    /// ipykernel answers `quit()` like any other code, and exits a moment later.
    fn is_quitting(&self) -> bool {
        let mut payloads = self.reply()["payload"].as_array().into_iter().flatten();
        payloads.any(|payload| payload["source"] == "ask_exit" && payload["keepkernel"] != true)
    }

    async fn ended(&self) -> RunOutcome {
        self.kernel.exit_status().await;
        let mut error = self.kernel.ended_error();
        error.message.push_str(" The code may have run in part, and was not sent again.");
        RunOutcome::Failed { error }
    }
}

pub(crate) fn input_requested(prompt: &str, ending: &str) -> Error {
    let prompt: String = prompt.chars().take(200).collect();
    let message = format!(
        "The code waited for input at the prompt {prompt:?}, which nobody can answer here. \
         {ending}. Put the value in the code, or leave out the prompt or debugger call."
    );
    Error::new(ErrorCode::InputRequested, message)
}

fn finished(outcome: RunOutcome) -> Step {
    Step::Event(RunEvent::Finished { outcome })
}

async fn sleep_until(moment: Option<Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment).await,
        None => std::future::pending().await,
    }
}
