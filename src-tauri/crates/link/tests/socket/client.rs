use positron_codex_link::{Client, Server};
use session::{Command, ErrorCode, ToolCall, ToolService};
use tokio_util::sync::CancellationToken;

use crate::support::*;

fn call() -> ToolCall {
    ToolCall { name: "wait".into(), ..ToolCall::default() }
}

#[tokio::test]
async fn reads_the_snapshot_and_sends_commands() {
    let served = Served::start();
    served.app.snapshot.send_modify(|snapshot| snapshot.pid = 7);
    let client = Client::connect(&served.home).await.unwrap();
    assert_eq!(client.snapshot().await.unwrap(), *served.app.snapshot.borrow());
    assert_eq!(client.command(Command::Stop).await.unwrap().message, "Stop");
}

#[tokio::test]
async fn a_call_is_still_answered_when_cancelled() {
    let served = Served::start();
    let client = Client::connect(&served.home).await.unwrap();
    let cancel = CancellationToken::new();
    let (result, ()) = tokio::join!(in_time(client.call_tool(call(), cancel.clone())), async {
        served.app.called.cancelled().await;
        cancel.cancel();
    });
    assert_eq!(result.text, "wait");
}

#[tokio::test]
async fn a_call_that_is_dropped_is_cancelled() {
    let served = Served::start();
    let client = Client::connect(&served.home).await.unwrap();
    served.app.called.run_until_cancelled(client.call_tool(call(), CancellationToken::new())).await;
    in_time(served.app.cancelled.cancelled()).await;
}

#[tokio::test]
async fn an_app_that_ends_still_answers_its_calls() {
    let served = Served::start();
    let client = Client::connect(&served.home).await.unwrap();
    let (result, ()) = tokio::join!(client.call_tool(call(), CancellationToken::new()), async {
        served.app.called.cancelled().await;
        served.shutdown.cancel();
    });
    assert_eq!(result.text, "wait");
    in_time(client.closed()).await;
    in_time(served.serving).await.unwrap();
}

#[tokio::test]
async fn an_app_that_does_not_answer_is_stalled() {
    let (_folder, home) = scratch_home();
    let _not_serving = Server::bind(&home).unwrap();
    assert_eq!(in_time(Client::connect(&home)).await.err().unwrap().code, ErrorCode::LinkStalled);
}
