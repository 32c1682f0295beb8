use serde::Deserialize;
use serde_json::json;
use session::Result;

use crate::budget::fit;
use crate::call::Call;
use crate::definition::{Answer, Definition, Effect};
use crate::parameter::Parameter;
use toolkit::text::cut_middle;

pub fn definition() -> Definition {
    Definition {
        name: "positron_help",
        title: "Help",
        description: "The help page of a function or topic, as text, from the version installed \
            in the session.",
        effect: Effect::Reads,
        parameters: vec![
            Parameter::text("topic", "Such as lm or pandas.DataFrame.merge.").required(),
            Parameter::text("package", ""),
        ],
        run: |call| Box::pin(run(call)),
    }
}

#[derive(Deserialize)]
struct Arguments {
    topic: String,
    package: Option<String>,
}

async fn run(call: &Call) -> Result<Answer> {
    let Arguments { topic, package } = &call.arguments()?;
    let session = &*call.session().await?;
    let help = call
        .probe(session, |cancel| async move {
            probes::help(session, topic, package.as_deref(), &cancel).await
        })
        .await?;
    let body = fit(call.budget(), |allowance| {
        let text = cut_middle(&help.text, allowance);
        let mut body = json!(help);
        body["truncated"] = (text != help.text).into();
        body["text"] = text.into();
        body
    });
    Ok(body.into())
}
