//! Positron's Viewer pane, through the two commands that only look at it.

use serde_json::Value;
use session::{Error, Image, Result, Session, Source as Backend};
use toolkit::Note;
use toolkit::displays::DisplayText;

use super::{Seen, Source};
use crate::call::SessionCall;

pub struct Viewer {
    /// Positron's outline of the page, after its warning that the page's text is only data.
    outline: String,
    pub is_visible: bool,
}

impl Viewer {
    /// `None` if it is empty, or this Positron does not let agents read it.
    pub async fn read(call: &SessionCall, session: &dyn Session) -> Option<Self> {
        if session.info().source != Backend::Positron {
            return None;
        }
        let outline = command(call, "positronViewer.read").await.ok()?.as_str()?.to_owned();
        let tag = outline.lines().find(|line| line.starts_with("<viewer_page"))?;
        Some(Self { is_visible: !tag.contains(r#" visible="false""#), outline })
    }

    /// Our own text of the page is shorter than the outline, where we have any.
    pub async fn screenshot(&self, call: &SessionCall, shown: Option<DisplayText>) -> Seen {
        let mut seen = Seen::new(Source::Viewer, shown.filter(|shown| shown.is_content()));
        if seen.text.is_empty() {
            seen.text.clone_from(&self.outline);
        }
        match command(call, "positronViewer.screenshot").await {
            Ok(shot) => match shot["mimeType"].as_str().zip(shot["data"].as_str()) {
                Some((mime_type, data)) => {
                    seen.image = Some(Image { mime_type: mime_type.into(), data: data.into() });
                    shot["note"].as_str().into_iter().for_each(|it| Note::add(&mut seen.note, it));
                }
                None => seen.lacks_picture(&Error::failed("Positron's screenshot is no image.")),
            },
            Err(why) => seen.lacks_picture(&why),
        }
        seen
    }
}

async fn command(call: &SessionCall, id: &str) -> Result<Value> {
    let ide = call.ide(false).await?;
    let answer = tokio::time::timeout_at(call.timeout(), ide.command(id, &[], None)).await;
    answer.map_err(|_| Error::failed("Positron did not answer in time. Try again."))?
}
