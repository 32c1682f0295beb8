//! Counts restarts. Positron keeps a session's id through one, so only its states show it.

use std::collections::{BTreeMap, HashMap};

use session::{Runtime, SessionState, milliseconds_now};

/// A reloading window lists no sessions at first, so absent ones are remembered, up to this many.
const REMEMBERED_SESSIONS: usize = 256;

#[derive(Default)]
pub struct Generations(HashMap<String, Life>);

#[derive(Default)]
struct Life {
    restarts: u64,
    restarted_at: Option<u64>,
    is_up: bool,
    /// The window's own count at its last report. A reload sets it back to 0.
    counted: u64,
}

impl Generations {
    /// The count rises as the interpreter goes down, so nothing meant for the old one reaches the
    /// new one. The window's own count covers the time when we were not there to see.
    pub fn observe(&mut self, sessions: &[Runtime], counted: &BTreeMap<String, u64>) {
        use SessionState::*;
        if self.0.len() > REMEMBERED_SESSIONS {
            self.0.retain(|id, _| sessions.iter().any(|runtime| runtime.session_id == *id));
        }
        for runtime in sessions {
            let life = self.0.entry(runtime.session_id.clone()).or_default();
            let counted = *counted.get(&runtime.session_id).unwrap_or(&0);
            let by_the_window = life.restarts + counted.saturating_sub(life.counted);
            life.counted = counted;
            match runtime.state {
                Ready | Idle | Busy | Interrupting | Unknown => life.is_up = true,
                Uninitialized | Initializing | Starting | Restarting | Exiting | Exited => {
                    if std::mem::take(&mut life.is_up) {
                        life.restarts += 1;
                        life.restarted_at = Some(milliseconds_now());
                    }
                }
                Offline => {}
            }
            life.restarts = life.restarts.max(by_the_window);
        }
    }

    /// The window's own times, which cover the restarts that we did not see.
    pub fn date(&mut self, restarted_at: &BTreeMap<String, u64>) {
        for (session_id, time) in restarted_at {
            self.0.entry(session_id.clone()).or_default().restarted_at = Some(*time);
        }
    }

    pub fn restarted_at(&self, session_id: &str) -> Option<u64> {
        self.0.get(session_id)?.restarted_at
    }

    pub fn of(&self, session_id: &str) -> u64 {
        1 + self.0.get(session_id).map_or(0, |life| life.restarts)
    }
}

#[cfg(test)]
mod tests {
    use session::SessionState::*;

    use super::*;

    fn generation_after(states: &[SessionState]) -> u64 {
        let mut generations = Generations::default();
        for &state in states {
            let runtime = Runtime { session_id: "r".into(), state, ..Runtime::default() };
            generations.observe(&[runtime], &BTreeMap::new());
            generations.observe(&[], &BTreeMap::new());
        }
        generations.of("r")
    }

    #[test]
    fn the_first_start_and_a_spell_offline_are_no_restart() {
        assert_eq!(generation_after(&[Starting, Ready, Busy, Offline, Idle]), 1);
    }

    #[test]
    fn the_windows_count_adds_what_we_missed_even_after_a_reload() {
        let mut generations = Generations::default();
        let mut report = |state, counted| {
            let runtime = Runtime { session_id: "r".into(), state, ..Runtime::default() };
            generations.observe(&[runtime], &BTreeMap::from([("r".to_owned(), counted)]));
            generations.of("r")
        };
        assert_eq!(report(Idle, 1), 2);
        assert_eq!([report(Restarting, 2), report(Idle, 2)], [3, 3]);
        assert_eq!([report(Idle, 0), report(Idle, 1)], [3, 4]);
    }

    #[test]
    fn each_restart_counts_once_however_many_states_it_shows() {
        assert_eq!(generation_after(&[Idle, Restarting, Exited, Starting, Ready]), 2);
        assert_eq!(generation_after(&[Idle, Starting, Idle, Exited, Idle]), 3);
    }
}
