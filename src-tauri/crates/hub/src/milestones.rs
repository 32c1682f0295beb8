//! What the app remembers between runs, in `state.json`.

use std::path::PathBuf;

use os::Home;
use parking_lot::Mutex;
use serde_json::{Map, Value};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) enum Milestone {
    FirstRunShown,
    AgentHasCalled,
}

impl Milestone {
    fn key(self) -> &'static str {
        match self {
            Self::FirstRunShown => "first_run_shown",
            Self::AgentHasCalled => "agent_has_called",
        }
    }
}

pub(crate) struct Milestones {
    path: PathBuf,
    /// The whole document, so that what a newer version wrote is kept.
    stored: Mutex<Map<String, Value>>,
}

impl Milestones {
    pub fn load(home: &Home) -> Self {
        let path = home.folder().join("state.json");
        let bytes = std::fs::read(&path).unwrap_or_default();
        let mut stored: Map<_, _> = serde_json::from_slice(&bytes).unwrap_or_default();
        stored.entry("version").or_insert(FORMAT_VERSION.into());
        Self { path, stored: Mutex::new(stored) }
    }

    pub fn is_reached(&self, milestone: Milestone) -> bool {
        self.stored.lock().get(milestone.key()) == Some(&Value::Bool(true))
    }

    /// True the first time only.
    pub fn reach(&self, milestone: Milestone) -> bool {
        if self.is_reached(milestone) {
            return false;
        }
        let mut stored = self.stored.lock();
        stored.insert(milestone.key().to_owned(), Value::Bool(true));
        let text = format!("{:#}\n", Value::Object(stored.clone()));
        if let Err(error) = os::write_atomically(&self.path, text.as_bytes()) {
            tracing::warn!(%error, "could not save state.json");
        }
        true
    }
}
