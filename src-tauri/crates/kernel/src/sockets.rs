//! The four sockets to a kernel, and the first exchange on them.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use jupyter_protocol::connection_info::Transport;
use jupyter_protocol::{ConnectionInfo, JupyterMessage, JupyterMessageContent, UnknownMessage};
use jupyter_zmq_client::{self as zmq, Connection, RawMessage, RuntimeError};
use serde_json::{Value, json};
use tokio::task::{JoinHandle, spawn_blocking};
use zeromq::{DealerSocket, Socket, SocketEvent, SocketOptions, SocketRecv, SubSocket, ZmqMessage};

use crate::gaps::Gaps;
use crate::message::Message;

const GREETING_INTERVAL: Duration = Duration::from_millis(100);
/// A message with a larger frame is verified and parsed off the thread that serves calls.
const LARGE_FRAME_BYTES: usize = 256 << 10;
const READ_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    Shell,
    Control,
    Stdin,
    IoPub,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    WrongKey,
    Disconnected,
}

pub(crate) struct Sockets {
    shell: Connection<DealerSocket>,
    control: Connection<DealerSocket>,
    stdin: Connection<DealerSocket>,
    iopub: SubSocket,
    events: futures::channel::mpsc::Receiver<SocketEvent>,
    decoding: Option<(Channel, JoinHandle<Decoded>)>,
    decoded: VecDeque<Message>,
    gaps: Gaps,
    /// A frame is a part of its socket's buffer, and a socket keeps for good a buffer that it alone
    /// holds. While we hold the frame, the socket's next read moves to a new and small one.
    large_frames: Vec<Bytes>,
}

/// `None` for a malformed message.
type Decoded = Result<Option<Vec<Message>>, Fault>;

pub(crate) struct Greeting {
    /// The content of `kernel_info_reply`.
    pub about: Value,
    /// Our request on the shell, if the kernel has not answered it: it is running something.
    pub unanswered: Option<String>,
}

impl Sockets {
    pub async fn connect(info: &ConnectionInfo) -> zmq::Result<Self> {
        let session = uuid::Uuid::new_v4().to_string();
        // A kernel sends its prompts to the identity that sent the code.
        let identity = zmq::peer_identity_for_session(&session)?;
        let options = || {
            let mut options = SocketOptions::default();
            // Reads of one size never fit in what a large frame leaves of a buffer.
            options.peer_identity(identity.clone()).read_buffer(READ_BYTES, READ_BYTES, 1);
            options
        };
        let mut iopub = SubSocket::with_options(options());
        iopub.subscribe("").await?;
        iopub.connect(&info.iopub_url()).await?;
        let dealer = async |url: String| {
            let mut socket = DealerSocket::with_options(options());
            socket.connect(&url).await.map(|()| Connection::new(socket, &info.key, &session))
        };
        let (shell, control, stdin) = tokio::try_join!(
            dealer(info.shell_url()),
            dealer(info.control_url()),
            dealer(info.stdin_url()),
        )?;
        let events = iopub.monitor();
        let (decoding, decoded, gaps, large_frames) = Default::default();
        Ok(Self { shell, control, stdin, iopub, events, decoding, decoded, gaps, large_frames })
    }

    pub fn session(&self) -> &str {
        &self.shell.session_id
    }

    /// Asks the kernel what it is, until its IOPub messages are known to reach us.
    ///
    /// With `may_be_busy` it also asks on the control channel, where ipykernel always answers.
    pub async fn greet(&mut self, may_be_busy: bool) -> Result<Greeting, Fault> {
        let (mut about, mut subscribed, mut unanswered) = (None, false, None);
        let mut again = tokio::time::interval(GREETING_INTERVAL);
        again.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut ask_control = false;
        loop {
            tokio::select! {
                received = self.receive() => {
                    let message = received?;
                    subscribed |= message.channel == Channel::IoPub;
                    if message.channel == Channel::Shell {
                        unanswered = None;
                    }
                    if message.kind() == "kernel_info_reply" {
                        about = Some(message.content);
                        ask_control = may_be_busy && unanswered.is_some();
                    }
                }
                _ = again.tick() => {
                    let request = outgoing("kernel_info_request", json!({}));
                    if unanswered.is_none() {
                        unanswered = Some(request.header.msg_id.clone());
                        ask_control = may_be_busy;
                        self.send(Channel::Shell, request).await?;
                    } else if std::mem::take(&mut ask_control) {
                        self.send(Channel::Control, request).await?;
                    }
                }
            }
            if subscribed && let Some(about) = about {
                return Ok(Greeting { about, unanswered });
            }
        }
    }

    pub async fn send(&mut self, channel: Channel, message: JupyterMessage) -> Result<(), Fault> {
        let socket = match channel {
            Channel::Control => &mut self.control,
            Channel::Stdin => &mut self.stdin,
            Channel::Shell | Channel::IoPub => &mut self.shell,
        };
        socket.send(message).await.map_err(|_| Fault::Disconnected)
    }

    /// The next well-formed message. Safe to cancel.
    pub async fn receive(&mut self) -> Result<Message, Fault> {
        loop {
            if self.decoded.len() > 1 {
                tokio::task::yield_now().await;
            }
            if let Some(message) = self.decoded.pop_front() {
                self.gaps.observe(&message);
                return Ok(Message { gaps: self.gaps.count, ..message });
            }
            let (channel, decoded) = match &mut self.decoding {
                Some((channel, decoding)) => (*channel, decoding.await.unwrap_or(Ok(None))),
                None => {
                    let (channel, frames) = self.next_frames().await?;
                    let Some(decoded) = self.decode(channel, frames) else { continue };
                    (channel, decoded)
                }
            };
            self.decoding = None;
            if let Ok(Some(messages)) = decoded {
                self.decoded = messages.into();
                continue;
            }
            let reason = if decoded.is_err() { "wrongly signed" } else { "malformed" };
            tracing::warn!(?channel, reason, "dropped a kernel message");
            self.gaps.count += u64::from(channel == Channel::IoPub);
            decoded?;
        }
    }

    async fn next_frames(&mut self) -> Result<(Channel, ZmqMessage), Fault> {
        let mut reading = pin!(async {
            loop {
                let (channel, frames) = tokio::select! {
                    frames = self.iopub.recv() => (Channel::IoPub, frames),
                    frames = self.shell.socket.recv() => (Channel::Shell, frames),
                    frames = self.control.socket.recv() => (Channel::Control, frames),
                    frames = self.stdin.socket.recv() => (Channel::Stdin, frames),
                    event = self.events.next() => match event {
                        Some(SocketEvent::Disconnected(_)) | None => return Err(Fault::Disconnected),
                        Some(_) => continue,
                    },
                };
                return frames.map(|frames| (channel, frames)).map_err(|_| Fault::Disconnected);
            }
        });
        std::future::poll_fn(|context| {
            let polled = reading.as_mut().poll(context);
            for frame in self.large_frames.extract_if(.., |frame| frame.is_unique()) {
                spawn_blocking(|| release(frame));
            }
            polled
        })
        .await
    }

    /// `None` if the message is large, and is now `decoding`.
    fn decode(&mut self, channel: Channel, frames: ZmqMessage) -> Option<Decoded> {
        let largest = frames.iter().max_by_key(|frame| frame.len()).cloned().unwrap_or_default();
        let bytes: usize = frames.iter().map(Bytes::len).sum();
        let key = self.shell.mac.clone();
        let decode = move || match RawMessage::from_multipart(frames, &key) {
            Ok(raw) => Ok(Message::parse(channel, &raw).inspect(|messages| {
                let kind = messages.first().map(Message::kind);
                tracing::trace!(?channel, kind, bytes, "kernel message");
            })),
            Err(RuntimeError::VerifyError(_)) => Err(Fault::WrongKey),
            Err(_) => Ok(None),
        };
        if largest.len() <= LARGE_FRAME_BYTES {
            return Some(decode());
        }
        self.large_frames.push(largest);
        self.decoding = Some((channel, spawn_blocking(decode)));
        None
    }
}

fn release(frame: Bytes) {
    drop(frame);
    // glibc would keep what the message's parts took.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only returns free pages to the system.
    unsafe {
        libc::malloc_trim(0);
    }
}

pub(crate) fn outgoing(kind: &str, content: Value) -> JupyterMessage {
    let content = UnknownMessage { msg_type: kind.to_owned(), content };
    JupyterMessage::new(JupyterMessageContent::UnknownMessage(content), None)
}

/// Whether anything listens at the kernel's addresses. ZeroMQ itself would wait for ever.
pub(crate) async fn is_listening(info: &ConnectionInfo) -> bool {
    for port in [info.shell_port, info.control_port, info.stdin_port, info.iopub_port] {
        let accepted = match info.transport {
            Transport::TCP => {
                tokio::net::TcpStream::connect(format!("{}:{port}", info.ip)).await.is_ok()
            }
            #[cfg(unix)]
            Transport::IPC => {
                tokio::net::UnixStream::connect(format!("{}-{port}", info.ip)).await.is_ok()
            }
            #[cfg(not(unix))]
            Transport::IPC => false,
        };
        if !accepted {
            return false;
        }
    }
    true
}
