//! A message from a kernel. Its content stays plain JSON, as kernels stray from the specification.

use jupyter_zmq_client::RawMessage;
use serde::Deserialize;
use serde_json::{Map, Value};
use session::{
    CodeError, DISPLAY_BYTES, Display, Image, RUN_HEAD_BYTES, RUN_TAIL_BYTES, RunEvent, Stream,
};
use toolkit::text::cut_middle;

use crate::sockets::Channel;

const IMAGE_TYPES: [&str; 3] = ["image/png", "image/jpeg", "image/svg+xml"];
const MAX_IMAGE_BYTES: usize = 64 << 20;
/// Of one printed text. Nobody keeps more from its start than the workbench does.
const MAX_HEAD_BYTES: usize = 2 * RUN_HEAD_BYTES;
/// Little enough to be handled between two calls of other clients.
const PART_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Message {
    pub(crate) channel: Channel,
    pub(crate) header: Header,
    /// The request that caused this message; empty if there is none.
    pub(crate) parent: Header,
    /// Null if the message is `output`.
    pub(crate) content: Value,
    /// What a console would show for this message.
    pub output: Option<RunEvent>,
    /// How often messages had been lost on IOPub when this one came.
    pub(crate) gaps: u64,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Header {
    pub msg_id: String,
    pub msg_type: String,
    pub session: String,
    /// ISO 8601, by the kernel's clock.
    pub date: Value,
}

impl Message {
    /// Long texts are cut here, and long output becomes several messages.
    pub(crate) fn parse(channel: Channel, raw: &RawMessage) -> Option<Vec<Self>> {
        let [header, parent, _metadata, content, ..] = raw.jparts.as_slice() else { return None };
        let header: Header = serde_json::from_slice(header).ok()?;
        let parent: Header = serde_json::from_slice(parent).unwrap_or_default();
        // Python prints undecodable file names as bytes that are not UTF-8.
        let mut content: Value = serde_json::from_str(&String::from_utf8_lossy(content)).ok()?;
        let message = |content, output| {
            let (header, parent) = (header.clone(), parent.clone());
            Self { channel, header, parent, content, output, gaps: 0 }
        };
        if let Some(events) = output_in(&header.msg_type, &content) {
            let events = events.into_iter();
            return Some(events.map(|event| message(Value::Null, Some(event))).collect());
        }
        for field in ["code", "ename", "evalue", "traceback"] {
            content.get_mut(field).into_iter().for_each(cut_texts);
        }
        Some(vec![message(content, None)])
    }

    pub(crate) fn kind(&self) -> &str {
        &self.header.msg_type
    }

    pub(crate) fn text(&self, field: &str) -> &str {
        self.content[field].as_str().unwrap_or_default()
    }

    pub(crate) fn is_status(&self, state: &str) -> bool {
        self.kind() == "status" && self.text("execution_state") == state
    }

    /// The error in an `error` message or a failed reply.
    pub(crate) fn code_error(&self) -> CodeError {
        let frames = self.content["traceback"].as_array().into_iter().flatten();
        CodeError {
            // Ark leaves the name empty.
            name: Some(self.text("ename"))
                .filter(|name| !name.is_empty())
                .unwrap_or("Error")
                .into(),
            message: self.text("evalue").to_owned(),
            traceback: frames.filter_map(Value::as_str).map(str::to_owned).collect(),
        }
    }
}

/// `None` if messages of this kind are no output.
fn output_in(kind: &str, content: &Value) -> Option<Vec<RunEvent>> {
    Some(match kind {
        "stream" => {
            let stream = if content["name"] == "stderr" { Stream::Stderr } else { Stream::Stdout };
            printed(stream, content["text"].as_str().unwrap_or_default())
        }
        "clear_output" => vec![RunEvent::Clear { wait: content["wait"] == true }],
        "execute_result" | "display_data" | "update_display_data" => displayed(kind, content),
        _ => return None,
    })
}

fn printed(stream: Stream, text: &str) -> Vec<RunEvent> {
    let (head, rest) = text.split_at(text.floor_char_boundary(MAX_HEAD_BYTES));
    let (middle, tail) =
        rest.split_at(rest.ceil_char_boundary(rest.len().saturating_sub(RUN_TAIL_BYTES)));
    let skipped = (!middle.is_empty()).then(|| RunEvent::Skipped {
        stream,
        characters: middle.chars().count() as u64,
        bytes: middle.len(),
    });
    parts(stream, head).chain(skipped).chain(parts(stream, tail)).collect()
}

fn parts(stream: Stream, mut text: &str) -> impl Iterator<Item = RunEvent> {
    std::iter::from_fn(move || {
        let part;
        (part, text) = text.split_at(text.floor_char_boundary(PART_BYTES));
        (!part.is_empty()).then(|| RunEvent::Output { stream, text: part.to_owned() })
    })
}

fn displayed(kind: &str, content: &Value) -> Vec<RunEvent> {
    let display_id = content["transient"]["display_id"].as_str().map(str::to_owned);
    if let Some(image) = image_in(&content["data"]) {
        let fits = image.data.len() <= MAX_IMAGE_BYTES;
        return vec![if fits {
            RunEvent::Plot { image, display_id }
        } else {
            RunEvent::OutputLost
        }];
    }
    let text = content["data"]["text/plain"].as_str();
    // Ark gives a placeholder as HTML whenever the last value is a data frame, printed or not.
    let is_placeholder = kind == "execute_result" && text.is_none();
    let formats = content["data"].as_object();
    if let Some(data) = formats.filter(|data| !is_placeholder && Display::is_rich(data)) {
        return vec![if toolkit::budget::size(data) <= DISPLAY_BYTES {
            RunEvent::Display {
                display: Display { data: data.clone(), location: None, display_id },
            }
        } else {
            RunEvent::OutputLost
        }];
    }
    let Some(text) = text else { return Vec::new() };
    if kind == "execute_result" {
        let text = cut_middle(text, 2 * RUN_TAIL_BYTES).into();
        return vec![RunEvent::Value { data: Map::from_iter([("text/plain".to_owned(), text)]) }];
    }
    [text, "\n"].into_iter().flat_map(|text| printed(Stream::Stdout, text)).collect()
}

fn image_in(data: &Value) -> Option<Image> {
    use base64::Engine;

    IMAGE_TYPES.into_iter().find_map(|mime_type| {
        let content = data[mime_type].as_str()?;
        let data = match mime_type {
            "image/svg+xml" => base64::engine::general_purpose::STANDARD.encode(content),
            _ => content.replace(['\n', '\r'], ""),
        };
        Some(Image { mime_type: mime_type.to_owned(), data })
    })
}

fn cut_texts(value: &mut Value) {
    match value {
        Value::String(text) => *text = cut_middle(text, RUN_TAIL_BYTES).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(cut_texts),
        _ => {}
    }
}
