//! A display as a page that a browser can draw without the internet.

use std::path::{Path, PathBuf};

use hyper::Uri;
use serde::Serialize;
use serde_json::Value;
use session::{Display, Error, Result};
use toolkit::displays::vega_in;

const PLAIN_STYLE: &str = "<style>body { font-family: sans-serif }</style>";
const FULL_SIZE: &str = "<style>html, body, #all { width: 100%; height: 100%; margin: 0; border: 0; display: block }</style>";

pub struct Page {
    pub(crate) html: String,
    /// Where its own scripts, styles and images are.
    pub(crate) folder: Option<PathBuf>,
    /// The host and port of the app on this machine that it frames.
    pub(crate) app: Option<String>,
    /// What it would fetch from the internet, though a Python package has a copy.
    pub library: Option<Library>,
    /// It is only a chart, and empty without that.
    pub needs_library: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Library {
    Plotly,
    Bokeh,
    Vega,
}

impl Library {
    /// A part of the address that pages fetch it from.
    pub fn source(self) -> &'static str {
        match self {
            Self::Plotly => "//cdn.plot.ly/plotly-",
            Self::Bokeh => "//cdn.bokeh.org/bokeh/",
            Self::Vega => "//cdn.jsdelivr.net/npm/vega",
        }
    }
}

impl Page {
    /// The error says why this display has no picture.
    pub fn of(display: &Display) -> Result<Self> {
        if let Some(figure) = display.format(Display::PLOTLY) {
            return Ok(Self::chart(Library::Plotly, "Plotly.newPlot", figure));
        }
        if let Some(spec) = display.format(Display::VEGA) {
            return Ok(Self::chart(Library::Vega, "vegaEmbed", spec));
        }
        if display.format(Display::WIDGET).is_some() {
            return Err(Error::unsupported(
                "A Jupyter widget is drawn only by the front end that its kernel talks to. Read \
                 its values with positron_evaluate.",
            ));
        }
        if let Some(markdown) = display.text("text/markdown") {
            use pulldown_cmark::{Options, Parser, html};
            let mut page = PLAIN_STYLE.to_owned();
            let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
            html::push_html(&mut page, Parser::new_ext(markdown, options));
            return Ok(Self::new(page));
        }
        match (display.text("text/html"), display.location.as_deref()) {
            (Some(html), location) => Ok(Self::html(html, location)),
            (None, Some(url)) if url.starts_with("http") => Self::app(url),
            _ => Err(Error::unsupported("This output is not a page.")),
        }
    }

    fn new(html: String) -> Self {
        Self { html, folder: None, app: None, library: None, needs_library: false }
    }

    fn chart(library: Library, function: &str, json: &Value) -> Self {
        // No text of the chart's may end the script.
        let json = json.to_string().replace('<', "\\u003c");
        let script = format!("{function}(document.getElementById('all'), {json})");
        let html = format!("{FULL_SIZE}<div id=all></div><script>{script}</script>");
        Self { library: Some(library), needs_library: true, ..Self::new(html) }
    }

    fn html(html: &str, location: Option<&str>) -> Self {
        // Altair's snippet insists on fetching its library, even if that is there.
        if let Some(spec) = html.contains("VEGA_DEBUG").then(|| vega_in(html)).flatten() {
            return Self::chart(Library::Vega, "vegaEmbed", &spec);
        }
        let libraries = [Library::Plotly, Library::Bokeh, Library::Vega];
        let library = libraries.into_iter().find(|library| html.contains(library.source()));
        let needs_library = library == Some(Library::Vega) && !html.contains("<table");
        let folder = location.and_then(|file| Path::new(file).parent()).map(Path::to_owned);
        let start = html[..html.floor_char_boundary(1000)].to_ascii_lowercase();
        let style = if start.contains("<html") { "" } else { PLAIN_STYLE };
        Self { folder, library, needs_library, ..Self::new(format!("{html}{style}")) }
    }

    fn app(url: &str) -> Result<Self> {
        let is_local = |uri: &Uri| matches!(uri.host(), Some("127.0.0.1" | "localhost" | "[::1]"));
        let local = url.parse().ok().filter(is_local);
        let authority = local.and_then(|uri| Some(format!("{}:{}", uri.host()?, uri.port_u16()?)));
        let Some(authority) = authority else {
            return Err(Error::unsupported("The browser may open only an app on this machine."));
        };
        let url = url.replace('"', "%22");
        let html =
            format!("{FULL_SIZE}<iframe id=all src=\"{url}\"></iframe><img src=.pause hidden>");
        Ok(Self { app: Some(authority), ..Self::new(html) })
    }
}
