//! MCP on standard input and output. It writes nothing but replies.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use os::sandbox::Sandbox;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::{Map, Value};
use session::{Error, ErrorCode, Outcome, Result, ToolCall, ToolResult, ToolService};
use tokio_util::sync::CancellationToken;
use toolkit::text::cut_middle;
use toolkit::{Listing, McpServer, Schema, images};

use crate::arguments::Arguments;
use crate::config::Config;
use crate::console::Console;
use crate::output::Reply;

const INSTRUCTIONS: &str = "A private R, Python and SQL console for your own experiments. It is \
    not the user's live session: nothing here changes or blocks theirs.";
const DESCRIPTION: &str = "Run one cell in your private, persistent workbench, a process apart \
    from the user's live session. One cell runs at a time, and an error keeps earlier changes. If \
    the reply says it is still running, poll with an empty send; never send the cell again. Text \
    is cut to 8 KiB, with the rest in a file that the reply names. Plots come back as images. R \
    and Python share files, not objects; SQL sees the data frames of both. A table from \
    `from_positron` is one table in all three.";
const LONGEST_REFUSAL: usize = 4000;
const INPUT_BUFFER: usize = 8 << 10;
const CLOSE_LIMIT: Duration = Duration::from_secs(2);

pub async fn serve(config: Config, sandbox: Option<Sandbox>) -> anyhow::Result<()> {
    let schema = Arguments::schema(&config.languages);
    let listing = Arc::new(listing(&config, sandbox.is_some(), &schema));
    let console = Arc::new(Console::new(config, sandbox));
    let mut server =
        McpServer::new(listing, Arc::new(Workbench { console: console.clone(), schema }));
    // MCP Console's R package takes any notification for a fault.
    server.reports_progress = false;
    // The SDK waits for calls in flight before it reports the end of input. We must not.
    let (input, mut feed) = tokio::io::duplex(INPUT_BUFFER);
    let input_ended =
        tokio::spawn(async move { tokio::io::copy(&mut tokio::io::stdin(), &mut feed).await });
    let running = match server.serve((input, tokio::io::stdout())).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        started => {
            started.context("`serve` is for an MCP client, which starts with `initialize`")?
        }
    };
    let _ = input_ended.await;
    let _ = tokio::time::timeout(CLOSE_LIMIT, async {
        console.close().await;
        running.waiting().await
    })
    .await;
    Ok(())
}

fn listing(config: &Config, confined: bool, schema: &Schema) -> Listing {
    let Config { description, instructions, policy, .. } = config;
    let limits = match (confined, policy.read_write.is_empty(), policy.network) {
        (false, ..) => "There is no sandbox: code has all the user's permissions.",
        (_, true, false) => "Code can read files, write only in TMPDIR, and has no network.",
        (_, true, true) => "Code can read files and use the network, and write only in TMPDIR.",
        (_, false, false) => "Code can write in TMPDIR and granted folders, and has no network.",
        (_, false, true) => "Code can write in TMPDIR and granted folders, and use the network.",
    };
    let mut tool = schema.tool("send");
    let description = description.clone().unwrap_or_else(|| format!("{DESCRIPTION} {limits}"));
    (tool.title, tool.description) = (None, Some(description.into()));
    let instructions = instructions.as_deref().unwrap_or(INSTRUCTIONS).to_owned();
    Listing { name: "workbench", server: "positron-workbench", instructions, tools: vec![tool] }
}

/// Needs no dispatcher: the sandbox confines it, and only its copies go through the app's.
struct Workbench {
    console: Arc<Console>,
    schema: Schema,
}

#[async_trait]
impl ToolService for Workbench {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        let result = self.send(call.arguments, &cancel).await.unwrap_or_else(|error| {
            let message = cut_middle(&error.message, LONGEST_REFUSAL).into();
            ToolResult::new(message, Some(Outcome::Failed(error.code)))
        });
        tracing::debug!(outcome = %result.outcome, "answered");
        result
    }
}

impl Workbench {
    async fn send(
        &self,
        given: Map<String, Value>,
        cancel: &CancellationToken,
    ) -> Result<ToolResult> {
        let arguments = Arguments::read(given, &self.schema)?;
        if arguments.requirements.names_a_change()? && arguments.control.is_none() {
            // Nobody should be asked about packages that would then be refused.
            self.console.ensure_no_cell()?;
        }
        let plan = arguments.requirements.plan(self.console.workers(), cancel).await?;
        if !arguments.requirements.is_question() {
            return Ok(present(self.console.send(arguments, plan, cancel).await?).await);
        }
        if arguments.cell.is_some() || arguments.control.is_some() || !arguments.stdin.is_empty() {
            let message = "Send the `get` of `requirements` alone, without code, stdin or control.";
            return Err(Error::invalid_argument(message));
        }
        let installed = self.console.installed().await?;
        let result = ToolResult::new(installed.to_string(), Some(Outcome::Success));
        Ok(ToolResult { structured: Some(installed), ..result })
    }
}

async fn present(mut reply: Reply) -> ToolResult {
    let mut images = Vec::new();
    for image in std::mem::take(&mut reply.images) {
        match images::fit(image).await {
            Ok(image) => images.push(image),
            Err(_) => reply.add_line("[unreadable plot]"),
        }
    }
    let outcome = reply.is_error.then_some(ErrorCode::Failed).into();
    ToolResult { images, ..ToolResult::new(reply.text, Some(outcome)) }
}
