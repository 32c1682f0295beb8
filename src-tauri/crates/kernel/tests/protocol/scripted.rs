//! A kernel that sends what a test tells it to, over real sockets, and a session attached to it.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jupyter_protocol::{JupyterMessage, JupyterMessageContent, UnknownMessage};
use jupyter_zmq_client::Connection;
use positron_codex_kernel::Kernels;
use serde_json::{Value, json};
use session::{RunEvent, RunRequest, Session};
use tempfile::TempDir;
use tokio::sync::mpsc::Receiver;
use tokio_util::sync::CancellationToken;
use zeromq::{Endpoint, PubSocket, RouterSocket, Socket};

const KEY: &str = "the-key";
const DEADLINE: Duration = Duration::from_secs(60);

pub struct ScriptedKernel {
    shell: Connection<RouterSocket>,
    control: Connection<RouterSocket>,
    _stdin: Connection<RouterSocket>,
    iopub: Connection<PubSocket>,
    /// Messages are numbered as ipykernel numbers them.
    pub next_number: u64,
    kernels: Kernels,
    _folder: TempDir,
}

/// A run as the kernel sees it, and as its caller does.
pub struct Exchange {
    pub request: JupyterMessage,
    pub interrupt: CancellationToken,
    events: Receiver<RunEvent>,
}

impl ScriptedKernel {
    pub async fn attached() -> Self {
        let ((shell, shell_port), (control, control_port)) = (bind().await, bind().await);
        let ((_stdin, stdin_port), (iopub, iopub_port)) = (bind().await, bind().await);
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("kernel.json");
        let info = json!({
            "ip": "127.0.0.1", "transport": "tcp", "key": KEY, "signature_scheme": "hmac-sha256",
            "shell_port": shell_port, "control_port": control_port, "stdin_port": stdin_port,
            "iopub_port": iopub_port, "hb_port": stdin_port,
        });
        std::fs::write(&file, info.to_string()).unwrap();
        let kernels = Kernels::new(folder.path().into());
        let attaching = kernels.clone();
        let mut kernel =
            Self { shell, control, _stdin, iopub, next_number: 0, kernels, _folder: folder };
        let mut attached = std::pin::pin!(attaching.attach(&file));
        loop {
            tokio::select! {
                session = &mut attached => break drop(session.unwrap()),
                request = kernel.shell.read() => kernel.answer(&request.unwrap()).await,
            }
        }
        // The greeting may have asked here too.
        while kernel.control.read().now_or_never().is_some() {}
        kernel
    }

    pub fn session(&self) -> Arc<dyn Session> {
        self.kernels.sessions().remove(0)
    }

    /// The session sends code. The kernel has not taken it up yet.
    pub async fn queued(&mut self) -> Exchange {
        let run = RunRequest { run_id: "run".into(), code: "job()".into(), agent_name: "A".into() };
        let interrupt = CancellationToken::new();
        let events = self.session().execute(run, interrupt.clone()).await.unwrap();
        Exchange { request: self.expect("execute_request").await, interrupt, events }
    }

    pub async fn started(&mut self) -> Exchange {
        let mut run = self.queued().await;
        self.start(&mut run).await;
        run
    }

    pub async fn start(&mut self, run: &mut Exchange) {
        self.status(&run.request, "busy").await;
        self.publish(&run.request, "execute_input", json!({"code": "job()"})).await;
        assert_eq!(run.next().await, RunEvent::Started);
    }

    pub async fn expect(&mut self, kind: &str) -> JupyterMessage {
        let socket = if kind == "interrupt_request" { &mut self.control } else { &mut self.shell };
        let request = tokio::time::timeout(DEADLINE, socket.read()).await.unwrap().unwrap();
        assert_eq!(request.header.msg_type, kind);
        request
    }

    pub fn was_interrupted(&mut self) -> bool {
        self.control.read().now_or_never().is_some()
    }

    /// All that a kernel sends for a request that goes well and prints nothing.
    pub async fn answer(&mut self, request: &JupyterMessage) {
        self.status(request, "busy").await;
        self.reply(request, json!({"status": "ok"})).await;
        self.status(request, "idle").await;
    }

    pub async fn reply(&mut self, request: &JupyterMessage, mut content: Value) {
        content["implementation"] = "ipython".into();
        content["language_info"] = json!({"name": "python", "version": "3"});
        let kind = request.header.msg_type.replace("_request", "_reply");
        let reply = self.message(request, &kind, content);
        self.shell.send(reply).await.unwrap();
    }

    pub async fn status(&mut self, request: &JupyterMessage, state: &str) {
        self.publish(request, "status", json!({"execution_state": state})).await;
    }

    pub async fn print(&mut self, request: &JupyterMessage, text: &str) {
        self.publish(request, "stream", json!({"name": "stdout", "text": text})).await;
    }

    pub async fn print_wrongly_signed(&mut self, request: &JupyterMessage, text: &str) {
        let wrong = Connection::new(PubSocket::new(), "another-key", "kernel").mac;
        let right = std::mem::replace(&mut self.iopub.mac, wrong);
        self.print(request, text).await;
        self.iopub.mac = right;
    }

    pub async fn publish(&mut self, request: &JupyterMessage, kind: &str, content: Value) {
        let message = self.message(request, kind, content);
        self.iopub.send(message).await.unwrap();
    }

    fn message(&mut self, request: &JupyterMessage, kind: &str, content: Value) -> JupyterMessage {
        let content = UnknownMessage { msg_type: kind.to_owned(), content };
        let mut message =
            JupyterMessage::new(JupyterMessageContent::UnknownMessage(content), Some(request));
        message.header.msg_id = format!("kernel_1_{}", self.next_number);
        self.next_number += 1;
        message
    }
}

impl Exchange {
    pub async fn next(&mut self) -> RunEvent {
        tokio::time::timeout(DEADLINE, self.events.recv()).await.unwrap().unwrap()
    }

    /// Up to and including `Finished`.
    pub async fn rest(&mut self) -> Vec<RunEvent> {
        let mut events = vec![self.next().await];
        while !matches!(events.last(), Some(RunEvent::Finished { .. })) {
            events.push(self.next().await);
        }
        events
    }
}

async fn bind<S: Socket>() -> (Connection<S>, u16) {
    let mut socket = S::new();
    let bound = socket.bind(&format!("tcp://{}:0", Ipv4Addr::LOCALHOST)).await.unwrap();
    let Endpoint::Tcp(_, port) = bound else { panic!("{bound} is no TCP address") };
    (Connection::new(socket, KEY, "kernel"), port)
}
