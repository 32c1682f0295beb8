//! `positron-codex stdio`: MCP on standard input and output, relayed over the link.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use os::Home;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use session::{Error, ErrorCode, ToolCall, ToolResult, ToolService};
use tokio_util::sync::CancellationToken;
use toolkit::McpServer;

/// Lists the tools itself, so it needs the app only at the first call. Ends with its input.
pub async fn run(home: Home, toolset: Option<&str>) -> anyhow::Result<()> {
    let mut server = McpServer::new(hub::listing(toolset)?, Arc::new(Relay { home }));
    server.folder = std::env::current_dir().ok();
    let running = match server.serve(rmcp::transport::stdio()).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        started => {
            started.context("`stdio` is for an MCP client, which starts with `initialize`")?
        }
    };
    running.waiting().await?;
    Ok(())
}

/// Gives each call a connection of its own. So a restarted app is found with no retry that could
/// run code twice, and the idle relays that agents leave behind hold nothing in the app.
struct Relay {
    home: Home,
}

#[async_trait]
impl ToolService for Relay {
    async fn call_tool(&self, call: ToolCall, cancel: CancellationToken) -> ToolResult {
        match cancel.run_until_cancelled(link::connect_or_start(&self.home)).await {
            Some(Ok(client)) => client.call_tool(call, cancel).await,
            Some(Err(error)) => error.into(),
            None => Error::new(ErrorCode::Interrupted, "Cancelled. No code was run.").into(),
        }
    }
}
