//! Where the frames come from, which differs by language and by backend.

use probes::stack::{Frame, Raised, Stack, StackQuery};
use session::{ErrorCode, Language, MAX_HISTORY_ENTRIES, Result, Session};
use toolkit::text::strip_ansi;
use toolkit::traceback::{PrintedFrame, pdb_frame, r_frames};

use super::Wanted;
use crate::busy::is_busy;
use crate::call::SessionCall;
use crate::history::{self, Author};

const R_DROPS_FRAMES: &str = "R drops the frames of an error, so there are no locals. To see them, \
    the user can put browser() in the function and run it again.";
const OUT_OF_REACH: &str = "Python's debugger keeps this session busy, so there is only the frame \
    that it last printed, and no locals. Ask the user to type `where` or `p locals()` there, and \
    read the output with positron_session.";

#[derive(Default)]
pub struct Found {
    pub stack: Stack,
    pub at_prompt: bool,
    /// Why there are no locals.
    pub lack: Option<&'static str>,
}

pub async fn find(call: &SessionCall, session: &dyn Session, wanted: &Wanted) -> Result<Found> {
    let info = session.info();
    let is_r = info.language() == Some(Language::R);
    if !is_r
        && is_busy(&info)
        && let Ok(running) = session.running().await
        && running.at_debugger_prompt
    {
        if let Some(beside) = session.beside_debugger() {
            return by_probe(call, &*beside, wanted, true).await;
        }
        let frames = running.output.as_deref().and_then(pdb_frame).into_iter().map(from_text);
        let stack = Stack { error: None, frames: frames.collect() };
        return Ok(Found { stack, at_prompt: true, lack: Some(OUT_OF_REACH) });
    }
    let turn = call.live.turns.take_even_in_debugger(session).await;
    let at_prompt = session.info().runtime.at_debugger_prompt;
    if at_prompt || !is_r {
        let _turn = turn?;
        return by_probe(call, session, wanted, at_prompt).await;
    }

    // R's own record of an error has no message, and is replaced when a run of ours fails.
    let mut runs = call.live.runs.signatures(info.id()).into_iter();
    let is_replaced =
        runs.any(|run| run.generation == info.generation && run.fate.lock().has_failed);
    let stack = match in_history(call, session).await {
        Ok(Some(stack)) => stack,
        Err(error) if is_replaced || !is_missing(error.code) => return Err(error),
        _ if is_replaced => Stack::default(),
        _ => {
            let _turn = turn?;
            by_probe(call, session, &Wanted::default(), false).await?.stack
        }
    };
    Ok(Found { stack, at_prompt: false, lack: Some(R_DROPS_FRAMES) })
}

/// The first look tells which frames deserve their locals. Only the second is shown, so that a
/// step of the user's between the two cannot pair a frame with another's locals.
async fn by_probe(
    call: &SessionCall,
    session: &dyn Session,
    wanted: &Wanted,
    at_prompt: bool,
) -> Result<Found> {
    let look = |cancel| async move {
        let mut query = StackQuery { at_prompt, limit: super::MOST_LOCALS, ..Default::default() };
        let frames = probes::stack::stack(session, &query, &cancel).await?.frames;
        query.numbers = wanted.choose(&frames)?.iter().map(|frame| frame.number).collect();
        query.name = wanted.name.clone().filter(|_| wanted.frame.is_some());
        let mut stack = probes::stack::stack(session, &query, &cancel).await?;
        if let Some(name) = wanted.name.as_ref().filter(|_| wanted.frame.is_none()) {
            let has_it = |frame: &&Frame| {
                let mut locals = frame.locals.iter().flat_map(|page| &page.variables);
                locals.any(|local| local.display_name == *name)
            };
            let innermost = stack.frames.iter().rfind(|frame| !frame.is_library);
            let found = stack.frames.iter().rfind(has_it).or(innermost);
            query.numbers = found.map(|frame| frame.number).into_iter().collect();
            query.name = Some(name.clone());
            stack = probes::stack::stack(session, &query, &cancel).await?;
        }
        Ok(Found { stack, at_prompt, lack: None })
    };
    call.within_timeout(look).await
}

async fn in_history(call: &SessionCall, session: &dyn Session) -> Result<Option<Stack>> {
    let entries = call.within_timeout(|_| history::read(&call.live, session, MAX_HISTORY_ENTRIES));
    let users =
        entries.await?.into_iter().filter(|it| it.author == Author::User && !it.is_before_restart);
    Ok(users.filter_map(|entry| entry.console.error).next_back().map(|error| Stack {
        frames: r_frames(&error.traceback).into_iter().map(from_text).collect(),
        error: Some(Raised { name: error.name, message: strip_ansi(&error.message) }),
    }))
}

fn is_missing(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::ConsoleHistoryDisabled | ErrorCode::Unsupported)
}

fn from_text(PrintedFrame { number, call, place, code }: PrintedFrame) -> Frame {
    let (file, line) = place.unzip();
    Frame { number, call, file, line, code, ..Frame::default() }
}
