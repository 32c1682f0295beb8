//! Export as Script, on real kernels. Run it through `scripts/env`, which has R and Python.

#![cfg(test)]

use os::Home;
use positron_codex_hub::{Hub, Options};
use serde_json::{Map, Value};
use session::{App, Command, ErrorCode, Language, ToolCall, ToolService};
use tokio_util::sync::CancellationToken;

#[tokio::test]
async fn an_exported_r_script_repeats_what_stayed_done() {
    let failing = "cat('partly')\nstop('no')";
    assert_eq!(run_exported(Language::R, failing, "cat(total)", "Rscript").await, "42");
}

#[tokio::test]
async fn an_exported_python_script_repeats_what_stayed_done() {
    let failing = "print('partly')\rraise ValueError";
    assert_eq!(run_exported(Language::Python, failing, "print(total)", "python").await, "42");
}

/// Gives what the script printed.
async fn run_exported(language: Language, failing: &str, print: &str, interpreter: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path().join("home"));
    let kernel = Some(language);
    let options = Options { home, port: Some(0), kernel, has_tray: false, automatic: false };
    let hub = Hub::start(options).await.unwrap();
    let set_access = async |value: &str| {
        let (key, value) = ("access".to_owned(), value.to_owned());
        hub.command(Command::SetSetting { key, value }).await.unwrap();
    };

    let first = execute(&hub, "total = 20 # é\r\ntotal = total + 1").await;
    assert_eq!(execute(&hub, failing).await["error"]["code"], "CODE_FAILED");
    assert_eq!(execute(&hub, "total = (").await["error"]["code"], "CODE_FAILED");
    execute(&hub, "total = 0").await;
    hub.command(Command::Undo { run_id: None, session_id: None }).await.unwrap();
    set_access("read-only").await;
    assert_eq!(execute(&hub, "refused = 1").await["error"]["code"], "READ_ONLY");
    set_access("full").await;
    execute(&hub, "total = total * 2").await;
    execute(&hub, print).await;

    let script = hub.export_script(first["session_id"].as_str().unwrap()).unwrap();
    assert_eq!(hub.export_script("another").unwrap_err().code, ErrorCode::RunNotFound);
    hub.shut_down();
    hub.finished().await;
    assert!(script.text.contains("Left out, because it was undone:\n# total = 0\n"));
    assert!(!script.text.contains("refused"));

    let file = folder.path().join(script.file_name);
    std::fs::write(&file, script.text).unwrap();
    let output = std::process::Command::new(interpreter).arg(file).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

async fn execute(hub: &Hub, code: &str) -> Value {
    let call = ToolCall {
        name: "positron_execute".to_owned(),
        arguments: Map::from_iter([("code".to_owned(), code.into())]),
        client: "A name\nthat stays in its comment".to_owned(),
        agent_folders: Vec::new(),
    };
    serde_json::from_str(&hub.call_tool(call, CancellationToken::new()).await.text).unwrap()
}
