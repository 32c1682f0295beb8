//! `task`: what the window's Tasks view offers.

use anyhow::Context;
use link::Client;
use os::Home;
use session::{Command, TaskAction, TaskDetail, TaskSummary};

use crate::arguments::Task;
use crate::output;

pub async fn run(home: &Home, command: Task) -> anyhow::Result<()> {
    let client = Client::connect(home).await?;
    let (task_id, request) = match command {
        Task::List => return list(&client.snapshot().await?.tasks),
        Task::Show { task_id } => {
            let command = Command::Task { task_id: task_id.clone(), request: TaskAction::Show };
            let detail = client.command(command).await?.task.context("The app sent no task")?;
            return output::result(describe(&task_id, &detail).trim_end());
        }
        Task::Approve { task_id, tree, no_secret } => {
            (task_id, TaskAction::Approve { tree, is_no_secret: no_secret })
        }
        Task::Steer { task_id, message } => (task_id, TaskAction::Steer { message }),
        Task::Respond { task_id, request: interaction_id, decision } => {
            (task_id, TaskAction::Respond { interaction_id, allow: decision == "allow" })
        }
        Task::Cancel { task_id } => (task_id, TaskAction::Cancel),
        Task::Remove { task_id } => (task_id, TaskAction::Remove),
    };
    super::send(&client, Command::Task { task_id, request }).await
}

fn list(tasks: &[TaskSummary]) -> anyhow::Result<()> {
    if tasks.is_empty() {
        output::tell("There are no tasks, or the worker is off.");
    }
    tasks.iter().try_for_each(|TaskSummary { task_id, state, objective, .. }| {
        output::result(format!("{task_id:<24} {:<18} {objective}", state.to_string()))
    })
}

fn describe(task_id: &str, detail: &TaskDetail) -> String {
    // The margin keeps an agent's text from passing for ours.
    let quoted = |text: &str| String::from_iter(text.lines().map(|line| format!("  | {line}\n")));
    let mut text = format!("State: {}\nWorktree: {}\n", detail.state, detail.worktree);
    text.extend(detail.reason.as_deref().map(quoted));
    text.extend(detail.commit.iter().map(|commit| format!("Commit: {commit}\n")));
    for asked in &detail.interactions {
        let (id, words) = (&asked.interaction_id, quoted(&asked.title) + &quoted(&asked.detail));
        text += &format!("\nIt asks:\n{words}positron-codex task respond {task_id} {id} allow\n");
    }
    let Some(review) = &detail.review else { return text };
    let checks = review.verification.iter().map(|it| {
        let verdict = if it.passed { "passed" } else { "FAILED" };
        (format!("Check {verdict}"), format!("$ {}\n{}", it.argv.join(" "), it.output))
    });
    let sections =
        [("The worker says".to_owned(), review.summary.clone())].into_iter().chain(checks).chain([
            ("Diff".to_owned(), detail.diff.clone()),
            ("For you to judge".to_owned(), detail.to_judge.join("\n")),
            ("What bars a commit".to_owned(), review.risks.join("\n")),
        ]);
    for (title, body) in sections.filter(|(_, body)| !body.is_empty()) {
        text += &format!("\n{title}:\n{}", quoted(&body));
    }
    if !review.is_barred(true) && !detail.state.has_ended() {
        text += &format!("\nTo commit it: positron-codex task approve {task_id} {}", review.tree);
        text.extend(review.suspicion.as_ref().map(|_| "\nAdd --no-secret if that is no secret."));
    }
    text
}
