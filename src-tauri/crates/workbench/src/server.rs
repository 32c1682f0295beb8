//! MCP on standard input and output. It writes nothing but replies.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use os::sandbox::Sandbox;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value, json};
use session::{Error, Result, VERSION};
use tokio_util::sync::CancellationToken;
use toolkit::text::cut_middle;

use crate::arguments::{Arguments, properties};
use crate::config::Config;
use crate::console::Console;
use crate::output::Reply;

const TOOL: &str = "send";
const INSTRUCTIONS: &str = "A private R, Python and SQL console for your own experiments. It is \
    not the user's live session: nothing here changes or blocks theirs.";
const DESCRIPTION: &str = "Run one cell in your private, persistent workbench, a process apart \
    from the user's live session. One cell runs at a time, and an error keeps earlier changes. If \
    the reply says it is still running, poll with an empty send; never send the cell again. Text \
    is cut to 8 KiB, with the rest in a file that the reply names. Plots come back as images. R \
    and Python share files, not objects; SQL sees the data frames of both.";
const LONGEST_REFUSAL: usize = 4000;
const INPUT_BUFFER: usize = 8 << 10;
const CLOSE_LIMIT: Duration = Duration::from_secs(2);

pub async fn serve(config: Config, sandbox: Option<Sandbox>) -> anyhow::Result<()> {
    let console = Arc::new(Console::new(config, sandbox));
    // The SDK waits for calls in flight before it reports the end of input. We must not.
    let (input, mut feed) = tokio::io::duplex(INPUT_BUFFER);
    let input_ended =
        tokio::spawn(async move { tokio::io::copy(&mut tokio::io::stdin(), &mut feed).await });
    let running = match Server(console.clone()).serve((input, tokio::io::stdout())).await {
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

struct Server(Arc<Console>);

impl Server {
    fn config(&self) -> &Config {
        &self.0.workers().config
    }

    fn tool(&self) -> Result<Tool, serde_json::Error> {
        let Config { description, languages, policy, .. } = self.config();
        let confined = self.0.workers().is_sandboxed();
        let limits = match (confined, policy.read_write.is_empty(), policy.network) {
            (false, ..) => "There is no sandbox: code has all the user's permissions.",
            (_, true, false) => "Code can read files, write only in TMPDIR, and has no network.",
            (_, true, true) => "Code can read files and use the network, and write only in TMPDIR.",
            (_, false, false) => {
                "Code can write in TMPDIR and granted folders, and has no network."
            }
            (_, false, true) => {
                "Code can write in TMPDIR and granted folders, and use the network."
            }
        };
        serde_json::from_value(json!({
            "name": TOOL,
            "description": description.clone().unwrap_or_else(|| format!("{DESCRIPTION} {limits}")),
            "inputSchema": {
                "type": "object",
                "properties": properties(languages),
                "additionalProperties": false,
            },
        }))
    }

    async fn send(
        &self,
        given: &Map<String, Value>,
        cancel: &CancellationToken,
    ) -> Result<CallToolResult> {
        let arguments = Arguments::read(given, &self.config().languages)?;
        arguments.requirements.refuse_changes(self.0.workers()).await?;
        if !arguments.requirements.is_question() {
            return Ok(present(self.0.send(arguments, cancel).await?).await);
        }
        if arguments.cell.is_some() || arguments.control.is_some() || !arguments.stdin.is_empty() {
            let message = "Send the `get` of `requirements` alone, without code, stdin or control.";
            return Err(Error::invalid_argument(message));
        }
        Ok(CallToolResult::structured(self.0.installed().await?))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("positron-workbench", VERSION))
            .with_instructions(self.config().instructions.as_deref().unwrap_or(INSTRUCTIONS))
    }

    async fn list_tools(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool =
            self.tool().map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != TOOL {
            return Err(ErrorData::invalid_params("The only tool is `send`.", None));
        }
        let result = self.send(&request.arguments.unwrap_or_default(), &context.ct).await;
        let refusal = |error: Error| {
            CallToolResult::error(vec![ContentBlock::text(cut_middle(
                &error.message,
                LONGEST_REFUSAL,
            ))])
        };
        Ok(result.unwrap_or_else(refusal).into())
    }
}

async fn present(mut reply: Reply) -> CallToolResult {
    let mut images = Vec::new();
    for image in std::mem::take(&mut reply.images) {
        match tokio::task::spawn_blocking(move || tools::fit_image(&image)).await {
            Ok(Ok(image)) => images.push(ContentBlock::image(image.data, image.mime_type)),
            _ => reply.add_line("[unreadable plot]"),
        }
    }
    let text = (!reply.text.is_empty()).then(|| ContentBlock::text(reply.text));
    let content = text.into_iter().chain(images).collect();
    if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}
