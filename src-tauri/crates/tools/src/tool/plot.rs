use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result, Source};
use toolkit::{Answer, Reads};

use crate::call::SessionCall;
use crate::run::PlotItem;

/// The plot selected in the user's Plots pane, as an image of at most 1600 pixels a side. From a
/// script, see it with `image(r.content[1])`.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Current plot")]
pub struct Plot {}

#[derive(Serialize)]
pub struct CurrentPlot {
    plots: [PlotItem; 1],
    note: &'static str,
}

impl Reads<SessionCall> for Plot {
    const NAME: &str = "positron_plot";
    type Output = CurrentPlot;

    async fn run(self, call: &SessionCall) -> Result<Answer<CurrentPlot>> {
        let session = call.session().await?;
        let Some(plot) = call.within_timeout(|_| session.current_plot()).await? else {
            return Err(Error::new(
                ErrorCode::NoPlot,
                "There is no current plot, or it is a static image or a widget, which Positron does \
                 not hand out. Draw one with positron_execute.",
            ));
        };
        let (source, note) = match session.info().source {
            Source::Positron => (
                "plots_pane",
                "The plot selected in the Plots pane. It may come from another session of that window.",
            ),
            Source::Kernel => ("kernel", "The last plot that this kernel displayed."),
        };
        let mut images = Vec::new();
        let plots = [PlotItem::attach(plot, Some(source), &mut images).await];
        Ok(Answer { images, ..CurrentPlot { plots, note }.into() })
    }
}
