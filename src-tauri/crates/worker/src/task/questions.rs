//! The agent's requests for a permission, while they wait.

use session::{Error, Interaction, Result, TaskState};

use super::Task;
use crate::acp::Question;

const MOST_QUESTIONS: usize = 16;

impl Task {
    pub fn ask(&self, question: Question) {
        if self.questions.lock().len() >= MOST_QUESTIONS {
            return question.answer(Some(false));
        }
        let interaction_id = uuid::Uuid::new_v4().simple().to_string()[..8].to_owned();
        let (title, detail) = (question.title.clone(), question.detail.clone());
        self.questions.lock().push((interaction_id.clone(), question));
        self.update(|record| {
            record.enter(TaskState::WaitingPermission, None);
            record.interactions.push(Interaction { interaction_id, title, detail });
        });
    }

    pub fn interaction(&self, id: &str) -> Result<Interaction> {
        let found = self.read().interactions.into_iter().find(|it| it.interaction_id == id);
        found.ok_or_else(|| {
            Error::invalid_argument(format!(
                "No request `{id}` waits. It was answered, or the agent has moved on."
            ))
        })
    }

    pub fn respond(&self, id: &str, allow: bool) -> Result<()> {
        let title = self.interaction(id)?.title;
        let answered = Vec::from_iter(self.questions.lock().extract_if(.., |(it, _)| it == id));
        answered.into_iter().for_each(|(_, question)| question.answer(Some(allow)));
        self.update(|it| it.log(&format!("{}: {title}", if allow { "Allowed" } else { "Denied" })));
        self.forget_interactions(|it| it.interaction_id == id);
        Ok(())
    }

    pub fn drop_questions(&self) {
        let questions = std::mem::take(&mut *self.questions.lock());
        questions.into_iter().for_each(|(_, question)| question.answer(None));
        self.forget_interactions(|_| true);
    }

    fn forget_interactions(&self, is_answered: impl Fn(&Interaction) -> bool) {
        self.update(|record| {
            record.interactions.retain(|it| !is_answered(it));
            if record.interactions.is_empty() && record.state == TaskState::WaitingPermission {
                record.enter(TaskState::Running, None);
            }
        });
    }
}
