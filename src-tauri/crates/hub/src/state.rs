//! The one copy of the app's state, which every view watches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use session::{Access, LinkHealth, Notice, NoticeKind, SessionState, Snapshot, Status, count};
use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct State {
    snapshot: watch::Sender<Snapshot>,
    last_notice_id: Arc<AtomicU64>,
}

impl State {
    pub fn new(has_tray: bool) -> Self {
        let mut snapshot = Snapshot {
            version: session::VERSION.to_owned(),
            pid: std::process::id(),
            has_tray,
            ..Snapshot::default()
        };
        summarize(&mut snapshot);
        Self { snapshot: watch::Sender::new(snapshot), last_notice_id: Arc::default() }
    }

    pub fn subscribe(&self) -> watch::Receiver<Snapshot> {
        self.snapshot.subscribe()
    }

    pub fn read<T>(&self, view: impl FnOnce(&Snapshot) -> T) -> T {
        view(&self.snapshot.borrow())
    }

    /// Views wake only if the change made a difference.
    pub fn update(&self, change: impl FnOnce(&mut Snapshot)) {
        self.snapshot.send_if_modified(|snapshot| {
            let before = snapshot.clone();
            change(snapshot);
            summarize(snapshot);
            *snapshot != before
        });
    }

    /// Takes the place of any notice of the same kind.
    pub fn post(&self, notice: Notice) {
        self.update(|snapshot| {
            let id = self.last_notice_id.fetch_add(1, Ordering::Relaxed) + 1;
            snapshot.notices.retain(|earlier| earlier.kind != notice.kind);
            snapshot.notices.push(Notice { id, ..notice });
        });
    }

    pub fn withdraw(&self, kind: NoticeKind) {
        self.update(|snapshot| snapshot.notices.retain(|notice| notice.kind != kind));
    }
}

fn summarize(snapshot: &mut Snapshot) {
    snapshot.checklist.extension_connected =
        snapshot.windows.iter().any(|window| window.health == LinkHealth::Connected);
    (snapshot.status, snapshot.summary) = match trouble(snapshot) {
        Some(trouble) => (Status::NeedsAttention, trouble),
        None if snapshot.endpoint.is_none() => (Status::Stopped, "Stopped".to_owned()),
        None => {
            let (status, words) = serving(snapshot);
            let mode = match (snapshot.settings.access, snapshot.settings.private_data) {
                (Access::Full, false) => "",
                (Access::Ask, false) => " (asks first)",
                (Access::ReadOnly, false) => " (read-only)",
                (Access::ReadOnly, true) => " (private data, read-only)",
                (_, true) => " (private data)",
            };
            (status, words + mode)
        }
    };
}

fn trouble(snapshot: &Snapshot) -> Option<String> {
    if snapshot.unanswered() > 0 {
        Some(format!("{} waiting for your answer", count(snapshot.unanswered(), "request")))
    } else if snapshot.listen_error.is_some() {
        Some("Not listening: the port is unavailable".to_owned())
    } else if snapshot.windows.iter().any(|window| window.health == LinkHealth::Stalled) {
        Some("The link to Positron is stalled".to_owned())
    } else if snapshot.notices.iter().any(|notice| notice.kind == NoticeKind::SettingsProblem) {
        Some("The settings file has a problem".to_owned())
    } else {
        None
    }
}

fn serving(snapshot: &Snapshot) -> (Status, String) {
    let live = snapshot.windows.iter().filter(|window| window.health == LinkHealth::Connected);
    let states: Vec<_> = live
        .flat_map(|window| &window.sessions)
        .chain(snapshot.kernels.iter().map(|kernel| &kernel.session))
        .map(|session| session.runtime.state)
        .filter(|state| !state.has_ended())
        .collect();
    if states.contains(&SessionState::Busy) {
        (Status::RunningCode, "Running code".to_owned())
    } else if !states.is_empty() {
        (Status::Connected, format!("Connected to {}", count(states.len(), "session")))
    } else if snapshot.checklist.extension_connected {
        (Status::Connected, "Connected to Positron, with no session yet".to_owned())
    } else {
        (Status::WaitingForPositron, "Waiting for Positron".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use session::WindowSummary;

    use super::*;

    fn window(health: LinkHealth) -> WindowSummary {
        WindowSummary {
            window_id: "w".to_owned(),
            name: "project".to_owned(),
            folders: Vec::new(),
            health,
            shim_version: String::new(),
            positron_version: String::new(),
            missing_api: Vec::new(),
            sessions: Vec::new(),
        }
    }

    #[test]
    fn views_wake_only_for_a_real_change() {
        let state = State::new(false);
        let view = state.subscribe();
        state.update(|snapshot| snapshot.can_undo = false);
        state.withdraw(NoticeKind::FirstRun);
        assert!(!view.has_changed().unwrap());
        state.update(|snapshot| snapshot.can_undo = true);
        assert!(view.has_changed().unwrap());
    }

    #[test]
    fn the_status_and_the_checklist_follow_the_link() {
        let state = State::new(false);
        assert_eq!(state.read(|snapshot| snapshot.status), Status::Stopped);
        state.update(|snapshot| snapshot.endpoint = Some("http://127.0.0.1:1/mcp".to_owned()));
        for (health, expected) in [
            (LinkHealth::Connected, (Status::Connected, true)),
            (LinkHealth::Stalled, (Status::NeedsAttention, false)),
            (LinkHealth::Lost, (Status::WaitingForPositron, false)),
        ] {
            state.update(|snapshot| snapshot.windows = vec![window(health)]);
            assert_eq!(state.read(|now| (now.status, now.checklist.extension_connected)), expected);
        }
    }
}
