//! Positron's commands for agents.

mod catalogue;
mod running;

pub use self::catalogue::{Page, acts_on_foreground, is_read_only, loss};
pub use self::running::{CommandReport, Commands};
