//! Private output that waits for the user's Release or Withhold, and what they answered.
//!
//! A question outlasts the call that raised it, and no grant answers one.

use parking_lot::Mutex;
use session::{
    ActivityEntry, Decision, Error, HeldOutput, NoticeKind, OutputPart, PendingRelease, Result,
    Review, ToolResult, Verdict,
};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::approvals::{MAX_WAITING, new_id};
use crate::state::State;
use crate::{notices, visible};

/// Of questions and answers together. One that was dropped is asked again when its output is.
const MAX_KEPT: usize = 48;

pub(crate) struct Releases {
    state: State,
    /// Oldest first.
    held: Mutex<Vec<Held>>,
}

struct Held {
    source: String,
    client: String,
    shown: PendingRelease,
    output: HeldOutput,
    result: ToolResult,
    /// Whether it is released, once the user has said.
    answer: watch::Sender<Option<bool>>,
    was_sent: bool,
}

impl Releases {
    pub fn new(state: State) -> Self {
        Self { state, held: Mutex::default() }
    }

    /// `origin` is the call that made the output.
    pub async fn review(
        &self,
        review: Review,
        origin: ActivityEntry,
        cancel: &CancellationToken,
    ) -> Verdict {
        let wait = review.wait;
        let Some((id, result, mut answer)) = self.find_or_add(review, origin) else {
            return Verdict::NothingHeld;
        };
        let answered = timeout(wait, answer.wait_for(Option::is_some));
        match cancel.run_until_cancelled(answered).await {
            Some(Ok(Ok(answer))) if *answer == Some(true) => {}
            Some(Ok(_)) => return Verdict::Withheld,
            None | Some(Err(_)) => return Verdict::Waiting,
        }
        if let Some(held) = self.held.lock().iter_mut().find(|held| held.shown.id == id) {
            held.was_sent = true;
        }
        Verdict::Released(result)
    }

    pub fn output(&self, id: &str) -> Result<HeldOutput> {
        let all = self.held.lock();
        let held = all.iter().find(|held| held.shown.id == id && held.waits());
        held.map(|held| held.output.clone()).ok_or_else(|| {
            Error::invalid_argument(format!(
                "No output `{}` is waiting. `positron-codex status` lists what waits.",
                visible::name(id)
            ))
        })
    }

    /// `None` if no such output waits.
    pub fn answer(&self, id: &str, decision: Decision) -> Option<Result<&'static str>> {
        let mut all = self.held.lock();
        let held = all.iter_mut().find(|held| held.shown.id == id && held.waits())?;
        let confirmation = match decision {
            Decision::AllowFor15Minutes => {
                let message = "Output is released one result at a time, so this one still waits.";
                return Some(Err(Error::invalid_argument(message)));
            }
            Decision::Deny => "Withheld.",
            Decision::Allow if held.answer.receiver_count() > 0 => "Released.",
            Decision::Allow => "Released. If the agent has stopped waiting, tell it to go on.",
        };
        held.answer.send_replace(Some(decision == Decision::Allow));
        held.output = HeldOutput::default();
        self.publish(&all);
        Some(Ok(confirmation))
    }

    /// Forgets every question and answer. The calls that wait get their output, or go without.
    pub fn close_all(&self, releases: bool) {
        let mut all = self.held.lock();
        for held in all.drain(..).filter(Held::waits) {
            held.answer.send_replace(Some(releases));
        }
        self.publish(&all);
    }

    fn find_or_add(
        &self,
        Review { source, client, offer, .. }: Review,
        origin: ActivityEntry,
    ) -> Option<(String, ToolResult, watch::Receiver<Option<bool>>)> {
        let mut all = self.held.lock();
        let of_source = || all.iter().filter(|held| held.source == source);
        let for_client = || of_source().filter(|held| held.client == client);
        let is_offered = |held: &&Held| offer.as_ref().is_some_and(|it| it.0 == held.result);
        // One Withhold covers the whole run, so that asking again cannot wear the user down.
        let known = of_source()
            .find(|held| *held.answer.borrow() == Some(false))
            .or_else(|| for_client().find(|held| !held.was_sent))
            .or_else(|| for_client().find(is_offered));
        if let Some(held) = known {
            return Some(held.follow());
        }

        let (result, output) = offer?;
        let place = self.state.read(|snapshot| {
            let session =
                snapshot.sessions().find(|it| Some(it.id()) == origin.session_id.as_deref());
            session.map(|session| visible::name(&session.runtime.session_name))
        });
        let shown = PendingRelease {
            id: new_id().ok()?,
            client: visible::name(&client),
            tool: origin.tool,
            session_id: origin.session_id,
            place,
        };
        let output = readable(HeldOutput { code: origin.detail.code, ..output });
        let answer = watch::Sender::new(None);
        make_room(&mut all);
        all.push(Held { source, client, shown, output, result, answer, was_sent: false });
        self.publish(&all);
        all.last().map(Held::follow)
    }

    /// The notice is about the oldest, so a burst of them is one notification.
    fn publish(&self, all: &[Held]) {
        let waiting = Vec::from_iter(all.iter().filter(|it| it.waits()).map(|it| it.shown.clone()));
        let oldest = waiting.first().cloned();
        let (has_tray, announced) =
            self.state.read(|now| (now.has_tray, now.releases.first().cloned()));
        self.state.update(|snapshot| snapshot.releases = waiting);
        match &oldest {
            None => self.state.withdraw(NoticeKind::ReleaseNeeded),
            Some(_) if oldest == announced => {}
            Some(oldest) => self.state.post(notices::release_needed(oldest, has_tray)),
        }
    }
}

impl Held {
    fn waits(&self) -> bool {
        self.answer.borrow().is_none()
    }

    fn follow(&self) -> (String, ToolResult, watch::Receiver<Option<bool>>) {
        (self.shown.id.clone(), self.result.clone(), self.answer.subscribe())
    }
}

fn make_room(all: &mut Vec<Held>) {
    let has_too_many_waiting = all.iter().filter(|held| held.waits()).count() >= MAX_WAITING;
    if (has_too_many_waiting || all.len() >= MAX_KEPT)
        && let Some(oldest) = all.iter().position(|held| held.waits() == has_too_many_waiting)
    {
        all.remove(oldest);
    }
}

fn readable(HeldOutput { parts, rest, images, code }: HeldOutput) -> HeldOutput {
    let part = |OutputPart { name, text }| OutputPart {
        name: visible::code(&name),
        text: visible::code(&text),
    };
    HeldOutput {
        parts: parts.into_iter().map(part).collect(),
        rest: visible::code(&rest),
        images,
        code: code.as_deref().map(visible::code),
    }
}
