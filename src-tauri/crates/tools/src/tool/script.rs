use std::path::PathBuf;
use std::sync::Arc;

use kernel::Interpreter;
use probes::script::{self, History, Reading};
use schemars::JsonSchema;
use serde::Deserialize;
use session::{
    Error, ErrorCode, Language, MAX_HISTORY_ENTRIES, Result, ScriptFormat, Session, SessionInfo,
    Source,
};
use toolkit::{Answer, Changes, Leave, Note, Proposal, SafeFields, masked_text};

use crate::call::{Permit, SessionCall, proposal};
use crate::history::{self, DEEPEST};
use crate::script::draft::{Cut, Draft, inputs, list};
use crate::script::fresh::{Died, Scratch};
use crate::script::job::{Job, Made, ScriptReport};
use crate::script::verify::{Verdict, Verifier, find_sandbox};

/// The history's code that makes `names` (default: all), even after a crash. `verify` replays it
/// in a sandbox and compares.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Script")]
pub struct Script {
    names: Option<Vec<String>>,
    format: Option<ScriptFormat>,
    verify: Option<bool>,
}

/// How the script is given out.
#[derive(Clone, Copy)]
struct Form {
    format: ScriptFormat,
    mask_secrets: bool,
}

impl Changes<SessionCall> for Script {
    const NAME: &str = "positron_script";
    /// Refused, as the history is: code can quote data, and a comparison can probe it.
    const SAFE: SafeFields = &[];
    type Output = ScriptReport;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        if self.verify != Some(true) {
            let only_looks = proposal(call.session().await?, String::new());
            return Ok(Proposal { leave: Leave::Needless, ..only_looks });
        }
        let names = self.names.as_deref().filter(|names| !names.is_empty());
        let shown = format!(
            "# Run the history's code again in a sandbox, with no network and no writing to your \
             files, to see if it makes {}",
            names.map_or_else(|| "all variables".to_owned(), list).escape_debug()
        );
        call.propose_turn(call.session_to_change().await?, shown).await.map_err(not_comparable)
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<ScriptReport>> {
        let (session, names) = (&*permit.session, self.names.unwrap_or_default());
        let format = self.format.unwrap_or_default();
        let form = Form { format, mask_secrets: call.settings.mask_secrets };
        let job = if self.verify == Some(true) {
            let verifier = verifier(call, &permit, names).await?;
            call.live
                .scripts
                .start(call, session.info(), true, |job| verify(job, verifier, form))?
        } else {
            let turn = call.live.turns.take(session).await;
            let draft = draft(call, session, turn.is_ok(), names).await?;
            drop(turn);
            let write = move || {
                let cut = draft.cut(draft.flow.making(&draft.names));
                Ok(form.give(&draft, cut, None, draft.note.clone()))
            };
            call.live.scripts.start(call, session.info(), false, |_| os::unblock(write))?
        };
        let report = job.report(call, call.timeout(), 0).await;
        // Nobody has its id.
        if call.client_gone.is_cancelled() {
            job.stop().await;
        }
        report
    }
}

/// The history and the objects are taken in one turn, so that they are of one moment.
async fn verifier(call: &SessionCall, permit: &Permit, names: Vec<String>) -> Result<Verifier> {
    let (sandbox, session) = (find_sandbox().await?, &*permit.session);
    let turn = call.take_turn(permit).await.map_err(not_comparable)?;
    let draft = Arc::new(draft(call, session, true, names).await?);
    let compared = draft.compared();
    let names = &compared;
    let (setting, expected) = call
        .within_timeout(|cancel| async move {
            let setting = script::setting(session, &cancel).await?;
            Ok((setting, script::fingerprints(session, names, &cancel).await?))
        })
        .await?;
    let workspace = turn.session.workspace.as_ref().map(PathBuf::from);
    Ok(Verifier { draft, sandbox, setting, compared, expected, workspace })
}

async fn verify(job: Arc<Job>, verifier: Verifier, form: Form) -> Result<Made> {
    let draft = verifier.draft.clone();
    let mut note = draft.note.clone();
    let (cut, verdict) = Arc::new(verifier).verify(&job.progress, &mut note).await?;
    os::unblock(move || Ok(form.give(&draft, cut, Some(verdict), note))).await
}

fn not_comparable(error: Error) -> Error {
    if error.code != ErrorCode::SessionEnded {
        return error;
    }
    let message = "The session's objects are lost, so there is nothing to compare with. Without \
                   `verify` you still get the script.";
    Error::new(error.code, message)
}

async fn draft(
    call: &SessionCall,
    session: &dyn Session,
    has_turn: bool,
    names: Vec<String>,
) -> Result<Draft> {
    let info = session.info();
    let language = info.language().ok_or_else(|| {
        Error::unsupported("A script can be made only of an R or a Python session.")
    })?;
    let entries = call.within_timeout(|_| history::read(&call.live, session, DEEPEST)).await?;
    let (history, info) = (&inputs(&entries, &info), &info);
    let reading = call.within_timeout(|cancel| async move {
        if has_turn {
            return script::read(session, history, &cancel).await;
        }
        let reading = cancel.run_until_cancelled(read_elsewhere(language, info, history)).await;
        reading.ok_or_else(|| Error::new(ErrorCode::Interrupted, "The call was cancelled."))?
    });
    let (reading, count) = (reading.await?, entries.len());
    let new = move || Draft::new(language, &entries, reading, has_turn, names);
    let mut draft = os::unblock(new).await?;
    if count >= if info.source == Source::Positron { DEEPEST } else { MAX_HISTORY_ENTRIES } {
        Note::add(&mut draft.note, format!("The history has only its last {count} entries."));
    }
    if !has_turn {
        let sentence = "The session could not be asked, so the versions may not be its own.";
        Note::add(&mut draft.note, sentence);
    }
    Ok(draft)
}

/// Parsing takes any interpreter of the language. It is never looked for in the project, where an
/// agent that may not run code could have put one.
async fn read_elsewhere(
    language: Language,
    info: &SessionInfo,
    history: &History,
) -> Result<Reading> {
    let scratch = Scratch::create().await?;
    let program = Interpreter::find(language, scratch.path(), None).await.map_err(|error| {
        let state = info.runtime.state;
        let message = format!("The session is {state}, and no other can read its history. {error}");
        Error::new(error.code, message)
    })?;
    let mut interpreter = std::process::Command::new(&program.program);
    interpreter.current_dir(scratch.path());
    scratch.run(interpreter, script::reader(language, history)).await?.map_err(|Died(how)| {
        Error::failed(format!("{} could not read the history: {how}", program.program.display()))
    })
}

impl Form {
    fn give(
        self,
        draft: &Draft,
        Cut { mut document, places }: Cut,
        verdict: Option<Verdict>,
        mut note: Option<Note>,
    ) -> Made {
        // Here, as neither a notebook's escapes nor the end of a page may hide one.
        let mut has_masked = false;
        for cell in document.cells.iter_mut().filter(|_| self.mask_secrets) {
            if let Some(masked) = masked_text(cell) {
                (*cell, has_masked) = (masked, true);
            }
        }
        if has_masked {
            let sentence =
                "A secret in it is masked, so it will not run until the user mends that.";
            Note::add(&mut note, sentence);
        }
        let statements = [places.len(), draft.flow.statements.len()];
        Made { text: document.text(self.format), statements, verdict, note }
    }
}
