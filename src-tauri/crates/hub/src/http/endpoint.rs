//! The way of one request: the guard, the route, the body's checks, then MCP.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{ACCEPT, HeaderValue};
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Extension, Router, middleware};
use os::Home;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use session::ToolService;
use toolkit::McpServer;
use worker::Tasks;

use super::cancellation::{CallsInFlight, Cancellable};
use super::message::{self, Message};
use super::refusal::Refusal;
use super::{Peer, guard};
use crate::gate::Gate;
use crate::toolsets;

pub(crate) struct Endpoint(pub(super) Router);

impl Endpoint {
    pub fn new(home: Home, state: crate::state::State, tasks: Tasks, gate: Arc<Gate>) -> Self {
        let not_found = "Not found. The MCP endpoint is /mcp, and it has no OAuth.";
        let mut router = toolset("/mcp", 0, gate.clone());
        for (index, name) in toolsets::NAMES.iter().enumerate() {
            router = router.merge(toolset(&format!("/mcp/{name}"), index, gate.clone()));
        }
        let router = router
            .fallback(async move || Refusal::new(StatusCode::NOT_FOUND, not_found))
            // Last, as it covers only the routes above it.
            .layer(middleware::from_fn_with_state((home, state, tasks), guard::check));
        Self(router)
    }
}

fn toolset(path: &str, index: usize, gate: Arc<Gate>) -> Router {
    let only_post = "This MCP endpoint is stateless: send each message with POST.";
    let handler = post(answer)
        .fallback(async move || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, only_post))
        .with_state((index, gate, Arc::default()));
    // Some clients add a slash, also to an address that ends in one.
    let paths = ["", "/", "//"].map(|slashes| format!("{path}{slashes}"));
    paths.iter().fold(Router::new(), |router, path| router.route(path, handler.clone()))
}

/// The toolset's place among them all.
type Route = (usize, Arc<Gate>, Arc<CallsInFlight>);

async fn answer(
    State((index, gate, in_flight)): State<Route>,
    Extension(Peer { connection, .. }): Extension<Peer>,
    request: Request,
) -> Result<impl IntoResponse, Refusal> {
    let listing = gate.toolsets[index].listing.clone();
    let mut tools: Arc<dyn ToolService> = gate;
    let (mut head, body) = request.into_parts();
    // curl's default accepts both kinds of reply, but rmcp wants them named.
    if head.headers.get(ACCEPT).is_none_or(|accept| accept == "*/*") {
        let both = HeaderValue::from_static("application/json, text/event-stream");
        head.headers.insert(ACCEPT, both);
    }
    let body = message::read(body).await?;
    match message::classify(&body)? {
        Message::ToolCall { id } => {
            tools = Arc::new(Cancellable { tools, in_flight, id, connection });
        }
        Message::Cancellation { id } => in_flight.cancel(&id, connection).await,
        Message::Other => {}
    }
    Ok(mcp(McpServer::new(listing, tools))
        .handle(Request::from_parts(head, Body::from(body)))
        .await)
}

fn mcp(server: McpServer) -> StreamableHttpService<McpServer, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(message::MAX_BODY_BYTES)
        .disable_allowed_hosts();
    StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config)
}
