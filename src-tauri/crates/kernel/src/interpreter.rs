//! Finding R, Ark and Python, and the command that starts each as a kernel.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use session::{Error, Language, Result};
use tokio::process::Command;

const PYTHON_IN_ENVIRONMENT: &[&str] =
    if cfg!(windows) { &["Scripts/python.exe", "python.exe"] } else { &["bin/python"] };
const ARK_FOLDER: &str = "extensions/positron-r/resources/ark";
/// Below [`ARK_FOLDER`] on Windows. An Ark can load only an R that was built for its architecture.
const ARKS_ON_WINDOWS: [&str; 2] = ["windows-x64/ark", "ark"];
const ARK_FOR_WINDOWS_ARM: &str = "windows-arm64/ark";
const LIBRARY_PATH: &str =
    if cfg!(target_os = "macos") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

/// Gives the command that runs a program.
type Launcher<'a> = &'a (dyn Fn(&Path) -> Result<Command> + Sync);

#[derive(Debug, Clone)]
pub struct Interpreter {
    pub language: Language,
    /// The `R` or `python` executable.
    pub program: PathBuf,
    /// What is started: Ark, or Python itself.
    kernel: PathBuf,
    environment: Vec<(&'static str, OsString)>,
}

impl Interpreter {
    /// The `chosen` program or virtual environment, else the project's, else the user's own.
    pub async fn find(language: Language, folder: &Path, chosen: Option<&Path>) -> Result<Self> {
        Self::find_with(language, folder, chosen, &|program| Ok(Command::new(program))).await
    }

    /// As [`Self::find`], running what it finds only through `launcher`, such as a sandbox.
    pub async fn find_with(
        language: Language,
        folder: &Path,
        chosen: Option<&Path>,
        launcher: Launcher<'_>,
    ) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::invalid_argument(format!("{} is not a folder.", folder.display())));
        }
        let candidates = match (chosen, language) {
            (Some(root), Language::Python) if folder.join(root).is_dir() => {
                pythons_in(folder.join(root)).collect()
            }
            (Some(program), _) => vec![Candidate::File(folder.join(program))],
            (None, Language::R) => r_candidates(folder),
            (None, Language::Python) => python_candidates(folder),
        };
        match language {
            Language::R => Self::r(&candidates, launcher).await,
            Language::Python => Self::python(&candidates),
        }
    }

    pub fn command(&self, connection_file: &Path) -> Command {
        let mut command = Command::new(&self.kernel);
        match self.language {
            Language::R => command
                .arg("--connection_file")
                .arg(connection_file)
                // Only console mode prints every visible value. The log would hold code and the key.
                .args(["--session-mode", "console", "--log"])
                .arg(if cfg!(windows) { "NUL" } else { "/dev/null" })
                .args(["--", "--interactive", "--no-save", "--no-restore-data", "--quiet"]),
            Language::Python => command
                .args(["-m", "ipykernel_launcher", "--HistoryManager.enabled=False", "-f"])
                .arg(connection_file),
        };
        command.envs(self.environment.iter().cloned());
        command
    }

    pub(crate) fn start_error(&self, cause: &str) -> Error {
        let program = self.program.display();
        Error::failed(if cause.contains("No module named ipykernel") {
            format!(
                "{program} has no ipykernel. Install it with `\"{program}\" -m pip install \
                 ipykernel`, or `uv pip install --python \"{program}\" ipykernel`. Python is the \
                 first of: .venv or venv in the project, VIRTUAL_ENV, CONDA_PREFIX, PATH."
            )
        } else {
            format!("{program} did not start as a kernel: {}", cause.trim())
        })
    }

    fn python(candidates: &[Candidate]) -> Result<Self> {
        let advice = "Install Python, then run `python -m pip install ipykernel`; or set PATH or \
                      VIRTUAL_ENV to one that is installed.";
        let program = first_of("Python", candidates, advice)?;
        // As activating its environment would, so that `pip` in a subprocess is its own.
        let folders = program.parent().map(Path::to_owned).into_iter().chain(path_folders());
        let path = std::env::join_paths(folders).ok();
        let environment = path.map(|path| ("PATH", path)).into_iter().collect();
        Ok(Self { language: Language::Python, kernel: program.clone(), program, environment })
    }

    async fn r(candidates: &[Candidate], launcher: Launcher<'_>) -> Result<Self> {
        let advice = "Install it from https://cran.r-project.org, or set PATH or R_HOME.";
        let program = first_of("R", candidates, advice)?;
        let advice = "Positron includes it. Without Positron, run `conda install -c conda-forge \
                      ark`, or put a release from https://github.com/posit-dev/ark on PATH.";
        let home = r_home(&program, launcher).await?;
        let kernel = first_of("Ark, the R kernel,", &ark_candidates(&program, &home), advice)?;
        let mut environment = Vec::from_iter(library_path(&home).map(|path| (LIBRARY_PATH, path)));
        environment.push(("R_HOME", home.into()));
        Ok(Self { language: Language::R, program, kernel, environment })
    }
}

enum Candidate {
    File(PathBuf),
    /// The first folder on PATH that has any of these.
    OnPath(&'static [&'static str]),
}

fn first_of(what: &str, candidates: &[Candidate], advice: &str) -> Result<PathBuf> {
    let found = candidates.iter().find_map(|candidate| match candidate {
        Candidate::File(file) => which::which(file).ok(),
        Candidate::OnPath(names) => path_folders()
            .iter()
            .find_map(|folder| names.iter().find_map(|name| which::which(folder.join(name)).ok())),
    });
    found.ok_or_else(|| {
        let checked = candidates.iter().map(|candidate| match candidate {
            Candidate::File(file) => file.display().to_string(),
            Candidate::OnPath(names) => format!("`{}` on PATH", names.join("` or `")),
        });
        let checked = checked.collect::<Vec<_>>().join(", ");
        Error::failed(format!("{what} was not found. Checked: {checked}. {advice}"))
    })
}

fn python_candidates(folder: &Path) -> Vec<Candidate> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    [folder.join(".venv"), folder.join("venv")]
        .into_iter()
        .chain(active)
        .flat_map(pythons_in)
        // On Windows `python3` is often a shortcut to the Store.
        .chain([Candidate::OnPath(if cfg!(windows) {
            &["python"]
        } else {
            &["python3", "python"]
        })])
        .collect()
}

fn pythons_in(environment: PathBuf) -> impl Iterator<Item = Candidate> {
    PYTHON_IN_ENVIRONMENT.iter().map(move |python| Candidate::File(environment.join(python)))
}

fn r_candidates(folder: &Path) -> Vec<Candidate> {
    let in_home = |home: PathBuf| Candidate::File(home.join("bin").join("R"));
    let locked = renv_version(folder).map(|version| homes_of_r(&version)).unwrap_or_default();
    let mut candidates: Vec<_> =
        locked.into_iter().chain(variable("R_HOME")).map(in_home).collect();
    candidates.push(Candidate::OnPath(&["R"]));
    // An app started from the desktop has a short PATH, and R's Windows installer adds nothing.
    if cfg!(target_os = "macos") {
        let homes = ["/Library/Frameworks/R.framework/Resources", "/opt/homebrew", "/usr/local"];
        candidates.extend(homes.map(PathBuf::from).map(in_home));
    }
    let installed = windows_programs().flat_map(|programs| newest_first(&programs.join("R")));
    candidates.extend(installed.map(in_home));
    candidates
}

fn renv_version(folder: &Path) -> Option<String> {
    let lock = os::decode_text(&std::fs::read(folder.join("renv.lock")).ok()?);
    let lock: serde_json::Value = serde_json::from_str(&lock.text).ok()?;
    let is_version = |text: &&str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    lock["R"]["Version"].as_str().filter(is_version).map(str::to_owned)
}

/// Where R's installers and rig put this version.
fn homes_of_r(version: &str) -> Vec<PathBuf> {
    if cfg!(windows) {
        windows_programs().map(|programs| programs.join(format!("R/R-{version}"))).collect()
    } else if cfg!(target_os = "macos") {
        let minor = version.rsplit_once('.').map_or(version, |(minor, _)| minor);
        let arch = if cfg!(target_arch = "aarch64") { "-arm64" } else { "-x86_64" };
        let home = |suffix| {
            format!("/Library/Frameworks/R.framework/Versions/{minor}{suffix}/Resources").into()
        };
        vec![home(arch), home("")]
    } else {
        vec![Path::new("/opt/R").join(version)]
    }
}

fn ark_candidates(r: &Path, r_home: &Path) -> Vec<Candidate> {
    let home = std::env::home_dir();
    let mut apps = Vec::new();
    if cfg!(target_os = "macos") {
        let roots = home.into_iter().chain([PathBuf::from("/")]);
        apps.extend(
            roots.map(|root| root.join("Applications/Positron.app/Contents/Resources/app")),
        );
    } else if cfg!(unix) {
        apps.push(PathBuf::from("/usr/share/positron/resources/app"));
        apps.extend(home.iter().flat_map(|home| newest_first(&home.join(".positron-server/bin"))));
    }
    let mut files = vec![r.with_file_name("ark")];
    files.extend(apps.iter().map(|app| app.join(ARK_FOLDER).join("ark")));
    // R for Intel chips keeps its libraries in `bin/x64`, and R for ARM in `bin`.
    let for_arm = r_home.join("bin/R.dll").exists().then_some(ARK_FOR_WINDOWS_ARM);
    for programs in windows_programs() {
        let folder = programs.join("Positron/resources/app").join(ARK_FOLDER);
        files.extend(for_arm.into_iter().chain(ARKS_ON_WINDOWS).map(|ark| folder.join(ark)));
    }
    [Candidate::OnPath(&["ark"])]
        .into_iter()
        .chain(files.into_iter().map(Candidate::File))
        .collect()
}

/// Where Windows installers put programs: for one account, and for all.
fn windows_programs() -> impl Iterator<Item = PathBuf> {
    let own = variable("LOCALAPPDATA").map(|local| local.join("Programs"));
    own.into_iter().chain(variable("ProgramFiles"))
}

/// As R's own start-up script sets it. Without it, R's BLAS and packages may not find their
/// libraries, or on macOS may load those of another R.
fn library_path(r_home: &Path) -> Option<OsString> {
    if cfg!(windows) {
        return None;
    }
    let inherited = variable(LIBRARY_PATH);
    let inherited = inherited.iter().flat_map(std::env::split_paths);
    std::env::join_paths([r_home.join("lib")].into_iter().chain(inherited)).ok()
}

async fn r_home(r: &Path, launcher: Launcher<'_>) -> Result<PathBuf> {
    let mut command = launcher(r)?;
    command.arg("RHOME").env_remove("R_HOME").stdin(Stdio::null()).kill_on_drop(true);
    #[cfg(windows)]
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
    let output = tokio::time::timeout(std::time::Duration::from_secs(30), command.output()).await;
    let output = output.ok().and_then(Result::ok).filter(|output| output.status.success());
    let home = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().into());
    home.ok_or_else(|| {
        Error::failed(format!("`{} RHOME` failed. Check that this R runs.", r.display()))
    })
}

fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
    entries.sort_by_key(|entry| entry.metadata().and_then(|about| about.modified()).ok());
    entries.iter().rev().map(std::fs::DirEntry::path).collect()
}

fn path_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
