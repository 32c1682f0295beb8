//! Shows the worker's tasks to the user, and tells them when one needs them.

use serde_json::{Value, json};
use session::{NoticeKind, Reply, Result, TaskAction, TaskState, TaskSummary};

use crate::lifecycle::Core;
use crate::{notices, visible};

impl Core {
    pub async fn act_on_task(&self, task_id: &str, request: TaskAction) -> Result<Reply> {
        let settings = self.settings.borrow().clone();
        let mut reply = self.tasks.act(task_id, request, &settings).await?;
        self.publish_tasks();
        os::unblock(move || {
            reply.task = serde_json::from_value(readable(json!(reply.task))).unwrap_or_default();
            Ok(reply)
        })
        .await
    }

    /// The notice is about the task that last came to need the user.
    pub async fn follow_tasks(&self) {
        let mut changes = self.tasks.changes();
        let mut waiting = Vec::new();
        loop {
            let tasks = self.publish_tasks();
            let key = |task: &TaskSummary| (task.task_id.clone(), task.state);
            let now = Vec::from_iter(tasks.iter().filter(|task| needs_user(task.state)));
            let newest = now.iter().find(|task| !waiting.contains(&key(task)));
            let is_outdated =
                waiting.first().is_some_and(|it| !now.iter().any(|task| key(task) == *it));
            let announced = newest.or(now.first().filter(|_| is_outdated));
            match announced {
                Some(task) => self.state.post(notices::task_waiting(task, self.options.has_tray)),
                None if is_outdated => self.state.withdraw(NoticeKind::TaskWaiting),
                None => {}
            }
            let first = announced
                .map(|task| key(task))
                .or(waiting.first().cloned().filter(|_| !is_outdated));
            waiting = first.into_iter().chain(now.into_iter().map(key)).collect();
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    fn publish_tasks(&self) -> Vec<TaskSummary> {
        let mut tasks = self.tasks.summaries();
        for task in &mut tasks {
            task.objective = visible::name(&task.objective.replace('\n', " "));
            task.repository = visible::name(&task.repository);
        }
        self.state.update(|snapshot| snapshot.tasks.clone_from(&tasks));
        tasks
    }
}

fn needs_user(state: TaskState) -> bool {
    use TaskState::{CommitFailed, Failed, ReviewRequired, WaitingPermission};
    matches!(state, WaitingPermission | ReviewRequired | Failed | CommitFailed)
}

/// Nearly every text of a task is an agent's.
fn readable(value: Value) -> Value {
    match value {
        Value::String(text) => visible::code(&text.replace("\r\n", "\n")).into(),
        Value::Array(items) => items.into_iter().map(readable).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, it)| (key, readable(it))).collect(),
        other => other,
    }
}
