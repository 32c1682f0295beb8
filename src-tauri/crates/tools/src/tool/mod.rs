//! The tools, one file each.

pub mod allow_install;
pub mod command;
pub mod console_history;
pub mod context;
pub mod copy_objects;
pub mod evaluate;
pub mod execute;
pub mod help;
pub mod interrupt;
pub mod notebook;
pub mod notebook_edit;
pub mod output;
pub mod plot;
pub mod script;
pub mod session_info;
pub mod snapshot;
pub mod stack;
pub mod table_query;
pub mod table_summary;
pub mod undo;
pub mod variables;
pub mod view;
