//! A toolset as an MCP server, for any transport.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use session::{
    DOCTOR_CLIENT, DOCTOR_META_KEY, PING_TOOL, ToolCall, ToolResult, ToolService, VERSION,
};

use crate::Listing;
use crate::agent_folders::{self, SANDBOX_STATE};

#[derive(Clone)]
pub struct McpServer {
    listing: Arc<Listing>,
    tools: Arc<dyn ToolService>,
    /// Where the agent works, for calls that do not say so themselves.
    pub folder: Option<PathBuf>,
    pub reports_progress: bool,
}

impl McpServer {
    pub fn new(listing: Arc<Listing>, tools: Arc<dyn ToolService>) -> Self {
        Self { listing, tools, folder: None, reports_progress: true }
    }

    async fn call(&self, call: ToolCall, context: &RequestContext<RoleServer>) -> ToolResult {
        let Some(token) = context.meta.get_progress_token().filter(|_| self.reports_progress)
        else {
            return self.tools.call_tool(call, context.ct.clone()).await;
        };
        let report = async {
            for seconds in 1u32.. {
                tokio::time::sleep(Duration::from_secs(1)).await;
                let progress = ProgressNotificationParam::new(token.clone(), seconds.into());
                let message = format!("Still working after {seconds} s");
                let _ = context.peer.notify_progress(progress.with_message(message)).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            result = self.tools.call_tool(call, context.ct.clone()) => result,
            never = report => never,
        }
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.experimental = Some([(SANDBOX_STATE.to_owned(), Default::default())].into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(self.listing.server, VERSION))
            .with_instructions(&self.listing.instructions)
    }

    async fn list_tools(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listing.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.listing.names().any(|name| name == request.name) {
            return Err(ErrorData::invalid_params(
                self.listing.unknown(&request.name).message,
                None,
            ));
        }
        let is_ping = context.meta.contains_key(DOCTOR_META_KEY);
        let call = ToolCall {
            name: if is_ping { PING_TOOL.to_owned() } else { request.name.into_owned() },
            arguments: request.arguments.unwrap_or_default(),
            client: client_name(&context),
            agent_folders: agent_folders::find(&context.meta, self.folder.as_deref()),
        };
        let ToolResult { text, images, is_error, structured, .. } = self.call(call, &context).await;
        let images =
            images.into_iter().map(|image| ContentBlock::image(image.data, image.mime_type));
        let text = (!text.is_empty()).then(|| ContentBlock::text(text));
        let mut result = CallToolResult::success(text.into_iter().chain(images).collect());
        (result.is_error, result.structured_content) = (is_error, structured);
        Ok(result.into())
    }
}

/// Stateless HTTP forgets `initialize`, so an older client is known by its user agent alone.
fn client_name(context: &RequestContext<RoleServer>) -> String {
    let claimed =
        match (context.meta.client_info(), context.extensions.get::<http::request::Parts>()) {
            (None, Some(request)) => request
                .headers
                .get(http::header::USER_AGENT)
                .and_then(|agent| agent.to_str().ok()?.split('/').next().map(str::to_owned)),
            _ => context.client_info().map(|client| client.name),
        };
    let claimed = claimed.unwrap_or_default();
    let name: String = claimed.trim().chars().filter(|c| !c.is_control()).take(60).collect();
    match name.as_str() {
        "" | DOCTOR_CLIENT => "Agent".to_owned(),
        "codex-mcp-client" => "Codex".to_owned(),
        "claude-code" => "Claude Code".to_owned(),
        _ => name,
    }
}
