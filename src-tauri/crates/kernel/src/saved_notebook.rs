//! A kernel's notebook as Jupyter last saved it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use session::{
    Cell, CellOutput, CellRange, CodeError, Error, Notebook, Result, SessionInfo, Stream,
};

const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct File {
    cells: Vec<Value>,
}

pub(crate) async fn read(session: SessionInfo, range: CellRange) -> Result<Notebook> {
    os::unblock(move || {
        let path = locate(&session, range.path.as_deref())?;
        let File { cells } = parse(&path).map_err(|why| {
            Error::failed(format!(
                "{} cannot be read as a notebook: {why}. Ask the user to save it in Jupyter.",
                path.display()
            ))
        })?;
        let wanted = cells.iter().enumerate().skip(range.first).take(range.count);
        Ok(Notebook {
            path: path.display().to_string(),
            session_id: Some(session.id().to_owned()),
            total: cells.len(),
            selected: None,
            cells: wanted.map(|(index, saved)| cell(index, saved)).collect(),
        })
    })
    .await
}

/// The tool runs unasked, so it reads only notebooks, and only where the session works.
fn locate(session: &SessionInfo, path: Option<&str>) -> Result<PathBuf> {
    let own = session.runtime.document.as_deref().map(Path::new);
    let path = path.map(Path::new).or(own).ok_or_else(|| {
        Error::invalid_argument("This kernel does not say which notebook it serves. Give `path`.")
    })?;
    let path = own.filter(|own| own.ends_with(path)).unwrap_or(path);
    let working = session.runtime.working_directory.iter().chain(&session.workspace);
    let folders = own.and_then(Path::parent).into_iter().chain(working.map(Path::new));
    let folders: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    let is_allowed = |file: &PathBuf| {
        file.canonicalize().is_ok_and(|real| {
            real.is_file()
                && real.extension().is_some_and(|extension| extension == "ipynb")
                && folders.iter().any(|folder| real.starts_with(folder))
        })
    };
    folders.iter().map(|folder| folder.join(path)).find(is_allowed).ok_or_else(|| {
        Error::invalid_argument(format!(
            "{} is not a saved .ipynb file within this session's folders. If the notebook was \
             renamed or moved, give its `path`.",
            path.display()
        ))
    })
}

fn parse(path: &Path) -> std::io::Result<File> {
    if path.metadata()?.len() > MAX_FILE_BYTES {
        return Err(std::io::Error::other(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(serde_json::from_str(&os::decode_text(&std::fs::read(path)?).text)?)
}

fn cell(index: usize, saved: &Value) -> Cell {
    Cell {
        index,
        // Notebooks before format 4.5 have none.
        id: saved["id"].as_str().map_or_else(|| index.to_string(), Into::into),
        cell_type: text(&saved["cell_type"]),
        source: text(&saved["source"]),
        status: None,
        execution_count: saved["execution_count"].as_u64(),
        outputs: saved["outputs"].as_array().into_iter().flatten().map(output).collect(),
    }
}

fn output(saved: &Value) -> CellOutput {
    match saved["output_type"].as_str() {
        Some("stream") => CellOutput::Stream {
            stream: if saved["name"] == "stderr" { Stream::Stderr } else { Stream::Stdout },
            text: text(&saved["text"]),
        },
        Some("error") => CellOutput::Error {
            error: CodeError {
                name: text(&saved["ename"]),
                message: text(&saved["evalue"]),
                traceback: saved["traceback"].as_array().into_iter().flatten().map(text).collect(),
            },
        },
        _ => {
            let formats = saved["data"].as_object().into_iter().flatten();
            CellOutput::Display {
                data: formats.map(|(it, data)| (it.clone(), text(data))).collect(),
            }
        }
    }
}

/// The format keeps a text whole, or as a list of its lines.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(lines) if lines.iter().all(Value::is_string) => {
            lines.iter().map(text).collect()
        }
        json => json.to_string(),
    }
}
