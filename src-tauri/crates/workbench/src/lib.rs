//! The agent's private, sandboxed console: R, Python and SQL behind one MCP tool, `send`.

mod arguments;
mod cell;
mod command_line;
mod config;
mod console;
mod from_positron;
mod language;
mod output;
mod packages;
mod requirements;
mod server;
mod shared;
mod sql;
mod tables;
mod workers;

pub use command_line::main;
