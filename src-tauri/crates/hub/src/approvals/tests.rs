use async_trait::async_trait;
use session::{Ide, Route, Runtime, Session, Source};

use super::*;

struct Listed(Mutex<Vec<SessionInfo>>);

#[async_trait]
impl Router for Listed {
    async fn pick(&self, _: Route<'_>) -> Result<Arc<dyn Session>> {
        Err(Error::failed("approvals only list sessions"))
    }

    async fn pick_ide(&self, _: Route<'_>) -> Result<Arc<dyn Ide>> {
        Err(Error::failed("approvals only list sessions"))
    }

    fn sessions(&self) -> Vec<SessionInfo> {
        self.0.lock().clone()
    }
}

fn session(session_id: &str, generation: u64) -> SessionInfo {
    let runtime = Runtime { session_id: session_id.to_owned(), ..Runtime::default() };
    SessionInfo { runtime, source: Source::Kernel, workspace: None, generation }
}

fn action(client: &str, session_id: &str, generation: u64) -> Action {
    Action {
        client: client.to_owned(),
        tool: "positron_execute".to_owned(),
        subject: Subject::Session(session(session_id, generation).into()),
        code: "x <- 1".to_owned(),
        must_ask: false,
    }
}

fn asking(timeouts: Timeouts) -> (Approvals, Arc<Listed>) {
    let state = State::new(true);
    state.update(|snapshot| snapshot.settings.access = Access::Ask);
    let router = Arc::new(Listed(Mutex::new(vec![session("r-1", 1)])));
    (Approvals::new(state, router.clone(), timeouts), router)
}

/// Asks, and calls `meanwhile` with the request's id once it waits.
async fn ask_and(
    approvals: &Approvals,
    meanwhile: impl FnOnce(&str, &CancellationToken),
) -> Result<(), ErrorCode> {
    let (action, cancel) = (action("Codex", "r-1", 1), CancellationToken::new());
    let (outcome, ()) = tokio::join!(approvals.permit(&action, &cancel), async {
        let mut snapshots = approvals.state.subscribe();
        let waiting = snapshots.wait_for(|now| !now.pending.is_empty()).await.unwrap().clone();
        meanwhile(&waiting.pending[0].id, &cancel);
    });
    approvals.state.read(|now| assert!(now.pending.is_empty() && now.notices.is_empty()));
    outcome.map_err(|error| error.code)
}

async fn grant(approvals: &Approvals) {
    let allow = |id: &str, _: &_| drop(approvals.answer(id, Decision::AllowFor15Minutes));
    assert_eq!(ask_and(approvals, allow).await, Ok(()));
}

#[tokio::test]
async fn no_answer_is_a_refusal_that_says_why() {
    let (approvals, _) =
        asking(Timeouts { answer: Duration::from_millis(20), ..Timeouts::default() });
    let error =
        approvals.permit(&action("Codex", "r-1", 1), &CancellationToken::new()).await.unwrap_err();
    assert_eq!(error, denied("The user did not answer this request within two minutes"));
    assert!(approvals.state.read(|snapshot| snapshot.pending.is_empty()));
}

#[tokio::test]
async fn a_grant_covers_one_client_in_one_generation_of_one_session() {
    let (approvals, _) = asking(Timeouts::default());
    grant(&approvals).await;
    assert!(approvals.is_granted(&action("Codex", "r-1", 1)));
    for other in [action("Pi", "r-1", 1), action("Codex", "r-2", 1), action("Codex", "r-1", 2)] {
        assert!(!approvals.is_granted(&other));
    }
    for subject in [Subject::Worktree("r-1".to_owned()), Subject::Desktop {}] {
        assert!(!approvals.is_granted(&Action { subject, ..action("Codex", "r-1", 1) }));
    }
}

#[tokio::test]
async fn a_grant_expires() {
    let (approvals, _) = asking(Timeouts { grant: Duration::ZERO, ..Timeouts::default() });
    grant(&approvals).await;
    assert!(!approvals.is_granted(&action("Codex", "r-1", 1)));
}

#[tokio::test]
async fn an_allowed_request_does_not_run_if_its_client_has_just_gone() {
    let (approvals, _) = asking(Timeouts::default());
    let outcome = ask_and(&approvals, |id, cancel| {
        approvals.answer(id, Decision::Allow).unwrap();
        cancel.cancel();
    });
    assert_eq!(outcome.await, Err(ErrorCode::Interrupted));
}

#[tokio::test]
async fn an_allowed_request_does_not_run_in_a_restarted_session() {
    let (approvals, router) = asking(Timeouts::default());
    let outcome = ask_and(&approvals, |id, _| {
        router.0.lock()[0].generation = 2;
        approvals.answer(id, Decision::Allow).unwrap();
    });
    assert_eq!(outcome.await, Err(ErrorCode::SessionEnded));
}

#[tokio::test]
async fn code_too_long_to_review_is_refused() {
    let (approvals, _) = asking(Timeouts::default());
    let long = Action { code: "x".repeat(MAX_CODE_BYTES + 1), ..action("Codex", "r-1", 1) };
    let error = approvals.permit(&long, &CancellationToken::new()).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::LimitReached);
}
