//! Results go to standard output and messages to standard error. Neither panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;

pub fn result(text: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout().lock(), "{text}") {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("Cannot write the result"),
    }
}

/// Says nothing if the message is empty.
pub fn tell(message: impl AsRef<str>) {
    if !message.as_ref().is_empty() {
        let _ = writeln!(io::stderr().lock(), "{}", message.as_ref());
    }
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| tell(format!("warning: {warning}")));
}

/// Names come from folders and from other programs, and must not steer the terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
