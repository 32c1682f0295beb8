//! The commands, their arguments and their help.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, ValueEnum};
use session::{Agent, Language};

const PROGRAM: &str = "positron-codex";

const EXAMPLES: &str = r#"Examples:
  positron-codex start                   Start the app in the background
  positron-codex setup --apply           Connect Codex, after showing what will change
  positron-codex serve --kernel python   Try it with no Positron
  positron-codex call positron_evaluate '{"code":"1+1"}'
  positron-codex doctor                  Find out why something does not work

POSITRON_CODEX_HOME moves the settings and all state into one folder.
The exit code is 0 for success, 1 for a failure and 2 for a usage error."#;

const CALL_EXAMPLES: &str = r#"Examples:
  positron-codex call positron_variables
  positron-codex call positron_evaluate '{"code":"1+1"}'
  positron-codex call positron_plot --images plots
  '{"code":"1+1"}' | positron-codex call positron_evaluate -    (PowerShell)"#;

const SETUP_EXAMPLES: &str = "Examples:
  positron-codex setup --apply       Do the whole set-up for Codex, after showing what will change
  positron-codex setup               Only print the command for Codex
  positron-codex setup --config      For Codex's config.toml, with the keys that show it plots
  positron-codex setup claude-code   For another agent
  positron-codex setup --workbench   For the sandboxed console, a second entry";

const SETTINGS: &str = "Settings, with their defaults:
  port = 37821                    0 picks a free one at each start
  auto_start = true               Listen when the app starts
  execution_timeout_ms = 60000    1000 to 600000
  on_timeout = interrupt          Or continue
  evaluate_returns = both         Or text, or json: the forms of an evaluated value
  max_output_characters = 24000   For a whole result; 1000 to 1000000
  access = full                   Or ask, or read-only
  require_same_user = true        Refuse other accounts on this computer
  require_token = false           Refuse HTTP calls that lack the token
  mask_secrets = true             Hide passwords and keys that the agent did not ask for
  private_data = false            Agents get no rows, and only the output that you release
  private_min_group = 10          With private data, the fewest rows that a figure may describe
  checkpoint_memory_mb = 1024     0 turns undo off
  snapshot_disk_mb = 10240        For all snapshots together; 0 allows none
  client_entry = positron         Our name in the agent's configuration
  worker_agent =                  Off; or codex, reasonix, opencode, or an ACP program's path
  worker_timeout_ms = 1800000     For each round of the worker's work
  computer_use = off              Or look, or act; macOS only
  computer_use_apps =             The apps that it may use besides Positron, with commas between
  computer_use_codex_path =       Where the ChatGPT app's codex is, if not in the usual place
  computer_use_app_path =         Where Codex Computer Use.app is, if not in the usual place

Example:
  positron-codex config set access ask";

/// Lets Codex and other agents work in your live R or Python session in Positron.
#[derive(Parser)]
#[command(name = PROGRAM, version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Subcommand,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Run the app in the foreground, with no tray icon
    Serve(Serve),
    /// Show the endpoint, windows, sessions and requests; exit 1 unless listening
    Status {
        /// Print JSON, for programs
        #[arg(long)]
        json: bool,
    },
    /// Start listening, and start the app if it is not running
    Start,
    /// Close every way to the tools, stdio included
    Stop,
    /// Stop, then start with the port that is now in the settings
    Restart,
    /// End the app and the kernels that it started; it stays off until you start it
    Quit,
    /// Add a running Jupyter kernel, which is never shut down by us
    Attach {
        /// Its notebook, or the connection file that `%connect_info` names; with none, lists the
        /// running kernels
        name: Option<PathBuf>,
    },
    /// Let go of an attached kernel, and leave it running
    Detach {
        /// As `status` shows it
        session_id: String,
    },
    /// Call one tool and print its result; exit 1 on a tool error
    #[command(after_help = CALL_EXAMPLES)]
    Call(CallArguments),
    /// Save a session's variables to disk, or bring them back; exit 1 on a tool error
    #[command(subcommand)]
    Snapshot(Snapshot),
    /// Print the code that makes the session's variables; exit 1 if one is not reproduced
    #[command(after_help = "Example:\n  positron-codex script model --verify > model.R")]
    Script(ScriptArguments),
    /// Review the worker's tasks, where there is no window
    #[command(subcommand)]
    Task(Task),
    /// Speak MCP on standard input and output, for an agent that starts us
    Stdio {
        /// Which tools to serve: session, worker or desktop [default: session]
        #[arg(long, value_name = "NAME")]
        toolset: Option<String>,
    },
    /// Add us to an agent, or print the commands that do
    #[command(after_help = SETUP_EXAMPLES)]
    Setup(Setup),
    /// Install the skill that tells an agent when to look in Positron
    #[command(subcommand)]
    Skill(Skill),
    /// Read or change a setting
    #[command(subcommand, after_help = SETTINGS)]
    Config(Config),
    /// Show or replace the token that `require_token` asks for
    #[command(subcommand)]
    Token(Token),
    /// Read waiting code or private output, then answer; needs a terminal
    Approve {
        /// As `status` shows it
        id: String,
    },
    /// Refuse waiting code, or withhold private output
    Deny {
        /// As `status` shows it
        id: String,
    },
    /// Check the set-up; the output holds none of your data
    Doctor {
        /// Print JSON, for programs
        #[arg(long)]
        json: bool,
        /// Also try every tool in your R and Python consoles, on a scratch variable
        #[arg(long)]
        live: bool,
    },
    /// Print a script that completes these commands in your shell
    #[command(after_help = "Example:\n  source <(positron-codex completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Serve {
    /// Listen on this port, whatever the settings say; 0 picks a free one
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Also start a session of its own, in this folder
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["r", "python"]).try_map(|id| id.parse::<Language>()))]
    pub kernel: Option<Language>,
    /// Started by a program, so the app may give way to one that the user starts
    #[arg(long, hide = true)]
    pub automatic: bool,
}

#[derive(Args)]
pub struct ScriptArguments {
    /// The variables to make [default: all]
    pub names: Vec<String>,
    /// A plain script, a Quarto document or a Jupyter notebook
    #[arg(long, default_value = "script", value_parser = ["script", "quarto", "notebook"])]
    pub format: String,
    /// Run it in a sandbox, and compare what it makes with the session's objects
    #[arg(long)]
    pub verify: bool,
    /// As `status` shows it [default: the current session]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(Args)]
pub struct CallArguments {
    /// Such as positron_session
    pub tool: String,
    /// The tool's arguments as a JSON object, or - to read them from standard input
    pub json: Option<String>,
    /// Save the result's images in this folder; otherwise they are only counted
    #[arg(long, value_name = "DIR")]
    pub images: Option<PathBuf>,
}

#[derive(Args)]
pub struct Setup {
    #[arg(default_value = "codex", ignore_case = true)]
    pub client: Client,
    /// Connect over standard input and output, which needs no port (default without a display)
    #[arg(long, group = "transport")]
    pub stdio: bool,
    /// Connect over HTTP (default with a display)
    #[arg(long, group = "transport")]
    pub http: bool,
    /// Add the sandboxed console, as a second entry
    #[arg(long, conflicts_with = "http")]
    pub workbench: bool,
    /// Add the `worker` or `desktop` tools, as an entry of their own [default: session]
    #[arg(long, value_name = "NAME", conflicts_with = "workbench")]
    pub toolset: Option<String>,
    /// Print the text for the agent's configuration file
    #[arg(long)]
    pub config: bool,
    /// Show what will change, ask, then edit the agent's file and install the skill
    #[arg(long, conflicts_with = "config")]
    pub apply: bool,
    /// With --apply, do not ask
    #[arg(long, short, requires = "apply")]
    pub yes: bool,
}

#[derive(clap::Subcommand)]
pub enum Snapshot {
    /// Save the variables, and print the new snapshot's id
    Save(Variables),
    /// Print the snapshots, newest first
    List,
    /// Put the saved variables into the session; this can be undone
    Restore {
        /// As `list` shows it [default: this project's newest]
        snapshot_id: Option<String>,
        #[command(flatten)]
        variables: Variables,
    },
    /// Remove a snapshot for good
    Delete {
        /// As `list` shows it
        snapshot_id: String,
    },
}

#[derive(clap::Subcommand)]
pub enum Task {
    /// Print the tasks, newest first
    List,
    /// Print a task's state, requests, evidence and diff
    Show { task_id: String },
    /// Commit the work to the task's branch
    Approve {
        task_id: String,
        /// As `show` prints it
        tree: String,
        /// What looks like a password or key in it is none
        #[arg(long)]
        no_secret: bool,
    },
    /// Ask for changes, or resume
    Steer { task_id: String, message: String },
    /// Answer the agent's request for a permission
    Respond {
        task_id: String,
        request: String,
        #[arg(value_parser = ["allow", "deny"])]
        decision: String,
    },
    /// End the task, and keep its files
    Cancel { task_id: String },
    /// Delete its worktree and evidence; a branch with a commit stays
    Remove { task_id: String },
}

#[derive(Args, Default)]
pub struct Variables {
    /// Only this variable; may be repeated
    #[arg(long = "name", value_name = "NAME")]
    pub names: Vec<String>,
    /// As `status` shows it [default: the one that an agent in this folder would get]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Skill {
    /// Write DIR/positron/SKILL.md
    Install {
        /// The default is ~/.agents/skills; Claude Code reads ~/.claude/skills
        #[arg(long)]
        dir: Option<PathBuf>,
    },
}

#[derive(clap::Subcommand)]
pub enum Config {
    /// Print a setting's value
    Get { key: String },
    /// Change a setting, and keep the rest of the file
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Print where the settings file is
    Path,
}

#[derive(clap::Subcommand)]
pub enum Token {
    /// Print the token
    Show,
    /// Replace the token; the old one stops working at once
    Rotate,
}

#[derive(Clone, Copy)]
pub struct Client(pub Agent);

impl ValueEnum for Client {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<[Client; Agent::ALL.len()]> =
            std::sync::LazyLock::new(|| Agent::ALL.map(Client));
        &*ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self.0 {
            Agent::Codex => PossibleValue::new("codex"),
            Agent::ClaudeCode => PossibleValue::new("claude-code").alias("claude"),
            Agent::Gemini => PossibleValue::new("gemini").alias("gemini-cli"),
            Agent::Cursor => PossibleValue::new("cursor"),
            Agent::Vscode => PossibleValue::new("vscode").aliases(["vs-code", "code", "copilot"]),
            Agent::Opencode => PossibleValue::new("opencode"),
            Agent::Pi => PossibleValue::new("pi"),
            Agent::ClaudeDesktop => PossibleValue::new("claude-desktop"),
        })
    }
}

pub fn completions(shell: clap_complete::Shell) -> String {
    // The generator panics if a write fails, so it must not write to a pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), PROGRAM, &mut script);
    String::from_utf8_lossy(&script).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_setting_with_its_default() {
        for key in setup::settings::keys() {
            let default = setup::settings::get(&session::Settings::default(), key).unwrap();
            assert!(SETTINGS.contains(&format!("  {key} = {default} ")), "{key}");
        }
    }
}
