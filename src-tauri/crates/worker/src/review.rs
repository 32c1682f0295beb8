//! Finds what in a git tree bars a commit.

use session::{ChangedFile, Error, Result, TaskReview};

use crate::git::{self, some};
use crate::leaks;
use crate::record::{Folder, Record};
use crate::staging::objects;

const MOST_FILES: usize = 1000;
const LARGEST_FILE: u64 = 10 << 20;
const LARGEST_CHANGE: u64 = 64 << 20;
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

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
        Ok(leaks::places(&String::from_utf8_lossy(&diff)))
    });
    let secrets = some(secrets.await?.iter().map(String::as_str));
    let suspicion =
        (!secrets.is_empty()).then(|| format!("Seems to add a password or key: {secrets}."));
    risks.extend(suspicion.clone());
    risks.extend(entries.is_empty().then(|| "Nothing was changed.".to_owned()));
    let too_much = "Too much to review: over 1,000 files, or over 64 MiB.";
    risks.extend((!can_be_read).then(|| too_much.to_owned()));

    let changed_files = entries.into_iter().take(MOST_FILES).map(|it| it.file).collect();
    Ok(TaskReview {
        tree,
        summary: String::new(),
        changed_files,
        risks,
        suspicion,
        verification: Vec::new(),
    })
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
