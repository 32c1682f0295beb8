use std::time::Duration;

use positron_codex_link::Windows;
use positron_codex_link::protocol::PROTOCOL_VERSION;
use serde_json::json;
use session::LinkHealth::{Connected, Lost, Stalled};
use session::*;
use tokio::sync::mpsc::Receiver;
use tokio_util::sync::CancellationToken;

use crate::support::*;

fn run() -> RunRequest {
    RunRequest { run_id: "run".into(), code: "x <- 1".into(), agent_name: "Tester".into() }
}

async fn start(
    wire: &mut Wire,
    session: &dyn Session,
    stop: &CancellationToken,
) -> Receiver<RunEvent> {
    tokio::join!(session.execute(run(), stop.clone()), wire.answer("session/execute", json!(null)))
        .0
        .unwrap()
}

async fn reconnect(served: &Served, state: &str) -> Wire {
    let mut wire = served.connect().await;
    wire.hello(PROTOCOL_VERSION).await;
    wire.send(json!({"method": "window/report", "params": report("a", state)})).await;
    wire
}

async fn assert_ends_in_doubt(mut events: Receiver<RunEvent>, code: ErrorCode) {
    let last = in_time(events.recv()).await;
    let Some(RunEvent::Finished { outcome: RunOutcome::Failed { error } }) = last else {
        panic!("{last:?}")
    };
    assert_eq!(error.code, code);
    assert!(error.message.contains("may have run"), "{error}");
    assert_eq!(events.recv().await, None);
}

#[tokio::test]
async fn waiting_ends_with_the_report_that_the_session_is_idle() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let (info, ()) = tokio::join!(session.wait_until_idle(Duration::MAX), async {
        wire.answer("window/describe", report("a", "busy")).await;
        wire.send(json!({"method": "window/report", "params": report("a", "ready")})).await;
    });
    assert_eq!(info.unwrap().runtime.state, SessionState::Ready);
}

#[tokio::test]
async fn a_session_that_is_no_longer_listed_has_ended() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let mut without = report("a", "idle");
    without["sessions"] = json!([]);
    let answering = wire.answer("window/describe", without);
    let (info, _) = tokio::join!(session.wait_until_idle(Duration::MAX), answering);
    assert_eq!(info.unwrap().runtime.state, SessionState::Exited);
}

#[tokio::test]
async fn a_native_call_does_not_wait_out_a_busy_session() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    wire.report(report("a", "busy")).await;
    tokio::select! {
        answer = session.variables(&[]) => {
            assert_eq!(answer.unwrap_err().code, ErrorCode::RuntimeNotIdle);
        }
        () = in_time(wire.stay_alive(report("a", "busy"))) => unreachable!(),
    }
}

#[tokio::test]
async fn a_run_gives_its_events_and_passes_on_its_interrupt() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let stop = CancellationToken::new();
    let mut events = start(&mut wire, &*session, &stop).await;
    wire.emit(json!({"kind": "started"})).await;
    stop.cancel();
    assert_eq!(wire.expect("run/interrupt").await["params"]["run_id"], "run");
    wire.emit(json!({"kind": "finished", "outcome": {"kind": "interrupted"}})).await;
    let finished = RunEvent::Finished { outcome: RunOutcome::Interrupted };
    for expected in [Some(RunEvent::Started), Some(finished), None] {
        assert_eq!(in_time(events.recv()).await, expected);
    }
}

#[tokio::test]
async fn a_run_that_the_window_refuses_is_an_error() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let refusal = Error::new(ErrorCode::RuntimeNotIdle, "Busy.");
    let (answer, ()) = tokio::join!(session.execute(run(), CancellationToken::new()), async {
        let request = wire.expect("session/execute").await;
        wire.send(json!({"id": request["id"], "error": {"code": -32000, "data": refusal}})).await;
    });
    assert_eq!(answer.unwrap_err(), refusal);
}

#[tokio::test]
async fn a_run_whose_receipt_is_lost_may_have_run_and_is_not_sent_again() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let (events, mut wire) =
        tokio::join!(session.execute(run(), CancellationToken::new()), async {
            wire.expect("session/execute").await;
            reconnect(&served, "idle").await
        });
    // As the first extension does.
    let request = wire.expect("run/resume").await;
    wire.send(json!({"id": request["id"], "error": {"code": -32601, "message": "Unknown."}})).await;
    assert_ends_in_doubt(events.unwrap(), ErrorCode::LinkLost).await;
    wire.assert_nothing_was_asked().await;
}

#[tokio::test]
async fn a_window_that_returns_is_told_how_much_was_heard_and_of_the_interrupt() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let stop = CancellationToken::new();
    let mut events = start(&mut wire, &*session, &stop).await;
    wire.emit(json!({"kind": "started"})).await;
    wire.emit(json!({"kind": "output", "stream": "stdout", "text": "é".repeat(200)})).await;
    wire.emit(json!({"kind": "output", "stream": "stderr", "text": "!"})).await;
    drop(wire);
    served.wait_for_health(&[Lost]).await;
    stop.cancel();

    let mut wire = reconnect(&served, "starting").await;
    wire.assert_nothing_was_asked().await;
    wire.send(json!({"method": "window/report", "params": report("a", "busy")})).await;
    let heard = &wire.answer("run/resume", json!(null)).await["params"];
    assert_eq!([&heard["events"], &heard["output_bytes"]], [3, 401]);
    assert_eq!(heard["output_end"], "é".repeat(128) + "!");
    wire.expect("run/interrupt").await;
    wire.emit(json!({"kind": "finished", "outcome": {"kind": "interrupted"}})).await;
    assert_eq!(wire.expect("run/acknowledge").await["params"]["events"], 4);
    let mut all = Vec::new();
    while in_time(events.recv_many(&mut all, 9)).await > 0 {}
    assert_eq!(all[3..], [RunEvent::Finished { outcome: RunOutcome::Interrupted }]);
}

#[tokio::test]
async fn a_run_ends_in_doubt_when_its_window_loses_its_place() {
    let served = Served::with(Windows::keeping_places_for(Duration::from_millis(20)));
    let (mut wire, session) = served.idle_session().await;
    let events = start(&mut wire, &*session, &CancellationToken::new()).await;
    drop(wire);
    assert_ends_in_doubt(events, ErrorCode::LinkLost).await;
}

#[tokio::test]
async fn a_refusal_that_comes_after_a_stall_ends_the_run() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let mut events = in_time(session.execute(run(), CancellationToken::new())).await.unwrap();
    served.wait_for_health(&[Stalled]).await;
    let error = Error::new(ErrorCode::RuntimeNotIdle, "Busy.");
    let request = wire.expect("session/execute").await;
    wire.send(json!({"id": request["id"], "error": {"code": -32000, "data": error}})).await;
    served.wait_for_health(&[Connected]).await;
    let outcome = RunOutcome::Failed { error };
    assert_eq!(in_time(events.recv()).await, Some(RunEvent::Finished { outcome }));
}

#[tokio::test]
async fn an_abandoned_evaluation_is_interrupted_by_a_late_cancel_and_only_by_that() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let mut abandon = async |cancel: &CancellationToken| {
        let answering = wire.answer("session/evaluate", json!({"kind": "abandoned"}));
        let (answer, request) = tokio::join!(session.evaluate("slow()", cancel), answering);
        assert_eq!(answer, Ok(Evaluation::Abandoned));
        request["params"]["run_id"].clone()
    };
    abandon(&CancellationToken::new()).await;
    let cancel = CancellationToken::new();
    let run_id = abandon(&cancel).await;
    cancel.cancel();
    drop(session);
    assert_eq!(wire.expect("run/interrupt").await["params"]["run_id"], run_id);
    wire.assert_nothing_was_asked().await;
}

#[tokio::test]
async fn an_evaluation_that_nobody_waits_for_is_interrupted() {
    let served = Served::start();
    let (mut wire, session) = served.idle_session().await;
    let cancel = CancellationToken::new();
    let request = tokio::select! {
        _ = session.evaluate("slow()", &cancel) => unreachable!(),
        request = wire.expect("session/evaluate") => request,
    };
    assert_eq!(wire.expect("run/interrupt").await["params"]["run_id"], request["params"]["run_id"]);
}
