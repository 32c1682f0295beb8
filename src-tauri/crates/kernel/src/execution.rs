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
/// After this much silence between the two, we ask whether the second is lost or only late.
const BARRIER_DELAY: Duration = Duration::from_millis(500);
const QUIT_LIMIT: Duration = Duration::from_secs(3);
const MAX_REFUSED_PROMPTS: u32 = 8;
/// ipykernel turns this answer into `EOFError`.
const END_OF_INPUT: &str = "\u{4}";
const STOPPED_THERE: &str = "It was stopped there, and the session is back at its top level";
const STILL_WAITING: &str = "It asks again whenever it is stopped, so the session stays busy. Ask \
    the user to close the session and start it again, which loses its objects: with Close Session \
    in the tray menu, or with `positron-codex quit` and a new start. An attached kernel is \
    answered or restarted in its own front end";
const NO_REPLY: &str = "The kernel ended the request without saying how. The code may have run, \
    in whole or in part: look before you repeat it.";
pub(crate) const INTERRUPTED: &str = "The code was interrupted.";

pub enum Step {
    Event(RunEvent),
    /// The code waits until it is answered or interrupted.
    Prompt(Prompt),
    /// The code has ended. Some of its output may still be on its way.
    Replied,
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
    /// The same moment by the kernel's clock.
    start_date: Value,
    /// Nothing more will come on IOPub, and on the shell.
    iopub_ended: bool,
    shell_ended: bool,
    reply: Option<Message>,
    awaits_barrier: bool,
    /// [`Message::gaps`] of the last message on IOPub.
    gaps: u64,
    after_gap: Option<Message>,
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
            start_date: Value::Null,
            iopub_ended: false,
            shell_ended: false,
            reply: None,
            awaits_barrier: false,
            gaps: 0,
            after_gap: None,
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
            if let Some(step) = self.after_gap.take().and_then(|message| self.take(message)) {
                return step;
            }
            if self.iopub_ended && self.shell_ended {
                return finished(self.outcome().await);
            }
            let is_ending = self.iopub_ended || self.shell_ended;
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
                () = tokio::time::sleep(BARRIER_DELAY), if is_ending && !self.awaits_barrier => {
                    self.kernel.client().send_barrier(&self.request);
                    self.awaits_barrier = true;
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
                Step::Replied => {}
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
        if message.parent.msg_id != self.request.id {
            return self.take_barrier(&message);
        }
        let is_first = message.is_status("busy");
        if message.channel == Channel::IoPub
            && std::mem::replace(&mut self.gaps, message.gaps) != message.gaps
            && !is_first
        {
            self.after_gap = Some(message);
            return Some(Step::Event(RunEvent::OutputLost));
        }
        match message.kind() {
            // A hidden run has no `execute_input`, which is the better sign.
            "status" if is_first && self.origin == Origin::Hidden => {
                return Some(self.start(message));
            }
            "status" => self.iopub_ended |= message.is_status("idle"),
            "execute_input" => return Some(self.start(message)),
            "execute_reply" => {
                (self.shell_ended, self.reply) = (true, Some(message));
                return Some(Step::Replied);
            }
            "input_request" => {
                let text = message.text("prompt").to_owned();
                return Some(Step::Prompt(Prompt { text, id: message.header.msg_id }));
            }
            _ => return message.output.map(Step::Event),
        }
        None
    }

    fn take_barrier(&mut self, message: &Message) -> Option<Step> {
        if message.channel == Channel::Shell {
            // If its own `busy` and `idle` are lost too, another is sent.
            (self.shell_ended, self.awaits_barrier) = (true, false);
            return None;
        }
        let idle_is_lost = !std::mem::replace(&mut self.iopub_ended, true);
        idle_is_lost.then_some(Step::Event(RunEvent::OutputLost))
    }

    fn start(&mut self, message: Message) -> Step {
        (self.started, self.start_date) = (Some(Instant::now()), message.header.date);
        Step::Event(RunEvent::Started)
    }

    fn interrupt_up_to(&mut self, attempts: u32) {
        self.interrupts_left = attempts;
        self.next_interrupt = Some(Instant::now());
    }

    fn send_interrupt(&mut self) {
        // The code's own child processes are signalled only if it does not stop otherwise.
        let children_since = if self.interrupted { &self.start_date } else { &Value::Null };
        self.kernel
            .client()
            .interrupt(&self.request, self.kernel.interrupt_request(children_since));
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
            if tokio::time::timeout(QUIT_LIMIT, ended).await.is_err() {
                // A thread that will not end keeps the process, but it takes no more code.
                self.kernel.client().closed.cancel();
            }
            return self.ended().await;
        }
        if let Some(prompt) = &self.refused_prompt {
            return RunOutcome::Failed { error: input_requested(prompt, STOPPED_THERE) };
        }
        let reply = match &self.reply {
            Some(reply) => reply,
            None if self.interrupted => return RunOutcome::Interrupted,
            None => return RunOutcome::Failed { error: Error::failed(NO_REPLY) },
        };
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
