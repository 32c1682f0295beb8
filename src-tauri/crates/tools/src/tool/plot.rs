use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result, Source};
use toolkit::{Answer, Reads};

use crate::call::SessionCall;
use crate::run::PlotItem;

const OLDER: &str = "This plot is older than the session's newest output, which is a chart, a \
    table or a page. positron_view shows that.";

/// The plot selected in the user's Plots pane, as an image of at most 1600 pixels a side. From a
/// script, see it with `image(r.content[1])`.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Current plot")]
pub struct Plot {}

#[derive(Serialize)]
pub struct CurrentPlot {
    plots: [PlotItem; 1],
    /// The session has shown something since, which is not a plot.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    older: bool,
    note: String,
}

impl Reads<SessionCall> for Plot {
    const NAME: &str = "positron_plot";
    type Output = CurrentPlot;

    async fn run(self, call: &SessionCall) -> Result<Answer<CurrentPlot>> {
        let session = call.session().await?;
        let Some(plot) = call.within_timeout(|_| session.current_plot()).await? else {
            return Err(Error::new(
                ErrorCode::NoPlot,
                "There is no current plot, or it is a static image, which Positron does not hand \
                 out. Draw one with positron_execute. For a chart in HTML, use positron_view.",
            ));
        };
        let (source, note) = match session.info().source {
            Source::Positron => (
                "plots_pane",
                "The plot selected in the Plots pane. It may come from another session of that window.",
            ),
            Source::Kernel => ("kernel", "The last plot that this kernel displayed."),
        };
        let newest = call.within_timeout(|_| session.newest_display()).await.ok().flatten();
        let older = newest.is_some_and(|newest| !newest.has_newer_plot);
        let note = if older { format!("{OLDER} {note}") } else { note.to_owned() };
        let mut images = Vec::new();
        let plots = [PlotItem::attach(plot, Some(source), &mut images).await];
        Ok(Answer { images, ..CurrentPlot { plots, older, note }.into() })
    }
}
