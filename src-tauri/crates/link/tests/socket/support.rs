use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use os::Home;
use positron_codex_link::protocol::{Address, PROTOCOL_VERSION};
use positron_codex_link::{Server, Windows};
use serde_json::{Value, json};
use session::*;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// Far longer than anything should take.
const DEADLINE: Duration = Duration::from_secs(60);

pub async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, work).await.unwrap()
}

/// Its one tool waits to be cancelled.
#[derive(Default)]
pub struct ScriptedApp {
    pub snapshot: watch::Sender<Snapshot>,
    pub called: CancellationToken,
    pub cancelled: CancellationToken,
}

#[async_trait]
impl ToolService for ScriptedApp {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        self.called.cancel();
        cancel.cancelled().await;
        self.cancelled.cancel();
        ToolResult::new(call.name, None)
    }
}

#[async_trait]
impl App for ScriptedApp {
    fn snapshots(&self) -> watch::Receiver<Snapshot> {
        self.snapshot.subscribe()
    }

    async fn command(&self, command: Command) -> Result<Reply> {
        Ok(Reply { message: format!("{command:?}"), ..Reply::default() })
    }

    fn held_output(&self, _: &str) -> Result<session::HeldOutput> {
        Err(session::Error::failed("the script holds no output"))
    }
}

pub fn scratch_home() -> (TempDir, Home) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path().join("home"));
    (folder, home)
}

pub fn address_of(home: &Home) -> String {
    let file = std::fs::read(home.address_file()).unwrap();
    serde_json::from_slice::<Address>(&file).unwrap().address
}

pub struct Served {
    pub home: Home,
    pub app: Arc<ScriptedApp>,
    pub windows: Windows,
    pub shutdown: CancellationToken,
    pub serving: JoinHandle<()>,
    _folder: TempDir,
}

impl Served {
    pub fn start() -> Self {
        Self::with(Windows::new())
    }

    pub fn with(windows: Windows) -> Self {
        let (_folder, home) = scratch_home();
        let (app, shutdown) = (Arc::<ScriptedApp>::default(), CancellationToken::new());
        let server = Server::bind(&home).unwrap();
        let serving = tokio::spawn(server.serve(app.clone(), windows.clone(), shutdown.clone()));
        Self { home, app, windows, shutdown, serving, _folder }
    }

    pub async fn connect(&self) -> Wire {
        Wire(BufReader::new(os::socket::connect(&address_of(&self.home)).await.unwrap()))
    }

    /// Returns once the app has taken the window in.
    pub async fn open_window(&self, report: Value) -> Wire {
        let mut wire = self.connect().await;
        assert_eq!(wire.hello(PROTOCOL_VERSION).await["result"]["protocol"], PROTOCOL_VERSION);
        wire.report(report).await;
        wire
    }

    pub async fn idle_session(&self) -> (Wire, Arc<dyn Session>) {
        let wire = self.open_window(report("a", "idle")).await;
        (wire, self.windows.list()[0].foreground_session().unwrap())
    }

    pub async fn wait_for_health(&self, wanted: &[LinkHealth]) {
        let mut summaries = self.windows.summaries();
        let has_health = |all: &Vec<WindowSummary>| all.iter().map(|it| &it.health).eq(wanted);
        in_time(summaries.wait_for(has_health)).await.unwrap();
    }
}

/// A window with one session, `r-1`, in this state.
pub fn report(window_id: &str, state: &str) -> Value {
    let mut session = json!(Runtime { session_id: "r-1".into(), ..Runtime::default() });
    session["state"] = state.into();
    json!({
        "window_id": window_id, "name": window_id, "folders": [], "focused": false,
        "positron_version": "", "missing_api": [],
        "sessions": [session], "foreground_session_id": "r-1",
    })
}

#[cfg(unix)]
type Stream = tokio::net::UnixStream;
#[cfg(windows)]
type Stream = tokio::net::windows::named_pipe::NamedPipeClient;

/// The far end of a connection, driven line by line.
pub struct Wire(BufReader<Stream>);

impl Wire {
    pub async fn hello(&mut self, protocol: u32) -> Value {
        let params = json!({"protocol": protocol, "version": "9.9.9", "capabilities": ["window"]});
        self.send(json!({"id": 1, "method": "hello", "params": params})).await;
        self.receive().await
    }

    /// Returns once the app has read it.
    pub async fn report(&mut self, report: Value) {
        self.send(json!({"method": "window/report", "params": report})).await;
        self.assert_nothing_was_asked().await;
    }

    pub async fn assert_nothing_was_asked(&mut self) {
        self.send(json!({"id": "ping", "method": "app/ping"})).await;
        assert_eq!(self.receive_skipping_probes().await["id"], "ping");
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.receive_skipping_probes().await;
        assert_eq!(message["method"], method);
        message
    }

    pub async fn answer(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method).await;
        self.send(json!({"id": request["id"], "result": result})).await;
        request
    }

    pub async fn emit(&mut self, event: Value) {
        self.send(json!({"method": "run/event", "params": {"run_id": "run", "event": event}}))
            .await;
    }

    /// Shows signs of life, and does nothing else.
    pub async fn stay_alive(&mut self, report: Value) {
        loop {
            let request = self.receive().await;
            if request["method"] == "window/describe" {
                self.send(json!({"id": request["id"], "result": report})).await;
            }
        }
    }

    pub async fn send(&mut self, message: Value) {
        self.send_bytes(format!("{message}\n").as_bytes()).await;
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).await.unwrap();
    }

    async fn receive_skipping_probes(&mut self) -> Value {
        loop {
            let message = self.receive().await;
            if message["id"] != 0 {
                return message;
            }
            self.send(json!({"id": 0, "result": null})).await;
        }
    }

    /// Skips snapshots. Null once the app has closed the connection.
    pub async fn receive(&mut self) -> Value {
        loop {
            let message = self.receive_any().await;
            if message["method"] != "app/snapshot" {
                return message;
            }
        }
    }

    pub async fn receive_any(&mut self) -> Value {
        let mut line = String::new();
        let _ = in_time(self.0.read_line(&mut line)).await;
        serde_json::from_str(&line).unwrap_or_default()
    }
}
