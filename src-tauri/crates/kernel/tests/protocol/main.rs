//! Orders of messages that a real kernel gives only now and then, and never on request.

#![cfg(test)]

mod scripted;

use scripted::ScriptedKernel;
use serde_json::json;
use session::{MAX_HISTORY_ENTRIES, RunEvent, RunOutcome, Stream};

const SUCCESS: RunEvent = RunEvent::Finished { outcome: RunOutcome::Success };
const INTERRUPTED: RunEvent = RunEvent::Finished { outcome: RunOutcome::Interrupted };
const BARRIER: &str = "kernel_info_request";

fn printed(text: &str) -> RunEvent {
    RunEvent::Output { stream: Stream::Stdout, text: text.to_owned() }
}

#[tokio::test]
async fn output_that_comes_long_after_the_reply_is_kept() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut run = kernel.started().await;
    kernel.reply(&run.request, json!({"status": "ok"})).await;
    // Even the barrier's reply overtakes the output, so that a second one is sent.
    let barrier = kernel.expect(BARRIER).await;
    kernel.reply(&barrier, json!({"status": "ok"})).await;
    kernel.expect(BARRIER).await;

    kernel.print(&run.request, "late").await;
    kernel.status(&run.request, "idle").await;

    assert_eq!(run.rest().await, [printed("late"), SUCCESS]);
}

#[tokio::test]
async fn a_lost_idle_is_a_gap_and_the_run_enters_the_history() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut run = kernel.started().await;
    kernel.print(&run.request, "first").await;
    kernel.reply(&run.request, json!({"status": "ok"})).await;
    let barrier = kernel.expect(BARRIER).await;
    kernel.answer(&barrier).await;

    assert_eq!(run.rest().await, [printed("first"), RunEvent::OutputLost, SUCCESS]);
    assert!(kernel.session().history(1).await.unwrap()[0].output.starts_with("first"));
}

#[tokio::test]
async fn a_late_reply_gives_its_own_outcome() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut run = kernel.started().await;
    kernel.status(&run.request, "idle").await;
    let barrier = kernel.expect(BARRIER).await;
    kernel.status(&barrier, "busy").await;
    kernel.status(&barrier, "idle").await;

    kernel.reply(&run.request, json!({"status": "error", "ename": "KeyError"})).await;

    let [RunEvent::Finished { outcome: RunOutcome::Raised { error } }] = &run.rest().await[..]
    else {
        panic!("the reply's error was not reported");
    };
    assert_eq!(error.name, "KeyError");
}

#[tokio::test]
async fn a_lost_reply_is_an_interrupt_only_if_we_sent_one() {
    let mut kernel = ScriptedKernel::attached().await;
    for is_interrupted in [false, true] {
        let mut run = kernel.started().await;
        if is_interrupted {
            run.interrupt.cancel();
            kernel.expect("interrupt_request").await;
        }
        kernel.status(&run.request, "idle").await;
        let barrier = kernel.expect(BARRIER).await;
        kernel.answer(&barrier).await;

        match run.next().await {
            RunEvent::Finished { outcome: RunOutcome::Failed { error } } if !is_interrupted => {
                assert!(error.message.contains("may have run"));
            }
            event => assert_eq!((event, is_interrupted), (INTERRUPTED, true)),
        }
    }
}

#[tokio::test]
async fn a_wrongly_signed_or_malformed_message_is_a_gap_and_the_run_goes_on() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut run = kernel.started().await;
    kernel.print_wrongly_signed(&run.request, "forged").await;
    kernel.print(&run.request, "true").await;
    let too_deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    kernel.publish(&run.request, "display_data", json!({"data": too_deep})).await;
    kernel.reply(&run.request, json!({"status": "ok"})).await;
    kernel.status(&run.request, "idle").await;

    let lost = RunEvent::OutputLost;
    assert_eq!(run.rest().await, [lost.clone(), printed("true"), lost, SUCCESS]);
}

#[tokio::test]
async fn a_jump_in_the_numbers_is_a_gap_only_in_a_flood() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut run = kernel.started().await;
    kernel.next_number += 50;
    for _ in 0..300 {
        kernel.print(&run.request, "line").await;
        assert_eq!(run.next().await, printed("line"));
    }
    kernel.next_number += 50;
    kernel.print(&run.request, "last").await;
    kernel.reply(&run.request, json!({"status": "ok"})).await;
    kernel.status(&run.request, "idle").await;

    assert_eq!(run.rest().await, [RunEvent::OutputLost, printed("last"), SUCCESS]);
    let history = kernel.session().history(1).await.unwrap();
    assert!(history[0].output.ends_with("line\n[... output was lost here ...]\nlast"));
}

#[tokio::test]
async fn a_queued_run_is_interrupted_only_when_its_turn_comes() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut earlier = kernel.started().await;
    let mut run = kernel.queued().await;
    run.interrupt.cancel();
    // A barrier is sent later than an interrupt would be, so by then a wrong one would be here.
    kernel.status(&earlier.request, "idle").await;
    kernel.expect(BARRIER).await;
    assert!(!kernel.was_interrupted());
    kernel.reply(&earlier.request, json!({"status": "ok"})).await;
    assert_eq!(earlier.rest().await, [SUCCESS]);

    kernel.start(&mut run).await;
    kernel.expect("interrupt_request").await;
    kernel.reply(&run.request, json!({"status": "error", "ename": "KeyboardInterrupt"})).await;
    kernel.status(&run.request, "idle").await;

    assert_eq!(run.rest().await, [INTERRUPTED]);
}

#[tokio::test]
async fn the_history_is_as_deep_as_a_search_looks() {
    let mut kernel = ScriptedKernel::attached().await;
    let mut run = kernel.started().await;
    for number in 1..=MAX_HISTORY_ENTRIES {
        kernel.publish(&run.request, "execute_input", json!({"code": number.to_string()})).await;
        assert_eq!(run.next().await, RunEvent::Started);
    }
    kernel.answer(&run.request).await;
    run.rest().await;

    let history = kernel.session().history(usize::MAX).await.unwrap();
    assert_eq!((history.len(), history[0].input.as_str()), (1000, "1"));
}
