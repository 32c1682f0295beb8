//! Runs one cell to its end, through any prompts.

use std::sync::Arc;

use kernel::{BROWSER_PROMPT, Kernel, Prompt, Step};
use session::{CodeError, Error, Language, Result, RunEvent, RunOutcome};
use tokio_util::sync::CancellationToken;

use crate::arguments::Cell;
use crate::language::CellLanguage;
use crate::output::SEPARATE_PROCESS;
use crate::packages::Plan;
use crate::shared::{Phase, Shared};
use crate::{from_positron, sql, tables};

/// `interrupt` is the first one after the cell was admitted.
pub async fn run(
    shared: Arc<Shared>,
    plan: Option<Plan>,
    cell: Option<Cell>,
    interrupt: CancellationToken,
) {
    let outcome = install_and_run(&shared, plan, cell, &interrupt).await;
    shared.workers.report_deaths().await;
    if let Err(error) = outcome {
        shared.output.lock().fault(&error.message);
    }
    shared.phase.send_replace(Phase::Finished);
}

async fn install_and_run(
    shared: &Shared,
    plan: Option<Plan>,
    cell: Option<Cell>,
    interrupt: &CancellationToken,
) -> Result<()> {
    const UNCHANGED: &str = "the packages are as they were, and no cell ran";
    if let Some(plan) = plan {
        let Some(done) = interrupt.run_until_cancelled(plan.carry_out(shared)).await else {
            shared.output.lock().line(&format!("[interrupted: {UNCHANGED}]"));
            return Ok(());
        };
        done.map_err(|error| Error::new(error.code, format!("{error}\n[{UNCHANGED}]")))?;
    }
    let Some(cell) = cell else { return Ok(()) };
    shared.phase.send_replace(Phase::Starting);
    start_and_run(shared, cell, interrupt).await
}

async fn start_and_run(shared: &Shared, cell: Cell, interrupt: &CancellationToken) -> Result<()> {
    let prepared = interrupt.run_until_cancelled(prepare(shared, cell, interrupt)).await;
    let Some((kernel, mut code)) = prepared.filter(|_| !interrupt.is_cancelled()).transpose()?
    else {
        shared.output.lock().line("[interrupted before the cell ran]");
        return Ok(());
    };
    shared.output.lock().begin_cell();
    loop {
        run_code(shared, &kernel, &code).await;
        // Ark ends a request at `browser()`, and takes the debugger's commands as further code.
        let in_debugger = kernel.language() == Language::R
            && kernel.situation().await.is_ok_and(|now| now.at_debugger_prompt);
        if !in_debugger {
            return Ok(());
        }
        shared.phase.send_replace(Phase::Running);
        shared.announce(BROWSER_PROMPT);
        let interrupt = shared.next_interrupt();
        let line = interrupt.run_until_cancelled(shared.read_line()).await;
        code = line.unwrap_or_else(|| "Q".to_owned());
    }
}

/// Gives the cell's worker, with the objects that the cell needs, and the code to send it.
async fn prepare(
    shared: &Shared,
    cell: Cell,
    cancel: &CancellationToken,
) -> Result<(Kernel, String)> {
    let Cell { language, code, from_positron: names } = cell;
    let kernel = shared.workers.get(language.worker()).await?;
    shared.phase.send_replace(Phase::Running);
    if !names.is_empty() {
        let copy = async {
            let inbox = shared.workers.folder().await?;
            let copies = from_positron::fetch(&names, language.target(), inbox, cancel).await?;
            copies.load(&kernel.as_session(), cancel).await
        };
        let note = copy.await.map_err(|Error { code, message }| {
            Error::new(
                code,
                format!("{code}: {message}\n[nothing was copied; the cell did not run]"),
            )
        })?;
        shared.output.lock().line(&note);
        if let Err(error) = tables::note_copies(&shared.workers, &names, language).await {
            let note = format!("[other languages may keep an older table of that name: {error}]");
            shared.output.lock().line(&note);
        }
    }
    tables::bring_up_to_date(shared, language, &code, cancel).await;
    let code = match language {
        CellLanguage::Sql => sql::as_python(shared, &kernel, &code, cancel).await,
        CellLanguage::R | CellLanguage::Python => code,
    };
    Ok((kernel, code))
}

async fn run_code(shared: &Shared, kernel: &Kernel, code: &str) {
    let mut run = kernel.run(code);
    let mut prompt: Option<Prompt> = None;
    let mut interrupt = shared.next_interrupt();
    let outcome = loop {
        tokio::select! {
            biased;
            () = interrupt.cancelled() => {
                (prompt, interrupt) = (None, shared.next_interrupt());
                run.interrupt();
            }
            line = shared.read_line(), if prompt.is_some() => {
                if let Some(prompt) = prompt.take() {
                    run.answer(prompt, &line);
                }
            }
            step = run.next() => match step {
                Step::Event(RunEvent::Finished { outcome }) => break outcome,
                Step::Event(event) => shared.output.lock().show(event),
                Step::Replied => drop(shared.phase.send_replace(Phase::Ending)),
                Step::Prompt(asked) => shared.announce(&prompt.insert(asked).text),
            },
        }
    };
    let pages = kernel.take_pages().await;
    let mut output = shared.output.lock();
    for page in pages {
        output.show(RunEvent::Display { display: page.display });
    }
    output.end_cell();
    match outcome {
        RunOutcome::Raised { error } => {
            output.line(&as_printed(&error, kernel.language()));
            if is_missing_object(&error) {
                output.line(SEPARATE_PROCESS);
            }
        }
        RunOutcome::Interrupted if kernel.language() == Language::R => output.line("[interrupted]"),
        RunOutcome::Interrupted => output.line("KeyboardInterrupt"),
        RunOutcome::Failed { error } if !kernel.has_ended() => output.fault(&error.message),
        RunOutcome::Success | RunOutcome::Failed { .. } => {}
    }
}

fn as_printed(error: &CodeError, language: Language) -> String {
    match language {
        Language::R => error.message.clone(),
        Language::Python if error.traceback.is_empty() => {
            format!("{}: {}", error.name, error.message)
        }
        Language::Python => toolkit::traceback::shorten(&error.traceback),
    }
}

fn is_missing_object(error: &CodeError) -> bool {
    error.name == "NameError"
        || (error.message.contains("object '") && error.message.contains("' not found"))
}
