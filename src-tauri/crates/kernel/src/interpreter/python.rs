//! Finding Python, in the order of Positron's `interpreterRanking.ts`.

use std::path::{Path, PathBuf};

use session::{Error, Language, Result};

use super::search::{
    Candidate, Launcher, answer_of, conda_folders, first_of, in_home, newest_first, path_folders,
    prepended, program_at, text_of, variable,
};
use super::{Interpreter, positron};

const PROJECT_ENVIRONMENTS: [&str; 5] =
    [".venv", ".conda", "venv", ".virtualenv", ".pixi/envs/default"];
const IN_ENVIRONMENT: &[&str] =
    if cfg!(windows) { &["Scripts/python", "python"] } else { &["bin/python", "bin/python3"] };
const CONDA_INSTALLS: [&str; 5] =
    ["miniforge3", "miniconda3", "anaconda3", "opt/miniconda3", "opt/anaconda3"];
/// These belong to the system's package manager, and seldom hold an analyst's packages.
const SYSTEM_FOLDERS: [&str; 4] = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"];
/// On a Mac `/usr/bin/python3` only forwards to this one, or opens a dialog to install it.
const APPLES_PYTHON: &str = "/Library/Developer/CommandLineTools/usr/bin/python3";
const ADVICE: &str = "Install Python, then run `python -m pip install ipykernel`; or set PATH or \
                      VIRTUAL_ENV to one that is installed.";

/// Fails in the Windows Store's stand-in for Python, and in a Python that is too old.
const DESCRIBE: &str = "import sys; sys.path[:] = filter(None, sys.path); \
    assert sys.version_info >= (3, 9); import importlib.util, os; \
    chip = (os.uname().machine if hasattr(os, 'uname') else sys.version).lower(); \
    print(importlib.util.find_spec('ipykernel') is not None, 'cp%d%d' % sys.version_info[:2], \
    'arm64' if 'arm64' in chip or 'aarch64' in chip else 'x64')";

enum Ipykernel {
    Own,
    /// The folders of the copy that Positron carries.
    Bundled(Vec<PathBuf>),
    Missing,
}

pub(super) async fn find(
    project: &Path,
    chosen: Option<PathBuf>,
    launcher: Launcher<'_>,
) -> Result<Interpreter> {
    let is_chosen = chosen.is_some();
    let named = chosen.map_or_else(|| named_for(project), |path| vec![path]);
    let named = Vec::from_iter(named.into_iter().flat_map(pythons_at).map(Candidate::File));
    let not_named = match first_of("Python", &named, ADVICE) {
        // Another Python would lack this one's packages, so it is kept even without ipykernel.
        Ok(program) => {
            let ipykernel = ipykernel_of(&program, launcher).await?;
            return Ok(interpreter(program, ipykernel.unwrap_or(Ipykernel::Missing)));
        }
        Err(error) if is_chosen => return Err(error),
        Err(error) => error,
    };
    let mut without_ipykernel = None;
    for program in installed().iter().filter_map(|file| program_at(file)) {
        match ipykernel_of(&program, launcher).await? {
            Some(Ipykernel::Missing) => without_ipykernel = without_ipykernel.or(Some(program)),
            Some(ipykernel) => return Ok(interpreter(program, ipykernel)),
            None => {}
        }
    }
    without_ipykernel.map(|program| interpreter(program, Ipykernel::Missing)).ok_or_else(|| {
        let elsewhere = "No Python 3.9 or later runs from PATH or from an installer's usual place.";
        Error::failed(format!("{} {elsewhere}", not_named.message))
    })
}

fn interpreter(program: PathBuf, ipykernel: Ipykernel) -> Interpreter {
    // As activating its environment would, so that `pip` in a subprocess is its own.
    let libraries = if cfg!(windows) { conda_folders(&program) } else { Vec::new() };
    let folders = program.parent().map(Path::to_owned).into_iter().chain(libraries);
    let mut environment = Vec::from_iter(prepended("PATH", folders));
    if let Ipykernel::Bundled(folders) = ipykernel {
        environment.extend(prepended("PYTHONPATH", folders));
    }
    let (language, kernel) = (Language::Python, program.clone());
    Interpreter { language, program, kernel, options: Vec::new(), environment }
}

/// `None` if the program is no Python that we can use.
async fn ipykernel_of(program: &Path, launcher: Launcher<'_>) -> Result<Option<Ipykernel>> {
    let answer = answer_of(launcher(program)?.args(["-c", DESCRIBE])).await.unwrap_or_default();
    let words = Vec::from_iter(answer.lines().last().unwrap_or_default().split(' '));
    Ok(match words[..] {
        ["True", _, _] => Some(Ipykernel::Own),
        ["False", version, chip] => Some(bundled_ipykernel(version, chip)),
        _ => None,
    })
}

/// Laid out as Positron's `ipykernel.ts` reads it.
fn bundled_ipykernel(version: &str, chip: &str) -> Ipykernel {
    let wheels = if cfg!(target_os = "macos") { "universal2" } else { chip };
    let parts = [format!("{wheels}/{version}"), format!("{chip}/cp3"), "py3".to_owned()];
    let mut bundles = positron::extension_folders("positron-python").into_iter().map(|extension| {
        let bundle = extension.join("python_files/lib/ipykernel");
        Vec::from_iter(parts.iter().map(|part| bundle.join(part)))
    });
    let whole = bundles.find(|folders| folders.iter().all(|folder| folder.is_dir()));
    whole.map_or(Ipykernel::Missing, Ipykernel::Bundled)
}

/// The programs and environments that the settings, the project or the shell name.
fn named_for(project: &Path) -> Vec<PathBuf> {
    let pinned = text_of(&project.join(".python-version"));
    let pinned = pinned.split_whitespace().next().zip(pyenv_versions());
    positron::path_setting("python.defaultInterpreterPath", project)
        .into_iter()
        .chain(PROJECT_ENVIRONMENTS.map(|name| project.join(name)))
        .chain(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable))
        .chain(pinned.map(|(version, versions)| versions.join(version)))
        .collect()
}

/// An app started from the desktop has a short PATH, so it looks where installers put Python too.
fn installed() -> Vec<PathBuf> {
    let is_systems = |folder: &PathBuf| SYSTEM_FOLDERS.iter().any(|it| folder == Path::new(it));
    let (mut system, own): (Vec<_>, Vec<_>) = path_folders().into_iter().partition(is_systems);
    if cfg!(target_os = "macos") {
        system = Vec::from_iter(SYSTEM_FOLDERS[..2].iter().map(PathBuf::from));
    }
    let in_folder = |folder: PathBuf| ["python3", "python"].map(|name| folder.join(name));
    let mut programs = Vec::from_iter(own.into_iter().flat_map(in_folder));
    programs.extend(environments().into_iter().flat_map(pythons_at));
    programs.extend(system.into_iter().flat_map(in_folder));
    programs.extend(cfg!(target_os = "macos").then(|| APPLES_PYTHON.into()));
    programs
}

fn environments() -> Vec<PathBuf> {
    let inside = |folder: Option<PathBuf>| folder.map(newest_first).unwrap_or_default();
    let virtualenvs = variable("WORKON_HOME").or_else(|| in_home(".virtualenvs"));
    let uv = variable("UV_PYTHON_INSTALL_DIR")
        .or_else(|| variable("APPDATA").map(|data| data.join("uv/python")))
        .or_else(|| in_home(".local/share/uv/python"));
    let registered = in_home(".conda/environments.txt").map(|file| text_of(&file));
    let conda = registered.iter().flat_map(|text| text.lines()).map(PathBuf::from);
    let conda = conda.chain(CONDA_INSTALLS.into_iter().filter_map(in_home));
    let (conda_bases, conda_named): (Vec<_>, Vec<_>) =
        conda.filter(|it| it.is_absolute()).partition(|it| it.join("condabin").is_dir());
    let all = [
        Vec::from_iter(virtualenvs.as_ref().map(|folder| folder.join("positron"))),
        conda_named,
        inside(uv),
        conda_bases,
        inside(pyenv_versions()),
        inside(virtualenvs),
        #[cfg(target_os = "macos")]
        newest_first("/Library/Frameworks/Python.framework/Versions"),
        #[cfg(windows)]
        super::registry::pythons(),
    ];
    all.concat()
}

fn pyenv_versions() -> Option<PathBuf> {
    let usual = if cfg!(windows) { ".pyenv/pyenv-win" } else { ".pyenv" };
    variable("PYENV_ROOT").or_else(|| in_home(usual)).map(|root| root.join("versions"))
}

/// `path` is a program, or an environment that holds one.
fn pythons_at(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() { IN_ENVIRONMENT.iter().map(|it| path.join(it)).collect() } else { vec![path] }
}
