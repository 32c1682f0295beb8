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
        let key = |task: &TaskSummary| (task.task_id.clone(), task.state);
        let (mut known, mut announced) = (Vec::new(), None);
        loop {
            let mut waiting = self.publish_tasks();
            waiting.retain(|task| needs_user(task.state));
            let keys = Vec::from_iter(waiting.iter().map(key));
            let is_outdated = announced.take_if(|it| !keys.contains(it)).is_some();
            let newest = waiting.iter().find(|task| !known.contains(&key(task)));
            if let Some(task) = newest.or(waiting.first().filter(|_| is_outdated)) {
                announced = Some(key(task));
                self.state.post(notices::task_waiting(task, self.options.has_tray));
            } else if is_outdated {
                self.state.withdraw(NoticeKind::TaskWaiting);
            }
            known = keys;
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
