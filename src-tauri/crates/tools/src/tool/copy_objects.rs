//! Has the live session write objects for the workbench.
//!
//! The caller never names a path: the files go to a new folder of the app's, which the workbench's
//! sandbox cannot reach. The caller takes the files and removes the folder.

use std::time::Duration;

use probes::transfer::Target;
use serde::Deserialize;
use serde_json::json;
use session::{Error, Result};

use crate::call::Call;
use crate::definition::{Answer, Definition, Effect};
use crate::parameter::{Kind, Parameter};
use crate::turn::interrupt_at;
use toolkit::text::cut_middle;

/// When the files of a caller that has died are removed.
const KEPT_FOR: Duration = Duration::from_secs(300);
/// With the folder's path, the result then fits the smallest budget.
const LONGEST_NOTES: usize = 400;

pub fn definition() -> Definition {
    Definition {
        name: "copy_objects",
        title: "Copy objects",
        description: "Copies live objects for the workbench.",
        effect: Effect::Changes,
        parameters: vec![
            Parameter::list("names", Kind::Text, 1..=25, "").required(),
            Parameter::new("target", Kind::Choice(&["r", "python", "sql"]), "").required(),
        ],
        run: |call| Box::pin(run(call)),
    }
}

#[derive(Deserialize)]
struct Arguments {
    names: Vec<String>,
    target: Target,
}

async fn run(call: &Call) -> Result<Answer> {
    let Arguments { names, target } = call.arguments()?;
    let session = call.session().await?;
    let shown = format!("# Copy to the agent's workbench, changing nothing here: {names:?}");
    let _turn = call.permitted_turn(&*session, &shown).await?;

    let folder = tempfile::Builder::new()
        .prefix("copies-")
        .tempdir_in(call.tools.runs.output_folder())
        .map_err(|error| Error::failed(format!("No folder could be made for copies: {error}.")))?;
    let (session, names, path) = (&*session, &names, folder.path());
    let write = |cancel| async move {
        probes::transfer::write(session, names, target, path, &cancel).await
    };
    let notes = interrupt_at(call.deadline(), call.client_gone.child_token(), write).await?;

    let notes = cut_middle(&notes.join("; "), LONGEST_NOTES).to_string();
    let body = json!({"folder": path.to_string_lossy(), "notes": notes});
    tokio::spawn(async move {
        tokio::time::sleep(KEPT_FOR).await;
        drop(folder);
    });
    Ok(body.into())
}
