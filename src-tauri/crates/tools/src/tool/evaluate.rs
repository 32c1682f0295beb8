use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use session::{
    Error, ErrorCode, OnTimeout, Result, Returns, RunEvent, RunOutcome, Session, Stream,
};
use toolkit::{Answer, Changes, Proposal, Tool};

use super::variables::INVALID_TEXT;
use crate::call::{SessionCall, Target};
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

impl Tool for Evaluate {
    const NAME: &str = "positron_evaluate";
    type Output = Report;
}

impl Changes<SessionCall> for Evaluate {
    type Target = Target;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Target>> {
        self.code.propose(call).await
    }

    async fn run(self, call: &SessionCall, target: Target) -> Result<Answer<Report>> {
        let (limit, budget) = (self.code.limit(call, OnTimeout::Interrupt), call.budget());
        let returns = self.returns.unwrap_or(call.settings.evaluate_returns);
        let turn = call.take_turn(&target).await?;
        call.check_client()?;
        let (runs, info) = (call.live.runs.clone(), turn.session.clone());
        let run = Run::start(call, runs, info, Mode::Silent, limit, |run| async move {
            let outcome = evaluate(&run, target.session, &self.code.code, returns, budget).await;
            drop(turn);
            run.take(RunEvent::Finished { outcome: outcome.unwrap_or_else(failed) });
            Ending::default()
        });
        run.wait_for_caller(call).await;
        // Nothing more can be asked about a silent run that has ended.
        if run.has_ended() {
            call.live.runs.forget(&run);
        }
        Ok(run.report(budget).await)
    }
}

async fn evaluate(
    run: &Run,
    session: Arc<dyn Session>,
    code: &str,
    returns: Returns,
    budget: usize,
) -> Result<RunOutcome> {
    run.update(|state| state.returns = returns);
    run.take(RunEvent::Started);
    let evaluated = probes::evaluate(&*session, code, returns, budget, &run.interrupt).await?;
    run.take(RunEvent::Output { stream: Stream::Stdout, text: evaluated.output });
    run.update(|state| {
        state.value = evaluated.result;
        state.text = evaluated.text;
        state.caveat = evaluated.has_invalid_text.then_some(INVALID_TEXT);
        state.cut_at_source = evaluated.truncated;
    });
    Ok(match evaluated.error {
        _ if evaluated.interrupted => RunOutcome::Interrupted,
        Some(error) if evaluated.input_requested => {
            failed(Error::new(ErrorCode::InputRequested, error.message))
        }
        Some(error) => RunOutcome::Raised { error },
        None => RunOutcome::Success,
    })
}

fn failed(error: Error) -> RunOutcome {
    match error.code {
        ErrorCode::Interrupted => RunOutcome::Interrupted,
        _ => RunOutcome::Failed { error },
    }
}
