//! Jupyter kernels, started or attached, as sessions.
//!
//! [`Kernels`] is what the app uses. The workbench drives a [`Kernel`] directly.

mod ark;
mod client;
mod connection;
mod flood;
mod hidden;
mod interpreter;
#[cfg(windows)]
mod interrupt_event;
mod kernel;
mod kernel_session;
mod kernels;
mod message;
mod run;
mod sockets;
mod transcript;

pub use client::{Observer, Origin};
pub use connection::ConnectionFiles;
pub use flood::Ends;
pub use hidden::{BROWSER_PROMPT, Situation, string_literal};
pub use interpreter::Interpreter;
pub use kernel::Kernel;
pub use kernels::Kernels;
pub use message::Message;
pub use run::{Prompt, Run, Step};
