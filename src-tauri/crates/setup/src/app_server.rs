//! A client of `codex app-server`, through which Codex calls an MCP tool with no model or account.
//!
//! Codex asks no approval for such a call, so every gate must be the caller's.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use futures::StreamExt;
use os::SupervisedChild;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::agent_files;
use crate::registration::to_toml;

const MOST_LINE_BYTES: usize = 32 << 20;
const CLOSE_LIMIT: Duration = Duration::from_secs(5);
const BASIC_VARIABLES: [&str; 5] = ["HOME", "LANG", "PATH", "TMPDIR", "USER"];
const METHOD_NOT_FOUND: i32 = -32601;

/// What Codex gets of the user's environment.
#[derive(PartialEq)]
pub enum Variables {
    /// As when the user starts it: a connection may depend on a proxy or a token.
    TheUsers,
    /// Only what any program needs, and so no credential.
    None,
}

/// It has a Codex home of its own, so the user's other servers, hooks and history stay out of it.
/// No request has a time limit: the caller sets one.
pub struct AppServer {
    child: SupervisedChild,
    input: ChildStdin,
    output: FramedRead<ChildStdout, LinesCodec>,
    last_id: u64,
    pub thread_id: Value,
    _home: TempDir,
    /// Stands in for the model's address, so that Codex contacts no provider.
    _no_model: TcpListener,
}

impl AppServer {
    /// `servers` is Codex's `mcp_servers` table. Its home is made within `parent`.
    pub async fn start(
        codex: &Path,
        parent: &Path,
        servers: Value,
        variables: Variables,
    ) -> io::Result<Self> {
        let home = os::private_temp_dir(parent, "codex-")?;
        let no_model = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let config = config(&format!("http://{}", no_model.local_addr()?), servers);
        tokio::fs::write(home.path().join("config.toml"), config).await?;

        let mut command = Command::new(codex);
        if variables == Variables::TheUsers {
            let file = agent_files::codex_folder().join(".env");
            let _ = tokio::fs::copy(file, home.path().join(".env")).await;
        } else {
            let basic = BASIC_VARIABLES.iter().filter_map(|it| Some((it, std::env::var_os(it)?)));
            command.env_clear().envs(basic);
        }
        command.arg("app-server").env("CODEX_HOME", home.path()).current_dir(home.path());
        let (child, input, output) = SupervisedChild::spawn_piped(command, &[home.path().into()])?;
        let thread = json!({
            "cwd": home.path().to_string_lossy(),
            "approvalPolicy": "on-request",
            "sandbox": "read-only",
            "ephemeral": true,
        });
        let mut server = Self {
            child,
            input,
            output: FramedRead::new(output, LinesCodec::new_with_max_length(MOST_LINE_BYTES)),
            last_id: 0,
            thread_id: Value::Null,
            _home: home,
            _no_model: no_model,
        };
        let client = json!({"name": "positron-codex", "version": session::VERSION});
        server.request("initialize", json!({"clientInfo": client})).await?;
        server.send(json!({"method": "initialized"})).await?;
        server.thread_id = server.request("thread/start", thread).await?["thread"]["id"].clone();
        Ok(server)
    }

    /// Gives the tool's MCP result whole. `meta` reaches the server as `_meta`.
    /// `ask` gets the parameters of each elicitation, and gives its answer.
    pub async fn call_tool<F: Future<Output = Value>>(
        &mut self,
        server: &str,
        tool: &str,
        arguments: Value,
        meta: Value,
        ask: impl Fn(Value) -> F,
    ) -> io::Result<Value> {
        let call = json!({
            "threadId": self.thread_id,
            "server": server,
            "tool": tool,
            "arguments": arguments,
            "_meta": meta,
        });
        self.exchange("mcpServer/tool/call", call, ask).await
    }

    pub async fn request(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.exchange(method, params, decline).await
    }

    /// Codex's other requests are refused meanwhile, and its notifications are passed over.
    async fn exchange<F: Future<Output = Value>>(
        &mut self,
        method: &str,
        params: Value,
        ask: impl Fn(Value) -> F,
    ) -> io::Result<Value> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).await?;
        while let Some(line) = self.output.next().await {
            let line = line.map_err(io::Error::other)?;
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            match (message.get("id"), message["method"].as_str()) {
                (_, Some(method)) if method.starts_with("turn/") || method.starts_with("item/") => {
                    self.child.kill();
                    return Err(io::Error::other(
                        "Codex began a model turn, which it never may here",
                    ));
                }
                (Some(id), Some("mcpServer/elicitation/request")) => {
                    let answer = ask(message["params"].clone()).await;
                    self.send(json!({"id": id, "result": answer})).await?;
                }
                (Some(id), Some(_)) => {
                    let error = json!({"code": METHOD_NOT_FOUND, "message": "Not supported."});
                    self.send(json!({"id": id, "error": error})).await?;
                }
                (Some(id), None) if *id == self.last_id => {
                    let fault = || io::Error::other(message["error"]["message"].to_string());
                    return message.get("result").cloned().ok_or_else(fault);
                }
                _ => {}
            }
        }
        Err(io::Error::other(format!("Codex ended: {}", self.child.stderr_tail().await)))
    }

    /// Lets Codex end its servers in order. Dropping it kills Codex instead.
    pub async fn close(self) {
        drop(self.input);
        let _ = tokio::time::timeout(CLOSE_LIMIT, self.child.exit()).await;
        self.child.kill();
        self.child.exit().await;
    }

    async fn send(&mut self, message: Value) -> io::Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).await?;
        self.input.flush().await
    }
}

pub async fn decline(_elicitation: Value) -> Value {
    json!({"action": "decline"})
}

/// With all that would reach the network or the keychain turned off.
fn config(model_address: &str, servers: Value) -> String {
    let features = [
        "apps",
        "daemon_auto_start",
        "daemon_updates",
        "plugins",
        "remote_plugin",
        "shell_snapshot",
    ];
    let provider = json!({"name": "none", "base_url": model_address, "wire_api": "responses"});
    [
        ("model_provider", json!("none")),
        ("model_providers", json!({"none": provider})),
        ("check_for_update_on_startup", json!(false)),
        ("cli_auth_credentials_store", json!("file")),
        ("mcp_oauth_credentials_store", json!("file")),
        ("analytics", json!({"enabled": false})),
        ("feedback", json!({"enabled": false})),
        ("features", Value::from_iter(features.map(|feature| (feature, false)))),
        ("mcp_servers", servers),
    ]
    .map(|(key, value)| format!("{key} = {}\n", to_toml(&value)))
    .concat()
}
