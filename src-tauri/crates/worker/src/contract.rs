//! What the worker is to do, where it may write, and how its work is judged.

use std::collections::BTreeSet;
use std::path::Path;

use glob::{MatchOptions, Pattern};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use session::{Error, Result};
use sha2::{Digest, Sha256};

const MOST_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Contract {
    #[schemars(range(min = 1, max = 1), extend("expected" = "1"))]
    pub schema_version: u8,
    /// What to do.
    pub objective: String,
    /// What the user will be able to do afterwards.
    pub user_outcome: String,
    /// Files that you have read, and why they matter.
    pub verified_context: Vec<Reading>,
    /// Globs from the repository's root, such as `R/clean.R` or `R/**`. A folder covers all in it.
    #[schemars(length(min = 1))]
    pub write_scope: Vec<String>,
    /// Globs that win over write_scope.
    pub forbidden_scope: Vec<String>,
    /// What must stay true.
    pub invariants: Vec<String>,
    pub non_goals: Vec<String>,
    #[schemars(length(min = 1))]
    pub acceptance_criteria: Vec<Criterion>,
    /// Run on a copy of the work, with no shell or network. They see the project's ignored data.
    pub verification: Vec<Verification>,
    /// When the worker should stop and say why.
    pub pause_conditions: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    pub path: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Criterion {
    pub id: String,
    pub requirement: String,
    /// `automated` needs a verification command that proves it.
    pub evidence: Proof,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    Automated,
    Review,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub id: String,
    /// Such as ["Rscript", "R/clean.R"].
    #[schemars(length(min = 1), inner(length(min = 0)))]
    pub argv: Vec<String>,
    /// From the repository's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(default = "toolkit::default::<600>")]
    #[schemars(range(min = 1, max = 1800))]
    pub timeout_seconds: usize,
    /// The ids of criteria.
    pub proves: Vec<String>,
}

impl Contract {
    /// What the schema cannot say.
    pub fn validate(&self) -> Result<()> {
        let fault = |text: String| Err(Error::invalid_argument(format!("In the contract, {text}")));
        if toolkit::budget::size(self) > MOST_BYTES {
            return fault(format!(
                "there are over {MOST_BYTES} bytes. Name files, not their text."
            ));
        }
        let globs = || self.write_scope.iter().chain(&self.forbidden_scope);
        let folders = self.verification.iter().filter_map(|check| check.cwd.as_ref());
        let read = self.verified_context.iter().map(|reading| &reading.path);
        if let Some(path) = globs().chain(folders).chain(read).find(|path| !is_inside(path)) {
            return fault(format!(
                "`{path}` is no path from the repository's root. Write it like `R/clean.R`: with \
                 `/`, with no `..`, and with no `/`, `~` or `!` at its start."
            ));
        }
        if let Some(glob) = globs().find(|glob| glob.contains('{') || Pattern::new(glob).is_err()) {
            return fault(format!("`{glob}` is no glob. Use only `*`, `?`, `[abc]` and `/**/`."));
        }
        let criteria = || self.acceptance_criteria.iter().map(|criterion| &criterion.id);
        let checks = self.verification.iter().map(|check| &check.id);
        if let Some(id) = repeated(criteria()).or(repeated(checks)) {
            return fault(format!("the id `{id}` is used twice. Give each its own."));
        }
        let proved = || self.verification.iter().flat_map(|check| &check.proves);
        if let Some(id) = proved().find(|id| !criteria().any(|known| known == *id)) {
            return fault(format!("a command proves `{id}`, which is the id of no criterion."));
        }
        if let Some(check) = self.verification.iter().find(|check| check.argv[0].is_empty()) {
            return fault(format!("`{}` names no program in its `argv`.", check.id));
        }
        match self.criteria(Proof::Automated).find(|it| !proved().any(|id| *id == it.id)) {
            Some(Criterion { id, .. }) => fault(format!(
                "no command proves `{id}`. Name it in a command's `proves`, or make its evidence \
                 `review`."
            )),
            None => Ok(()),
        }
    }

    /// SHA-256 of its JSON with sorted keys.
    pub fn hash(&self) -> String {
        let mut canonical = json!(self);
        canonical.sort_all_objects();
        Sha256::digest(canonical.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn criteria(&self, evidence: Proof) -> impl Iterator<Item = &Criterion> {
        self.acceptance_criteria.iter().filter(move |criterion| criterion.evidence == evidence)
    }

    /// A ban ignores case, as the file systems of macOS do.
    pub fn may_write(&self, path: &str) -> bool {
        covers(&self.write_scope, path, true) && !covers(&self.forbidden_scope, path, false)
    }

    /// Each round is a new session, so it is told all again.
    pub fn prompt(&self, feedback: Option<&str>) -> String {
        let task = format!(
            "Do the task in this contract, in your working folder, which is a git worktree. \
             Change only files that `write_scope` covers and `forbidden_scope` does not, and \
             delete any other file that you make. Do not commit or stage. The `verification` \
             commands must pass; they are run again after you end. If one of the \
             `pause_conditions` holds, stop and say why. End with a short account of what you \
             changed.\n\n{:#}",
            json!(self)
        );
        match feedback {
            Some(feedback) => format!(
                "{task}\n\nThe folder holds an earlier round's work, which `git diff` and `git \
                 status` show. Go on from it.\n\n{feedback}"
            ),
            None => task,
        }
    }
}

fn is_inside(path: &str) -> bool {
    !path.starts_with(['/', '~', '!'])
        && path.get(1..3) != Some(":/")
        && !path.contains(['\\', '\0'])
        && path.split('/').all(|part| part != "..")
}

fn repeated<'a>(mut ids: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = BTreeSet::new();
    ids.find(|id| !seen.insert(*id))
}

fn covers(globs: &[String], path: &str, case_sensitive: bool) -> bool {
    let options =
        MatchOptions { case_sensitive, require_literal_separator: true, ..MatchOptions::new() };
    globs.iter().any(|glob| {
        let glob = Vec::from_iter(glob.split('/').filter(|part| !["", "."].contains(part)));
        let glob = glob.join("/");
        let pattern = Pattern::new(&glob).unwrap_or_default();
        // A file's own name may hold `[`.
        let matches = |it: &Path| it == Path::new(&glob) || pattern.matches_path_with(it, options);
        Path::new(path).ancestors().any(matches)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_covers_what_a_person_means_by_it() {
        for (glob, path, expected) in [
            ("R/clean.R", "R/clean.R", true),
            ("R/clean.R", "R/clean.Rmd", false),
            ("./R/", "R/deep/a.R", true),
            ("R", "README.md", false),
            ("R/**", "R/deep/a.R", true),
            ("*.R", "R/a.R", false),
            ("**/*.R", "a.R", true),
            ("**/*.R", "R/deep/.hidden.R", true),
            (".", "any/thing", true),
            ("wave [1].R", "wave [1].R", true),
            ("données/*", "données/é.csv", true),
        ] {
            assert_eq!(covers(&[glob.to_owned()], path, true), expected, "{glob} {path}");
        }
        assert!(covers(&["data/**".to_owned()], "Data/raw.csv", false));
    }
}
