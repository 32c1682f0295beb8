//! One task owns a kernel's sockets. It sorts what arrives by request, and knows who is running code.

use std::collections::HashMap;

use jupyter_protocol::JupyterMessage;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::message::Message;
use crate::sockets::{Channel, Fault, Sockets, outgoing};

const MESSAGES_IN_FLIGHT: usize = 16;
/// Another front end's subshells can run side by side, but not this many.
const MAX_OTHER_RUNS: usize = 64;

/// Sees every IOPub message, before the request that it belongs to does.
pub type Observer = Box<dyn FnMut(&Message, Origin) + Send>;

/// Who caused a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A visible run of ours.
    Ours,
    /// A request of ours that nobody is meant to see.
    Hidden,
    /// Another front end, or code that went on after its run had ended.
    Other,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct KernelState {
    pub ours: bool,
    pub hidden: bool,
    pub others: bool,
    /// How many runs have begun, hidden ones aside.
    pub runs: u64,
    pub runs_by_others: u64,
    pub ended: bool,
}

impl KernelState {
    pub fn is_busy(&self) -> bool {
        self.ours || self.hidden || self.others
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    commands: mpsc::UnboundedSender<Command>,
    pub state: watch::Receiver<KernelState>,
    /// Cancel it to hang up.
    pub closed: CancellationToken,
}

/// The messages that one request causes. They end when the kernel does.
pub(crate) struct Request {
    pub id: String,
    pub messages: mpsc::Receiver<Message>,
}

enum Command {
    Request { message: JupyterMessage, origin: Origin, messages: mpsc::Sender<Message> },
    Send { channel: Channel, message: JupyterMessage },
    Interrupt { request_id: String, message: JupyterMessage },
    Barrier { request_id: String },
    Control { message: JupyterMessage, reply: oneshot::Sender<Value> },
}

/// Interrupts the kernel where a message cannot. False if it does not apply.
pub(crate) type Interrupter = Box<dyn Fn() -> bool + Send>;

impl Client {
    pub fn spawn(
        sockets: Sockets,
        unanswered: Option<String>,
        observer: Observer,
        interrupter: Interrupter,
    ) -> Self {
        let (commands, inbox) = mpsc::unbounded_channel();
        let now = KernelState { others: unanswered.is_some(), ..KernelState::default() };
        let (publisher, state) = watch::channel(now);
        let unfinished = unanswered.into_iter().map(|id| (id, Origin::Other)).collect();
        let listeners = HashMap::new();
        let pump = Pump {
            sockets,
            observer,
            interrupter,
            unanswered_interrupt: None,
            listeners,
            control_replies: HashMap::new(),
            unfinished,
            now,
            publisher,
        };
        let closed = CancellationToken::new();
        tokio::spawn(pump.run(inbox, closed.clone()));
        Self { commands, state, closed }
    }

    pub fn request(&self, kind: &str, content: Value, origin: Origin) -> Request {
        let message = outgoing(kind, content);
        let id = message.header.msg_id.clone();
        let (sender, messages) = mpsc::channel(MESSAGES_IN_FLIGHT);
        self.command(Command::Request { message, origin, messages: sender });
        Request { id, messages }
    }

    /// Gives the reply's content. The shell is not involved, so this makes nothing busy.
    pub fn ask_control(&self, kind: &str, content: Value) -> oneshot::Receiver<Value> {
        let (reply, answer) = oneshot::channel();
        self.command(Command::Control { message: outgoing(kind, content), reply });
        answer
    }

    pub fn send(&self, channel: Channel, message: JupyterMessage) {
        self.command(Command::Send { channel, message });
    }

    /// Does nothing once the request has finished, as the kernel may be on to another's code.
    pub fn interrupt(&self, request: &Request, message: JupyterMessage) {
        self.command(Command::Interrupt { request_id: request.id.clone(), message });
    }

    /// Sends a `kernel_info_request`, whose messages `request` gets too. On each channel they come
    /// after all that `request` will ever get there.
    pub fn send_barrier(&self, request: &Request) {
        self.command(Command::Barrier { request_id: request.id.clone() });
    }

    pub fn now(&self) -> KernelState {
        *self.state.borrow()
    }

    /// Returns when `condition` holds or the kernel has ended.
    pub async fn until(&self, condition: impl Fn(&KernelState) -> bool) {
        let _ = self.state.clone().wait_for(|now| now.ended || condition(now)).await;
    }

    fn command(&self, command: Command) {
        // Once the kernel has ended, dropping the command closes its request.
        let _ = self.commands.send(command);
    }
}

struct Pump {
    sockets: Sockets,
    observer: Observer,
    interrupter: Interrupter,
    /// The request that it was for. A stalled ipykernel would get several at once, and can die of it.
    unanswered_interrupt: Option<String>,
    listeners: HashMap<String, (Origin, mpsc::Sender<Message>)>,
    control_replies: HashMap<String, oneshot::Sender<Value>>,
    unfinished: HashMap<String, Origin>,
    now: KernelState,
    publisher: watch::Sender<KernelState>,
}

impl Pump {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Command>, closed: CancellationToken) {
        closed.run_until_cancelled(self.relay(&mut inbox)).await;
        self.unfinished.clear();
        self.now.ended = true;
        self.publish();
    }

    async fn relay(&mut self, inbox: &mut mpsc::UnboundedReceiver<Command>) {
        loop {
            tokio::select! {
                biased;
                command = inbox.recv() => {
                    let Some(command) = command else { return };
                    if self.obey(command).await.is_err() {
                        return;
                    }
                }
                received = self.sockets.receive() => match received {
                    Ok(message) => self.deliver(message).await,
                    Err(Fault::WrongKey) => {}
                    Err(Fault::Disconnected) => return,
                },
            }
        }
    }

    async fn obey(&mut self, command: Command) -> Result<(), Fault> {
        match command {
            Command::Request { message, origin, messages } => {
                self.request(message, origin, messages).await
            }
            Command::Barrier { request_id } => {
                let Some((_, messages)) = self.listeners.get(&request_id) else { return Ok(()) };
                let message = outgoing("kernel_info_request", json!({}));
                self.request(message, Origin::Hidden, messages.clone()).await
            }
            Command::Control { message, reply } => {
                self.control_replies.retain(|_, reply| !reply.is_closed());
                self.control_replies.insert(message.header.msg_id.clone(), reply);
                self.sockets.send(Channel::Control, message).await
            }
            Command::Send { channel, message } => self.sockets.send(channel, message).await,
            Command::Interrupt { request_id, message } => {
                if !self.unfinished.contains_key(&request_id)
                    || self.unanswered_interrupt.as_ref() == Some(&request_id)
                    || (self.interrupter)()
                {
                    return Ok(());
                }
                self.unanswered_interrupt = Some(request_id);
                self.sockets.send(Channel::Control, message).await
            }
        }
    }

    async fn request(
        &mut self,
        message: JupyterMessage,
        origin: Origin,
        messages: mpsc::Sender<Message>,
    ) -> Result<(), Fault> {
        let id = &message.header.msg_id;
        self.listeners.retain(|_, (_, listener)| !listener.is_closed());
        self.listeners.insert(id.clone(), (origin, messages));
        self.unfinished.insert(id.clone(), origin);
        self.publish();
        self.sockets.send(Channel::Shell, message).await
    }

    async fn deliver(&mut self, message: Message) {
        if message.channel == Channel::Control
            && let Some(reply) = self.control_replies.remove(&message.parent.msg_id)
        {
            return drop(reply.send(message.content));
        }
        let listener = self.listeners.get(&message.parent.msg_id);
        let listener = listener.filter(|(_, listener)| !listener.is_closed()).cloned();
        let origin = listener.as_ref().map_or(Origin::Other, |(origin, _)| *origin);
        if message.kind() == "interrupt_reply" {
            self.unanswered_interrupt = None;
        }
        if message.channel == Channel::IoPub {
            (self.observer)(&message, origin);
        }
        if message.channel == Channel::Shell || message.is_status("idle") {
            self.unfinished.remove(&message.parent.msg_id);
        } else if message.is_status("busy") {
            self.note_start(&message, origin);
        }
        self.publish();
        if let Some((_, listener)) = listener {
            // Waiting here is what keeps a flood out of our memory.
            let _ = listener.send(message).await;
        }
    }

    fn note_start(&mut self, message: &Message, origin: Origin) {
        let request = &message.parent;
        if request.session == self.sockets.session() {
            self.now.runs += u64::from(origin == Origin::Ours);
            // The shell does one thing at a time, so this also mends an `idle` lost in a flood.
            if self.listeners.contains_key(&request.msg_id) {
                self.unfinished.retain(|_, origin| *origin != Origin::Other);
            }
        } else if request.msg_type == "execute_request" {
            self.now.runs += 1;
            self.now.runs_by_others += 1;
            if self.unfinished.len() < MAX_OTHER_RUNS {
                self.unfinished.insert(request.msg_id.clone(), Origin::Other);
            }
        }
    }

    fn publish(&mut self) {
        let any = |wanted| self.unfinished.values().any(|origin| *origin == wanted);
        self.now.ours = any(Origin::Ours);
        self.now.hidden = any(Origin::Hidden);
        self.now.others = any(Origin::Other);
        self.publisher.send_if_modified(|old| std::mem::replace(old, self.now) != self.now);
    }
}
