//! While data is private, the output of approved code is sent only if the user releases it.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};
use session::{
    ErrorCode, HeldOutput, Outcome, OutputPart, Result, Review, Supervisor, ToolResult, Verdict,
};
use tokio::time::Instant;

use crate::{Answer, Call, budget, privacy};

/// As long as the user has to approve code. The question then stays open for a later call.
const LONGEST_WAIT: Duration = Duration::from_secs(2 * 60);
/// They tell of the output, and alone are not worth a question.
const REMARKS: [&str; 5] = ["note", "plots", "next_offset", "output_truncated", "plots_omitted"];

/// The call whose output a result holds, and how long its caller will wait for a release.
pub(crate) struct Source {
    pub id: String,
    pub until: Option<Instant>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Release {
    AfterTheRun,
    Waiting,
    Withheld,
}

/// Other refusals are ours, and their code says it all.
pub(crate) fn may_offer(answer: &Result<Answer<Value>>) -> bool {
    use ErrorCode::{Failed, InvalidArgument, Unsupported};
    answer.as_ref().err().is_none_or(|it| matches!(it.code, Failed | InvalidArgument | Unsupported))
}

/// `whole` is the result as it would be without private data, and `safe` what the filter left.
pub(crate) async fn decide(
    supervisor: &dyn Supervisor,
    call: &Call,
    Source { id, until }: &Source,
    whole: Option<ToolResult>,
    safe: ToolResult,
) -> ToolResult {
    // One question at its end serves the user better than one for each look at a long run.
    if safe.outcome == Outcome::Running {
        return explained(call, safe, id, Release::AfterTheRun);
    }
    let now = Instant::now();
    let review = Review {
        source: id.clone(),
        client: call.client.clone(),
        offer: whole.and_then(|whole| held_back(&whole, &safe).map(|output| (whole, output))),
        wait: until.unwrap_or(now + LONGEST_WAIT).min(call.deadline) - now,
    };
    match supervisor.review(review, &call.client_gone).await {
        Verdict::Released(result) => result,
        Verdict::Withheld => explained(call, safe, id, Release::Withheld),
        Verdict::Waiting => explained(call, safe, id, Release::Waiting),
        Verdict::NothingHeld => ToolResult {
            text: safe.text.replace(privacy::LEFT_OUT, "There was no output."),
            ..safe
        },
    }
}

fn explained(call: &Call, mut safe: ToolResult, id: &str, release: Release) -> ToolResult {
    let note = match release {
        Release::AfterTheRun => {
            "Data is private: the user is offered the output when the run has ended. Do not send \
             the code again: wait with positron_output."
        }
        Release::Waiting => {
            "Data is private, and the user has yet to release the output. Do not send the code \
             again: tell them, and get it with positron_output and this run_id."
        }
        Release::Withheld => {
            "Data is private, and the user withheld the output. Do not send the code again. Go on \
             without it, or ask them what may be shared."
        }
    };
    let mut body = fields(&safe);
    // Only a run can be found again. The output of another call is held all the same.
    if safe.outcome == Outcome::Failed(ErrorCode::RunNotFound) {
        (body, safe.is_error, safe.outcome) = (Map::new(), None, Outcome::Success);
    }
    // Going on from there would skip what has not been sent.
    body.remove("next_offset");
    body.insert("release".into(), serde_json::json!(release));
    body.insert("run_id".into(), id.into());
    body.insert("note".into(), note.into());
    let body = budget::fit_any(body.into(), call.settings.max_output_characters);
    ToolResult { text: body.to_string(), ..safe }
}

/// How the user reads `whole`, if it says more than `safe`.
fn held_back(whole: &ToolResult, safe: &ToolResult) -> Option<HeldOutput> {
    let mut parts = Vec::new();
    let rest = split(fields(whole), &fields(safe), "", &mut parts);
    let (rest, images) = (Value::from(rest).to_string(), whole.images.clone());
    (!parts.is_empty() || !images.is_empty()).then_some(HeldOutput {
        parts,
        rest,
        images,
        code: None,
    })
}

/// Moves the fields that `safe` lacks to `parts`, and gives the others.
fn split(
    whole: Map<String, Value>,
    safe: &Map<String, Value>,
    prefix: &str,
    parts: &mut Vec<OutputPart>,
) -> Map<String, Value> {
    let mut rest = Map::new();
    for (key, value) in whole {
        let name = format!("{prefix}{key}");
        let kept = match (value, safe.get(&key)) {
            (value, known) if known == Some(&value) || is_empty(&value) => value,
            (value, _) if REMARKS.contains(&name.as_str()) => value,
            (Value::Object(inner), Some(Value::Object(known))) => {
                split(inner, known, &format!("{name} "), parts).into()
            }
            (value, _) => {
                parts.push(part(name, &value));
                continue;
            }
        };
        rest.insert(key, kept);
    }
    rest
}

fn part(name: String, value: &Value) -> OutputPart {
    match value.as_object().filter(|fields| fields.len() == 1).and_then(|it| it.iter().next()) {
        Some((key, only)) => part(format!("{name} {key}"), only),
        None => OutputPart { name, text: as_text(value) },
    }
}

/// JSON, except that text with line breaks is set out in its lines.
fn as_text(value: &Value) -> String {
    let indented = |value| as_text(value).replace('\n', "\n  ");
    let lines = match value {
        Value::String(text) => return text.clone(),
        _ if !value.to_string().contains("\\n") => return value.to_string(),
        Value::Array(items) => Vec::from_iter(items.iter().map(|it| format!("- {}", indented(it)))),
        Value::Object(fields) => {
            Vec::from_iter(fields.iter().map(|(key, it)| format!("{key}:\n  {}", indented(it))))
        }
        other => vec![other.to_string()],
    };
    lines.join("\n")
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A result that is no object counts as one field.
fn fields(result: &ToolResult) -> Map<String, Value> {
    serde_json::from_str(&result.text)
        .unwrap_or_else(|_| Map::from_iter([("result".into(), result.text.as_str().into())]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn result(body: &Value) -> ToolResult {
        ToolResult::new(body.to_string(), None)
    }

    fn words(text: &str) -> std::collections::BTreeSet<&str> {
        text.split(|it: char| !it.is_ascii_uppercase()).filter(|it| !it.is_empty()).collect()
    }

    fn any_body() -> impl Strategy<Value = Value> {
        let text = "[A-Z\n]{0,8}".prop_map(Value::from);
        let object =
            |inner| prop::collection::vec(("[A-C]|note", inner), 0..4).prop_map(Value::from_iter);
        let value = text.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                object(inner)
            ]
        });
        object(value.boxed())
    }

    #[test]
    fn a_result_that_adds_nothing_is_no_question() {
        let safe = result(&json!({"status": "success"}));
        let silent = json!({"status": "success", "stdout": "", "result": {}, "note": "No undo."});
        assert_eq!(held_back(&result(&silent), &safe), None);
        assert!(held_back(&result(&json!({"status": "success", "result": 0})), &safe).is_some());
    }

    proptest! {
        #[test]
        fn the_user_is_shown_every_word_that_is_sent(whole in any_body(), safe in any_body()) {
            if let Some(HeldOutput { parts, rest, .. }) = held_back(&result(&whole), &result(&safe)) {
                let parts = parts.iter().map(|it| format!("{} {} ", it.name, it.text));
                let (shown, sent) = (String::from_iter(parts) + &rest, whole.to_string());
                prop_assert_eq!(words(&shown), words(&sent));
            }
        }
    }
}
