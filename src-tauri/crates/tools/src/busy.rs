//! What can be said of a session that takes no code just now.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use probes::VariablePage;
use serde::Serialize;
use serde_with::skip_serializing_none;
use session::{Result, Session, SessionInfo, SessionState, milliseconds_now};
use tokio::time::{Instant, sleep};
use toolkit::budget::fit;
use toolkit::screen;
use toolkit::text::{cut_end, cut_middle, cut_start};

use crate::call::LiveSessions;
use crate::history::USER;
use crate::run::Mode;

const CODE_BYTES: usize = 2000;
const OUTPUT_BYTES: usize = 2000;
const PROMPT_CHARACTERS: usize = 200;
/// A console sends a selection one statement at a time, and is idle for a moment between two.
const BETWEEN_STATEMENTS: Duration = Duration::from_millis(200);
/// They come with each refusal, so they are few.
const MOST_LAST_KNOWN: usize = 50;

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct Running {
    pub code: Option<String>,
    pub by: Option<String>,
    pub run_id: Option<String>,
    pub elapsed_ms: Option<u64>,
    pub output: Option<String>,
    pub prompt: Option<String>,
    pub note: Option<String>,
    #[serde(skip)]
    pub at_debugger_prompt: bool,
}

pub fn is_busy(info: &SessionInfo) -> bool {
    matches!(info.runtime.state, SessionState::Busy | SessionState::Interrupting)
}

/// It never fails: what cannot be had is said in the note.
pub async fn running(live: &LiveSessions, session: &dyn Session, budget: usize) -> Running {
    let (heard, fault) = match session.running().await {
        Ok(heard) => (heard, None),
        Err(error) => (session::Running::default(), Some(error)),
    };
    // A silent run counts as started when it is sent, though the user's code may be ahead of it.
    let own = live.runs.unfinished(session.info().id());
    let own = own.filter(|run| run.mode == Mode::Visible || heard.when.is_none());
    let (own, own_code) =
        own.and_then(|run| Some((run.signature.clone(), run.running_code()?))).unzip();
    let note = match fault {
        Some(error) => Some(format!("The console cannot be read. {error}")),
        None if heard.at_debugger_prompt => {
            Some("It waits for the user in the debugger. See positron_stack.".to_owned())
        }
        None if heard.is_withheld => Some(
            "The user has turned off Positron's console.historyApiEnabled, so the console is not shown."
                .to_owned(),
        ),
        None if own.is_none() && heard.when.is_none() => Some(
            "This is a hidden request, or code that began before we were listening.".to_owned(),
        ),
        None => None,
    };
    let began = heard.when.or(own.as_ref().map(|run| run.sent_at));
    let cut_output =
        |text: String| cut_start(&screen::render(&text), OUTPUT_BYTES.min(budget / 6)).into();
    Running {
        code: own_code
            .or(heard.code)
            .map(|code| cut_middle(&code, CODE_BYTES.min(budget / 6)).into()),
        by: own.as_ref().map(|run| run.by.clone()).or(heard.when.map(|_| USER.to_owned())),
        run_id: own.map(|run| run.run_id.clone()),
        elapsed_ms: began.map(|began| milliseconds_now().saturating_sub(began)),
        output: heard.output.map(cut_output),
        prompt: heard.prompt.map(|prompt| cut_end(&prompt, PROMPT_CHARACTERS)),
        note,
        at_debugger_prompt: heard.at_debugger_prompt,
    }
}

/// Returns once the session could take code, has ended, or the time is up. It stops nothing.
pub async fn wait(live: &LiveSessions, session: &dyn Session, deadline: Instant) -> Result<()> {
    let mut was_busy = !session.info().runtime.state.is_runnable();
    loop {
        if let Some(run) = live.runs.unfinished(session.info().id()) {
            run.wait_until(deadline).await;
        }
        let state =
            session.wait_until_idle(deadline.duration_since(Instant::now())).await?.runtime.state;
        if !was_busy || !state.is_runnable() || Instant::now() >= deadline {
            return Ok(());
        }
        sleep(BETWEEN_STATEMENTS).await;
        was_busy = is_busy(&session.info());
    }
}

/// By session, the variables as an agent last listed them. No value is kept.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<String, (u64, Instant, LastKnown)>>);

#[derive(Clone, Serialize)]
pub struct LastKnown {
    variables: Vec<KnownVariable>,
    total: usize,
    age_ms: u64,
}

#[derive(Clone, Serialize)]
struct KnownVariable {
    name: String,
    display_type: String,
}

impl Listings {
    pub fn keep(&self, session: &SessionInfo, page: &VariablePage, sessions: &[SessionInfo]) {
        let variables = page.variables.iter().take(MOST_LAST_KNOWN).map(|variable| KnownVariable {
            name: variable.display_name.clone(),
            display_type: variable.display_type.clone(),
        });
        let known = LastKnown { variables: variables.collect(), total: page.total, age_ms: 0 };
        let mut listings = self.0.lock();
        listings.retain(|id, _| sessions.iter().any(|session| session.id() == id));
        listings.insert(session.id().to_owned(), (session.generation, Instant::now(), known));
    }

    pub fn last_known(&self, session: &SessionInfo, budget: usize) -> Option<LastKnown> {
        let (generation, listed_at, known) = self.0.lock().get(session.id())?.clone();
        let age_ms = listed_at.elapsed().as_millis() as u64;
        let first = |allowance: usize| {
            let variables = known.variables.iter().take(allowance / 16).cloned().collect();
            LastKnown { variables, total: known.total, age_ms }
        };
        (generation == session.generation).then(|| fit(budget, first))
    }
}
