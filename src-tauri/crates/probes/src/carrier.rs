//! Calls a function of one of our programs in a session, and brings its answer back.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::{
    Error, ErrorCode, Evaluation, Language, Result, Session, did_you_mean, past_r_debugger,
};
use tokio_util::sync::CancellationToken;

use crate::program::{Program, ascii_json, call_store, create_store};

/// How long interrupted code has to stop before we answer without it.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
const IDLE_WAIT: Duration = Duration::from_secs(60);
/// The pause before asking again, when a session that looked idle was not.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Value(Value),
    /// The programs that the store lacks. Nothing was run.
    Missing(Vec<String>),
    Error(Failure),
}

#[derive(Deserialize)]
struct Failure {
    code: ErrorCode,
    message: String,
    #[serde(default)]
    wanted: String,
    #[serde(default)]
    among: Vec<String>,
}

impl Program {
    /// Runs `function` once. `arguments` is an object, whose members it gets by name.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        session: &dyn Session,
        function: &str,
        arguments: Value,
        cancel: &CancellationToken,
    ) -> Result<T> {
        let language = language_of(session)?;
        let trip = Trip { session, language, id: uuid::Uuid::new_v4().to_string(), cancel };
        let request = |is_missing: &dyn Fn(&str) -> bool| {
            ascii_json(&self.request(language, function, &arguments, is_missing))
        };
        let ask = |request: String| call_store(language, "answer", &[&trip.id, &request]);

        let code = ask(request(&|_| false));
        let mut reply = trip.send(&code).await?;
        let install = match &reply {
            None => Some(create_store(language, &trip.id, &request(&|_| true))),
            Some(Reply::Missing(names)) => {
                Some(ask(request(&|name| names.iter().any(|missing| missing == name))))
            }
            Some(_) => None,
        };
        if let Some(code) = install {
            reply = trip.send(&code).await?;
        }
        value_of(reply)
    }
}

/// Of a reply that came by a file.
pub(crate) fn value_in<T: DeserializeOwned>(reply: &[u8]) -> Result<T> {
    value_of(serde_json::from_slice(reply).map_err(unreadable)?)
}

fn value_of<T: DeserializeOwned>(reply: Option<Reply>) -> Result<T> {
    match reply {
        Some(Reply::Value(value)) => serde_json::from_value(value).map_err(unreadable),
        Some(Reply::Error(Failure { code, message, wanted, among })) => {
            let near = did_you_mean(&wanted, among.iter().map(String::as_str));
            Err(Error::new(code, message + &near))
        }
        Some(Reply::Missing(_)) | None => Err(Error::failed(
            "The session changed while it was being inspected, and nothing ran. Try again.",
        )),
    }
}

pub fn language_of(session: &dyn Session) -> Result<Language> {
    let info = session.info();
    info.language().ok_or_else(|| {
        Error::unsupported(format!(
            "This works in R and Python sessions, and this one runs {}. Use positron_execute.",
            info.runtime.language_name
        ))
    })
}

struct Trip<'a> {
    session: &'a dyn Session,
    language: Language,
    id: String,
    cancel: &'a CancellationToken,
}

impl Trip<'_> {
    /// `None` means that the session has no store of our version, and so nothing ran.
    async fn send(&self, code: &str) -> Result<Option<Reply>> {
        if self.cancel.is_cancelled() {
            return Err(interrupted("The call was stopped before anything ran."));
        }
        let generation = self.session.info().generation;
        let text = match self.evaluate(code, self.cancel).await? {
            Evaluation::Value { text } if text.is_empty() => return Ok(None),
            Evaluation::Value { text } => text,
            Evaluation::Raised { message } if !self.cancel.is_cancelled() => {
                return Err(Error::failed(format!("The session could not answer: {message}")));
            }
            Evaluation::Raised { .. } | Evaluation::Abandoned => self.collect(generation).await?,
        };
        serde_json::from_str(&text).map(Some).map_err(unreadable)
    }

    async fn evaluate(&self, code: &str, cancel: &CancellationToken) -> Result<Evaluation> {
        if self.language == Language::R && self.session.info().runtime.at_debugger_prompt {
            return self.session.evaluate(&past_r_debugger(code), cancel).await;
        }
        self.session.evaluate(code, cancel).await
    }

    /// Fetches the answer that the store parked, once the code has ended.
    async fn collect(&self, generation: u64) -> Result<String> {
        let out_of_patience = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(INTERRUPT_GRACE).await;
        };
        let text = tokio::select! {
            text = self.collect_when_idle(generation) => text?,
            () = out_of_patience => return Err(interrupted(
                "The code was interrupted but has not stopped yet. Check positron_session.",
            )),
        };
        match (text.is_empty(), self.cancel.is_cancelled()) {
            (false, _) => Ok(text),
            (true, true) => Err(interrupted("The code was interrupted. Part of it may have run.")),
            (true, false) => Err(Error::failed(
                "The session gave no answer. The code may have run, and was not sent again.",
            )),
        }
    }

    async fn collect_when_idle(&self, generation: u64) -> Result<String> {
        let code = call_store(self.language, "collect", &[&self.id]);
        loop {
            let info = self.session.wait_until_idle(IDLE_WAIT).await?;
            if info.runtime.state.has_ended() || info.generation != generation {
                return Err(Error::new(
                    ErrorCode::SessionEnded,
                    "The session ended while the code ran, and its state is lost.",
                ));
            }
            if info.runtime.state.is_runnable() {
                match self.evaluate(&code, &CancellationToken::new()).await {
                    Ok(Evaluation::Value { text }) => return Ok(text),
                    Ok(Evaluation::Raised { .. }) if !self.cancel.is_cancelled() => {
                        return Ok(String::new());
                    }
                    Err(error) if error.code != ErrorCode::RuntimeNotIdle => return Err(error),
                    _ => {}
                }
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

fn interrupted(message: &str) -> Error {
    Error::new(ErrorCode::Interrupted, message)
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::failed(format!("The session's answer could not be read: {error}."))
}
