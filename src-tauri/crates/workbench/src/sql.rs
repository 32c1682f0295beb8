//! SQL cells run in the Python worker's DuckDB, and borrow the R worker's data frames by name.

use kernel::{Kernel, string_literal};
use session::{Language, Result};
use tokio_util::sync::CancellationToken;

use crate::language::CellLanguage;
use crate::output::SEPARATE_PROCESS;
use crate::shared::Shared;
use crate::tables;
use crate::workers::{PYTHON_MODULE, ask};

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
        let to = (CellLanguage::Python, &names[..]);
        tables::pass(&shared.workers, (Language::R, &names), to, cancel).await?;
    }
    Ok(names)
}
