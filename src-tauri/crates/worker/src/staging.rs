//! Turns the worktree into a git tree, among objects of the task's own.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use os::sandbox::{Access, EnvVar};
use session::{Error, Result};

use crate::confinement::{self, Confinement, temporary_folder};
use crate::git::{self, Git};
use crate::ignored;
use crate::record::{self, Folder, Record};

/// Makes `own` the place where a sandboxed git writes. It also sees the objects in `others`.
pub fn prepare_for_git(own: &Path, others: &Path, record: &Record) -> io::Result<()> {
    for folder in [own.join("objects/info"), own.join("lfs"), temporary_folder(own)] {
        fs::create_dir_all(folder)?;
    }
    fs::write(own.join("objects/info/alternates"), others.as_os_str().as_encoded_bytes())?;
    // Git LFS needs a folder to write in even for a file that has not changed.
    ignored::link(&record.repository.common.join("lfs/objects"), &own.join("lfs/objects"))
}

/// What git, a check or a hook may know of the app's environment. Keys and tokens are not among it.
pub fn clean_environment(own: &Path, first_on_path: Option<&Path>) -> Vec<EnvVar> {
    let mut variables = confinement::environment(first_on_path.map(Path::to_owned), |name| {
        ["HOME", "USER", "LOGNAME", "LANG", "TZ", "R_HOME", "XDG_CONFIG_HOME"].contains(&name)
            || ["LC_", "R_LIBS", "RENV_PATHS_", "GIT_CONFIG_G"]
                .iter()
                .any(|it| name.starts_with(it))
    });
    let setting = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "lfs.storage")];
    variables.extend(setting.map(|(name, value)| (name.into(), value.into())));
    variables.push(("GIT_CONFIG_VALUE_0".into(), own.join("lfs").into()));
    variables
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
    let (task, stored) = (folder.clone(), record.clone());
    os::unblock(move || prepare(&task, &stored)).await?;
    let mut variables = clean_environment(&staging, None);
    let places = [
        ("GIT_DIR", record.git_dir.clone()),
        ("GIT_WORK_TREE", worktree.clone()),
        ("GIT_INDEX_FILE", staging.join("index")),
        ("GIT_OBJECT_DIRECTORY", staging.join("objects")),
    ];
    variables.extend(places.map(|(name, place)| (name.into(), place.into())));
    let git = async |arguments: &[&str], input: &str| {
        let rules = vec![(worktree.clone(), Access::Read)];
        let mut git = sandbox.command("git".as_ref(), &staging, rules, variables.clone())?;
        git.command.args(git::OPTIONS).args(arguments).current_dir(&worktree);
        git::output_of(arguments, sandbox.run(git, input.as_bytes(), git::LIMITS).await?)
    };
    git(&["add", "--all"], "").await?;
    // The user's data stays out, whatever the worktree's own .gitignore says.
    let laid =
        String::from_iter(record.laid.iter().map(|it| format!(":(literal){}\0", it.display())));
    if !laid.is_empty() {
        let unstage = ["rm", "-rfq", "--cached", "--ignore-unmatch"];
        git(&[&unstage[..], &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat(), &laid)
            .await?;
    }
    git(&["write-tree"], "").await.map(|tree| git::text(&tree))
}

/// Git gives the name of a worktree that it has forgotten to the next one.
pub fn check_linked(folder: &Folder, record: &Record) -> Result<()> {
    let back = fs::read_to_string(record.git_dir.join("gitdir")).unwrap_or_default();
    let back = record.git_dir.join(back.trim_end_matches('\n')).canonicalize();
    if back.is_ok_and(|pointer| pointer == folder.worktree().join(".git")) {
        return Ok(());
    }
    Err(Error::failed(format!(
        "{} was moved, or no longer has this task's worktree. Put it back, or close the task and \
         delegate again. Any work is in {}.",
        record.repository.root.display(),
        folder.worktree().display()
    )))
}

fn prepare(folder: &Folder, record: &Record) -> Result<()> {
    check_linked(folder, record)?;
    let (own, index) = (folder.staging(), record.git_dir.join("index"));
    record::remove(&own)?;
    let prepare = || {
        prepare_for_git(&own, &record.repository.common.join("objects"), record)?;
        fs::create_dir_all(temporary_folder(&folder.0))?;
        fs::copy(&index, own.join("index"))?;
        // Git trusts a file's size and time only if the index is younger than the file.
        File::open(own.join("index"))?.set_modified(index.metadata()?.modified()?)
    };
    prepare().map_err(|error| os::file_error("prepare", &own, &error))
}
