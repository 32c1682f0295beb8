//! Reads a request's body within the limits, and says what is wrong with a bad one.

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use rmcp::model::ErrorCode;
use serde_json::Value;

use super::READ_TIMEOUT;
use super::refusal::Refusal;

pub(super) const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_NESTING: usize = 64;

/// What the listener itself must know about a message. Ids are JSON text.
#[derive(Debug, PartialEq)]
pub(super) enum Message {
    ToolCall { id: String },
    Cancellation { id: String },
    Other,
}

pub(super) async fn read(body: Body) -> Result<Bytes, Refusal> {
    let too_large = || {
        let message = format!(
            "The request is larger than {} MiB. Put large data in a file and read it from there.",
            MAX_BODY_BYTES >> 20
        );
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => {
            Err(Refusal::new(StatusCode::BAD_REQUEST, format!("The request broke off: {error}.")))
        }
        Err(_) => Err(Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            format!("The request's body did not arrive within {} s.", READ_TIMEOUT.as_secs()),
        )),
    }
}

pub(super) fn classify(body: &[u8]) -> Result<Message, Refusal> {
    tracing::trace!(bytes = body.len(), "read a request");
    let message: Value = match serde_json::from_slice(body) {
        Ok(message) if depth(&message) <= MAX_NESTING => message,
        // serde_json gives up at twice our limit, and only its text tells that from bad syntax.
        Err(error) if !error.to_string().starts_with("recursion limit") => {
            let message = format!("The body is not valid JSON: {error}.");
            return Err(Refusal::bad_request(ErrorCode::PARSE_ERROR, message));
        }
        _ => {
            let message = format!("The request is nested more than {MAX_NESTING} levels deep.");
            return Err(Refusal::bad_request(ErrorCode::INVALID_REQUEST, message));
        }
    };
    if let Some((code, fault)) = fault(&message) {
        let request_id = message["id"].clone();
        return Err(Refusal { request_id, ..Refusal::bad_request(code, fault) });
    }
    Ok(match message["method"].as_str() {
        Some("tools/call") => Message::ToolCall { id: message["id"].to_string() },
        Some("notifications/cancelled") => {
            Message::Cancellation { id: message["params"]["requestId"].to_string() }
        }
        _ => Message::Other,
    })
}

fn fault(message: &Value) -> Option<(ErrorCode, &'static str)> {
    let is_object_or_absent = |value: &Value| value.is_object() || value.is_null();
    let (id, params) = (message.get("id"), &message["params"]);
    let is_call = message["method"] == "tools/call";
    Some(if !message.is_object() {
        (
            ErrorCode::INVALID_REQUEST,
            "The body must be one JSON-RPC object; batches are not served.",
        )
    } else if message["jsonrpc"] != "2.0" {
        (ErrorCode::INVALID_REQUEST, "`jsonrpc` must be \"2.0\".")
    } else if !message["method"].is_string() {
        (ErrorCode::INVALID_REQUEST, "`method` must be a string.")
    } else if id.map_or(is_call, |id| !id.is_string() && !id.is_i64()) {
        (ErrorCode::INVALID_REQUEST, "`id` must be a string or an integer.")
    } else if !is_object_or_absent(params) {
        (ErrorCode::INVALID_PARAMS, "`params` must be an object.")
    } else if is_call && !params["name"].is_string() {
        (ErrorCode::INVALID_PARAMS, "`params.name` must be the name of a tool.")
    } else if is_call && !is_object_or_absent(&params["arguments"]) {
        (ErrorCode::INVALID_PARAMS, "`params.arguments` must be an object.")
    } else {
        return None;
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use serde_json::json;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = r#"[\[\]{}"\\aé]{0,6}"#;
        let leaf = prop_oneof![any::<i64>().prop_map(Value::from), text.prop_map(Value::from)];
        leaf.prop_recursive(6, 30, 3, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn a_whole_call_passes_and_any_part_of_it_is_a_parse_error(
            value in any_json(),
            cut in any::<Index>(),
        ) {
            let params = json!({"name": "tool", "arguments": {"value": value}});
            let call = json!({"jsonrpc": "2.0", "id": "7", "method": "tools/call", "params": params});
            let body = call.to_string().into_bytes();
            prop_assert_eq!(classify(&body).unwrap(), Message::ToolCall { id: "\"7\"".to_owned() });
            let refusal = classify(&body[..cut.index(body.len())]).unwrap_err();
            prop_assert_eq!(refusal.code, ErrorCode::PARSE_ERROR);
        }
    }
}
