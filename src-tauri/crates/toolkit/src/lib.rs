//! What any set of MCP tools needs.

mod agent_folders;
pub mod budget;
mod call;
mod dispatcher;
pub mod displays;
pub mod images;
mod mcp;
pub mod plots;
mod privacy;
mod recorder;
mod regex;
mod release;
mod schema;
pub mod screen;
mod secrets;
pub mod text;
mod tool;
mod toolset;
pub mod traceback;

pub use call::Call;
pub use dispatcher::Dispatcher;
pub use mcp::McpServer;
pub use privacy::SafeFields;
pub use recorder::Recorder;
pub use schema::{Schema, default};
pub use secrets::{NamedValue, is_secret_column, masked_text, secrets_in_row, whole_secret};
pub use text::HeadTail;
pub use tool::{Answer, Changes, Context, Leave, NoArguments, Note, Proposal, Reads};
pub use toolset::{Listing, Toolset, typed};
