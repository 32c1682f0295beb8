mod drawing;
mod file;
mod viewer;

use picture::Size;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{Error, ErrorCode, Image, NewestDisplay, Result, Session};
use toolkit::budget::fit;
use toolkit::displays::{DisplayText, Kind};
use toolkit::text::cut_middle;
use toolkit::{Answer, Note, Reads, images};

use self::viewer::Viewer;
use crate::call::SessionCall;

const USUAL_SIZE: Size = Size { width: 1000, height: 700 };
const NOTHING: &str = "The session has shown no HTML, chart or widget. Print one with \
    positron_execute, or give a `file`. For a plot, use positron_plot.";
const OLDER: &str = "This is older than the session's newest plot, which positron_plot shows.";
const OTHER_PAGE: &str =
    "The Viewer holds another page, which the command positronViewer.read gives.";

/// A picture and the text of the Viewer or the newest HTML output (gt, plotly, a widget), or of a
/// saved figure.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "View")]
pub struct View {
    /// PNG, JPEG, SVG or PDF.
    file: Option<String>,
    #[schemars(range(min = 200, max = 4000))]
    width: Option<u32>,
    #[schemars(range(min = 200, max = 4000))]
    height: Option<u32>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct Seen {
    source: Source,
    kind: Option<Kind>,
    text: String,
    truncated: bool,
    has_image: bool,
    note: Option<Note>,
    #[serde(skip)]
    image: Option<Image>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Viewer,
    Output,
    File,
}

impl Reads<SessionCall> for View {
    const NAME: &str = "positron_view";
    type Output = Seen;

    async fn run(self, call: &SessionCall) -> Result<Answer<Seen>> {
        let session = &*call.session().await?;
        let mut seen = match &self.file {
            Some(name) => file::open(call, session, name).await?,
            None => self.newest(call, session).await?,
        };
        let image = match seen.image.take() {
            Some(image) => Some(images::fit(image).await?),
            None => None,
        };
        let seen = fit(call.budget(), |allowance| Seen {
            text: cut_middle(&seen.text, allowance).into(),
            truncated: seen.text.len() > allowance,
            has_image: image.is_some(),
            ..seen.clone()
        });
        Ok(Answer { images: Vec::from_iter(image), ..seen.into() })
    }
}

impl View {
    async fn newest(&self, call: &SessionCall, session: &dyn Session) -> Result<Seen> {
        let newest = call.within_timeout(|_| session.newest_display()).await;
        let viewer = Viewer::read(call, session).await;
        let NewestDisplay { display, has_newer_plot, is_in_viewer } = match (newest, &viewer) {
            (Ok(Some(newest)), _) => newest,
            (_, Some(viewer)) => return Ok(viewer.screenshot(call, None).await),
            (Ok(None), None) => return Err(Error::new(ErrorCode::NoPlot, NOTHING)),
            (Err(error), None) => return Err(error),
        };
        let shown = DisplayText::read(display.clone()).await;
        let holder = viewer.as_ref().filter(|_| is_in_viewer);
        // A screenshot has the pane's size, and would bring a hidden pane to the front.
        let has_size = self.width.or(self.height).is_some();
        let mut seen = match holder {
            Some(viewer) if viewer.is_visible && !has_size => {
                Some(viewer.screenshot(call, shown.clone()).await)
            }
            _ => None,
        };
        seen.take_if(|seen| seen.image.is_none());
        let mut seen = match seen {
            Some(seen) => seen,
            None => {
                let drawn =
                    drawing::draw(call, session, &display, shown.clone(), self.size()).await;
                match holder.filter(|_| drawn.image.is_none()) {
                    Some(viewer) => viewer.screenshot(call, shown).await,
                    None => drawn,
                }
            }
        };
        if has_newer_plot {
            Note::add(&mut seen.note, OLDER);
        }
        if viewer.is_some() && !is_in_viewer {
            Note::add(&mut seen.note, OTHER_PAGE);
        }
        Ok(seen)
    }

    fn size(&self) -> Size {
        let Size { width, height } = USUAL_SIZE;
        Size { width: self.width.unwrap_or(width), height: self.height.unwrap_or(height) }
    }
}

impl Seen {
    fn new(source: Source, shown: Option<DisplayText>) -> Self {
        let (kind, text) = shown.map(|shown| (Some(shown.kind), shown.text)).unwrap_or_default();
        Self { source, kind, text, truncated: false, has_image: false, note: None, image: None }
    }

    fn lacks_picture(&mut self, why: &Error) {
        Note::add(&mut self.note, format!("There is no picture. {}", why.message));
    }
}
