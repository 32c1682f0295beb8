//! An HTTP error whose body is a JSON-RPC error, so that clients show its message.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use rmcp::model::ErrorCode;
use serde_json::{Value, json};

const REFUSED: ErrorCode = ErrorCode(-32000);

#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub code: ErrorCode,
    pub message: String,
    pub request_id: Value,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, code: REFUSED, message: message.into(), request_id: Value::Null }
    }

    pub fn bad_request(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, ..Self::new(StatusCode::BAD_REQUEST, message) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        tracing::debug!(status = self.status.as_u16(), code = self.code.0, "refused a request");
        let error = json!({"code": self.code, "message": self.message});
        let body = json!({"jsonrpc": "2.0", "id": self.request_id, "error": error});
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status, [(CONTENT_TYPE, "application/json")], challenge, body.to_string())
            .into_response()
    }
}
