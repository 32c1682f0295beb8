//! Jupyter kernels, started or attached, as sessions.
//!
//! [`Kernels`] is what the app uses. The workbench drives a [`Kernel`] directly.

mod ark;
mod client;
mod connection;
mod debugger;
mod execution;
mod gaps;
mod hidden;
mod history;
mod interpreter;
mod interrupt;
#[cfg(windows)]
mod interrupt_event;
mod jupyter;
mod kernel;
mod kernel_session;
mod kernels;
mod message;
mod saved_notebook;
mod sockets;
mod viewer;

pub use client::{Observer, Origin};
pub use connection::ConnectionFiles;
pub use execution::{Execution, Prompt, Step};
pub use hidden::{BROWSER_PROMPT, Situation, string_literal};
pub use interpreter::Interpreter;
pub use jupyter::{find_connection_file, list_kernels, running_kernels, runtime_folder};
pub use kernel::Kernel;
pub use kernels::Kernels;
pub use message::Message;
