//! Notices lost output. ZeroMQ drops what IOPub sends once a reader is 1,000 messages behind.
//!
//! ipykernel numbers its messages, so a loss shows as a jump. Ark does not, but queues far more.

use crate::message::Message;
use crate::sockets::Channel;

/// Replies take numbers too, and those to other front ends never reach us.
const MAX_HARMLESS_JUMP: u64 = 4;
/// A jump after fewer messages than this is no overflow: prompts and display hooks take numbers.
const MIN_BACKLOG: u64 = 256;

#[derive(Default)]
pub(crate) struct Gaps {
    pub count: u64,
    /// What the kernel's ids begin with. Its forked children number their own.
    sender: String,
    highest: u64,
    messages_in_request: u64,
}

impl Gaps {
    pub fn observe(&mut self, message: &Message) {
        let Some((sender, number)) = message.header.msg_id.rsplit_once('_') else { return };
        if message.kind() == "kernel_info_reply" {
            sender.clone_into(&mut self.sender);
        }
        if message.channel != Channel::IoPub {
            return;
        }
        self.messages_in_request += 1;
        let Some(number) = number.parse::<u64>().ok().filter(|_| sender == self.sender) else {
            return;
        };
        let jump = number.saturating_sub(self.highest);
        if jump > MAX_HARMLESS_JUMP && self.messages_in_request > MIN_BACKLOG {
            tracing::warn!(messages = jump - 1, "the kernel dropped messages on IOPub");
            self.count += 1;
        }
        self.highest += jump;
        if message.kind() == "execute_input" {
            self.messages_in_request = 0;
        }
    }
}
