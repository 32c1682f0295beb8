//! JSON-RPC 2.0 messages, each on one line.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Error, ErrorCode, Result};

use crate::protocol::MAX_MESSAGE_BYTES;

const PARSE_ERROR: i64 = -32700;
const METHOD_NOT_FOUND: i64 = -32601;
const FAILURE: i64 = -32000;

#[derive(Debug, PartialEq)]
pub enum Message {
    Call(RpcCall),
    Answer {
        id: Value,
        answer: Result<Value>,
    },
    /// Not a message that we can read. The id is null unless it could be made out.
    Garbled {
        id: Value,
    },
}

/// A request, or without an id a notification.
#[derive(Debug, PartialEq)]
pub struct RpcCall {
    pub id: Option<Value>,
    pub method: String,
    params: Value,
}

impl RpcCall {
    /// As one of the protocol's enums, which are tagged by method.
    pub fn decode<T: DeserializeOwned>(self) -> Option<T> {
        let params = if self.params.is_null() { json!({}) } else { self.params };
        let fields = [("method".to_owned(), self.method.into()), ("params".to_owned(), params)];
        serde_json::from_value(Value::Object(fields.into_iter().collect())).ok()
    }
}

#[derive(Deserialize)]
struct Envelope<Payload> {
    id: Option<Value>,
    method: Option<String>,
    params: Option<Payload>,
    result: Option<Payload>,
    error: Option<Payload>,
}

pub fn parse(line: &[u8]) -> Message {
    let text = String::from_utf8_lossy(line);
    match serde_json::from_str::<Envelope<Value>>(&text) {
        Ok(Envelope { id, method: Some(method), params, .. }) => {
            Message::Call(RpcCall { id, method, params: params.unwrap_or_default() })
        }
        Ok(Envelope { id, error: Some(error), .. }) => {
            Message::Answer { id: id.unwrap_or_default(), answer: Err(read_error(&error)) }
        }
        Ok(Envelope { id: Some(id), result, .. }) => {
            Message::Answer { id, answer: Ok(result.unwrap_or_default()) }
        }
        _ => salvage(&text),
    }
}

/// A payload that we cannot read must fail its request, not leave it waiting.
fn salvage(text: &str) -> Message {
    match serde_json::from_str::<Envelope<IgnoredAny>>(text) {
        Ok(Envelope { id: Some(id), method: None, .. }) => {
            let error = Error::failed("The answer is nested too deeply, or holds broken text.");
            Message::Answer { id, answer: Err(error) }
        }
        Ok(Envelope { id, .. }) => Message::Garbled { id: id.unwrap_or_default() },
        Err(_) => Message::Garbled { id: Value::Null },
    }
}

fn read_error(error: &Value) -> Error {
    if error["code"] == METHOD_NOT_FOUND {
        return Error::unsupported(
            "The other end of the link does not know this request. Update both the positron-codex \
             app and its Positron extension.",
        );
    }
    Error::deserialize(&error["data"]).unwrap_or_else(|_| {
        Error::failed(error["message"].as_str().unwrap_or("The request failed, with no reason."))
    })
}

pub fn call(id: Option<u64>, call: &impl Serialize) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Outgoing<T> {
        jsonrpc: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        #[serde(flatten)]
        call: T,
    }
    line(&Outgoing { jsonrpc: "2.0", id, call })
}

pub fn answer(id: &Value, answer: Result<impl Serialize>) -> Vec<u8> {
    #[derive(Serialize)]
    struct Success<'a, Payload> {
        jsonrpc: &'static str,
        id: &'a Value,
        result: Payload,
    }
    answer
        .and_then(|result| line(&Success { jsonrpc: "2.0", id, result }))
        .unwrap_or_else(|error| failure(id, &error))
}

pub fn failure(id: &Value, error: &Error) -> Vec<u8> {
    error_line(id, json!({"code": FAILURE, "message": error.message, "data": error}))
}

pub fn unknown_method(id: &Value) -> Vec<u8> {
    let message = "The app does not know this method, or these parameters. Update the app.";
    error_line(id, json!({"code": METHOD_NOT_FOUND, "message": message}))
}

pub fn parse_error(id: &Value) -> Vec<u8> {
    let message = "The line is not a JSON-RPC message, or it is nested too deeply.";
    error_line(id, json!({"code": PARSE_ERROR, "message": message}))
}

fn error_line(id: &Value, error: Value) -> Vec<u8> {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "error": error})).into_bytes()
}

fn line(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)
        .map_err(|error| Error::invalid_argument(format!("This cannot be sent: {error}.")))?;
    if line.len() > MAX_MESSAGE_BYTES {
        return Err(too_long());
    }
    line.push(b'\n');
    Ok(line)
}

pub fn too_long() -> Error {
    let limit = MAX_MESSAGE_BYTES >> 20;
    let message = format!("A message on the link may hold {limit} MiB. Send or ask for less.");
    Error::new(ErrorCode::LimitReached, message)
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;

    use super::*;

    pub fn any_json() -> impl Strategy<Value = Value> {
        let text = "[a\"\\\\\r\n\u{0}\u{2028}é😀]{0,12}";
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            text.prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 16, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn an_answer_is_one_line_that_reads_back_unchanged(id: u64, result in any_json()) {
            let line = answer(&id.into(), Ok(&result));
            prop_assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1));
            prop_assert_eq!(parse(&line), Message::Answer { id: id.into(), answer: Ok(result) });
        }

        #[test]
        fn a_failure_keeps_its_code_and_message(id: u64, message: String) {
            let error = Error::new(ErrorCode::SessionEnded, message);
            let line = failure(&id.into(), &error);
            prop_assert_eq!(parse(&line), Message::Answer { id: id.into(), answer: Err(error) });
        }

        #[test]
        fn a_torn_line_is_never_taken_for_a_message(result in any_json(), at: prop::sample::Index) {
            let line = answer(&1.into(), Ok(result));
            let torn = &line[..at.index(line.len() - 1)];
            prop_assert_eq!(parse(torn), Message::Garbled { id: Value::Null });
        }

        #[test]
        fn a_spoiled_byte_in_a_result_spoils_no_other_request(at in 0..8_usize, byte: u8) {
            let mut line = br#"{"id":7,"result":"abcdefgh"}"#.to_vec();
            line[18 + at] = byte;
            match parse(&line) {
                Message::Answer { id, .. } => prop_assert_eq!(id, 7),
                other => prop_assert_eq!(other, Message::Garbled { id: Value::Null }),
            }
        }
    }

    #[test]
    fn an_answer_that_cannot_be_read_fails_its_request() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        for result in [&deep, r#""half an emoji: \ud83d""#] {
            let message = parse(format!(r#"{{"id":3,"result":{result}}}"#).as_bytes());
            assert!(matches!(message, Message::Answer { id, answer: Err(_) } if id == 3));
        }
    }

    #[test]
    fn an_answer_that_is_too_long_becomes_a_refusal() {
        let line = answer(&1.into(), Ok("x".repeat(MAX_MESSAGE_BYTES)));
        assert_eq!(parse(&line), Message::Answer { id: 1.into(), answer: Err(too_long()) });
    }
}
