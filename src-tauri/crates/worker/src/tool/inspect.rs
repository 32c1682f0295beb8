//! `worker_inspect`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Error, Result, TaskReview};
use sha2::{Digest, Sha256};
use toolkit::{Answer, Reads, budget};

use crate::WorkerCall;
use crate::contract::Proof;
use crate::record::Record;
use crate::task::Task;

const USUAL: [Part; 5] =
    [Part::Interactions, Part::Summary, Part::Risks, Part::ChangedFiles, Part::Verification];

/// A task's state and evidence. With `wait_ms`, it first waits until the task needs you or has ended.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Inspect a task")]
pub struct Inspect {
    task_id: String,
    /// Default: interactions, summary, risks, changed_files and verification.
    include: Option<Vec<Part>>,
    #[schemars(range(min = 0, max = 240_000))]
    wait_ms: Option<u64>,
    /// A result's `next_cursor`, with the same `include`.
    cursor: Option<String>,
    #[schemars(range(min = 1000, max = 1_000_000))]
    max_bytes: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    Status,
    Summary,
    ChangedFiles,
    DiffStat,
    Diff,
    Verification,
    AcceptanceEvidence,
    Risks,
    Usage,
    Interactions,
    Events,
}

impl Reads<WorkerCall> for Inspect {
    const NAME: &str = "worker_inspect";
    type Output = Value;

    async fn run(self, call: &WorkerCall) -> Result<Answer<Value>> {
        let task = call.tasks.get(&self.task_id).await?;
        let wait = Duration::from_millis(self.wait_ms.unwrap_or(0));
        call.client_gone.run_until_cancelled(tokio::time::timeout(wait, task.settled())).await;

        let (record, mut parts) = (task.read(), Vec::<(String, Value)>::new());
        for part in self.include.as_deref().unwrap_or(&USUAL) {
            let name = json!(part).as_str().unwrap_or_default().to_owned();
            let value = content(*part, &task, &record).await?;
            let is_noise = self.include.is_none() && (value == json!([]) || value == "");
            if !value.is_null() && !is_noise && parts.iter().all(|(other, _)| *other != name) {
                parts.push((name, value));
            }
        }
        let room = self.max_bytes.unwrap_or(usize::MAX).min(call.budget());
        let (status, masks) = (super::status(&record), call.settings.mask_secrets);
        os::unblock(move || {
            // Before paging, which could split a secret.
            for (_, value) in parts.iter_mut().filter(|_| masks) {
                if let Some(masked) = value.as_str().and_then(toolkit::masked_text) {
                    *value = masked.into();
                }
            }
            Ok(Pages::of(status, parts).at(self.cursor.as_deref(), room)?.into())
        })
        .await
    }
}

/// Null where there is nothing yet.
async fn content(part: Part, task: &Task, record: &Record) -> Result<Value> {
    Ok(match (part, &record.review) {
        (Part::Status, _) => json!({
            "repository": record.repository.root.to_string_lossy(),
            "worktree": task.folder.worktree().to_string_lossy(),
            "base": record.base,
            "contract_hash": record.contract_hash,
        }),
        (Part::Usage, _) => json!(record.usage),
        (Part::Interactions, _) => json!(record.interactions),
        (Part::Events, _) => json!(record.events),
        (_, None) => Value::Null,
        (Part::Summary, Some(review)) => json!(review.summary),
        (Part::ChangedFiles, Some(review)) => json!(review.changed_files),
        (Part::DiffStat, Some(review)) => {
            let lines = || review.changed_files.iter().filter_map(|file| file.lines);
            let [added, removed] = [0, 1].map(|side| lines().map(|it| it[side]).sum::<u64>());
            json!({"files": review.changed_files.len(), "added": added, "removed": removed})
        }
        (Part::Diff, Some(_)) => task.diff(record).await?.into(),
        (Part::Verification, Some(review)) => json!(review.verification),
        (Part::AcceptanceEvidence, Some(review)) => acceptance(record, review),
        (Part::Risks, Some(review)) => json!(review.risks),
    })
}

fn acceptance(record: &Record, review: &TaskReview) -> Value {
    let criteria = record.contract.acceptance_criteria.iter().map(|criterion| {
        let checks =
            record.contract.verification.iter().filter(|it| it.proves.contains(&criterion.id));
        let checks = Vec::from_iter(checks.map(|check| &check.id));
        let run = |id: &&String| review.verification.iter().find(|it| it.id == **id);
        let passed: Option<Vec<_>> = checks.iter().map(|id| Some(run(id)?.passed)).collect();
        let result = match (criterion.evidence, passed) {
            (Proof::Review, _) if record.published_commit().is_some() => "approved",
            (Proof::Review, _) => "needs_review",
            (Proof::Automated, None) => "not_run",
            (Proof::Automated, Some(passed)) if passed.contains(&false) => "failed",
            (Proof::Automated, Some(_)) => "passed",
        };
        json!({"id": criterion.id, "result": result, "checks": checks})
    });
    criteria.collect()
}

/// The parts laid end to end. A text can be split at any character, and a list between its items.
struct Pages {
    status: Value,
    parts: Vec<(String, Value)>,
    /// In each cursor, so that pages of different content are never joined.
    digest: String,
}

impl Pages {
    fn of(status: Value, parts: Vec<(String, Value)>) -> Self {
        let digest = Sha256::digest(json!(parts).to_string());
        Self { status, parts, digest: digest[..4].iter().map(|it| format!("{it:02x}")).collect() }
    }

    fn at(&self, cursor: Option<&str>, room: usize) -> Result<Value> {
        let start = cursor.map_or(Some(0), |it| it.strip_prefix(&self.digest)?.parse().ok());
        let start: usize = start.ok_or_else(|| {
            Error::invalid_argument(
                "That cursor is for another `include`, or the task has changed. Start again \
                 without it.",
            )
        })?;
        // A page always moves on. An item that is too large for one is cut.
        Ok(budget::fit_any(budget::fit(room, |count| self.page(start, count.max(1))), room))
    }

    fn page(&self, start: usize, count: usize) -> Value {
        let (mut page, mut offset, end) = (self.status.clone(), 0, start.saturating_add(count));
        for (name, value) in &self.parts {
            let length = value.as_str().map(str::len).or(value.as_array().map(Vec::len));
            let length = length.unwrap_or(1);
            let [from, to] = [start, end].map(|at| at.saturating_sub(offset).min(length));
            if from < to || (length == 0 && start == 0) {
                page[name] = match value {
                    Value::String(text) => {
                        text[text.ceil_char_boundary(from)..text.ceil_char_boundary(to)].into()
                    }
                    Value::Array(items) => items[from..to].into(),
                    whole => whole.clone(),
                };
            }
            offset += length;
        }
        if end < offset {
            page["next_cursor"] = format!("{}{end}", self.digest).into();
        }
        page
    }
}
