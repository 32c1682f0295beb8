//! Rich output as text that a model can read.

mod charts;
mod html;

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::Value;
use session::Display;

pub use self::charts::vega_in;
use crate::text::cut_middle;

/// No reply has room for more of one display.
const TEXT_BYTES: usize = 64 << 10;
const MOST_KEPT: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DisplayText {
    pub kind: Kind,
    /// Empty if it has none.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Chart,
    Widget,
    Markdown,
    Html,
    Latex,
    Json,
    Url,
    File,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl DisplayText {
    /// `None` for HTML that only loads a library. It takes a while for a large page.
    pub fn of(display: &Display) -> Option<Self> {
        let plain = display.text("text/plain").unwrap_or_default();
        let (kind, text) = if let Some(figure) = display.format(Display::PLOTLY) {
            (Kind::Chart, charts::plotly(&figure["data"], &figure["layout"]))
        } else if let Some(spec) = display.format(Display::VEGA) {
            (Kind::Chart, charts::vega(spec))
        } else if display.format(Display::WIDGET).is_some() {
            (Kind::Widget, plain.to_owned())
        } else if let Some(text) = display.text("text/markdown") {
            (Kind::Markdown, text.to_owned())
        } else if let Some(page) = display.text("text/html") {
            html::read(page)?
        } else if let Some(text) = display.text("text/latex") {
            (Kind::Latex, text.to_owned())
        } else if let Some(value) = display.data.get("application/json") {
            (Kind::Json, value.to_string())
        } else if let Some(location) = &display.location {
            (if location.starts_with("http") { Kind::Url } else { Kind::File }, location.clone())
        } else {
            (Kind::Html, plain.to_owned())
        };
        Some(Self { kind, text: cut_middle(text.trim(), TEXT_BYTES).into() })
    }

    /// As [`Self::of`], off the thread that serves calls.
    pub async fn read(display: Display) -> Option<Self> {
        tokio::task::spawn_blocking(move || Self::of(&display)).await.ok()?
    }

    /// As opposed to where the content is.
    pub fn is_content(&self) -> bool {
        !self.text.is_empty() && !matches!(self.kind, Kind::Url | Kind::File)
    }

    /// Whether a picture shows more than the text does.
    pub fn has_picture(&self) -> bool {
        matches!(self.kind, Kind::Chart | Kind::Html | Kind::Url | Kind::File)
    }
}

/// The newest displays of a run, as text.
#[derive(Default)]
pub struct Displays {
    kept: VecDeque<Kept>,
    dropped: usize,
}

pub struct Kept {
    pub shown: DisplayText,
    /// Where it stands in its owner's text.
    pub offset: usize,
    display_id: Option<String>,
}

impl Displays {
    /// One with the `display_id` of an earlier one takes its place, and then this gives false.
    pub fn add(&mut self, shown: DisplayText, display_id: Option<String>, offset: usize) -> bool {
        let is_same = |kept: &&mut Kept| display_id.is_some() && kept.display_id == display_id;
        if let Some(earlier) = self.kept.iter_mut().find(is_same) {
            earlier.shown = shown;
            return false;
        }
        self.kept.push_back(Kept { shown, offset, display_id });
        if self.kept.len() > MOST_KEPT {
            self.kept.pop_front();
            self.dropped += 1;
        }
        true
    }

    /// Oldest first.
    pub fn kept(&self) -> &VecDeque<Kept> {
        &self.kept
    }

    pub fn dropped(&self) -> usize {
        self.dropped
    }

    pub fn bytes(&self) -> usize {
        self.kept.iter().map(|kept| kept.shown.text.len()).sum()
    }
}

/// A JSON text without its quotes, and nothing for a null.
fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn text_of(html: &str) -> Option<String> {
        let data = [("text/html".to_owned(), json!(html))].into_iter().collect();
        DisplayText::of(&Display { data, ..Display::default() }).map(|shown| shown.text)
    }

    #[test]
    fn a_table_keeps_its_columns_in_line_and_loses_its_styles() {
        let html = "<style>td {}</style><h1>A &amp; B</h1><table><tr><th rowspan=2>k<th colspan=2>v\
            <tr><th>a<th>b<tr><td><p>x\n y</p><td><td>1<br>2</table><p hidden>no<pre>a\n  b</pre>";
        assert_eq!(text_of(html).unwrap(), "A & B\nk | v |\n| a | b\nx y | | 1 2\na\n  b");
    }

    #[test]
    fn html_that_only_loads_a_library_is_no_display() {
        assert_eq!(text_of("<script>window.lib = {}</script>"), None);
        assert_eq!(text_of("<div id=chart></div><script>draw()</script>").unwrap(), "");
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        assert!(text_of(&format!("{}deep", "<span>".repeat(5000))).unwrap().contains("deep"));
    }
}
