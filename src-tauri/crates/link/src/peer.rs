//! One end of a connection: bounded queues, requests and their answers, and signs of life.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::{Error, Result};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::message::{self, Message, RpcCall};
use crate::protocol::MAX_MESSAGE_BYTES;

const QUEUED_LINES: usize = 256;
const FLUSH_LIMIT: Duration = Duration::from_secs(1);
/// Silence is counted in beats, not by the clock, so a pause of our own is not held against a peer.
const BEAT: Duration = Duration::from_millis(500);
const BEATS_TO_STALL: u32 = 8;
const BEATS_TO_STALL_AGAIN: u32 = 3;
/// No request has this id, so the answer to a probe is only a sign of life.
const PROBE_ID: u64 = 0;
const FIRST_ID: u64 = 1;

/// Why a request has no result.
#[derive(Debug)]
pub enum Fault {
    Closed,
    Stalled,
    Refused(Error),
}

pub struct Peer {
    outbox: mpsc::Sender<Vec<u8>>,
    waiters: Mutex<HashMap<u64, Waiter>>,
    next_id: AtomicU64,
    probe: Vec<u8>,
    is_probing: AtomicBool,
    lines_heard: AtomicU64,
    stalled: watch::Sender<bool>,
    closed: CancellationToken,
}

type Waiter = Box<dyn FnOnce(Result<Value>) + Send>;

impl Peer {
    /// `probe` is a harmless request that the other end always answers.
    pub fn open(
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
        probe: &impl Serialize,
    ) -> (Arc<Self>, Inbox) {
        let (reader, writer) = tokio::io::split(stream);
        let (outbox, lines) = mpsc::channel(QUEUED_LINES);
        let peer = Arc::new(Self {
            outbox,
            waiters: Mutex::default(),
            next_id: AtomicU64::new(FIRST_ID),
            probe: message::call(Some(PROBE_ID), probe).unwrap_or_default(),
            is_probing: AtomicBool::default(),
            lines_heard: AtomicU64::default(),
            stalled: watch::Sender::default(),
            closed: CancellationToken::new(),
        });
        let inbox = Inbox {
            peer: peer.clone(),
            reader: BufReader::new(Box::new(reader)),
            line: Vec::new(),
            writing: tokio::spawn(write_lines(writer, lines, peer.closed.clone())),
        };
        (peer, inbox)
    }

    /// An error means that the request was not sent.
    pub fn request(&self, call: &impl Serialize) -> Result<Pending<'_>, Fault> {
        self.request_and_inspect(call, |_| ())
    }

    /// `inspect` sees the result before any later message is handled.
    pub fn request_and_inspect(
        &self,
        call: &impl Serialize,
        inspect: impl FnOnce(&Value) + Send + 'static,
    ) -> Result<Pending<'_>, Fault> {
        if self.closed.is_cancelled() {
            return Err(Fault::Closed);
        }
        let id = self.next_id.fetch_add(1, Relaxed);
        let line = message::call(Some(id), call).map_err(Fault::Refused)?;
        let (sender, answer) = oneshot::channel();
        let waiter = move |answer: Result<Value>| drop(sender.send(answer.inspect(inspect)));
        self.waiters.lock().insert(id, Box::new(waiter));
        let pending = Pending { peer: self, id, answer };
        match self.outbox.try_send(line) {
            Ok(()) => Ok(pending),
            Err(TrySendError::Full(_)) => Err(Fault::Stalled),
            Err(TrySendError::Closed(_)) => Err(Fault::Closed),
        }
    }

    pub fn notify(&self, call: &impl Serialize) {
        if let Ok(line) = message::call(None, call) {
            self.send_now(line);
        }
    }

    /// For news that can wait: it leaves half of the queue to requests and interrupts.
    pub async fn notify_when_free(&self, call: &impl Serialize) {
        let Ok(line) = message::call(None, call) else { return };
        let Ok(mut places) = self.outbox.reserve_many(QUEUED_LINES / 2).await else { return };
        if let Some(place) = places.next() {
            place.send(line);
        }
    }

    pub async fn send(&self, line: Vec<u8>) {
        let _ = self.outbox.send(line).await;
    }

    /// Drops the line if the other end has stopped reading.
    pub fn send_now(&self, line: Vec<u8>) {
        let _ = self.outbox.try_send(line);
    }

    /// Returns when the other end has gone or fallen silent. It is probed only while this waits.
    pub async fn broken(&self) -> Fault {
        self.closed.run_until_cancelled(self.silence()).await.map_or(Fault::Closed, |()| {
            self.stalled.send_replace(true);
            Fault::Stalled
        })
    }

    async fn silence(&self) {
        let mut heard = self.lines_heard.load(Relaxed);
        let mut beats = 0;
        while beats < if self.is_stalled() { BEATS_TO_STALL_AGAIN } else { BEATS_TO_STALL } {
            sleep(BEAT).await;
            let before = std::mem::replace(&mut heard, self.lines_heard.load(Relaxed));
            beats = if heard == before { beats + 1 } else { 0 };
            if beats > 0 && !self.is_probing.swap(true, Relaxed) {
                self.send_now(self.probe.clone());
            }
        }
    }

    pub fn is_stalled(&self) -> bool {
        *self.stalled.borrow()
    }

    pub fn stall_changes(&self) -> watch::Receiver<bool> {
        self.stalled.subscribe()
    }

    /// What is queued is still written.
    pub fn close(&self) {
        self.closed.cancel();
    }

    pub fn closed(&self) -> &CancellationToken {
        &self.closed
    }

    fn note_sign_of_life(&self) {
        self.lines_heard.fetch_add(1, Relaxed);
        self.is_probing.store(false, Relaxed);
        self.stalled.send_if_modified(std::mem::take);
    }

    fn deliver(&self, id: &Value, answer: Result<Value>) {
        let waiter = id.as_u64().and_then(|id| self.waiters.lock().remove(&id));
        if let Some(waiter) = waiter {
            waiter(answer);
        }
    }
}

/// A request that was sent. Dropping it ignores the answer.
pub struct Pending<'a> {
    peer: &'a Peer,
    id: u64,
    answer: oneshot::Receiver<Result<Value>>,
}

impl Pending<'_> {
    /// Whether the request was accepted. It waits out any stall, and does not see the link close.
    pub async fn receipt(mut self) -> Result<()> {
        (&mut self.answer).await.map_or(Ok(()), |answer| answer.map(drop))
    }

    pub async fn answer<T: DeserializeOwned>(mut self) -> Result<T, Fault> {
        let answer = tokio::select! {
            biased;
            answer = &mut self.answer => answer.map_err(|_| Fault::Closed)?,
            fault = self.peer.broken() => self.answer.try_recv().map_err(|_| fault)?,
        };
        serde_json::from_value(answer.map_err(Fault::Refused)?).map_err(|error| {
            Fault::Refused(Error::failed(format!(
                "An answer on the link has an unexpected form ({error}). Update both the \
                 positron-codex app and its Positron extension."
            )))
        })
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.peer.waiters.lock().remove(&self.id);
    }
}

/// The reading side. Answers reach their requests only while `next` is awaited.
pub struct Inbox {
    peer: Arc<Peer>,
    reader: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    line: Vec<u8>,
    writing: JoinHandle<()>,
}

impl Inbox {
    /// The next request or notification; `None` once the connection has ended. Cancel-safe.
    pub async fn next(&mut self) -> Option<RpcCall> {
        loop {
            match message::parse(&self.next_line().await?) {
                Message::Call(call) => return Some(call),
                // A connection is turned away before its first request has been read.
                Message::Answer { id: Value::Null, answer: Err(refusal) } => {
                    self.peer.deliver(&FIRST_ID.into(), Err(refusal));
                }
                Message::Answer { id, answer } => self.peer.deliver(&id, answer),
                Message::Garbled { id } => self.peer.send_now(message::parse_error(&id)),
            }
        }
    }

    async fn next_line(&mut self) -> Option<Vec<u8>> {
        let room = (MAX_MESSAGE_BYTES + 1).saturating_sub(self.line.len());
        let mut reader = (&mut self.reader).take(room as u64);
        let reading = reader.read_until(b'\n', &mut self.line);
        self.peer.closed.run_until_cancelled(reading).await?.ok()?;
        let line = std::mem::take(&mut self.line);
        if !line.ends_with(b"\n") {
            if line.len() > MAX_MESSAGE_BYTES {
                tracing::warn!("closed a link connection that sent too long a message");
                self.peer.send_now(message::failure(&Value::Null, &message::too_long()));
            }
            return None;
        }
        self.peer.note_sign_of_life();
        Some(line)
    }

    /// Closes the connection, once what is queued has been written.
    pub async fn finish(mut self) {
        self.peer.close();
        let _ = (&mut self.writing).await;
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.peer.close();
    }
}

/// A failed write does not close the connection: the reader may still find the reason.
async fn write_lines(
    mut writer: impl AsyncWrite + Unpin,
    mut lines: mpsc::Receiver<Vec<u8>>,
    closed: CancellationToken,
) {
    let writing = async {
        loop {
            let line = tokio::select! {
                biased;
                line = lines.recv() => line,
                () = closed.cancelled() => lines.try_recv().ok(),
            };
            let Some(line) = line else { return writer.flush().await };
            writer.write_all(&line).await?;
        }
    };
    let patience = async {
        closed.cancelled().await;
        sleep(FLUSH_LIMIT).await;
    };
    tokio::select! {
        _ = writing => {}
        () = patience => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::message::tests::any_json;

    proptest! {
        #[test]
        fn calls_arrive_whole_and_in_order_among_noise_however_the_stream_is_cut(
            lines in prop::collection::vec((any_json(), prop::collection::vec(0x80..=0xFF_u8, 0..9)), 0..6),
            chunk_bytes in 1..40_usize,
        ) {
            let (mut sent, mut bytes) = (Vec::new(), Vec::new());
            for (value, noise) in lines {
                let call = json!({"method": "note", "params": [value]});
                bytes.extend([noise, vec![b'\n'], message::call(None, &call).unwrap()].concat());
                sent.push(call);
            }
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            let received = runtime.unwrap().block_on(async {
                let (ours, mut theirs) = tokio::io::duplex(chunk_bytes);
                tokio::spawn(async move { theirs.write_all(&bytes).await });
                let (_peer, mut inbox) = Peer::open(ours, &json!({}));
                let mut received: Vec<Value> = Vec::new();
                while let Some(call) = inbox.next().await {
                    received.extend(call.decode());
                }
                received
            });
            prop_assert_eq!(received, sent);
        }
    }
}
