//! The link over its real socket, with a scripted window and a scripted app at the far ends.

#![allow(clippy::unwrap_used)]

mod client;
#[cfg(unix)]
mod permissions;
#[cfg(windows)]
mod pipe;
mod server;
mod sessions;
mod support;
mod windows;
