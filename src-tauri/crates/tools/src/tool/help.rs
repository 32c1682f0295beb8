use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::Result;
use toolkit::budget::fit;
use toolkit::text::cut_middle;
use toolkit::{Answer, Reads, SafeFields};

use crate::call::SessionCall;

/// The help page of a function or topic, as text, from the version installed in the session.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Help")]
pub struct Help {
    /// Such as lm or pandas.DataFrame.merge.
    topic: String,
    package: Option<String>,
}

#[derive(Serialize)]
pub struct Page {
    #[serde(flatten)]
    help: probes::Help,
    truncated: bool,
}

impl Reads<SessionCall> for Help {
    const NAME: &str = "positron_help";
    const SAFE: SafeFields = &["package version text truncated"];
    type Output = Page;

    async fn run(self, call: &SessionCall) -> Result<Answer<Page>> {
        let session = &*call.session().await?;
        let look_up = |cancel| async move {
            let installed_only = call.settings.private_data;
            probes::help(session, &self.topic, self.package.as_deref(), installed_only, &cancel)
                .await
        };
        let help = call.probe(session, look_up).await?;
        let page = fit(call.budget(), |allowance| {
            let text = cut_middle(&help.text, allowance).into_owned();
            Page { truncated: text != help.text, help: probes::Help { text, ..help.clone() } }
        });
        Ok(page.into())
    }
}
