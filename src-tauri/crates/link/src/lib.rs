//! The private socket between the app, Positron windows and the command line.

mod client;
mod connection;
mod hello;
mod launch;
mod message;
mod peer;
pub mod protocol;
mod server;
mod window;

pub use client::Client;
pub use launch::connect_or_start;
pub use server::{BindError, Server};
pub use window::{Window, Windows};
