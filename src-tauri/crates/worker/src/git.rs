//! Git, on the user's repository. What reads a file of the agent's runs in the sandbox instead,
//! since git would hand it to the user's filters.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use session::{Error, ErrorCode, Result};

use crate::ignored::Extras;
use crate::process::{self, Finished, Limits};

pub const LIMITS: Limits = Limits { time: Duration::from_secs(600), bytes: 96 << 20 };
const MOST_NAMES: usize = 5;

/// Nothing of the user's runs unasked, and nothing is written that we did not ask for.
pub const OPTIONS: [&str; 11] = [
    "--no-optional-locks",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.quotePath=false",
    "-c",
    "core.sparseCheckout=false",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    /// The user's checkout.
    pub root: PathBuf,
    /// Holds the objects and the branches.
    pub common: PathBuf,
}

pub struct Git(Command);

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self::with_options(folder, &OPTIONS)
    }

    fn with_options(folder: &Path, options: &[&str]) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(folder).args(options);
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(name);
        }
        Self(command)
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(variable, value);
        self
    }

    pub async fn run(self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, b"").await.map(|output| text(&output))
    }

    pub async fn feed(mut self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.0.args(arguments);
        let (child, pipes) = process::spawn(self.0).map_err(|error| {
            Error::unsupported(format!("{error} Install git, and start the app again."))
        })?;
        output_of(arguments, process::finish(&child, pipes, input, LIMITS).await)
    }
}

pub fn output_of(arguments: &[&str], finished: Finished) -> Result<Vec<u8>> {
    let cause = match &finished {
        Finished { is_cut: true, .. } => "its answer is too large.",
        Finished { status: None, .. } => "it took over ten minutes.",
        _ if finished.has_passed() => return Ok(finished.output),
        Finished { errors, .. } => errors.trim(),
    };
    Err(Error::failed(format!("`git {}` failed: {cause}", arguments[0])))
}

pub fn text(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches('\n').to_owned()
}

/// The first few of `names`, for a message.
pub fn some<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    session::first_few(names, MOST_NAMES)
}

pub fn not_ready(message: String) -> Error {
    Error::new(ErrorCode::RepositoryNotReady, message)
}

impl Repository {
    pub async fn around(folder: &Path) -> Result<Self> {
        let asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
        let found = Git::at(folder).run(&asked).await.map_err(|error| match error.code {
            ErrorCode::Unsupported => error,
            _ => not_ready(format!(
                "{} is in no git repository that can be used. The user can run `git init` there \
                 and commit the project's code. {error}",
                folder.display()
            )),
        })?;
        let (root, common) = found.split_once('\n').ok_or_else(too_old)?;
        let is_understood = Path::new(root).is_absolute();
        is_understood.then(|| Self { root: root.into(), common: common.into() }).ok_or_else(too_old)
    }

    pub fn git(&self) -> Git {
        Git::at(&self.root)
    }

    /// A worktree holds only what is committed, so the worker would start from other code.
    pub async fn check_clean(&self) -> Result<()> {
        let asked = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"];
        let status = self.git().run(&asked).await?;
        if status.is_empty() {
            return Ok(());
        }
        Err(not_ready(format!(
            "{} has changes that are not committed, which the worker would not see: {}. Ask the \
             user to commit or stash them, or to list data files in .gitignore.",
            self.root.display(),
            some(status.split_terminator('\0').filter_map(|entry| entry.get(3..)))
        )))
    }

    pub async fn commit_named(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        self.git().run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).await.ok()
    }

    pub async fn hooks(&self) -> Result<PathBuf> {
        let asked = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        Git::with_options(&self.root, &[]).run(&asked).await.map(PathBuf::from)
    }

    /// Or the task would fail only at its very end.
    pub async fn check_identity(&self) -> Result<()> {
        self.git().run(&["var", "GIT_AUTHOR_IDENT"]).await.map(drop).map_err(|_| {
            not_ready(
                "Git does not know whose commit this would be. Ask the user to run `git config \
                 --global user.name NAME`, and the same for `user.email`."
                    .to_owned(),
            )
        })
    }

    /// What the user's checkout has and a fresh one would lack.
    pub async fn extras(&self) -> Result<Extras> {
        let list = async |asked: &[&str], name: fn(&str) -> Option<&str>| {
            let listed = self.git().run(asked).await?;
            let names = listed.split('\0').filter_map(name);
            Ok::<_, Error>(names.map(|name| name.trim_end_matches('/').into()).collect())
        };
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal"];
        let others = ["ls-files", "-z", "--others", "--directory", "--exclude-standard"];
        Ok(Extras {
            ignored: list(&status, |entry| entry.strip_prefix("!! ")).await?,
            folders: list(&others, |entry| entry.strip_suffix('/')).await?,
            submodules: list(&["ls-files", "-z", "--stage"], |entry| {
                Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1)
            })
            .await?,
        })
    }
}

fn too_old() -> Error {
    Error::unsupported("The worker needs git 2.31 or later. Update git.")
}
