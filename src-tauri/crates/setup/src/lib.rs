//! Everything between installing the app and a working agent: the settings, the token, the texts
//! that register us with an agent, the skill, and the checks of a set-up.

mod agent_files;
pub mod app_server;
pub mod apply;
pub mod doctor;
pub mod extension;
mod files;
mod programs;
mod proxy;
mod registration;
pub mod settings;
pub mod skill;
pub mod token;

pub use os::Shell;
pub use programs::run as run_program;
pub use proxy::Proxy;
pub use registration::{
    CODEX_RECOMMENDED_KEYS, NoEndpoint, Registration, Transport, endpoint, prefers_http,
    usable_endpoint,
};
