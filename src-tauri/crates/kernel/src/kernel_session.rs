//! A kernel as a [`Session`].

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use session::{
    CellRange, Display, Error, ErrorCode, Evaluation, HistoryEntry, Image, KernelSummary, Language,
    NativeTableSummary, NewestDisplay, Notebook, Result, RunEvent, RunOutcome, RunRequest, Running,
    Runtime, Session, SessionInfo, SessionState, Source, Variable,
};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::ark;
use crate::client::{KernelState, Origin};
use crate::execution::Execution;
use crate::hidden::{Situation, stall_error};
use crate::history::History;
use crate::kernel::Kernel;
use crate::viewer::Page;

const EVENTS_IN_FLIGHT: usize = 16;

#[derive(Clone)]
pub(crate) struct KernelSession {
    pub kernel: Kernel,
    /// What never changes.
    facts: Arc<KernelSummary>,
    history: Arc<Mutex<History>>,
    cached: Arc<Mutex<CachedSituation>>,
    is_beside_debugger: bool,
}

#[derive(Clone, Default)]
struct CachedSituation {
    situation: Situation,
    /// [`KernelState::runs`] at the time; any later run may have changed the situation.
    runs: Option<u64>,
}

impl Kernel {
    /// For probes. Its history stays empty.
    pub fn as_session(&self) -> impl Session + use<> {
        KernelSession::new(self.clone(), describe(self, Path::new(""), false), Arc::default())
    }
}

impl KernelSession {
    pub fn new(kernel: Kernel, facts: KernelSummary, history: Arc<Mutex<History>>) -> Self {
        Self {
            kernel,
            facts: Arc::new(facts),
            history,
            cached: Arc::default(),
            is_beside_debugger: false,
        }
    }

    /// For people, who need not see the session flicker with each hidden request.
    pub fn summary(&self) -> KernelSummary {
        let session = self.info_at(KernelState { hidden: false, ..self.kernel.client().now() });
        KernelSummary { session, ..KernelSummary::clone(&self.facts) }
    }

    fn info_at(&self, now: KernelState) -> SessionInfo {
        let mut info = self.facts.session.clone();
        let Situation { at_debugger_prompt, working_directory } =
            self.cached.lock().situation.clone();
        info.runtime.at_debugger_prompt = at_debugger_prompt && !now.ended;
        info.runtime.working_directory = working_directory;
        info.runtime.state = match now {
            KernelState { ended: true, .. } => SessionState::Exited,
            _ if now.is_busy() => SessionState::Busy,
            _ => SessionState::Idle,
        };
        info
    }

    /// Asks the interpreter for its situation. Gives up if another front end gets there first.
    ///
    /// The kernel takes requests in order, so this also reveals code that was queued behind ours.
    pub async fn refresh_situation(&self) -> Result<Option<Situation>> {
        let client = self.kernel.client();
        let runs = client.now().runs;
        let situation = tokio::select! {
            biased;
            () = client.until(|now| now.others || now.runs != runs) => return Ok(None),
            situation = self.kernel.look_around(true) => situation?,
        };
        *self.cached.lock() = CachedSituation { situation: situation.clone(), runs: Some(runs) };
        Ok(Some(situation))
    }

    async fn relay(
        self,
        mut run: Execution,
        cancel: CancellationToken,
        events: mpsc::Sender<RunEvent>,
    ) {
        let before = self.cached.lock().clone();
        let mut has_displayed = false;
        // With nobody listening, the run still needs its prompts refused.
        let outcome = loop {
            match run.next_unattended(&cancel).await {
                RunEvent::Finished { outcome } => break outcome,
                event => {
                    has_displayed |= matches!(event, RunEvent::Display { .. });
                    let _ = events.send(event).await;
                }
            }
        };
        // In a notebook, Ark has sent each page itself.
        for display in self.take_pages().await.into_iter().filter(|_| !has_displayed) {
            let _ = events.send(RunEvent::Display { display }).await;
        }
        drop(run);
        let outcome = match self.leave_own_debugger(&before).await {
            Some(error) => RunOutcome::Failed { error },
            None => outcome,
        };
        let _ = events.send(RunEvent::Finished { outcome }).await;
    }

    async fn take_pages(&self) -> Vec<Display> {
        let pages = self.kernel.take_pages().await;
        if let Some(Page { display, shown_at }) = pages.last() {
            let mut history = self.history.lock();
            let has_newer_plot = history.last_plot_time.is_some_and(|time| time > *shown_at);
            history.note_display(display.clone(), has_newer_plot);
        }
        pages.into_iter().map(|page| page.display).collect()
    }

    /// Ark ends a request at `browser()` as if all were well, and would run the next code there.
    async fn leave_own_debugger(&self, before: &CachedSituation) -> Option<Error> {
        if self.kernel.language() != Language::R
            || !self.refresh_situation().await.ok()??.at_debugger_prompt
        {
            return None;
        }
        let only_ours_ran = before.runs? + 1 == self.kernel.client().now().runs;
        if before.situation.at_debugger_prompt || !only_ours_ran {
            return None;
        }
        let error = self.kernel.leave_debugger().await;
        let _ = self.refresh_situation().await;
        Some(error)
    }

    fn ark(&self) -> Result<&Kernel> {
        match self.kernel.language() {
            Language::R => Ok(&self.kernel),
            Language::Python => Err(Error::unsupported("ipykernel has no variables view.")),
        }
    }
}

#[async_trait]
impl Session for KernelSession {
    fn info(&self) -> SessionInfo {
        self.info_at(self.kernel.client().now())
    }

    async fn wait_until_idle(&self, limit: Duration) -> Result<SessionInfo> {
        let (client, deadline) = (self.kernel.client(), Instant::now() + limit);
        loop {
            let _ = tokio::time::timeout_at(deadline, client.until(|now| !now.is_busy())).await;
            let now = client.now();
            if now.others && !now.hidden && !now.ours {
                // If the `idle` of the other front end's run was lost, the answer to this says so.
                client.request("kernel_info_request", json!({}), Origin::Hidden);
            }
            let is_known = self.cached.lock().runs == Some(now.runs);
            if now.ended || now.is_busy() || is_known {
                return Ok(self.info_at(now));
            }
            match self.refresh_situation().await {
                Ok(None) if Instant::now() >= deadline => {
                    return Ok(self.info_at(KernelState { others: true, ..client.now() }));
                }
                Err(error) if error.code == ErrorCode::LinkStalled => {
                    return Err(stall_error("No code was run"));
                }
                Err(error) if !self.kernel.has_ended() => return Err(error),
                _ => {}
            }
        }
    }

    async fn evaluate(&self, code: &str, cancel: &CancellationToken) -> Result<Evaluation> {
        if self.is_beside_debugger {
            self.kernel.evaluate_beside_debugger(code).await
        } else if self.info().runtime.at_debugger_prompt {
            self.kernel.evaluate_in_debugger(code, cancel).await
        } else {
            self.kernel.evaluate(code, cancel).await
        }
    }

    async fn execute(
        &self,
        request: RunRequest,
        interrupt: CancellationToken,
    ) -> Result<mpsc::Receiver<RunEvent>> {
        self.kernel.ensure_alive()?;
        // Those are the user's.
        self.take_pages().await;
        self.kernel.prepare_for_interrupts();
        let (sender, events) = mpsc::channel(EVENTS_IN_FLIGHT);
        tokio::spawn(self.clone().relay(self.kernel.run(&request.code), interrupt, sender));
        Ok(events)
    }

    async fn history(&self, max_entries: usize) -> Result<Vec<HistoryEntry>> {
        Ok(self.history.lock().newest(max_entries))
    }

    async fn running(&self) -> Result<Running> {
        let mut running = self.history.lock().running();
        // A prompt goes only to the front end that ran the code. Asking makes the status of some
        // front ends blink, so we ask only once a debugger has shown itself.
        if self.kernel.language() == Language::Python
            && running.output.as_deref().and_then(toolkit::traceback::pdb_frame).is_some()
        {
            running.at_debugger_prompt = self.kernel.is_at_python_debugger().await;
        }
        Ok(running)
    }

    fn beside_debugger(&self) -> Option<Box<dyn Session>> {
        Some(Box::new(Self { is_beside_debugger: true, ..self.clone() }))
    }

    async fn runs_by_others(&self) -> Result<u64> {
        Ok(self.kernel.client().now().runs_by_others)
    }

    async fn variables(&self, access_keys: &[String]) -> Result<Vec<Variable>> {
        match access_keys {
            [] => ark::roots(self.ark()?, self.info().runtime.at_debugger_prompt).await,
            _ => ark::children(self.ark()?, access_keys).await,
        }
    }

    async fn table_summary(&self, access_key: &str) -> Result<NativeTableSummary> {
        ark::table_summary(self.ark()?, access_key).await
    }

    async fn saved_notebook(&self, range: CellRange) -> Result<Notebook> {
        crate::saved_notebook::read(self.info(), range).await
    }

    async fn current_plot(&self) -> Result<Option<Image>> {
        Ok(self.history.lock().last_plot.clone())
    }

    async fn newest_display(&self) -> Result<Option<NewestDisplay>> {
        // A run of ours collects its own pages.
        if !self.kernel.client().now().ours {
            self.take_pages().await;
        }
        Ok(self.history.lock().newest_display.clone())
    }
}

pub(crate) fn describe(kernel: &Kernel, connection_file: &Path, attached: bool) -> KernelSummary {
    let (language, about) = (kernel.language(), kernel.about());
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    // Ark gives R's whole banner: "R version 4.5.3 (2026-03-11)".
    let version = text(&about["language_info"]["version"]);
    let is_number = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
    let version = version.split(' ').find(is_number).unwrap_or(&version);
    let name = format!("{} {version}", language.name());
    let id = format!("{}-{:.8}", language.id(), uuid::Uuid::new_v4().to_string());
    let document = attached.then(|| crate::jupyter::notebook_of(connection_file)).flatten();
    let notebook = document.as_deref().and_then(|path| Path::new(path).file_name()?.to_str());
    let runtime = Runtime {
        session_id: id.clone(),
        language: language.id().to_owned(),
        language_name: language.name().to_owned(),
        language_version: version.to_owned(),
        runtime: name.clone(),
        runtime_version: text(&about["implementation_version"]),
        runtime_source: "Jupyter".to_owned(),
        runtime_id: id,
        session_name: notebook.map_or(name, Into::into),
        session_mode: if document.is_some() { "notebook" } else { "console" }.to_owned(),
        document,
        ..Runtime::default()
    };
    KernelSummary {
        session: SessionInfo { runtime, source: Source::Kernel, workspace: None, generation: 1 },
        attached,
        connection_file: connection_file.display().to_string(),
    }
}
