//! The three tools, and the status that each answers with.

mod control;
mod delegate;
mod inspect;

use serde_json::{Value, json};
use session::TaskState;

pub use self::control::Control;
pub use self::delegate::Delegate;
pub use self::inspect::Inspect;
use crate::record::Record;

/// In every result. `next` spares the model a guess.
fn status(record: &Record) -> Value {
    let mut status =
        json!({"task_id": record.task_id, "state": record.state, "branch": record.branch()});
    let tree = record.review.as_ref().map(|review| review.tree.clone());
    let commit = record.published_commit();
    let optional = [
        ("tree", tree),
        ("commit", commit),
        ("reason", record.reason.clone()),
        ("next", next(record)),
    ];
    for (name, text) in optional {
        if let Some(text) = text {
            status[name] = text.into();
        }
    }
    status
}

fn next(record: &Record) -> Option<String> {
    let otherwise = match record.repairs_left() {
        0 => "close it, as it has no repair left".to_owned(),
        left => format!("steer for a repair ({left} left)"),
    };
    Some(match (record.state, &record.review) {
        (TaskState::Completed, _) => "Tell the user that it is theirs to merge the branch.".into(),
        (state, _) if state.has_ended() => return None,
        (state, _) if state.is_working() => "Wait with worker_inspect and wait_ms.".into(),
        (TaskState::WaitingPermission, _) => "Respond, or leave that to the user.".into(),
        (_, None) => "Steer it to go on, or close it.".into(),
        _ if !record.would_be_repair() => "Read its summary. Then steer it, or close it.".into(),
        (TaskState::CommitFailed, _) => {
            format!("Finalize again once that is mended, or {otherwise}.")
        }
        (_, Some(review)) if review.is_barred(true) => {
            format!("Its risks bar a commit: {otherwise}.")
        }
        (_, Some(review)) if review.is_barred(false) => {
            format!("If that is no secret, only the user can approve it. Otherwise {otherwise}.")
        }
        _ => format!("Read the diff. Then finalize, or {otherwise}."),
    })
}
