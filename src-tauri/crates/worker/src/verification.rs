//! Runs the contract's commands and the user's hooks on a fresh copy of one tree. So what passes is
//! what would be committed, and no ignored file that the agent left behind can help it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use os::sandbox::Access;
use session::{Evidence, Result, TaskReview};
use toolkit::text::cut_start;

use crate::confinement::{Confined, Confinement, temporary_folder};
use crate::git::{self, some};
use crate::process::Limits;
use crate::record::{self, Folder, Record};
use crate::staging::{clean_environment, prepare_for_git};

const MOST_BYTES_COPIED: u64 = 256 << 20;
const OUTPUT_READ: usize = 256 << 10;
const OUTPUT_KEPT: usize = 4000;
const HOOK_LIMIT: Duration = Duration::from_secs(600);
const UNATTENDED: [(&str, &str); 4] = [
    ("MPLBACKEND", "agg"),
    ("NO_COLOR", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // It would need to write to the user's cache.
    ("RENV_CONFIG_SANDBOX_ENABLED", "false"),
];

pub struct Checkout<'a> {
    folder: &'a Folder,
    record: &'a Record,
    sandbox: &'a Confinement<'a>,
    tree: String,
    /// Named as the project is, since renv and others go by that.
    root: PathBuf,
}

impl<'a> Checkout<'a> {
    pub async fn make(
        folder: &'a Folder,
        record: &'a Record,
        sandbox: &'a Confinement<'a>,
        tree: &str,
    ) -> Result<Self> {
        let (scratch, objects) = (folder.scratch(), folder.staging().join("objects"));
        let (stored, extras) = (record.clone(), record.repository.extras().await?);
        let root =
            scratch.join("tree").join(record.repository.root.file_name().unwrap_or_default());
        let into = root.clone();
        os::unblock(move || {
            record::remove(&scratch)?;
            let prepare = || {
                prepare_for_git(&scratch, &objects, &stored)?;
                fs::create_dir_all(&into)?;
                fs::write(into.join(".git"), format!("gitdir: {}\n", stored.git_dir.display()))?;
                extras.lay(&stored.repository.root, &into, MOST_BYTES_COPIED)
            };
            prepare().map_err(|error| os::file_error("prepare", &into, &error))
        })
        .await?;
        let checkout = Self { folder, record, sandbox, tree: tree.to_owned(), root };
        checkout.git(&["read-tree", tree]).await?;
        checkout.git(&["checkout-index", "--all", "--force", "--index"]).await?;
        Ok(checkout)
    }

    /// Adds each command's evidence to `review`, and a risk for each that fails.
    pub async fn verify(&self, review: &mut TaskReview) -> Result<()> {
        for check in &self.record.contract.verification {
            let limit = Duration::from_secs(check.timeout_seconds as u64);
            let folder = check.cwd.as_deref().unwrap_or(".");
            let evidence = self.run(&check.id, &check.argv, folder, limit, false).await?;
            review.risks.extend(failure("The check", &evidence));
            review.verification.push(evidence);
        }
        Ok(())
    }

    /// Those that `git commit` would run. Gives the message as they leave it, or why they refuse.
    pub async fn run_hooks(
        &self,
        message: &str,
        review: &mut TaskReview,
    ) -> Result<Result<String, String>> {
        // From the user's checkout, so that the worker's version of a hook is not the one that runs.
        let hooks = self.record.repository.hooks().await?;
        let file = self.folder.scratch().join("COMMIT_EDITMSG").to_string_lossy().into_owned();
        // The sandbox writes and reads it, as a check may have left a link in its place.
        self.shell(r#"cat > "$1""#, &file, &format!("{message}\n")).await?;
        let calls = [
            ("pre-commit", vec![]),
            ("prepare-commit-msg", vec![file.clone(), "message".to_owned()]),
            ("commit-msg", vec![file.clone()]),
        ];
        for (name, arguments) in calls {
            let Ok(hook) = which::which(hooks.join(name)) else { continue };
            let argv = [vec![hook.to_string_lossy().into_owned()], arguments].concat();
            let evidence = self.run(name, &argv, ".", HOOK_LIMIT, true).await?;
            let said = cut_start(&evidence.output, 600);
            let refusal = failure("The hook", &evidence)
                .map(|it| format!("{it} {said}").trim_end().to_owned());
            review.verification.push(evidence);
            if let Some(refusal) = refusal {
                return Ok(Err(refusal));
            }
        }
        self.shell(r#"git stripspace < "$1""#, &file, "").await.map(Ok)
    }

    async fn run(
        &self,
        id: &str,
        argv: &[String],
        folder: &str,
        time: Duration,
        is_git: bool,
    ) -> Result<Evidence> {
        // The shell only joins the two streams. It reads no word of `argv`.
        let mut confined = self.command("/bin/sh", is_git)?;
        let script = r#"exec 2>&1; cd "./$1" && shift && exec "$@""#;
        confined.command.args(["-c", script, "sh", folder]).args(argv);
        let began = Instant::now();
        let finished = self.sandbox.run(confined, b"", Limits { time, bytes: OUTPUT_READ }).await?;
        let duration_ms = began.elapsed().as_millis() as u64;
        let altered = self.altered().await?;
        let ending = match finished.status {
            None => format!("no end within {} s", time.as_secs()),
            Some(_) if finished.has_passed() && !altered.is_empty() => {
                format!("it changed {altered}, so the commit would not be what it passed")
            }
            Some(status) => status.to_string(),
        };
        let output = String::from_utf8_lossy(&finished.output).into_owned() + &finished.errors;
        let output = toolkit::screen::render(&output);
        // Before the cut, which could leave half of a secret.
        let output = toolkit::masked_text(&output).unwrap_or(output);
        Ok(Evidence {
            id: id.to_owned(),
            argv: argv.to_vec(),
            passed: finished.has_passed() && altered.is_empty(),
            ending,
            duration_ms,
            output: cut_start(output.trim_end(), OUTPUT_KEPT).into_owned(),
        })
    }

    /// The files that differ from the tree, in the index or on disk. They are then put back, so that
    /// the next command is not blamed.
    async fn altered(&self) -> Result<String> {
        let compare = ["diff", "--name-only", "--no-renames", "-z", &self.tree];
        let on_disk = self.git(&[&compare[..], &["--"]].concat()).await?;
        let staged = self.git(&[&compare[..], &["--cached", "--"]].concat()).await?;
        let both = on_disk + &staged;
        if !both.is_empty() {
            self.git(&["read-tree", "--reset", "-u", &self.tree]).await?;
        }
        Ok(some(std::collections::BTreeSet::from_iter(both.split_terminator('\0'))))
    }

    async fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut confined = self.command("git", true)?;
        confined.command.args(git::OPTIONS).args(arguments);
        let finished = self.sandbox.run(confined, b"", git::LIMITS).await?;
        git::output_of(arguments, finished).map(|output| git::text(&output))
    }

    async fn shell(&self, script: &str, file: &str, input: &str) -> Result<String> {
        let mut confined = self.command("/bin/sh", true)?;
        confined.command.args(["-c", script, "sh", file]);
        let finished = self.sandbox.run(confined, input.as_bytes(), git::LIMITS).await?;
        git::output_of(&["stripspace"], finished).map(|output| git::text(&output))
    }

    /// `is_git` gives it an index and an object store that are copies.
    fn command(&self, program: &str, is_git: bool) -> Result<Confined> {
        let scratch = self.folder.scratch();
        let mut variables = clean_environment(&scratch, Some(&self.root.join(".venv/bin")));
        // Fonts and plots need a cache to write in. What is installed in the user's must stay found.
        if cfg!(target_os = "linux") {
            let users = os::expand_tilde("~/.cache".as_ref());
            variables.push(("XDG_CACHE_HOME".into(), temporary_folder(&scratch).into()));
            variables.push(("PRE_COMMIT_HOME".into(), users.join("pre-commit").into()));
            variables.push(("R_USER_CACHE_DIR".into(), users.into()));
        }
        variables.push(("MPLCONFIGDIR".into(), temporary_folder(&scratch).into()));
        variables.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        if is_git {
            let copies = [("GIT_INDEX_FILE", "index"), ("GIT_OBJECT_DIRECTORY", "objects")];
            variables.extend(copies.map(|(name, place)| (name.into(), scratch.join(place).into())));
        }
        let rules = vec![(self.folder.staging(), Access::Read)];
        let mut confined = self.sandbox.command(Path::new(program), &scratch, rules, variables)?;
        confined.command.current_dir(&self.root);
        Ok(confined)
    }

    pub async fn remove(self) {
        let scratch = self.folder.scratch();
        let _ = os::unblock(move || record::remove(&scratch)).await;
    }
}

fn failure(what: &str, Evidence { id, passed, ending, .. }: &Evidence) -> Option<String> {
    (!passed).then(|| format!("{what} `{id}` failed: {ending}."))
}
