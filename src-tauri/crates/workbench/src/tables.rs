//! The name of a copied table means one table, in whichever language it was last changed.
//!
//! Only a cell that uses the name is taken to change it. So when a cell in another language uses
//! it next, we ask the last one whether it did, and bring the table over if this one's is older.

use std::collections::BTreeMap;

use kernel::{Kernel, string_literal};
use parking_lot::Mutex;
use probes::transfer;
use session::{Error, Language, Result};
use tokio_util::sync::CancellationToken;

use crate::language::CellLanguage::{self, Python, R, Sql};
use crate::shared::Shared;
use crate::workers::{PYTHON_MODULE, Workers, ask, scratch_in};

/// The Python variable that holds a SQL table on its way to R.
const PASSING: &str = "positron table";

#[derive(Default)]
pub struct Tables(Mutex<BTreeMap<String, Table>>);

#[derive(Clone)]
struct Table {
    /// Those that have the newest table. It was copied to, or changed in, the first.
    current: Vec<CellLanguage>,
    last_used_in: CellLanguage,
}

/// What a name holds in one language, against the last look there.
#[derive(PartialEq)]
enum Look {
    Same,
    Changed,
    Absent,
    NoTable,
}

impl Tables {
    /// A worker has lost its state.
    pub fn forget(&self, worker: Language) {
        let mut tables = self.0.lock();
        tables.retain(|_, table| table.current[0].worker() != worker);
        for table in tables.values_mut() {
            table.current.retain(|language| language.worker() != worker);
            if table.last_used_in.worker() == worker {
                table.last_used_in = table.current[0];
            }
        }
    }

    fn set(&self, name: &str, table: Option<Table>) {
        match table {
            Some(table) => self.0.lock().insert(name.to_owned(), table),
            None => self.0.lock().remove(name),
        };
    }
}

pub async fn note_copies(
    workers: &Workers,
    names: &[String],
    language: CellLanguage,
) -> Result<()> {
    for name in names {
        let is_table = matches!(look(workers, language, name).await?, Look::Same | Look::Changed);
        let table = Table { current: vec![language], last_used_in: language };
        workers.tables.set(name, is_table.then_some(table));
        if is_table && language != Sql {
            drop_from_sql(workers, name).await?;
        }
    }
    Ok(())
}

/// Before a cell runs. It says what it brought, and what it could not.
pub async fn bring_up_to_date(
    shared: &Shared,
    language: CellLanguage,
    code: &str,
    cancel: &CancellationToken,
) {
    let (tables, text) = (shared.workers.tables.0.lock().clone(), code.to_lowercase());
    for (name, table) in tables {
        if table.last_used_in == language || !text.contains(&name.to_lowercase()) {
            continue;
        }
        let note = update(&shared.workers, &name, table, language, code, cancel).await;
        let note = note.unwrap_or_else(|error| {
            Some(format!("`{name}` may be an older table here, or none: {error}"))
        });
        if let Some(note) = note {
            shared.output.lock().line(&format!("[{note}]"));
        }
    }
}

async fn update(
    workers: &Workers,
    name: &str,
    Table { mut current, last_used_in }: Table,
    language: CellLanguage,
    code: &str,
    cancel: &CancellationToken,
) -> Result<Option<String>> {
    if helper(workers, language, "uses", &[name, code]).await? != "yes" {
        return Ok(None);
    }
    match look(workers, last_used_in, name).await? {
        Look::Same => {}
        Look::Changed => current = vec![last_used_in],
        // SQL was only reading another language's frame.
        Look::Absent if last_used_in == Sql && !current.contains(&Sql) => {}
        Look::Absent | Look::NoTable => {
            workers.tables.set(name, None);
            return Ok(None);
        }
    }
    let source = current[0];
    // The look above is spent, so what it found must outlast a failure below.
    workers.tables.set(name, Some(Table { current: current.clone(), last_used_in: source }));
    let mut note = None;
    if !current.contains(&language) {
        // Without a table of its own, SQL reads Python's frame, or else R's.
        let receiver = if language == Sql { Python } else { language };
        let is_due = !current.contains(&receiver)
            && match look(workers, receiver, name).await? {
                Look::Same | Look::Changed => true,
                Look::Absent => language != Sql,
                Look::NoTable => return Ok(None),
            };
        if language == Sql {
            drop_from_sql(workers, name).await?;
        }
        if is_due {
            let brought = format!("brought `{name}` from {}, which had it last", source.name());
            let notes = bring(workers, name, source, receiver, cancel).await?;
            note = Some([vec![brought], notes].concat().join("; "));
            look(workers, receiver, name).await?;
            current.push(receiver);
        }
    }
    workers.tables.set(name, Some(Table { current, last_used_in: language }));
    Ok(note)
}

/// Gives a note for each way in which the copy differs.
async fn bring(
    workers: &Workers,
    name: &str,
    from: CellLanguage,
    to: CellLanguage,
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let names = [name.to_owned()];
    if from != Sql {
        return pass(workers, (from.worker(), &names), (to, &names), cancel).await;
    }
    let variable = [if to == Python { name } else { PASSING }.to_owned()];
    helper(workers, Sql, "fetch", &[name, &variable[0]]).await?;
    let mut notes = vec!["its columns have the types that DuckDB gives pandas".to_owned()];
    if to == R {
        let passed = pass(workers, (Language::Python, &variable), (R, &names), cancel).await;
        helper(workers, Python, "remove", &[PASSING]).await?;
        notes.extend(passed?.into_iter().map(|note| note.replace(PASSING, name)));
    }
    Ok(notes)
}

/// Copies tables from one running worker to the other.
pub async fn pass(
    workers: &Workers,
    (from, names): (Language, &[String]),
    (to, new_names): (CellLanguage, &[String]),
    cancel: &CancellationToken,
) -> Result<Vec<String>> {
    let (writer, reader) = (running(workers, from)?, running(workers, to.worker())?);
    let folder = tempfile::tempdir_in(scratch_in(workers.folder().await?))
        .map_err(|error| Error::failed(error.to_string()))?;
    let (target, folder) = (to.target(), folder.path());
    let mut notes = transfer::write(&writer.as_session(), names, target, folder, cancel).await?;
    let files = transfer::files(new_names, from, target, folder);
    notes.extend(transfer::load(&reader.as_session(), &files, target, cancel).await?);
    Ok(notes)
}

async fn drop_from_sql(workers: &Workers, name: &str) -> Result<()> {
    if workers.running(Language::Python).is_some() {
        helper(workers, Sql, "remove", &[name]).await?;
    }
    Ok(())
}

async fn look(workers: &Workers, language: CellLanguage, name: &str) -> Result<Look> {
    Ok(match helper(workers, language, "look", &[name]).await?.as_str() {
        "same" => Look::Same,
        "changed" => Look::Changed,
        "absent" => Look::Absent,
        _ => Look::NoTable,
    })
}

/// Calls a function of `worker.R` or `worker.py`.
async fn helper(
    workers: &Workers,
    language: CellLanguage,
    function: &str,
    arguments: &[&str],
) -> Result<String> {
    let arguments = Vec::from_iter(arguments.iter().map(|it| string_literal(it))).join(", ");
    let code = match language {
        R => format!("base::.AutoloadEnv$.positron_workbench${function}({arguments})"),
        Python => format!("{PYTHON_MODULE}.PythonTables.{function}({arguments})"),
        Sql => format!("{PYTHON_MODULE}.SqlTables.{function}({arguments})"),
    };
    ask(&running(workers, language.worker())?, &code).await
}

fn running(workers: &Workers, worker: Language) -> Result<Kernel> {
    workers.running(worker).ok_or_else(|| Error::failed(format!("{} has ended.", worker.name())))
}
