//! A command that was sent. An install takes minutes, so it can outlast its call, as a run can.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;
use session::{Image, Outcome, Result};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use toolkit::{Answer, Call};

use crate::run::{PlotItem, Status};

const MOST_KEPT: usize = 16;
const MOST_IMAGES: usize = 4;
const RUNNING: &str = "The command goes on, or is waiting for the user to answer in Positron. Do \
    not send it again: wait with positron_output and this run_id.";

/// The newest commands that outlasted their calls.
#[derive(Default)]
pub struct Commands(Mutex<VecDeque<Arc<Sent>>>);

pub struct Sent {
    id: String,
    run_id: String,
    result: watch::Sender<Option<Result<Value>>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct CommandReport {
    success: bool,
    id: String,
    status: Status,
    result: Value,
    run_id: Option<String>,
    note: Option<&'static str>,
}

impl Commands {
    /// Waits until `deadline` at most. The activity entry stays open for as long as `work` takes.
    pub async fn run(
        &self,
        call: &Call,
        id: String,
        deadline: Instant,
        work: impl Future<Output = Result<Value>> + Send + 'static,
    ) -> Result<Answer<CommandReport>> {
        call.check_client()?;
        let recorder = call.detach();
        let sent = Arc::new(Sent { id, run_id: recorder.id(), result: watch::Sender::new(None) });
        let result = sent.result.clone();
        tokio::spawn(async move {
            let answer = work.await;
            recorder.finish(answer.as_ref().err().map(|error| error.code).into(), |_| {});
            result.send_replace(Some(answer));
        });
        let report = sent.report(call, deadline).await?;
        if report.body.status == Status::Running {
            let mut kept = self.0.lock();
            kept.truncate(MOST_KEPT - 1);
            kept.push_front(sent);
        }
        Ok(report)
    }

    pub fn find(&self, run_id: &str) -> Option<Arc<Sent>> {
        self.0.lock().iter().find(|sent| sent.run_id == run_id).cloned()
    }
}

impl Sent {
    pub async fn report(&self, call: &Call, deadline: Instant) -> Result<Answer<CommandReport>> {
        let mut results = self.result.subscribe();
        let ended = timeout_at(deadline, async { drop(results.wait_for(Option::is_some).await) });
        call.client_gone.run_until_cancelled(ended).await;
        let ending = self.result.borrow().clone().transpose()?;
        let goes_on = ending.is_none();
        let mut result = ending.unwrap_or_default();
        let images = take_images(&mut result).await;
        let report = CommandReport {
            success: true,
            id: self.id.clone(),
            status: if goes_on { Status::Running } else { Status::Success },
            result,
            run_id: goes_on.then(|| self.run_id.clone()),
            note: goes_on.then_some(RUNNING),
        };
        Ok(Answer { images, outcome: Some(Outcome::Success), ..report.into() })
    }
}

/// Takes the data out of each `{kind: "image", mimeType, data}` in a command's result.
async fn take_images(result: &mut Value) -> Vec<Image> {
    let (mut images, mut waiting) = (Vec::new(), vec![result]);
    while let Some(value) = waiting.pop() {
        if value["kind"] == "image"
            && let (Some(mime_type), Some(data)) =
                (value["mimeType"].as_str(), value["data"].as_str())
        {
            let image = Image { mime_type: mime_type.to_owned(), data: data.to_owned() };
            value["data"] = if images.len() < MOST_IMAGES {
                json!(PlotItem::attach(image, None, &mut images).await)
            } else {
                json!({
                    "attached_as_mcp_image": false,
                    "error": format!("Only {MOST_IMAGES} images are attached. Ask for fewer."),
                })
            };
        } else if let Value::Array(items) = value {
            waiting.extend(items.iter_mut().rev());
        } else if let Value::Object(fields) = value {
            waiting.extend(fields.values_mut().rev());
        }
    }
    images
}
