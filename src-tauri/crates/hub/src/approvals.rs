//! The access mode, and in `ask` the requests that wait for the user.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use session::{
    Access, Action, Decision, Error, ErrorCode, NoticeKind, PendingApproval, Result, Router,
    SessionInfo, Subject, TaskState,
};
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::state::State;
use crate::{notices, visible};

pub(crate) const MAX_WAITING: usize = 16;
const MAX_CODE_BYTES: usize = 100_000;

#[derive(Clone, Copy)]
pub(crate) struct Timeouts {
    pub answer: Duration,
    pub grant: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { answer: Duration::from_secs(2 * 60), grant: Duration::from_secs(15 * 60) }
    }
}

pub(crate) struct Approvals {
    state: State,
    router: Arc<dyn Router>,
    timeouts: Timeouts,
    waiting: Mutex<Vec<Waiting>>,
    grants: Mutex<Vec<Grant>>,
}

struct Waiting {
    shown: PendingApproval,
    client: String,
    subject: Subject,
    answer: oneshot::Sender<Result<()>>,
}

struct Grant {
    client: String,
    subject: Subject,
    end: Instant,
}

impl Approvals {
    pub fn new(state: State, router: Arc<dyn Router>, timeouts: Timeouts) -> Self {
        Self { state, router, timeouts, waiting: Mutex::default(), grants: Mutex::default() }
    }

    pub async fn permit(&self, action: &Action, cancel: &CancellationToken) -> Result<()> {
        match self.access() {
            Access::ReadOnly => Err(read_only()),
            _ if action.must_ask => self.ask(action, cancel).await,
            Access::Full => Ok(()),
            Access::Ask if self.is_granted(action) => Ok(()),
            Access::Ask => self.ask(action, cancel).await,
        }
    }

    /// Asks in any access mode, for what the user began themselves.
    pub async fn confirm(&self, action: &Action, cancel: &CancellationToken) -> Result<()> {
        self.ask_until(action, cancel, std::future::pending()).await
    }

    pub fn answer(&self, id: &str, decision: Decision) -> Result<&'static str> {
        let too_late = || {
            Error::invalid_argument(format!(
                "No request `{}` is waiting: it was answered, it expired, or its agent has gone. \
                 `positron-codex status` lists those that wait.",
                visible::name(id)
            ))
        };
        let Waiting { client, subject, answer, shown } = self.take(id).ok_or_else(too_late)?;
        let (outcome, confirmation) = match decision {
            Decision::Allow => (Ok(()), "Allowed."),
            Decision::AllowFor15Minutes if shown.action.must_ask => {
                (Ok(()), "Allowed, this once: a request of this kind is always asked.")
            }
            Decision::AllowFor15Minutes => {
                let confirmation = self.describe_grant(&subject);
                let now = Instant::now();
                let mut grants = self.grants.lock();
                grants.retain(|grant| grant.end > now);
                grants.push(Grant { client, subject, end: now + self.timeouts.grant });
                (Ok(()), confirmation)
            }
            Decision::Deny => (Err(denied("The user denied this request")), "Denied."),
        };
        answer.send(outcome).map_err(|_| too_late())?;
        Ok(confirmation)
    }

    /// Here, for a release, or by a worker.
    pub fn is_user_being_asked(&self) -> bool {
        self.state.read(|now| {
            now.unanswered() > 0
                || now.tasks.iter().any(|it| it.state == TaskState::WaitingPermission)
        })
    }

    pub fn revoke_grants(&self) {
        self.grants.lock().clear();
    }

    pub fn refuse_all(&self, reason: &Error) {
        let mut waiting = self.waiting.lock();
        for request in waiting.drain(..) {
            let _ = request.answer.send(Err(reason.clone()));
        }
        self.publish(&waiting);
    }

    fn access(&self) -> Access {
        self.state.read(|snapshot| snapshot.settings.access_in_effect())
    }

    fn describe_grant(&self, subject: &Subject) -> &'static str {
        if !matches!(subject, Subject::Session(_)) {
            "Allowed. This agent may do more there for 15 minutes."
        } else if self.state.read(|snapshot| snapshot.settings.private_data) {
            "Allowed. This agent may run code in that session for 15 minutes. Its output still \
             comes to you first."
        } else {
            "Allowed. This agent may run code in that session for 15 minutes."
        }
    }

    fn is_granted(&self, action: &Action) -> bool {
        self.grants.lock().iter().any(|Grant { client, subject, end }| {
            *client == action.client && subject.is_same(&action.subject) && *end > Instant::now()
        })
    }

    async fn ask(&self, action: &Action, cancel: &CancellationToken) -> Result<()> {
        self.ask_until(action, cancel, self.superseded(action)).await
    }

    async fn ask_until(
        &self,
        action: &Action,
        cancel: &CancellationToken,
        superseded: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (sender, answer) = oneshot::channel();
        let _listed = RemoveOnDrop { approvals: self, id: self.enqueue(action, sender)? };
        tokio::select! {
            biased;
            Ok(answer) = answer => answer?,
            () = cancel.cancelled() => {}
            answer = superseded => answer?,
            () = tokio::time::sleep(self.timeouts.answer) => {
                return Err(denied("The user did not answer this request within two minutes"));
            }
        }
        if cancel.is_cancelled() {
            let message = "The call was cancelled while it waited for the user. Nothing ran.";
            return Err(Error::new(ErrorCode::Interrupted, message));
        }
        self.check_unchanged(&action.subject)
    }

    /// Returns when the question has become pointless: the mode or the session has changed.
    async fn superseded(&self, action: &Action) -> Result<()> {
        let mut changes = self.state.subscribe();
        loop {
            self.check_unchanged(&action.subject)?;
            match self.access() {
                Access::Full if !action.must_ask => return Ok(()),
                Access::ReadOnly => return Err(read_only()),
                _ => changes.changed().await.map_err(|_| denied("The app quit"))?,
            }
        }
    }

    fn check_unchanged(&self, subject: &Subject) -> Result<()> {
        let Subject::Session(shown) = subject else { return Ok(()) };
        let is_same = |now: &SessionInfo| {
            (now.id(), now.generation) == (shown.id(), shown.generation)
                && !now.runtime.state.has_ended()
        };
        if self.router.sessions().iter().any(is_same) {
            return Ok(());
        }
        let message = "The session ended or restarted while this request waited for the user. \
                       Nothing ran. Call positron_session, then ask again.";
        Err(Error::new(ErrorCode::SessionEnded, message))
    }

    fn enqueue(&self, action: &Action, answer: oneshot::Sender<Result<()>>) -> Result<String> {
        let refuse = |message: String| Err(Error::new(ErrorCode::LimitReached, message));
        if action.code.len() > MAX_CODE_BYTES {
            return refuse(format!(
                "The user reviews all code, and over {MAX_CODE_BYTES} bytes is too much to \
                 read. Nothing ran. Send it in smaller parts."
            ));
        }
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MAX_WAITING {
            return refuse(format!(
                "{MAX_WAITING} requests already wait for the user. Nothing ran. Try again when \
                 they are answered."
            ));
        }
        let shown = readable(new_id()?, action);
        let id = shown.id.clone();
        let (client, subject) = (action.client.clone(), action.subject.clone());
        waiting.push(Waiting { shown, client, subject, answer });
        self.publish(&waiting);
        Ok(id)
    }

    fn take(&self, id: &str) -> Option<Waiting> {
        let mut waiting = self.waiting.lock();
        let index = waiting.iter().position(|request| request.shown.id == id)?;
        let request = waiting.remove(index);
        self.publish(&waiting);
        Some(request)
    }

    /// The notice is about the oldest request, so a burst of them is one notification.
    fn publish(&self, waiting: &[Waiting]) {
        let pending: Vec<_> = waiting.iter().map(|request| request.shown.clone()).collect();
        let (has_tray, announced) =
            self.state.read(|now| (now.has_tray, now.pending.first().map(|it| it.id.clone())));
        self.state.update(|snapshot| snapshot.pending = pending);
        match waiting.first() {
            None => self.state.withdraw(NoticeKind::ApprovalNeeded),
            Some(oldest) if announced.as_ref() == Some(&oldest.shown.id) => {}
            Some(oldest) => self.state.post(notices::approval_needed(&oldest.shown, has_tray)),
        }
    }
}

/// Takes a request off the list however its wait ends.
struct RemoveOnDrop<'a> {
    approvals: &'a Approvals,
    id: String,
}

impl Drop for RemoveOnDrop<'_> {
    fn drop(&mut self) {
        self.approvals.take(&self.id);
    }
}

/// Random, so that a late answer cannot fit a request made after a restart of the app.
pub(crate) fn new_id() -> Result<String> {
    let number = getrandom::u32().map_err(|error| Error::failed(error.to_string()))?;
    Ok(format!("{number:08x}"))
}

fn readable(id: String, action: &Action) -> PendingApproval {
    let mut action = Action { code: visible::code(&action.code), ..action.clone() };
    let mut names = vec![&mut action.client];
    match &mut action.subject {
        Subject::Session(session) => {
            let SessionInfo { runtime, workspace, .. } = &mut **session;
            names.extend([&mut runtime.session_id, &mut runtime.session_name]);
            names.extend([&mut runtime.language_name, &mut runtime.runtime]);
            names.extend(workspace.iter_mut().chain(&mut runtime.working_directory));
        }
        Subject::Worktree(name) | Subject::Window { name, .. } => names.push(name),
        Subject::Desktop {} | Subject::Snapshots {} | Subject::Workbench {} => {}
    }
    names.into_iter().for_each(|name| *name = visible::name(name));
    PendingApproval { id, place: action.subject.name().to_owned(), action }
}

fn denied(cause: &str) -> Error {
    let message = format!("{cause}, so nothing ran. Ask the user before you try it again.");
    Error::new(ErrorCode::Denied, message)
}

fn read_only() -> Error {
    Error::new(ErrorCode::ReadOnly, "The user has set access to read-only, so nothing ran.")
}

#[cfg(test)]
mod tests;
