//! The kernels that Jupyter is running for the user, by their connection files.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use session::{Error, JupyterKernel, Result};

use crate::connection::{self, KERNEL_PREFIX};
use crate::sockets::is_listening;

/// Kernels that crashed leave their files behind, for years.
const NEWEST_FILES: usize = 100;

/// Newest first.
pub async fn running_kernels() -> Vec<JupyterKernel> {
    let described = os::unblock(|| {
        let files = connection_files().into_iter();
        Ok(Vec::from_iter(files.filter_map(|file| {
            let info = connection::read(&file).ok()?;
            let kernel = JupyterKernel {
                notebook: notebook_of(&file),
                kernel_name: info.kernel_name.clone().unwrap_or_default(),
                connection_file: file.display().to_string(),
            };
            Some((kernel, info))
        })))
    });
    let checks = described.await.unwrap_or_default().into_iter();
    let checks = checks.map(async |(kernel, info)| is_listening(&info).await.then_some(kernel));
    futures::future::join_all(checks).await.into_iter().flatten().collect()
}

/// The connection file that `name` stands for: its path, its bare name, or its kernel's notebook.
pub async fn find_connection_file(name: &Path) -> Result<PathBuf> {
    let here = std::path::absolute(name).unwrap_or_else(|_| name.into());
    let is_notebook = name.extension().is_some_and(|extension| extension == "ipynb");
    let mut files = [Some(here.clone()), runtime_folder().map(|it| it.join(name))].into_iter();
    if !is_notebook && let Some(file) = files.find_map(|file| file.filter(|it| it.is_file())) {
        return Ok(file);
    }
    let running = running_kernels().await;
    let notebook = here.canonicalize().ok();
    let is_that_file = |kernel: &&JupyterKernel| {
        notebook.is_some()
            && kernel.notebook.as_ref().and_then(|it| Path::new(it).canonicalize().ok()) == notebook
    };
    let mut found: Vec<_> = running.iter().filter(is_that_file).collect();
    if found.is_empty() {
        found = running.iter().filter(|kernel| is_named(kernel, name)).collect();
    }
    let shown = name.display();
    let message = match found.as_slice() {
        [kernel] => return Ok(kernel.connection_file.clone().into()),
        // Reading it gives the exact cause.
        [] if name.is_absolute() && !is_notebook => return Ok(here),
        [] => format!("No running kernel goes by `{shown}`. {}", list_kernels(&running)),
        several => format!(
            "Several kernels go by `{shown}`. Give one's file:\n{}",
            table(several.iter().copied())
        ),
    };
    Err(Error::invalid_argument(message))
}

/// For a terminal.
pub fn list_kernels(running: &[JupyterKernel]) -> String {
    if running.is_empty() {
        let folder = runtime_folder().unwrap_or_default();
        return format!(
            "No kernel in {} is running. Open a notebook in Jupyter, or give the path of a \
             connection file; `%connect_info` in a cell names it.",
            folder.display()
        );
    }
    format!("Running kernels, for `positron-codex attach NAME`:\n{}", table(running))
}

fn table<'a>(kernels: impl IntoIterator<Item = &'a JupyterKernel>) -> String {
    let rows = kernels.into_iter().map(|kernel| {
        let file = Path::new(&kernel.connection_file).file_name().unwrap_or_default().display();
        let notebook = kernel.notebook.as_deref().unwrap_or("(no notebook)");
        format!("  {file}  {}  {notebook}", kernel.kernel_name).replace(char::is_control, " ")
    });
    Vec::from_iter(rows).join("\n")
}

fn is_named(kernel: &JupyterKernel, name: &Path) -> bool {
    let notebook = kernel.notebook.as_deref().map(Path::new);
    let stem = Path::new(&kernel.connection_file).file_stem().unwrap_or_default().to_string_lossy();
    notebook.is_some_and(|it| it.ends_with(name) || it.with_extension("").ends_with(name))
        || [&stem, stem.trim_start_matches(KERNEL_PREFIX)].contains(&&*name.to_string_lossy())
}

/// Jupyter Server writes the notebook's path into the file, when it starts or restarts the kernel.
pub(crate) fn notebook_of(connection_file: &Path) -> Option<String> {
    let text = connection::read_text(connection_file).ok()?;
    let fields: serde_json::Value = serde_json::from_str(&text).ok()?;
    fields["jupyter_session"].as_str().filter(|path| path.ends_with(".ipynb")).map(Into::into)
}

fn connection_files() -> Vec<PathBuf> {
    let entries = runtime_folder().and_then(|folder| folder.read_dir().ok());
    let is_kernel = |name: &str| name.starts_with(KERNEL_PREFIX) && name.ends_with(".json");
    let entries = entries.into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.filter(|entry| entry.file_name().to_str().is_some_and(is_kernel)).collect();
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));
    files.iter().take(NEWEST_FILES).map(std::fs::DirEntry::path).collect()
}

/// What `jupyter --runtime-dir` prints. That program may be in an environment that we do not see.
pub fn runtime_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let usual_data = || {
        Some(if cfg!(windows) {
            variable("APPDATA")?.join("jupyter")
        } else if cfg!(target_os = "macos") {
            std::env::home_dir()?.join("Library/Jupyter")
        } else {
            let shared = || Some(std::env::home_dir()?.join(".local/share"));
            variable("XDG_DATA_HOME").or_else(shared)?.join("jupyter")
        })
    };
    variable("JUPYTER_RUNTIME_DIR")
        .or_else(|| Some(variable("JUPYTER_DATA_DIR").or_else(usual_data)?.join("runtime")))
}
