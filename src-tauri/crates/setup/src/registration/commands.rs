//! Each agent's own command for adding a server. Running it again updates the entry.

use os::HOME_VARIABLE;
use serde_json::Value;
use session::Agent;

use super::{Address, Server, config};
use crate::Shell;

/// `None` if the agent has no command that works in this shell.
pub(super) fn text(agent: Agent, server: &Server, shell: Shell) -> Option<String> {
    match agent {
        Agent::Codex => Some(codex(server, shell)),
        Agent::ClaudeCode => Some(claude_code(server, shell)),
        Agent::Gemini => Some(shell.command("gemini", &add_with_scope(server))),
        Agent::Pi => Some(shell.command("pi", &add(server, &["--exposure", "direct"]))),
        // On Windows `code` is a batch file, and the quotes of JSON do not survive the way there.
        Agent::Vscode => (shell == Shell::Posix).then(|| vscode(server, shell)),
        // Version 2 of opencode needs a `--global` that version 1 does not have.
        Agent::Opencode | Agent::Cursor | Agent::ClaudeDesktop => None,
    }
}

fn codex(server: &Server, shell: Shell) -> String {
    let Address::Http { url, authorization: Some(authorization) } = &server.address else {
        return shell.command("codex", &add(server, &[]));
    };
    // `codex mcp add` takes a token only as the name of a variable, and the tools silently vanish
    // wherever that is unset. So the header is appended to the file. `remove` comes first, because
    // `add` keeps an inline table inline, and TOML allows no addition to one.
    let name = &server.name;
    let remove = shell.command("codex", &["mcp", "remove", name]);
    let add = shell.command("codex", &["mcp", "add", name, "--url", url]);
    let table = shell.quote(&format!("[mcp_servers.{name}.http_headers]"));
    let header = shell.quote(&format!("Authorization = \"{authorization}\""));
    match shell {
        Shell::Posix => format!(
            "{remove}\n{add} &&\nprintf '\\n%s\\n%s\\n' {table} {header} \
             >> \"${{CODEX_HOME:-$HOME/.codex}}/config.toml\""
        ),
        Shell::PowerShell => format!(
            "{remove}\n{add}; if ($? -and -not $LASTEXITCODE) {{ Add-Content -Value '', {table}, \
             {header} -LiteralPath (Join-Path $(if ($env:CODEX_HOME) {{ $env:CODEX_HOME }} \
             else {{ Join-Path $HOME .codex }}) config.toml) }}"
        ),
    }
}

/// Its `add` refuses a name that exists, and its `remove` complains of one that does not.
fn claude_code(server: &Server, shell: Shell) -> String {
    let remove = shell.command("claude", &["mcp", "remove", "--scope", "user", &server.name]);
    let nowhere = if shell == Shell::Posix { "/dev/null" } else { "$null" };
    format!("{remove} 2>{nowhere}\n{}", shell.command("claude", &add_with_scope(server)))
}

fn vscode(server: &Server, shell: Shell) -> String {
    let mut entry = config::entry(Agent::Vscode, server).0;
    entry.shift_insert(0, "name".to_owned(), server.name.as_str().into());
    shell.command("code", &["--add-mcp", &Value::Object(entry).to_string()])
}

/// The form of Codex and Pi.
fn add(server: &Server, options: &[&str]) -> Vec<String> {
    let mut words = owned(&[&["mcp", "add", &server.name], options].concat());
    match &server.address {
        Address::Http { url, authorization } => {
            words.extend(owned(&["--url", url]));
            words.extend(option("--header", "Authorization=", authorization));
        }
        Address::Program { program, arguments, home } => {
            words.extend(option("--env", &format!("{HOME_VARIABLE}="), home));
            words.extend(owned(&["--", program]));
            words.extend_from_slice(arguments);
        }
    }
    words
}

/// The form of Claude Code and Gemini CLI. `--env` and `--header` swallow the words after them,
/// so they are followed by another option or by nothing.
fn add_with_scope(server: &Server) -> Vec<String> {
    let mut words = owned(&["mcp", "add"]);
    match &server.address {
        Address::Http { url, authorization } => {
            words.extend(owned(&["--transport", "http", "--scope", "user", &server.name, url]));
            words.extend(option("--header", "Authorization: ", authorization));
        }
        Address::Program { program, arguments, home } => {
            words.extend(option("--env", &format!("{HOME_VARIABLE}="), home));
            words.extend(owned(&["--scope", "user", &server.name, program]));
            // Or the agent would take `--toolset` for an option of its own.
            words.extend((arguments.len() > 1).then(|| "--".to_owned()));
            words.extend_from_slice(arguments);
        }
    }
    words
}

fn option(name: &str, prefix: &str, value: &Option<String>) -> Vec<String> {
    value.iter().flat_map(|value| [name.to_owned(), format!("{prefix}{value}")]).collect()
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}
