//! Output that is neither plain text nor a picture: HTML, Markdown, a chart, a widget.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

/// Of one display in all its formats. A chart may carry its library, of 5 MB, and its data.
pub const DISPLAY_BYTES: usize = 24 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Display {
    /// By MIME type.
    pub data: Map<String, Value>,
    /// The file that holds its HTML, beside any scripts and styles; or the address of an app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// One with the `display_id` of an earlier one replaces it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_id: Option<String>,
}

/// A session's newest display, whoever ran the code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct NewestDisplay {
    pub display: Display,
    pub has_newer_plot: bool,
    /// As opposed to the Plots pane, the console or a notebook.
    pub is_in_viewer: bool,
}

impl Display {
    pub const PLOTLY: &str = "application/vnd.plotly.";
    pub const VEGA: &str = "application/vnd.vega";
    pub const WIDGET: &str = "application/vnd.jupyter.widget-view";

    /// Whether the plain text of these formats falls short of what a person is shown. A data
    /// frame's does not: its HTML only says the same at length. The shim's `formats.ts` agrees.
    pub fn is_rich(data: &Map<String, Value>) -> bool {
        let has = |starts: &[&str]| {
            data.keys().any(|mime_type| starts.iter().any(|start| mime_type.starts_with(start)))
        };
        let plain = data.get("text/plain").and_then(Value::as_str).unwrap_or_default().trim();
        let is_label = !plain.contains('\n')
            && (plain.ends_with("(...)") || (plain.starts_with('<') && plain.ends_with('>')));
        let is_stand_in = plain.is_empty() || is_label || plain.contains(" object at 0x");
        has(&[Self::PLOTLY, Self::VEGA, Self::WIDGET, "text/markdown"])
            || (is_stand_in && has(&["text/html", "text/latex", "application/json"]))
    }

    /// The first format whose MIME type starts so.
    pub fn format(&self, start: &str) -> Option<&Value> {
        self.data.iter().find(|(mime_type, _)| mime_type.starts_with(start)).map(|(_, it)| it)
    }

    pub fn text(&self, mime_type: &str) -> Option<&str> {
        self.data.get(mime_type)?.as_str()
    }
}
