//! What every tool knows of the call that it answers.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use session::{Error, ErrorCode, Result, SessionInfo, Settings};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::release::Source;
use crate::{Recorder, budget};

pub struct Call {
    pub client: String,
    pub agent_folders: Vec<PathBuf>,
    /// As they were when the call began.
    pub settings: Settings,
    pub client_gone: CancellationToken,
    pub recorder: Arc<Recorder>,
    /// When the client must have its answer.
    pub deadline: Instant,
    /// Added to the result, even if that is a refusal.
    pub(crate) origin: OnceLock<Map<String, Value>>,
    pub(crate) beside_error: OnceLock<Map<String, Value>>,
    pub(crate) is_detached: AtomicBool,
    pub(crate) vouched: Mutex<Vec<Error>>,
    pub(crate) source: OnceLock<Source>,
}

impl Call {
    /// How many bytes of JSON the tool's result may take.
    pub fn budget(&self) -> usize {
        let reserved = self.origin.get().map_or(0, budget::size);
        self.settings.max_output_characters.saturating_sub(reserved)
    }

    /// Names the session in the result and in the activity list.
    pub fn answers_from(&self, session: &SessionInfo) {
        let (id, language) = (session.id(), session.runtime.language.as_str());
        self.recorder.update(|entry| {
            (entry.session_id, entry.language) = (Some(id.into()), Some(language.into()));
            entry.detail.session_name.clone_from(&session.runtime.session_name);
        });
        let fields = [("session_id".into(), id.into()), ("language".into(), language.into())];
        let _ = self.origin.set(Map::from_iter(fields));
    }

    /// Says that this error quotes none of the user's data. While data is private, any other
    /// loses its message.
    pub fn vouch_for(&self, error: Error) -> Error {
        self.vouched.lock().push(error.clone());
        error
    }

    /// While data is private, the user is then offered what the filter holds back, and the call
    /// waits for their answer, at most `until` then. The dispatcher says so for all that it permits.
    pub fn gives_output_of(&self, call_id: &str, until: Option<Instant>) {
        let _ = self.source.set(Source { id: call_id.to_owned(), until });
    }

    /// For work that outlives the call, and finishes the activity entry itself.
    pub fn detach(&self) -> Arc<Recorder> {
        self.is_detached.store(true, Ordering::Relaxed);
        self.recorder.clone()
    }

    pub fn check_client(&self) -> Result<()> {
        if self.client_gone.is_cancelled() {
            let message = "The call was cancelled, and its code was not run.";
            return Err(self.vouch_for(Error::new(ErrorCode::Interrupted, message)));
        }
        Ok(())
    }
}
