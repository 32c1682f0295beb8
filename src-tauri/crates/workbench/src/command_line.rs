//! `positron-workbench`. Its arguments are those of `mcp-console`, which it can stand in for.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand, ValueEnum};
use os::sandbox::{Policy, Sandbox};

use crate::config::{Config, Sources};
use crate::packages::relay;
use crate::server;

#[derive(Parser)]
#[command(
    name = "positron-workbench",
    version,
    about = "A private, sandboxed R, Python and SQL console for an agent",
    after_help = "Examples:
  codex mcp add positron-workbench -- positron-workbench serve
  positron-workbench serve --writable-root results
  positron-workbench config resolve"
)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP on standard input and output
    Serve {
        /// Run code with all your permissions
        #[arg(long)]
        no_sandbox: bool,
        /// Let code write to this folder too; may be repeated
        #[arg(long, value_name = "PATH")]
        writable_root: Vec<PathBuf>,
    },
    /// Inspect the configuration
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Exit 0 if the sandbox can be enforced here
    #[command(hide = true)]
    Check,
    /// Run an installer, and relay its connections from a port to a socket
    #[command(hide = true)]
    Relay {
        port: u16,
        socket: String,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Check the configuration and print what it sets, all layers merged
    Resolve {
        #[arg(long, value_enum, default_value = "yaml")]
        format: Format,
        /// Check it for `serve --no-sandbox`
        #[arg(long)]
        no_sandbox: bool,
        // Defaults are never printed: MCP Console's R package would have to know each of ours.
        #[arg(long, hide = true)]
        full: bool,
        #[arg(long, hide = true)]
        prune: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub fn main() -> ExitCode {
    match run(CommandLine::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn find_sandbox(policy: &Policy) -> session::Result<Sandbox> {
    Sandbox::find(policy).map_err(|mut error| {
        if error.code == session::ErrorCode::Unsupported {
            error.message += " To run code with all your permissions instead, use \
                              `positron-workbench serve --no-sandbox`.";
        }
        error
    })
}

fn run(CommandLine { command, sources }: CommandLine) -> anyhow::Result<()> {
    let project = std::env::current_dir().context("The working directory cannot be read")?;
    match command {
        Command::Check => Ok(find_sandbox(&Policy::default()).map(drop)?),
        Command::Relay { port, socket, command } => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(relay::run(port, socket, command))
        }
        Command::Config(ConfigCommand::Resolve { format, no_sandbox, .. }) => {
            let layers = sources.load(&project)?;
            Config::new(&layers, project, !no_sandbox)?;
            let text = match format {
                Format::Json => serde_json::to_string_pretty(&layers.merged)?,
                Format::Yaml => serde_saphyr::to_string(&layers.merged)?,
            };
            Ok(writeln!(std::io::stdout(), "{}", text.trim_end())?)
        }
        Command::Serve { no_sandbox, writable_root } => {
            if let Ok(home) = os::Home::locate() {
                os::init_logging_if_asked(&home, "workbench.log");
            }
            // Each line then says which workbench wrote it.
            let _span = tracing::error_span!("workbench", pid = std::process::id()).entered();
            tracing::info!(version = session::VERSION, sandbox = !no_sandbox, "starting");
            let mut config = Config::new(&sources.load(&project)?, project, !no_sandbox)?;
            let roots = writable_root.iter().map(|root| config.project.join(root));
            config.policy.read_write.extend(roots);
            let sandbox = if no_sandbox { None } else { Some(find_sandbox(&config.policy)?) };
            // One thread: it keeps an unused server small, and bubblewrap dies with the thread
            // that started it.
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let served = runtime.block_on(server::serve(config, sandbox));
            runtime.shutdown_background();
            tracing::info!("exiting");
            served
        }
    }
}
