//! Matches `notifications/cancelled` to a call.
//!
//! With no sessions, a request id is all that the notification names, and every client counts from
//! the same number. So a call is cancelled only when it can be nobody else's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use session::{ToolCall, ToolResult, ToolService};
use tokio_util::sync::CancellationToken;

use crate::sockets::{self, Connection};

/// How late a client's cancellation may trail the end of its call.
const RACE_WINDOW: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct CallsInFlight {
    calls: Mutex<Vec<InFlight>>,
}

#[derive(Clone)]
struct InFlight {
    id: String,
    /// Carries one request at a time, so it tells calls with one id apart.
    connection: Connection,
    cancel: CancellationToken,
    /// When another call with this id last ended. A cancellation may have been meant for that one.
    same_id_ended: Option<Instant>,
}

impl CallsInFlight {
    pub async fn cancel(&self, id: &str, sender: Connection) {
        let same_id: Vec<_> =
            self.calls.lock().iter().filter(|call| call.id == id).cloned().collect();
        if same_id.is_empty() {
            return;
        }
        let Some(process) = sockets::client_process(sender).await else { return };
        let mut own = Vec::new();
        for call in same_id {
            match sockets::client_process(call.connection).await {
                Some(caller) if caller != process => {}
                Some(_) => own.push(call),
                // Its client has just hung up, and may be the one that is cancelling.
                None => return,
            }
        }
        if let [call] = own.as_slice()
            && call.same_id_ended.is_none_or(|ended| ended.elapsed() > RACE_WINDOW)
        {
            call.cancel.cancel();
        }
    }

    fn end(&self, id: &str, connection: Connection) {
        let mut calls = self.calls.lock();
        calls.retain(|call| call.id != id || call.connection != connection);
        for call in calls.iter_mut().filter(|call| call.id == id) {
            call.same_id_ended = Some(Instant::now());
        }
    }
}

/// The tools, for one request that may be cancelled.
pub(super) struct Cancellable {
    pub tools: Arc<dyn ToolService>,
    pub in_flight: Arc<CallsInFlight>,
    pub id: String,
    pub connection: Connection,
}

#[async_trait]
impl ToolService for Cancellable {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        let cancel = cancel.child_token();
        self.in_flight.calls.lock().push(InFlight {
            id: self.id.clone(),
            connection: self.connection,
            cancel: cancel.clone(),
            same_id_ended: None,
        });
        let _listed = Listed(self);
        self.tools.call_tool(call, cancel).await
    }
}

struct Listed<'a>(&'a Cancellable);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.in_flight.end(&self.0.id, self.0.connection);
    }
}
