//! Positron windows, and their sessions as `Session`s.

mod generations;
mod ide;
mod inboxes;
mod others;
mod registry;
mod requests;
mod returning;
mod run;
mod session;

use std::sync::{Arc, Weak};
use std::time::Duration;

use ::session::{Ide, LinkHealth, Session, SessionInfo, SessionState, Source, WindowSummary};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use self::generations::Generations;
use self::ide::WindowIde;
use self::inboxes::RunInboxes;
pub(crate) use self::registry::Attachment;
use self::registry::Registry;
pub use self::registry::Windows;
use self::session::WindowSession;
use crate::peer::Peer;
use crate::protocol::WindowReport;

/// How long a report that we asked for counts as fresh. It spares a call a second round trip.
const FRESH_FOR: Duration = Duration::from_millis(50);

/// One Positron window. It stays the same through reloads and reconnections.
pub struct Window {
    registry: Weak<Registry>,
    state: watch::Sender<State>,
}

struct State {
    presence: Presence,
    shim_version: String,
    report: WindowReport,
    generations: Generations,
    /// When the window last answered `window/describe`, unless code has run since.
    described_at: Option<Instant>,
}

enum Presence {
    Linked(Arc<Link>),
    /// Keeps its place until the timer fires.
    Lost {
        _timer: AbortOnDropHandle<()>,
    },
    /// Out of sight, but its generations still count if it returns.
    Gone,
}

/// One connection of a window.
struct Link {
    peer: Arc<Peer>,
    runs: RunInboxes,
}

impl Window {
    /// As last reported.
    pub fn summary(&self) -> WindowSummary {
        self.state.borrow().summary()
    }

    /// The session with this id, as last reported.
    pub fn session(self: &Arc<Self>, session_id: &str) -> Option<Arc<dyn Session>> {
        let info = self.state.borrow().session(session_id)?;
        Some(Arc::new(WindowSession::new(self.clone(), info)))
    }

    /// As last reported. Positron announces a switch late, so `refresh` first.
    pub fn foreground_session(self: &Arc<Self>) -> Option<Arc<dyn Session>> {
        let session_id = self.state.borrow().report.foreground_session_id.clone()?;
        self.session(&session_id)
    }

    pub fn ide(self: &Arc<Self>) -> Arc<dyn Ide> {
        Arc::new(WindowIde(self.clone()))
    }

    fn name(&self) -> String {
        self.state.borrow().report.name.clone()
    }

    fn update(self: &Arc<Self>, report: WindowReport, described_at: Option<Instant>) {
        let mut gained_focus = false;
        self.state.send_modify(|state| {
            gained_focus = report.focused && !state.report.focused;
            state.generations.observe(&report.sessions, &report.restarts);
            state.generations.date(&report.restarted_at);
            state.described_at = described_at.or(state.described_at);
            state.report = report;
        });
        let Some(registry) = self.registry.upgrade() else { return };
        if gained_focus {
            registry.bring_to_front(self);
        }
        registry.publish();
    }

    fn is_freshly_described(&self) -> bool {
        self.state.borrow().described_at.is_some_and(|time| time.elapsed() < FRESH_FOR)
    }

    fn mark_stale(&self) {
        self.state.send_if_modified(|state| {
            state.described_at = None;
            false
        });
    }
}

impl State {
    fn link(&self) -> Option<&Arc<Link>> {
        match &self.presence {
            Presence::Linked(link) => Some(link),
            Presence::Lost { .. } | Presence::Gone => None,
        }
    }

    fn is_gone(&self) -> bool {
        matches!(self.presence, Presence::Gone)
    }

    fn summary(&self) -> WindowSummary {
        let report = &self.report;
        let sessions =
            report.sessions.iter().filter_map(|runtime| self.session(&runtime.session_id));
        WindowSummary {
            window_id: report.window_id.clone(),
            name: report.name.clone(),
            folders: report.folders.clone(),
            health: match self.link() {
                Some(link) if link.peer.is_stalled() => LinkHealth::Stalled,
                Some(_) => LinkHealth::Connected,
                None => LinkHealth::Lost,
            },
            shim_version: self.shim_version.clone(),
            positron_version: report.positron_version.clone(),
            missing_api: report.missing_api.clone(),
            sessions: sessions.collect(),
        }
    }

    fn session(&self, session_id: &str) -> Option<SessionInfo> {
        let mut sessions = self.report.sessions.iter();
        let mut runtime = sessions.find(|runtime| runtime.session_id == session_id)?.clone();
        if self.link().is_none() {
            runtime.state = SessionState::Offline;
        }
        Some(SessionInfo {
            runtime,
            source: Source::Positron,
            workspace: self.report.folders.first().cloned(),
            generation: self.generations.of(session_id),
        })
    }
}
