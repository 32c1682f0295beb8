//! What the app does for one connection, be it a window's or a client's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use session::{App, Error, ErrorCode, Result, Status, ToolCall};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Windows;
use crate::message::{self, RpcCall};
use crate::peer::{Inbox, Peer};
use crate::protocol::{FromClient, Hello, ToApp, ToWindow};
use crate::window::Attachment;

const HELLO_LIMIT: Duration = Duration::from_secs(10);
const MAX_REQUESTS_IN_FLIGHT: usize = 64;
/// Windows are not told of a shorter run: it would slow the call, and flicker in the status bar.
const UNSHOWN_RUN: Duration = Duration::from_millis(50);

/// What all connections share.
#[derive(Clone)]
pub struct Context {
    pub app: Arc<dyn App>,
    pub windows: Windows,
    pub secret: String,
    pub requests: TaskTracker,
    /// Cancels calls. Windows stay connected until `hang_up`, so that interrupts reach them.
    pub shutdown: CancellationToken,
    pub hang_up: CancellationToken,
}

pub async fn serve(stream: os::socket::Accepted, context: Context) {
    let (peer, mut inbox) = Peer::open(stream, &ToWindow::Describe {});
    let hang_up = context.hang_up.clone();
    let conversation = async {
        let greeting = timeout(HELLO_LIMIT, greet(&peer, &mut inbox, &context.secret)).await;
        if let Ok(Some(hello)) = greeting {
            Connection::new(peer, hello, context).converse(&mut inbox).await;
        }
    };
    hang_up.run_until_cancelled(conversation).await;
    inbox.finish().await;
}

async fn greet(peer: &Peer, inbox: &mut Inbox, secret: &str) -> Option<Hello> {
    let call = inbox.next().await?;
    let id = call.id.clone().unwrap_or_default();
    let Some(ToApp::Hello(hello)) = call.decode() else {
        let error = Error::invalid_argument("The first message on the link must be `hello`.");
        peer.send_now(message::failure(&id, &error));
        return None;
    };
    let answer = hello.answer(secret);
    let is_welcome = answer.is_ok();
    peer.send_now(message::answer(&id, answer));
    is_welcome.then_some(hello)
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Incoming {
    Shared(ToApp),
    Client(FromClient),
}

struct Connection {
    peer: Arc<Peer>,
    hello: Hello,
    context: Context,
    places: Arc<Semaphore>,
    tool_calls: Arc<Mutex<HashMap<u64, CancellationToken>>>,
    window: Option<Attachment>,
}

impl Connection {
    fn new(peer: Arc<Peer>, hello: Hello, context: Context) -> Self {
        let places = Arc::new(Semaphore::new(MAX_REQUESTS_IN_FLIGHT));
        Self { peer, hello, context, places, tool_calls: Arc::default(), window: None }
    }

    async fn converse(mut self, inbox: &mut Inbox) {
        let sharing = share_snapshots(self.peer.clone(), self.context.app.clone());
        let is_window = self.hello.is_window();
        let listening = async {
            while let Some(call) = inbox.next().await {
                self.handle(call).await;
            }
        };
        tokio::select! {
            () = listening => {}
            () = sharing, if is_window => {}
        }
    }

    async fn handle(&mut self, call: RpcCall) {
        let app = self.context.app.clone();
        match (call.id.clone(), call.decode()) {
            (Some(id), Some(Incoming::Shared(ToApp::Command(command)))) => {
                self.answer(id, async move { app.command(command).await });
            }
            (Some(id), Some(Incoming::Shared(ToApp::HeldOutput { id: release }))) => {
                self.answer(id, async move { app.held_output(&release) });
            }
            (Some(id), Some(Incoming::Client(FromClient::Ping {}))) => {
                self.peer.send_now(message::answer(&id, Ok(())));
            }
            (Some(id), Some(Incoming::Client(FromClient::Describe {}))) => {
                self.answer(id, async move { Ok(app.snapshots().borrow().clone()) });
            }
            (Some(id), Some(Incoming::Client(FromClient::Call { call_id, call, .. }))) => {
                self.start_tool_call(id, call_id, call);
            }
            (Some(id), _) => self.peer.send_now(message::unknown_method(&id)),
            (None, Some(notification)) => self.take_note(notification).await,
            (None, None) => {}
        }
    }

    async fn take_note(&mut self, notification: Incoming) {
        match (notification, &self.window) {
            (Incoming::Shared(ToApp::Report(report)), Some(window)) => window.update(report),
            (Incoming::Shared(ToApp::Report(report)), None) if self.hello.is_window() => {
                let windows = &self.context.windows;
                self.window = Some(windows.attach(self.peer.clone(), &self.hello.version, report));
            }
            (Incoming::Shared(ToApp::RunEvent { run_id, event }), Some(window)) => {
                window.deliver(&run_id, event).await;
            }
            (Incoming::Client(FromClient::Cancel { call_id }), _) => {
                if let Some(cancel) = self.tool_calls.lock().get(&call_id) {
                    cancel.cancel();
                }
            }
            _ => {}
        }
    }

    fn start_tool_call(&self, id: Value, call_id: u64, call: ToolCall) {
        let app = self.context.app.clone();
        let cancel = self.context.shutdown.child_token();
        self.tool_calls.lock().insert(call_id, cancel.clone());
        let tool_calls = self.tool_calls.clone();
        let has_started = self.answer(id, async move {
            let result = app.call_tool(call, cancel).await;
            tool_calls.lock().remove(&call_id);
            Ok(result)
        });
        if !has_started {
            self.tool_calls.lock().remove(&call_id);
        }
    }

    /// Answers from a task of its own, which outlives the connection. False if there is no room.
    fn answer<T: Serialize>(
        &self,
        id: Value,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> bool {
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            let message = format!(
                "This connection already has {MAX_REQUESTS_IN_FLIGHT} requests in flight. Wait \
                 for some to finish."
            );
            self.peer
                .send_now(message::failure(&id, &Error::new(ErrorCode::LimitReached, message)));
            return false;
        };
        let peer = self.peer.clone();
        self.context.requests.spawn(async move {
            let line = message::answer(&id, work.await);
            peer.send(line).await;
            drop(place);
        });
        true
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.tool_calls.lock().values().for_each(CancellationToken::cancel);
    }
}

/// A window that reads slowly skips to the newest snapshot.
async fn share_snapshots(peer: Arc<Peer>, app: Arc<dyn App>) {
    let mut snapshots = app.snapshots();
    snapshots.mark_changed();
    let mut sent = None;
    while snapshots.changed().await.is_ok() {
        let has_stopped = snapshots.wait_for(|now| now.status != Status::RunningCode);
        let _ = timeout(UNSHOWN_RUN, has_stopped).await;
        let snapshot = snapshots.borrow_and_update().clone();
        if sent.replace(snapshot.clone()).as_ref() != Some(&snapshot) {
            peer.notify_when_free(&ToWindow::Snapshot(Box::new(snapshot))).await;
        }
    }
}
