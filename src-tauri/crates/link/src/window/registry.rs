//! Which windows there are, in the order in which they last had the focus.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use session::{RunEvent, WindowSummary};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::returning::Returning;
use super::{Generations, Link, Presence, RunInboxes, State, Window};
use crate::peer::Peer;
use crate::protocol::WindowReport;

/// How long a window that dropped keeps its place, so that a reload moves no call elsewhere.
const PLACE_KEPT_FOR: Duration = Duration::from_secs(30);
const MAX_UNLINKED_WINDOWS: usize = 32;

#[derive(Clone)]
pub struct Windows(pub(super) Arc<Registry>);

#[derive(Default)]
pub(super) struct Registry {
    /// The last focused comes first. Lock this before any window's state.
    windows: Mutex<Vec<Arc<Window>>>,
    summaries: watch::Sender<Vec<WindowSummary>>,
    place_kept_for: Duration,
    pub(super) returning: OnceLock<Returning>,
}

impl Default for Windows {
    fn default() -> Self {
        Self::new()
    }
}

impl Windows {
    pub fn new() -> Self {
        Self::keeping_places_for(PLACE_KEPT_FOR)
    }

    pub fn keeping_places_for(place_kept_for: Duration) -> Self {
        Self(Arc::new(Registry { place_kept_for, ..Registry::default() }))
    }

    /// The last focused comes first.
    pub fn summaries(&self) -> watch::Receiver<Vec<WindowSummary>> {
        self.0.summaries.subscribe()
    }

    /// The last focused comes first. Windows that dropped a moment ago are included.
    pub fn list(&self) -> Vec<Arc<Window>> {
        let windows = self.0.windows.lock();
        windows.iter().filter(|window| !window.state.borrow().is_gone()).cloned().collect()
    }

    pub(crate) fn attach(
        &self,
        peer: Arc<Peer>,
        shim_version: &str,
        report: WindowReport,
    ) -> Attachment {
        let stall_changes = peer.stall_changes();
        let link = Arc::new(Link { peer, runs: RunInboxes::default() });
        let window = self.0.find_or_add(&report);
        window.state.send_modify(|state| {
            // After a reload, the new extension host may connect before the old one has ended.
            if let Some(replaced) = state.link() {
                replaced.peer.close();
            }
            state.presence = Presence::Linked(link.clone());
            state.shim_version = shim_version.to_owned();
            state.described_at = None;
        });
        window.update(report, None);
        tracing::info!("a Positron window connected");
        let publishing = tokio::spawn(self.0.clone().publish_at(stall_changes));
        let _publishing = AbortOnDropHandle::new(publishing);
        Attachment { registry: self.0.clone(), window, link, _publishing }
    }
}

impl Registry {
    fn find_or_add(self: &Arc<Self>, report: &WindowReport) -> Arc<Window> {
        let mut windows = self.windows.lock();
        let has_id =
            |window: &&Arc<Window>| window.state.borrow().report.window_id == report.window_id;
        if let Some(window) = windows.iter().find(has_id) {
            return window.clone();
        }
        make_room(&mut windows);
        let state = watch::Sender::new(State {
            presence: Presence::Gone,
            shim_version: String::new(),
            report: WindowReport { focused: false, ..report.clone() },
            generations: Generations::default(),
            described_at: None,
        });
        let window = Arc::new(Window { registry: Arc::downgrade(self), state });
        windows.push(window.clone());
        window
    }

    pub(super) fn bring_to_front(&self, window: &Arc<Window>) {
        let mut windows = self.windows.lock();
        if let Some(place) = windows.iter().position(|other| Arc::ptr_eq(other, window)) {
            windows[..=place].rotate_right(1);
        }
    }

    async fn publish_at(self: Arc<Self>, mut changes: watch::Receiver<bool>) {
        while changes.changed().await.is_ok() {
            self.publish();
        }
    }

    pub(super) fn publish(&self) {
        let windows = self.windows.lock();
        let states = windows.iter().map(|window| window.state.borrow());
        let summaries: Vec<_> =
            states.filter(|state| !state.is_gone()).map(|state| state.summary()).collect();
        self.summaries.send_if_modified(|published| {
            let has_changed = *published != summaries;
            *published = summaries;
            has_changed
        });
    }
}

/// Forgets one unlinked window if there are too many: one that has lost its place, if any has.
fn make_room(windows: &mut Vec<Arc<Window>>) {
    let is_unlinked = |window: &Arc<Window>| window.state.borrow().link().is_none();
    if windows.iter().filter(|window| is_unlinked(window)).count() < MAX_UNLINKED_WINDOWS {
        return;
    }
    let gone = windows.iter().rposition(|window| window.state.borrow().is_gone());
    if let Some(place) = gone.or_else(|| windows.iter().rposition(is_unlinked)) {
        windows.remove(place).state.send_modify(|state| state.presence = Presence::Gone);
    }
}

/// A connection's hold on its window. Dropping it marks the window as lost.
pub(crate) struct Attachment {
    registry: Arc<Registry>,
    window: Arc<Window>,
    link: Arc<Link>,
    _publishing: AbortOnDropHandle<()>,
}

impl Attachment {
    pub fn update(&self, report: WindowReport) {
        self.window.update(report, None);
    }

    pub async fn deliver(&self, run_id: &str, event: RunEvent) {
        self.link.runs.deliver(run_id, event).await;
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.window.state.send_modify(|state| {
            if state.link().is_some_and(|link| Arc::ptr_eq(link, &self.link)) {
                let timer = tokio::spawn(give_up(self.registry.clone(), self.window.clone()));
                state.presence = Presence::Lost { _timer: AbortOnDropHandle::new(timer) };
                state.described_at = None;
            }
        });
        self.link.peer.close();
        self.registry.publish();
        tracing::info!("a Positron window disconnected");
    }
}

async fn give_up(registry: Arc<Registry>, window: Arc<Window>) {
    tokio::time::sleep(registry.place_kept_for).await;
    window.state.send_modify(|state| {
        if state.link().is_none() {
            state.presence = Presence::Gone;
        }
    });
    registry.publish();
}
