//! The four sockets to a kernel, and the first exchange on them.

use std::time::Duration;

use futures::StreamExt;
use jupyter_protocol::connection_info::Transport;
use jupyter_protocol::{ConnectionInfo, JupyterMessage, JupyterMessageContent, UnknownMessage};
use jupyter_zmq_client::{self as zmq, Connection, RawMessage, RuntimeError};
use serde_json::{Value, json};
use zeromq::{DealerSocket, Socket, SocketEvent, SocketRecv, SubSocket};

use crate::message::Message;

const GREETING_INTERVAL: Duration = Duration::from_millis(100);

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
    iopub: Connection<SubSocket>,
    events: futures::channel::mpsc::Receiver<SocketEvent>,
}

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
        let mut iopub = zmq::create_client_iopub_connection(info, "", &session).await?;
        let events = broadcast.socket.monitor();
        let (shell, control, stdin) = tokio::try_join!(
            zmq::create_client_shell_connection_with_identity(info, &session, identity.clone()),
            zmq::create_client_control_connection(info, &session),
            zmq::create_client_stdin_connection_with_identity(info, &session, identity),
        )?;
        Ok(Self { shell, control, stdin, iopub, events })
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
                    let (channel, message) = received?;
                    subscribed |= channel == Channel::IoPub;
                    if channel == Channel::Shell {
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
    pub async fn receive(&mut self) -> Result<(Channel, Message), Fault> {
        loop {
            let (channel, frames) = tokio::select! {
                frames = self.iopub.socket.recv() => (Channel::IoPub, frames),
                frames = self.shell.socket.recv() => (Channel::Shell, frames),
                frames = self.control.socket.recv() => (Channel::Control, frames),
                frames = self.stdin.socket.recv() => (Channel::Stdin, frames),
                event = self.events.next() => match event {
                    Some(SocketEvent::Disconnected(_)) | None => return Err(Fault::Disconnected),
                    Some(_) => continue,
                },
            };
            let frames = frames.map_err(|_| Fault::Disconnected)?;
            match RawMessage::from_multipart(frames, &self.shell.mac) {
                Ok(raw) => match Message::parse(&raw) {
                    Some(message) => return Ok((channel, message)),
                    None => tracing::debug!("dropped a kernel message that is not JSON"),
                },
                Err(RuntimeError::VerifyError(_)) => return Err(Fault::WrongKey),
                Err(_) => tracing::debug!("dropped a malformed kernel message"),
            }
        }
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
