//! What a task does in the background: a round of the agent's work, or finalizing.

use std::time::Duration;

use agent_client_protocol::v1::schema::StopReason;
use session::{Error, Result, TaskReview, TaskState};
use tokio::sync::mpsc;
use tokio::time::Instant;
use toolkit::HeadTail;

use crate::acp::{self, News, Session};
use crate::confinement::Confinement;
use crate::git::Git;
use crate::profile::Agent;
use crate::record::Record;
use crate::task::Task;
use crate::verification::Checkout;
use crate::{commit, review, staging};

const MOST_TOOL_CALLS: u32 = 500;
/// Of ignored files. Less than for verification, as these copies stay with the task.
const MOST_BYTES_COPIED: u64 = 32 << 20;
const SUMMARY_BYTES: usize = 1500;

/// The state in which a job leaves its task, and why.
pub type Outcome = (TaskState, Option<String>);

pub struct Round {
    pub agent: Agent,
    pub limit: Duration,
    pub feedback: Option<String>,
    /// Messages for the agent while it works.
    pub steering: mpsc::UnboundedReceiver<String>,
}

pub async fn work(task: &Task, round: Round) -> Result<Outcome> {
    if !task.read().is_provisioned {
        provision(task).await?;
    }
    task.enter(TaskState::Running).await?;
    let (agent, places) = (round.agent.clone(), (task.folder.worktree(), task.folder.agent()));
    let sandbox = task.confinement(Some(&agent)).await?;
    let converse = |session, news| converse(task, session, news, round);
    let ending = acp::with_session(&agent, &sandbox, places, converse).await;
    task.fall_silent().await?;
    let summary = match ending? {
        Ok(summary) => summary,
        Err(limit) => return Ok((TaskState::Paused, Some(limit))),
    };
    task.enter(TaskState::Verifying).await?;
    let (record, sandbox) = (task.read(), task.confinement(None).await?);
    let (review, checkout) = judge(task, &record, &sandbox, summary).await?;
    if let Some(checkout) = checkout {
        checkout.remove().await;
    }
    task.update(|record| record.review = Some(review));
    Ok((TaskState::ReviewRequired, None))
}

/// Can be repeated, if the app ended in the middle of it.
async fn provision(task: &Task) -> Result<()> {
    let (record, worktree) = (task.read(), task.folder.worktree());
    let (folder, stored) = (task.folder.clone(), record.clone());
    os::unblock(move || staging::check_linked(&folder, &stored)).await?;
    let Record { repository, git_dir, base, .. } = record;
    let _ = tokio::fs::remove_file(git_dir.join("index.lock")).await;
    // Named, so that git cannot take a repository further up for it.
    let git = || Git::at(&worktree).with("GIT_DIR", &git_dir).with("GIT_WORK_TREE", &worktree);
    git().run(&["read-tree", "--reset", "-u", &base]).await?;
    git().run(&["clean", "-fdxq"]).await?;
    let extras = repository.extras().await?;
    let laid = os::unblock(move || {
        let laid = extras.lay(&repository.root, &worktree, MOST_BYTES_COPIED);
        laid.map_err(|error| os::file_error("prepare", &worktree, &error))
    })
    .await?;
    task.update(|record| (record.is_provisioned, record.laid) = (true, laid));
    Ok(())
}

/// Gives the agent's last words, or the limit that it reached.
async fn converse(
    task: &Task,
    session: Session,
    mut news: mpsc::Receiver<News>,
    Round { limit, feedback, mut steering, .. }: Round,
) -> Result<Result<String, String>> {
    let mut prompts = vec![task.read().contract.prompt(feedback.as_deref())];
    let (mut time_left, mut tool_calls) = (limit, 0);
    let mut words = HeadTail::new(SUMMARY_BYTES, SUMMARY_BYTES);
    let mut changes = task.watch();
    while !prompts.is_empty() {
        let mut turn = std::pin::pin!(session.prompt(std::mem::take(&mut prompts).join("\n\n")));
        let stop_reason = loop {
            // The time that a person takes to answer is not the agent's.
            let is_timed = changes.borrow_and_update().state == TaskState::Running;
            let began = Instant::now();
            tokio::select! {
                biased;
                () = tokio::time::sleep(time_left), if is_timed => time_left = Duration::ZERO,
                Some(news) = news.recv() => match news {
                    News::Words(text) => words.push(&text),
                    News::ToolCall(title) => {
                        tool_calls += 1;
                        words.clear();
                        task.update(|record| {
                            record.usage.tool_calls += 1;
                            record.log(&title);
                        });
                    }
                    News::Usage(usage) => task.update(|it| it.usage.reported = Some(usage)),
                    News::Question(question) if prompts.is_empty() => task.ask(*question),
                    News::Question(question) => question.answer(None),
                },
                // Not every agent can be steered within a turn, but each can end one.
                Some(message) = steering.recv() => {
                    prompts.push(message);
                    session.cancel_turn();
                    task.drop_questions();
                }
                stop_reason = &mut turn => break stop_reason?,
                _ = changes.changed() => {}
            }
            time_left =
                time_left.saturating_sub(if is_timed { began.elapsed() } else { Duration::ZERO });
            if time_left.is_zero() {
                let seconds = limit.as_secs();
                return Ok(Err(format!("The agent used its {seconds} s (`worker_timeout_ms`).")));
            }
            if tool_calls > MOST_TOOL_CALLS {
                return Ok(Err(format!("The agent used its {MOST_TOOL_CALLS} tool calls.")));
            }
        };
        if stop_reason != StopReason::EndTurn {
            task.update(|record| record.log(&format!("The turn ended: {stop_reason:?}")));
        }
    }
    Ok(Ok(words.to_string().trim().to_owned()))
}

/// Code that is already barred is not run.
async fn judge<'a>(
    task: &'a Task,
    record: &'a Record,
    sandbox: &'a Confinement<'a>,
    summary: String,
) -> Result<(TaskReview, Option<Checkout<'a>>)> {
    let tree = staging::stage(&task.folder, record, sandbox).await?;
    let mut review = TaskReview { summary, ..review::examine(&task.folder, record, tree).await? };
    if review.is_barred(true) {
        return Ok((review, None));
    }
    let checkout = Checkout::make(&task.folder, record, sandbox, &review.tree).await?;
    checkout.verify(&mut review).await?;
    Ok((review, Some(checkout)))
}

/// Judges the worktree anew and runs the hooks. Gives the commit, which is on no branch yet.
pub async fn prepare_commit(
    task: &Task,
    reviewed: TaskReview,
    message: &str,
    is_no_secret: bool,
) -> Result<Result<String, Outcome>> {
    let (record, sandbox) = (task.read(), task.confinement(None).await?);
    let (mut review, checkout) = judge(task, &record, &sandbox, reviewed.summary).await?;
    let again = |reason: String| Err((TaskState::ReviewRequired, Some(reason)));
    let message = match &checkout {
        _ if review.tree != reviewed.tree => {
            again("The worktree changed after its review, so it must be reviewed again.".to_owned())
        }
        Some(checkout) if !review.is_barred(is_no_secret) => {
            let hooked = checkout.run_hooks(message, &mut review).await?;
            hooked.map_err(|refusal| (TaskState::CommitFailed, Some(refusal)))
        }
        _ => again(review.risks.join(" ")),
    };
    if let Some(checkout) = checkout {
        checkout.remove().await;
    }
    task.update(|record| record.review = Some(review));
    match message {
        Ok(message) => {
            commit::create(&task.folder, &record, &reviewed.tree, &message).await.map(Ok)
        }
        Err(outcome) => Ok(Err(outcome)),
    }
}

pub async fn publish_commit(task: &Task, commit: String) -> Result<Outcome> {
    task.update(|record| record.commit = Some(commit.clone()));
    let publish = async {
        task.save().await?;
        commit::publish(&task.folder, &task.read(), &commit).await
    };
    publish.await.inspect_err(|_: &Error| task.update(|record| record.commit = None))?;
    Ok((TaskState::Completed, None))
}
