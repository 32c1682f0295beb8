//! What each call sent to the agent. It is held in memory only, and the oldest makes room.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::Value;
use session::{Image, ToolResult};
use ts_rs::TS;

const MOST_TEXT_BYTES: usize = 8 << 20;
const MOST_IMAGE_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Sent {
    /// Exactly as the agent got it.
    pub text: String,
    /// The same, laid out for a person. Filled in only when it is asked for.
    pub outline: String,
    pub images: Vec<Image>,
    /// Sent too, but no longer kept.
    pub dropped_images: usize,
}

/// By the call's id, oldest first.
#[derive(Default)]
pub(super) struct SentResults {
    results: VecDeque<(String, Sent)>,
    text_bytes: usize,
    image_bytes: usize,
}

impl SentResults {
    pub fn put(&mut self, id: &str, result: &ToolResult) {
        let (text, images) = (result.text.clone(), result.images.clone());
        let sent = Sent { text, outline: String::new(), images, dropped_images: 0 };
        self.text_bytes += sent.text.len();
        self.image_bytes += image_bytes(&sent);
        self.results.push_back((id.to_owned(), sent));
        while self.text_bytes > MOST_TEXT_BYTES || self.results.len() > super::MOST_ENTRIES {
            let Some((_, oldest)) = self.results.pop_front() else { break };
            self.text_bytes -= oldest.text.len();
            self.image_bytes -= image_bytes(&oldest);
        }
        for (_, sent) in &mut self.results {
            if self.image_bytes <= MOST_IMAGE_BYTES {
                break;
            }
            self.image_bytes -= image_bytes(sent);
            sent.dropped_images += std::mem::take(&mut sent.images).len();
        }
    }

    pub fn get(&self, id: &str) -> Option<Sent> {
        self.results.iter().rfind(|(known, _)| known == id).map(|(_, sent)| sent.clone())
    }
}

impl Sent {
    pub(super) fn outlined(self) -> Self {
        let outline = serde_json::from_str(&self.text).map(|body| outline(&body));
        Self { outline: outline.unwrap_or_else(|_| self.text.clone()), ..self }
    }
}

fn image_bytes(sent: &Sent) -> usize {
    sent.images.iter().map(|image| image.data.len()).sum()
}

/// One field to a line, with text as it was printed. Nothing is left out.
fn outline(value: &Value) -> String {
    let indented = |text: String| text.replace('\n', "\n  ");
    let is_nested = |value: &Value| value.is_array() || value.is_object();
    let lines: Vec<_> = match value {
        Value::String(text) if !text.is_empty() => return text.trim_end_matches('\n').to_owned(),
        Value::Object(fields) if !fields.is_empty() => {
            let field = |(name, value): (&String, &Value)| match outline(value) {
                text if text.contains('\n')
                    || (is_nested(value) && !text.starts_with(['[', '{'])) =>
                {
                    format!("{name}:\n  {}", indented(text))
                }
                text => format!("{name}: {text}"),
            };
            fields.iter().map(field).collect()
        }
        Value::Array(items) if items.iter().any(is_nested) => {
            items.iter().map(|item| format!("- {}", indented(outline(item)))).collect()
        }
        Value::Array(items) => {
            return format!("[{}]", Vec::from_iter(items.iter().map(Value::to_string)).join(", "));
        }
        other => return other.to_string(),
    };
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_make_room_apart_from_text_and_their_loss_is_known() {
        let image = Image { mime_type: "image/png".to_owned(), data: "A".repeat(3 << 20) };
        let result =
            ToolResult { images: vec![image], ..ToolResult::new("x".repeat(2 << 20), None) };
        let mut results = SentResults::default();
        ["a", "b", "c", "d", "e"].iter().for_each(|id| results.put(id, &result));
        let kept = |id| results.get(id).map(|sent| (sent.images.len(), sent.dropped_images));
        assert_eq!(
            ["a", "b", "c", "d"].map(kept),
            [None, Some((0, 1)), Some((0, 1)), Some((1, 0))]
        );
    }

    #[test]
    fn the_outline_keeps_every_value_as_it_was_sent() {
        let body = r#"{"stdout":"a  b\n1  2\n","id":9007199254740993,"rows":[[1.5,null],["x, y",2]],
            "changes":{"added":[]},"note":""}"#;
        assert_eq!(
            outline(&serde_json::from_str(body).unwrap()),
            "stdout:\n  a  b\n  1  2\nid: 9007199254740993\nrows:\n  - [1.5, null]\n  \
             - [\"x, y\", 2]\nchanges:\n  added: []\nnote: \"\""
        );
    }
}
