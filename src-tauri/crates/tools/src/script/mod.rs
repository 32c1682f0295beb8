//! A session's history, cut down to the code that makes some variables, and shown to make them.

pub mod document;
pub mod draft;
mod flow;
pub mod fresh;
pub mod job;
pub mod verify;
