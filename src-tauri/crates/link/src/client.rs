//! The command line's end of the link.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use os::{Home, check_private_folder, file_error, socket};
use serde::Serialize;
use serde::de::DeserializeOwned;
use session::{
    Command, Error, ErrorCode, HeldOutput, Reply, Result, Snapshot, ToolCall, ToolResult,
    ToolService,
};
use tokio_util::sync::CancellationToken;

use crate::peer::{Fault, Peer};
use crate::protocol::{FromClient, Hello, ToApp};
use crate::server::read_address;

const NOTHING_DONE: &str = "No code was run.";
const COMMAND_IN_DOUBT: &str = "The command may still take effect.";
const CALL_IN_DOUBT: &str = "Code in this call may have run and may still be running, so look at \
                             the session before sending it again.";

/// One connection to the running app. Dropping it cancels its calls.
pub struct Client {
    peer: Arc<Peer>,
    last_call_id: AtomicU64,
}

impl Client {
    /// `APP_NOT_RUNNING` if there is no app, and `LINK_STALLED` if it does not answer.
    pub async fn connect(home: &Home) -> Result<Self> {
        home.guarded_folders().iter().try_for_each(|folder| check_private_folder(folder))?;
        let address = read_address(home).ok_or_else(not_running)?.address;
        socket::socket_folder(&address).map_or(Ok(()), |folder| check_private_folder(&folder))?;
        let stream = socket::connect(&address).await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => not_running(),
            io::ErrorKind::WouldBlock => explain(Fault::Stalled, NOTHING_DONE),
            _ => file_error("connect to", address.as_ref(), &error),
        })?;
        if !socket::server_is_this_account(&stream) {
            let message = format!(
                "Another account is listening at {address}, so nothing was sent to it. Start your \
                 own positron-codex app."
            );
            return Err(Error::new(ErrorCode::Denied, message));
        }
        let (peer, mut inbox) = Peer::open(stream, &FromClient::Ping {});
        let client = Self { peer, last_call_id: AtomicU64::default() };
        // Asked before we listen, so that a refusal that is already there finds its request.
        let hello = client.peer.request(&ToApp::Hello(Hello::ours())).map_err(|_| not_running())?;
        tokio::spawn(async move { while inbox.next().await.is_some() {} });
        match hello.answer::<Hello>().await {
            Ok(_) => Ok(client),
            // It was on its way out.
            Err(Fault::Closed) => Err(not_running()),
            Err(fault) => Err(explain(fault, NOTHING_DONE)),
        }
    }

    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.ask(&FromClient::Describe {}, NOTHING_DONE).await
    }

    pub async fn command(&self, command: Command) -> Result<Reply> {
        self.ask(&ToApp::Command(command), COMMAND_IN_DOUBT).await
    }

    pub async fn held_output(&self, id: &str) -> Result<HeldOutput> {
        self.ask(&ToApp::HeldOutput { id: id.to_owned() }, "Nothing was released.").await
    }

    /// Returns when the app has closed the connection, as it does when it ends.
    pub async fn closed(&self) {
        self.peer.closed().cancelled().await;
    }

    async fn ask<T: DeserializeOwned>(&self, call: &impl Serialize, doubt: &str) -> Result<T> {
        let pending = self.peer.request(call).map_err(|fault| explain(fault, NOTHING_DONE))?;
        pending.answer().await.map_err(|fault| explain(fault, doubt))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.peer.close();
    }
}

#[async_trait]
impl ToolService for Client {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        let call_id = self.last_call_id.fetch_add(1, Relaxed);
        let request = FromClient::Call { call_id, call, wants_progress: false };
        let _in_flight = CallInFlight { client: self, call_id };
        let mut answer = std::pin::pin!(self.ask::<ToolResult>(&request, CALL_IN_DOUBT));
        let answer = tokio::select! {
            biased;
            answer = &mut answer => answer,
            () = cancel.cancelled() => {
                self.peer.notify(&FromClient::Cancel { call_id });
                answer.await
            }
        };
        answer.unwrap_or_else(ToolResult::from)
    }
}

/// Cancels a call that nobody waits for any more. The app ignores this for one that it answered.
struct CallInFlight<'a> {
    client: &'a Client,
    call_id: u64,
}

impl Drop for CallInFlight<'_> {
    fn drop(&mut self) {
        self.client.peer.notify(&FromClient::Cancel { call_id: self.call_id });
    }
}

fn not_running() -> Error {
    Error::new(
        ErrorCode::AppNotRunning,
        "The positron-codex app is not running. Open it, or run `positron-codex serve`.",
    )
}

fn explain(fault: Fault, consequence: &str) -> Error {
    match fault {
        Fault::Refused(error) => error,
        Fault::Closed => Error::new(
            ErrorCode::LinkLost,
            format!("The positron-codex app ended before it answered. {consequence}"),
        ),
        Fault::Stalled => Error::new(
            ErrorCode::LinkStalled,
            format!(
                "The link to the positron-codex app is stalled: the app is running but does not \
                 answer. {consequence} If this lasts, end the app and start it again."
            ),
        ),
    }
}
