//! Turns the worktree into a git tree, and finds what in that tree bars a commit.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use os::sandbox::Access;
use session::{ChangedFile, Error, Result, TaskReview};

use crate::confinement::{self, Confinement, temporary_folder};
use crate::git::{self, Git, some};
use crate::record::{self, Folder, Record};

const MOST_FILES: usize = 1000;
const LARGEST_FILE: u64 = 10 << 20;
const LARGEST_CHANGE: u64 = 64 << 20;
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// What a check or a hook may know of the app's environment. Keys and tokens are not among it.
pub fn is_harmless(name: &str) -> bool {
    ["HOME", "USER", "LOGNAME", "LANG", "TZ", "R_HOME", "XDG_CONFIG_HOME"].contains(&name)
        || ["LC_", "R_LIBS", "RENV_PATHS_", "GIT_CONFIG_G"].iter().any(|it| name.starts_with(it))
}

/// An object store that also sees those of `others`.
pub fn create_object_store(store: &Path, others: &Path) -> io::Result<()> {
    fs::create_dir_all(store.join("info"))?;
    fs::write(store.join("info/alternates"), others.as_os_str().as_encoded_bytes())
}

/// Git with the task's objects. It has no index or files, so no attribute can hide a change.
pub fn objects(folder: &Folder, record: &Record) -> Git {
    Git::at(&folder.0)
        .with("GIT_DIR", &record.repository.common)
        .with("GIT_WORK_TREE", temporary_folder(&folder.0))
        .with("GIT_INDEX_FILE", temporary_folder(&folder.0).join("index"))
        .with("GIT_OBJECT_DIRECTORY", folder.staging().join("objects"))
}

/// The id of the tree that the worktree holds now.
pub async fn stage(folder: &Folder, record: &Record, sandbox: &Confinement<'_>) -> Result<String> {
    let (staging, worktree) = (folder.staging(), folder.worktree());
    let git_dir = record.git_dir.clone();
    let (place, index, common) =
        (staging.clone(), git_dir.join("index"), record.repository.common.clone());
    let empty = temporary_folder(&folder.0);
    os::unblock(move || {
        record::remove(&place)?;
        let prepare = || {
            create_object_store(&place.join("objects"), &common.join("objects"))?;
            fs::create_dir_all(temporary_folder(&place))?;
            fs::create_dir_all(empty)?;
            fs::copy(&index, place.join("index"))?;
            // Git trusts a file's size and time only if the index is younger than the file.
            File::open(place.join("index"))?.set_modified(index.metadata()?.modified()?)
        };
        prepare().map_err(|error| os::file_error("copy", &index, &error))
    })
    .await?;
    let mut variables = confinement::environment(None, is_harmless);
    let places = [
        ("GIT_DIR", git_dir),
        ("GIT_WORK_TREE", worktree.clone()),
        ("GIT_INDEX_FILE", staging.join("index")),
        ("GIT_OBJECT_DIRECTORY", staging.join("objects")),
    ];
    variables.extend(places.map(|(name, place)| (name.into(), place.into())));
    let mut tree = Vec::new();
    for arguments in [&["add", "--all"][..], &["write-tree"]] {
        let rules = vec![(worktree.clone(), Access::Read)];
        let mut git = sandbox.command("git".as_ref(), &staging, rules, variables.clone())?;
        git.command.args(git::OPTIONS).args(arguments).current_dir(&worktree);
        tree = git::output_of(arguments, sandbox.run(git, b"", git::LIMITS).await?)?;
    }
    Ok(git::text(&tree))
}

/// Runs nothing of the tree's. Also stores its diff.
pub async fn examine(folder: &Folder, record: &Record, tree: String) -> Result<TaskReview> {
    let git = || objects(folder, record);
    let compare = ["diff-tree", "-r", "--no-renames", "--no-ext-diff", &record.base, &tree];
    let listed = git().run(&[&compare[..], &["-z", "--raw", "--numstat"]].concat()).await?;
    let entries =
        parse(&listed).ok_or_else(|| Error::failed("Git's list of changes is unclear."))?;
    let mut risks = Vec::new();
    let mut risk = |words: &str, paths: Vec<&str>| {
        risks.extend((!paths.is_empty()).then(|| format!("{words}: {}.", some(paths))));
    };
    let paths = |test: &dyn Fn(&Entry) -> bool| {
        Vec::from_iter(entries.iter().filter(|it| test(it)).map(|it| it.file.path.as_str()))
    };
    risk("Outside the write scope", paths(&|it| !record.contract.may_write(&it.file.path)));
    risk("A submodule changed", paths(&|it| it.modes.contains(&SUBMODULE)));

    let ids = String::from_iter(entries.iter().map(|it| format!("{}\n", it.id)));
    let sizes = git().feed(&["cat-file", "--batch-check=%(objectsize)"], ids.as_bytes()).await?;
    // A deleted file is `missing`.
    let sizes = Vec::from_iter(git::text(&sizes).lines().map(|it| it.parse::<u64>().unwrap_or(0)));
    let large = entries.iter().zip(&sizes).filter(|(_, size)| **size > LARGEST_FILE);
    risk("Larger than 10 MiB", large.map(|(it, _)| it.file.path.as_str()).collect());

    let can_be_read = entries.len() <= MOST_FILES && sizes.iter().sum::<u64>() <= LARGEST_CHANGE;
    let mut diff = Vec::new();
    if can_be_read {
        let mut leaving = Vec::new();
        for Entry { id, file, .. } in entries.iter().filter(|it| it.modes[1] == LINK) {
            let target = git().run(&["cat-file", "blob", id]).await?;
            leaving.extend(leaves_tree(&file.path, &target).then_some(file.path.as_str()));
        }
        risk("A link that leads out of the tree", leaving);
        diff = git().feed(&[&compare[..], &["--patch"]].concat(), b"").await?;
    }
    let file = folder.diff(&tree);
    let secrets = os::unblock(move || {
        os::write_atomically(&file, &diff)?;
        Ok(files_with_secrets(&String::from_utf8_lossy(&diff)))
    });
    risk("Seems to add a password or key", secrets.await?.iter().map(String::as_str).collect());
    risks.extend(entries.is_empty().then(|| "Nothing was changed.".to_owned()));
    let too_much = "Too much to review: over 1,000 files, or over 64 MiB.";
    risks.extend((!can_be_read).then(|| too_much.to_owned()));

    let changed_files = entries.into_iter().take(MOST_FILES).map(|it| it.file).collect();
    Ok(TaskReview { tree, summary: String::new(), changed_files, risks, verification: Vec::new() })
}

struct Entry<'a> {
    /// Before and after.
    modes: [&'a str; 2],
    id: &'a str,
    file: ChangedFile,
}

/// `--raw` gives two fields for each file, and `--numstat` then one.
fn parse(listed: &str) -> Option<Vec<Entry<'_>>> {
    let fields = Vec::from_iter(listed.split_terminator('\0'));
    let (raw, counts) = fields.split_at(fields.len() / 3 * 2);
    let entries = raw.chunks(2).zip(counts).map(|(raw, counts)| {
        let [before, after, _, id, status] = *Vec::from_iter(raw[0].get(1..)?.split(' ')) else {
            return None;
        };
        let mut counts = counts.split('\t').map(|count| count.parse().ok());
        let lines = counts.next()?.zip(counts.next()?).map(Into::into);
        let file = ChangedFile { path: raw[1].to_owned(), status: status.to_owned(), lines };
        Some(Entry { modes: [before, after], id, file })
    });
    entries.collect()
}

/// After a name, `..` would climb from wherever that name leads, which may be another link.
fn leaves_tree(link: &str, target: &str) -> bool {
    let parts = Vec::from_iter(target.split('/').filter(|part| !["", "."].contains(part)));
    let (climb, descent) = parts.split_at(parts.iter().take_while(|part| **part == "..").count());
    target.starts_with('/')
        || climb.len() > link.matches('/').count()
        || descent.iter().any(|part| *part == ".." || part.eq_ignore_ascii_case(".git"))
}

/// Only added lines count: what the user had committed is not the worker's doing.
fn files_with_secrets(diff: &str) -> Vec<String> {
    let files = diff.split("\ndiff --git ").filter_map(|section| {
        let (name, hunks) = section.split_once("\n+++ ")?.1.split_once('\n')?;
        let added = Vec::from_iter(hunks.lines().filter_map(|line| line.strip_prefix('+')));
        toolkit::masked_text(&added.join("\n"))?;
        Some(name.trim_end().replacen("b/", "", 1))
    });
    files.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_stays_inside_only_if_it_climbs_first_and_not_past_the_root() {
        for (link, target, leaves) in [
            ("R/a", "b.R", false),
            ("R/a", "./../data/raw.csv", false),
            ("R/a", "../../x", true),
            ("a", "/etc/passwd", true),
            ("R/a", "to_root/..", true),
            ("R/a", "../.GIT/config", true),
        ] {
            assert_eq!(leaves_tree(link, target), leaves, "{target}");
        }
    }
}
