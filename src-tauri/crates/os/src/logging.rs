//! The log: lifecycle events only, never code, arguments or values.

use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::{Home, LineFile, create_private_folder};

const MAX_BYTES: u64 = 1 << 20;
/// How the names of all our crates start. Libraries are kept out, because they log payloads.
const OUR_TARGETS: &str = "positron_codex";

/// Sends this process's log to a file in the host folder. If that cannot be written, we go on.
pub fn init_logging(home: &Home, file_name: &str) {
    let _ = create_private_folder(&home.host_folder());
    let file = LineFile::new(home.host_folder().join(file_name), MAX_BYTES);
    let _ = tracing_subscriber::registry()
        .with(Targets::new().with_target(OUR_TARGETS, Level::INFO))
        .with(
            tracing_subscriber::fmt::layer()
                .with_ansi(false)
                .log_internal_errors(false)
                .with_writer(Mutex::new(file)),
        )
        .try_init();
}
