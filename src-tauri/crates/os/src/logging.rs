//! The log: events only. At no level does it hold code, arguments or values.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::{Home, LineFile, create_private_folder};

const LOG_VARIABLE: &str = "POSITRON_CODEX_LOG";
const MAX_BYTES: u64 = 1 << 20;
/// How the names of all our crates start. Libraries are kept out, because they log payloads. For
/// the same reason the variable takes a level, and no filter.
const OUR_TARGETS: &str = "positron_codex";

/// Sends this process's log to a file in the host folder. If that cannot be written, we go on.
pub fn init_logging(home: &Home, file_name: &str) {
    init(home, file_name, LevelFilter::INFO);
}

/// As [`init_logging`], for a program that leaves no file unless a level is set.
pub fn init_logging_if_asked(home: &Home, file_name: &str) {
    init(home, file_name, LevelFilter::OFF);
}

fn init(home: &Home, file_name: &str, default: LevelFilter) {
    let asked = std::env::var(LOG_VARIABLE).unwrap_or_default();
    let asked = if asked.trim().is_empty() { Ok(default) } else { asked.trim().parse() };
    let level = *asked.as_ref().unwrap_or(&LevelFilter::INFO);
    if level == LevelFilter::OFF {
        return;
    }
    let _ = create_private_folder(&home.host_folder());
    let path = home.host_folder().join(file_name);
    let _ = tracing_subscriber::registry()
        .with(Targets::new().with_target(OUR_TARGETS, level))
        .with(
            tracing_subscriber::fmt::layer()
                .with_ansi(false)
                .log_internal_errors(false)
                // Opened for each line, as several workbenches share one file and any may rotate it.
                .with_writer(move || LineFile::new(path.clone(), MAX_BYTES)),
        )
        .try_init();
    if asked.is_err() {
        tracing::warn!(
            "{LOG_VARIABLE} must be off, error, warn, info, debug or trace. Using info."
        );
    }
}
