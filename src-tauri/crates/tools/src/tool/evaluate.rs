use std::sync::Arc;

use probes::error_watch::Noted;
use schemars::JsonSchema;
use serde::Deserialize;
use session::{
    Error, ErrorCode, OnTimeout, Result, Returns, RunEvent, RunOutcome, Session, Stream,
};
use toolkit::{Answer, Changes, Proposal, SafeFields};

use super::variables::INVALID_TEXT;
use crate::call::{Permit, SessionCall};
use crate::code::Code;
use crate::run::{Ending, Mode, Report, Run};

/// Computes a value in the user's live session, without showing in their console. `text` is the
/// last statement's value as printed, `result` that value as JSON, and `output` whatever else the
/// code printed. For changes and plots use positron_execute: this cannot be undone.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Evaluate silently")]
pub struct Evaluate {
    #[serde(flatten)]
    code: Code,
    /// Pass `text`, unless you need exact data.
    returns: Option<Returns>,
}

impl Changes<SessionCall> for Evaluate {
    const NAME: &str = "positron_evaluate";
    const SAFE: SafeFields = Report::SAFE;
    type Output = Report;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Permit>> {
        self.code.propose(call).await
    }

    async fn run(self, call: &SessionCall, permit: Permit) -> Result<Answer<Report>> {
        let (limit, budget) = (self.code.limit(call, OnTimeout::Interrupt), call.budget());
        let returns = self.returns.unwrap_or(call.settings.evaluate_returns);
        let turn = call.take_turn(&permit).await?;
        let work = |run| evaluate(run, permit.session, self.code.code, returns, budget);
        let run = call.run(turn, Mode::Silent, limit, work).await?;
        // Nothing more can be asked about a silent run that has ended, unless it waits for release.
        if run.has_ended() && !call.settings.private_data {
            call.live.runs.forget(&run);
        }
        Ok(run.report(budget).await)
    }
}

async fn evaluate(
    run: Arc<Run>,
    session: Arc<dyn Session>,
    code: String,
    returns: Returns,
    budget: usize,
) -> Result<Ending> {
    run.update(|state| state.returns = returns);
    run.take(RunEvent::Started);
    let evaluated = match probes::evaluate(&*session, &code, returns, budget, &run.interrupt).await
    {
        Err(error) if error.code == ErrorCode::Interrupted => {
            probes::Evaluated { interrupted: true, ..Default::default() }
        }
        evaluated => evaluated?,
    };
    run.take(RunEvent::Output { stream: Stream::Stdout, text: evaluated.output });
    run.update(|state| {
        state.value = evaluated.result;
        state.text = evaluated.text;
        state.caveat = evaluated.has_invalid_text.then_some(INVALID_TEXT);
        state.cut_at_source = evaluated.truncated;
    });
    let outcome = match evaluated.error {
        _ if evaluated.interrupted => RunOutcome::Interrupted,
        Some(error) if evaluated.input_requested => {
            return Err(Error::new(ErrorCode::InputRequested, error.message));
        }
        Some(error) => RunOutcome::Raised { error },
        None => RunOutcome::Success,
    };
    run.take(RunEvent::Finished { outcome });
    Ok(Ending { error: Noted { class: None, line: evaluated.error_line }, ..Ending::default() })
}
