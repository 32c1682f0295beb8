//! Finding R, and the Ark that runs it.

use std::path::{Path, PathBuf};

use session::{Error, Language, Result};

use super::search::{
    Candidate, Launcher, answer_of, conda_folders, first_of, newest_first, prepended, text_of,
    variable, windows_programs,
};
use super::{Interpreter, positron};

const LIBRARY_PATH: &str =
    if cfg!(target_os = "macos") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

pub(super) async fn find(
    project: &Path,
    chosen: Option<PathBuf>,
    launcher: Launcher<'_>,
) -> Result<Interpreter> {
    let candidates = chosen.map_or_else(|| r_candidates(project), |r| vec![Candidate::File(r)]);
    let advice = "Install it from https://cran.r-project.org, or set PATH or R_HOME.";
    let program = first_of("R", &candidates, advice)?;
    let home = answer_of(launcher(&program)?.arg("RHOME").env_remove("R_HOME")).await;
    let home = PathBuf::from(home.ok_or_else(|| {
        Error::failed(format!("`{} RHOME` failed. Check that this R runs.", program.display()))
    })?);
    let advice = "Positron includes it. Without Positron, run `conda install -c conda-forge ark`, \
                  or put a release from https://github.com/posit-dev/ark on PATH.";
    let kernel = first_of("Ark, the R kernel,", &ark_candidates(&program, &home), advice)?;

    let (mut options, mut environment) = (Vec::new(), vec![("R_HOME", home.clone().into())]);
    if cfg!(unix) {
        // As R's own start-up script sets it. Without it, R's BLAS and packages may not find their
        // libraries, or on macOS may load those of another R.
        environment.extend(prepended(LIBRARY_PATH, [home.join("lib")]));
    } else if let libraries @ [_, ..] = conda_folders(&home).as_slice() {
        // Unless told, Ark does not look for libraries on PATH.
        options.push("--standard-dll-search-order");
        environment.extend(prepended("PATH", [&[home.join("bin/x64")], libraries].concat()));
    }
    #[cfg(unix)]
    environment.extend(super::locale::in_utf8());
    Ok(Interpreter { language: Language::R, program, kernel, options, environment })
}

fn r_candidates(project: &Path) -> Vec<Candidate> {
    let in_home = |home: PathBuf| Candidate::File(home.join("bin").join("R"));
    let pinned = positron::path_setting("positron.r.interpreters.default", project);
    let locked = renv_version(project).map(|version| homes_of(&version)).unwrap_or_default();
    let named = locked.into_iter().chain(variable("R_HOME")).map(in_home);
    let named = pinned.map(Candidate::File).into_iter().chain(named);
    named.chain([Candidate::OnPath("R")]).chain(installed().into_iter().map(in_home)).collect()
}

/// An app started from the desktop has a short PATH, and R's Windows installer adds nothing.
fn installed() -> Vec<PathBuf> {
    let mut homes = Vec::new();
    if cfg!(target_os = "macos") {
        let current = "/Library/Frameworks/R.framework/Resources";
        homes.extend([current, "/opt/homebrew", "/usr/local", "/opt/local"].map(PathBuf::from));
    } else if cfg!(unix) {
        homes.extend(newest_first("/opt/R"));
    }
    #[cfg(windows)]
    homes.extend(super::registry::current_r());
    homes.extend(windows_programs().flat_map(|programs| newest_first(programs.join("R"))));
    homes
}

fn renv_version(project: &Path) -> Option<String> {
    let lock: serde_json::Value =
        serde_json::from_str(&text_of(&project.join("renv.lock"))).ok()?;
    let is_version = |text: &&str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    lock["R"]["Version"].as_str().filter(is_version).map(str::to_owned)
}

/// Where R's installers and rig put this version.
fn homes_of(version: &str) -> Vec<PathBuf> {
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
    // An Ark can load only an R that was built for its chip. On Windows, R for Intel keeps its
    // libraries in `bin/x64`, and R for ARM in `bin`.
    let is_for_arm = r_home.join("bin/R.dll").exists();
    let for_windows = if is_for_arm { "windows-arm64/ark" } else { "windows-x64/ark" };
    let bundled = positron::extension_folders("positron-r").into_iter().flat_map(|extension| {
        let folder = extension.join("resources/ark");
        let for_windows = Some(folder.join(for_windows)).filter(|_| windows_programs().count() > 0);
        for_windows.into_iter().chain([folder.join("ark")])
    });
    let files = [r.with_file_name("ark")].into_iter().chain(bundled).map(Candidate::File);
    [Candidate::OnPath("ark")].into_iter().chain(files).collect()
}
