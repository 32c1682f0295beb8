//! While data is private, nothing leaves that a tool has not declared safe.

use serde_json::Value;
use session::{Error, ErrorCode, Result};

use crate::{Answer, Call};

const INSTEAD: &str = "You can see names, types and shapes with positron_variables, and aggregates \
    with positron_table_summary and positron_table_query. For anything else, ask the user, or \
    propose code with positron_execute: they choose whether you see its output.";
pub(crate) const LEFT_OUT: &str = "Data is private, so the rest of this result is withheld.";

/// The fields of a tool's result that hold none of the user's data. A tool with none is refused.
///
/// Each line names fields of the result, `"total note"`, or of an object in it,
/// `"tables.columns: name type"`. Lists are looked through, and `*` is any key. A name lets out
/// texts, numbers and lists of them, but no object: a field that is added there stays in.
pub type SafeFields = &'static [&'static str];

/// For a tool that declares nothing.
pub(crate) fn refusal(tool: &str) -> Error {
    Error::private(format!("{tool} is not available, and nothing ran. {INSTEAD}"))
}

/// For a call that began before the user made data private, and so took no care.
pub(crate) fn overtaken() -> Error {
    Error::private(format!(
        "The user made it so during this call, whose result is withheld. Any code in it may have \
         run. {INSTEAD}"
    ))
}

/// What may leave of an answer: its safe fields and no image, or an error in our own words.
pub(crate) fn filter(
    call: &Call,
    safe: SafeFields,
    answer: Result<Answer<Value>>,
) -> Result<Answer<Value>> {
    let mut answer = answer.map_err(|error| {
        let is_safe = error.code == ErrorCode::Private || call.vouched.lock().contains(&error);
        if is_safe { error } else { without_message(error.code) }
    })?;
    let paths = Vec::from_iter(safe.iter().copied().flat_map(paths_in));
    let mut has_lost = !std::mem::take(&mut answer.images).is_empty();
    let paths = Vec::from_iter(paths.iter().map(Vec::as_slice));
    let Some(Value::Object(mut fields)) = keep(answer.body, &paths, &mut has_lost) else {
        return Err(Error::private(format!("This result is withheld. {INSTEAD}")));
    };
    if has_lost {
        // It names no field, as a key can be data too.
        let earlier = fields.get("note").and_then(Value::as_str).unwrap_or_default();
        fields.insert("note".into(), format!("{earlier} {LEFT_OUT}").trim_start().into());
    }
    Ok(Answer { body: fields.into(), ..answer })
}

fn paths_in(line: &str) -> impl Iterator<Item = Vec<&str>> {
    let (object, names) = line.split_once(':').unwrap_or(("", line));
    names.split_whitespace().map(|name| object.split_terminator('.').chain([name]).collect())
}

/// `paths` are what is left of those that lead to `value`.
fn keep(value: Value, paths: &[&[&str]], has_lost: &mut bool) -> Option<Value> {
    match value {
        Value::Null if paths.is_empty() => None,
        Value::Null => Some(value),
        Value::Array(items) if !paths.is_empty() => {
            Some(items.into_iter().map(|item| keep(item, paths, has_lost)).collect())
        }
        Value::Object(fields) if paths.iter().any(|path| !path.is_empty()) => {
            let kept = fields.into_iter().filter_map(|(key, field)| {
                let steps = paths.iter().filter_map(|path| path.split_first());
                let below = steps.filter(|(step, _)| ["*", key.as_str()].contains(step));
                let below = Vec::from_iter(below.map(|(_, rest)| rest));
                Some((key, keep(field, &below, has_lost)?))
            });
            Some(kept.collect())
        }
        Value::Bool(_) | Value::Number(_) | Value::String(_)
            if paths.iter().any(|path| path.is_empty()) =>
        {
            Some(value)
        }
        _ => {
            *has_lost = true;
            None
        }
    }
}

/// A message can quote values, levels or keys, so only the code is kept.
fn without_message(code: ErrorCode) -> Error {
    let advice = match code {
        ErrorCode::RuntimeNotIdle => {
            "The session is busy or at a debugger prompt, so nothing was run. Wait for a run of \
             your own with positron_output; else try again when the user has finished."
        }
        ErrorCode::VariableNotFound => "There is no such variable. See positron_variables.",
        ErrorCode::ColumnNotFound => "There is no such column. See positron_table_summary.",
        ErrorCode::NotATable => "This is not a table that can be read. See positron_variables.",
        ErrorCode::HelpNotFound => "No installed package has help on this. Give its full name.",
        ErrorCode::RunNotFound => "There is no such run of an agent's.",
        ErrorCode::NothingToUndo => "There is nothing to undo.",
        ErrorCode::InvalidArgument => "An argument does not suit its object. Ask in a simpler way.",
        ErrorCode::Unsupported => "This session cannot do that.",
        ErrorCode::SessionEnded => "The session ended or restarted, and its state is lost.",
        _ => {
            "The call did not complete, and any code in it may have run. Look at the session \
             before you try again, or ask the user."
        }
    };
    Error::new(code, format!("{advice} Data is private, so the details are withheld."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kept(body: Value, safe: SafeFields) -> (Value, bool) {
        let paths = Vec::from_iter(safe.iter().copied().flat_map(paths_in));
        let (paths, mut has_lost) = (Vec::from_iter(paths.iter().map(Vec::as_slice)), false);
        (keep(body, &paths, &mut has_lost).unwrap_or_default(), has_lost)
    }

    #[test]
    fn a_field_added_beside_or_below_a_safe_one_stays_in() {
        let body = json!({"a": [{"b": 1, "new": "x"}], "c": {"new": "x"}, "new": ["x"]});
        assert_eq!(kept(body, &["a: b", "c"]), (json!({"a": [{"b": 1}]}), true));
    }

    #[test]
    fn a_value_where_an_object_was_declared_stays_in() {
        assert_eq!(kept(json!({"a": ["x"]}), &["a: b"]), (json!({"a": [null]}), true));
    }

    #[test]
    fn nothing_is_said_to_be_lost_if_all_is_safe() {
        let body = json!({"rows": [[1, null]], "versions": {"any": "1.0"}});
        assert_eq!(kept(body.clone(), &["rows", "versions: *"]), (body, false));
    }
}
