//! Command lines for a person to paste.

/// PowerShell takes the curly ones for `'` too.
const POWERSHELL_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    pub const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    /// Runs `program` with exactly these arguments, whatever they hold.
    pub fn command(self, program: &str, arguments: &[impl AsRef<str>]) -> String {
        let mut line = self.quote(program);
        if self == Self::PowerShell && line != program {
            line.insert_str(0, "& ");
        }
        for argument in arguments {
            line.push(' ');
            line.push_str(&self.quote(argument.as_ref()));
        }
        line
    }

    /// Where a person runs its commands.
    pub fn place(self) -> &'static str {
        match self {
            Self::Posix => "a terminal",
            Self::PowerShell => "PowerShell",
        }
    }

    pub fn quote(self, word: &str) -> String {
        if self.is_plain(word) {
            return word.to_owned();
        }
        let inner = match self {
            Self::Posix => word.replace('\'', r"'\''"),
            Self::PowerShell => POWERSHELL_QUOTES.iter().fold(word.to_owned(), |word, quote| {
                word.replace(*quote, &String::from_iter([quote, quote]))
            }),
        };
        format!("'{inner}'")
    }

    fn is_plain(self, word: &str) -> bool {
        let is_made_of = |marks: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        match self {
            Self::Posix => is_made_of("-_./:"),
            // A script, such as npm's `codex.ps1`, never sees a bare `--`, and gets a word that
            // looks like a number as that number.
            Self::PowerShell => match word.strip_prefix("--") {
                Some(option) => !option.is_empty() && is_made_of("-"),
                None => word.starts_with(|c: char| c.is_ascii_alphabetic()) && is_made_of("-_./:"),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powershell_calls_a_quoted_program_and_doubles_every_kind_of_quote() {
        let line = Shell::PowerShell.command(r"C:\O'Neil’s $x\a.exe", &["--", "--dir", "1e3"]);
        assert_eq!(line, r"& 'C:\O''Neil’’s $x\a.exe' '--' --dir '1e3'");
    }
}
