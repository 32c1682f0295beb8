use std::fs;

use os::write_atomically;
use positron_codex_link::protocol::{MAX_MESSAGE_BYTES, PROTOCOL_VERSION};
use positron_codex_link::{BindError, Client, Server};
use serde_json::{Value, json};
use session::ErrorCode;

use crate::support::*;

#[tokio::test]
async fn one_app_runs_at_a_time() {
    let (_folder, home) = scratch_home();
    let first = Server::bind(&home).unwrap();
    assert!(matches!(Server::bind(&home), Err(BindError::AlreadyRunning)));
    drop(first);
    assert_eq!(Client::connect(&home).await.err().unwrap().code, ErrorCode::AppNotRunning);
    Server::bind(&home).unwrap();
}

#[tokio::test]
async fn an_app_in_a_copied_home_leaves_the_original_reachable() {
    let original = Served::start();
    let (_folder, copy) = scratch_home();
    let address = fs::read(original.home.address_file()).unwrap();
    write_atomically(&copy.address_file(), &address).unwrap();
    let _server = Server::bind(&copy).unwrap();
    Client::connect(&original.home).await.unwrap();
}

#[tokio::test]
async fn a_version_mismatch_says_which_side_to_update() {
    let served = Served::start();
    for (protocol, advice) in
        [(0, "Update the Positron extension."), (PROTOCOL_VERSION + 1, "Update the app")]
    {
        let mut wire = served.connect().await;
        let refusal = wire.hello(protocol).await;
        let message = refusal["error"]["message"].as_str().unwrap();
        assert!(message.contains(advice) && message.contains("9.9.9"), "{message}");
        assert_eq!(wire.receive().await, Value::Null);
    }
}

#[tokio::test]
async fn nothing_is_served_before_hello() {
    let served = Served::start();
    let mut wire = served.connect().await;
    wire.send(json!({"id": 1, "method": "app/command", "params": {"command": "quit"}})).await;
    assert_eq!(wire.receive().await["error"]["data"]["code"], "INVALID_ARGUMENT");
    assert_eq!(wire.receive().await, Value::Null);
}

#[tokio::test]
async fn a_connection_outlives_broken_lines_and_what_a_newer_shim_sends() {
    let served = Served::start();
    let mut wire = served.open_window(report("a", "idle")).await;
    wire.send_bytes(b"{not json\n").await;
    assert_eq!(wire.receive().await["error"]["code"], -32700);
    wire.send(json!({"method": "window/novelty"})).await;
    wire.send(json!({"id": 2, "method": "app/novelty"})).await;
    assert_eq!(wire.receive().await["error"]["code"], -32601);
    let mut newer = report("a", "pondering");
    newer["novelty"] = true.into();
    wire.report(newer).await;
    assert_eq!(json!(served.windows.list()[0].summary())["sessions"][0]["state"], "unknown");
}

#[tokio::test]
async fn too_long_a_line_ends_only_its_own_connection() {
    let served = Served::start();
    let client = Client::connect(&served.home).await.unwrap();
    let mut wire = served.open_window(report("a", "idle")).await;
    wire.send_bytes(&vec![b'x'; MAX_MESSAGE_BYTES + 1]).await;
    assert_eq!(wire.receive().await["error"]["data"]["code"], "LIMIT_REACHED");
    assert_eq!(wire.receive().await, Value::Null);
    client.snapshot().await.unwrap();
}

#[tokio::test]
async fn one_connection_too_many_is_told_so() {
    let served = Served::start();
    let mut clients = Vec::new();
    let refusal = loop {
        match Client::connect(&served.home).await {
            Ok(client) => clients.push(client),
            Err(refusal) => break refusal,
        }
    };
    assert_eq!((clients.len(), refusal.code), (128, ErrorCode::LimitReached));
    clients.pop();
    in_time(async { while Client::connect(&served.home).await.is_err() {} }).await;
}

#[tokio::test]
async fn one_request_too_many_is_told_so() {
    let served = Served::start();
    let mut wire = served.open_window(report("a", "idle")).await;
    for id in 1..=65 {
        let call = json!(session::ToolCall::default());
        let params = json!({"call_id": id, "call": call, "wants_progress": false});
        wire.send(json!({"id": id, "method": "tool/call", "params": params})).await;
    }
    let refusal = wire.receive().await;
    assert_eq!(
        json!([refusal["id"], refusal["error"]["data"]["code"]]),
        json!([65, "LIMIT_REACHED"])
    );
}
