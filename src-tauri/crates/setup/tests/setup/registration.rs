use positron_codex_setup::{Registration, Transport, endpoint};
use serde_json::{Value, json};
use session::Agent;

fn for_worker(agent: Agent, transport: Transport) -> Registration {
    Registration { agent, entry: "mine".into(), toolset: Some("worker".into()), transport }
}

#[test]
fn a_toolset_has_an_entry_and_an_address_of_its_own() {
    let http = for_worker(Agent::Codex, Transport::Http { endpoint: endpoint(1), token: None });
    assert_eq!(http.commands(), "codex mcp add mine-worker --url http://127.0.0.1:1/mcp/worker");

    let config = for_worker(Agent::Cursor, Transport::Stdio).config();
    let config: Value = serde_json::from_str(&config).unwrap();
    assert_eq!(
        config["mcpServers"]["mine-worker"]["args"],
        json!(["stdio", "--toolset", "worker"])
    );
}
