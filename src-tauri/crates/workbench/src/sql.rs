//! SQL cells run in the Python worker's DuckDB, and borrow the R worker's data frames by name.

use kernel::{Kernel, string_literal};
use probes::transfer::{self, Target};
use session::{Error, Language, Result};
use tokio_util::sync::CancellationToken;

use crate::output::SEPARATE_PROCESS;
use crate::shared::Shared;
use crate::workers::{PYTHON_MODULE, ask, scratch_in};

const R_FRAMES: &str = r#"base::evalq(paste(
  Filter(function(name) is.data.frame(globalenv()[[name]]), ls(globalenv())),
  collapse = "\n"
), base::baseenv())"#;

pub async fn as_python(
    shared: &Shared,
    python: &Kernel,
    query: &str,
    cancel: &CancellationToken,
) -> String {
    let query = string_literal(query);
    let borrowed = borrow_from_r(shared, python, &query, cancel).await.unwrap_or_else(|error| {
        shared.output.lock().line(&format!("[R's data frames are not available: {error}]"));
        Vec::new()
    });
    let (borrowed, hint) = (serde_json::Value::from(borrowed), string_literal(SEPARATE_PROCESS));
    format!("{PYTHON_MODULE}.sql({query}, {borrowed}, {hint})")
}

async fn borrow_from_r(
    shared: &Shared,
    python: &Kernel,
    query_literal: &str,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let Some(r) = shared.workers.running(Language::R) else { return Ok(Vec::new()) };
    let frames = ask(&r, R_FRAMES).await?;
    if frames.is_empty() {
        return Ok(Vec::new());
    }
    let choose =
        format!("{PYTHON_MODULE}.wanted_from_r({query_literal}, {})", string_literal(&frames));
    let names: Vec<_> = ask(python, &choose).await?.lines().map(str::to_owned).collect();
    if !names.is_empty() {
        let folder = tempfile::tempdir_in(scratch_in(shared.workers.folder().await?))
            .map_err(|error| Error::failed(error.to_string()))?;
        let files = transfer::files(&names, Language::R, Target::Python, folder.path());
        transfer::write(&r.as_session(), &names, Target::Python, folder.path(), cancel).await?;
        transfer::load(&python.as_session(), &files, Target::Python, cancel).await?;
    }
    Ok(names)
}
