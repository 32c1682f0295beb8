//! The way of one request: the guard, the route, the body's checks, then MCP.

use std::sync::Arc;

use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{ACCEPT, HeaderValue};
use hyper::{Method, Request, StatusCode};
use os::Home;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use session::ToolService;
use tools::McpServer;

use super::Peer;
use super::cancellation::{CallsInFlight, Cancellable};
use super::guard::Guard;
use super::message::{self, Message};
use super::refusal::{Refusal, Response};
use crate::state::State;

const PATH: &str = "/mcp";

pub(crate) struct Endpoint {
    guard: Guard,
    tools: Arc<dyn ToolService>,
    in_flight: Arc<CallsInFlight>,
}

impl Endpoint {
    pub fn new(home: Home, state: State, tools: Arc<dyn ToolService>) -> Self {
        Self { guard: Guard { home, state }, tools, in_flight: Arc::default() }
    }

    pub(super) async fn answer(
        &self,
        request: Request<Incoming>,
        peer: Peer,
    ) -> Result<Response, Refusal> {
        let (mut head, body) = request.into_parts();
        self.guard.check(&head, peer.owner)?;
        if peer.is_over_limit {
            let message = "Too many connections are open, so nothing ran. Close some and retry.";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        if head.uri.path().trim_end_matches('/') != PATH {
            let message = format!("Not found. The MCP endpoint is {PATH}, and it has no OAuth.");
            return Err(Refusal::new(StatusCode::NOT_FOUND, message));
        }
        if head.method != Method::POST {
            let message = "This MCP endpoint is stateless: send each message with POST.";
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, message));
        }
        // curl's default accepts both kinds of reply, but rmcp wants them named.
        if head.headers.get(ACCEPT).is_none_or(|accept| accept == "*/*") {
            let both = HeaderValue::from_static("application/json, text/event-stream");
            head.headers.insert(ACCEPT, both);
        }

        let body = message::read(body).await?;
        let mut tools = self.tools.clone();
        match message::classify(&body)? {
            Message::ToolCall { id } => {
                let in_flight = self.in_flight.clone();
                tools = Arc::new(Cancellable { tools, in_flight, id, connection: peer.connection });
            }
            Message::Cancellation { id } => self.in_flight.cancel(&id, peer.connection).await,
            Message::Other => {}
        }
        Ok(mcp(tools).handle(Request::from_parts(head, Full::new(body))).await)
    }
}

fn mcp(tools: Arc<dyn ToolService>) -> StreamableHttpService<McpServer, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(message::MOST_BODY_BYTES)
        .disable_allowed_hosts();
    StreamableHttpService::new(move || Ok(McpServer::new(tools.clone())), Arc::default(), config)
}
