//! The one commit, which is all that a task ever adds to the user's repository.

use session::Result;

use crate::git;
use crate::record::{Folder, Record};
use crate::staging::objects;

/// It is still among the task's own objects.
pub async fn create(folder: &Folder, record: &Record, tree: &str, message: &str) -> Result<String> {
    let (asked, message) = (["commit-tree", tree, "-p", &record.base], format!("{message}\n"));
    let git = objects(folder, record).with("GIT_DIR", &record.git_dir);
    git.feed(&asked, message.as_bytes()).await.map(|id| git::text(&id))
}

/// Moves the branch only from the base, so that nobody's commit on it is lost.
pub async fn publish(folder: &Folder, record: &Record, commit: &str) -> Result<()> {
    let git = || record.repository.git();
    let range = format!("{commit}\n^{}\n", record.base);
    let packing = ["pack-objects", "--revs", "--stdout", "--quiet"];
    let pack = objects(folder, record).feed(&packing, range.as_bytes()).await?;
    git().feed(&["unpack-objects", "-q", "--strict"], &pack).await?;
    let branch = format!("refs/heads/{}", record.branch());
    git().run(&["update-ref", "-m", "worker: finalize", &branch, commit, &record.base]).await?;
    // So that the worktree looks clean, and the user can switch to the branch. The commit stands anyway.
    let in_worktree = || git().with("GIT_DIR", &record.git_dir);
    let _ = in_worktree().run(&["read-tree", commit]).await;
    let _ = in_worktree().run(&["update-ref", "--no-deref", "HEAD", commit]).await;
    Ok(())
}
