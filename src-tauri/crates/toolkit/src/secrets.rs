//! Masks secrets in a result as it leaves. It catches accidents, and stops no determined agent.

mod find;
mod names;

use std::ops::Range;

use serde_json::Value;

pub use self::names::is_secret_column;

pub const MASK: &str = "[masked secret]";

/// A text of a result that is the value of this name, though the text itself does not say so.
pub type NamedValue = (String, String);

/// A text that is a secret from end to end, whatever spaces or quotes it holds.
pub fn whole_secret(text: &str) -> NamedValue {
    (MASK.to_owned(), text.to_owned())
}

/// The secrets in a row of settings, where a name stands before its value.
pub fn secrets_in_row(row: &[Value]) -> impl Iterator<Item = NamedValue> {
    row.windows(2).filter_map(|pair| {
        let (name, text) = (pair[0].as_str()?, pair[1].as_str()?);
        let is_named = !name.contains(' ') && is_secret_column(name);
        (is_named && names::looks_random(text)).then(|| whole_secret(text))
    })
}

/// For a text that will be escaped or split, which could hide a secret. `None` if it holds none.
pub fn masked_text(text: &str) -> Option<String> {
    let body = masked(&serde_json::json!({"text": text}), &[], &[], MASK)?;
    body["text"].as_str().map(str::to_owned)
}

/// `body` with all but its `asked_for` fields masked, or `None` if they hold no secret.
pub fn masked(body: &Value, asked_for: &[&str], named: &[NamedValue], mask: &str) -> Option<Value> {
    let (mut body, mut texts) = (body.clone(), Vec::new());
    let fields = body.as_object_mut().into_iter().flatten();
    for (_, field) in fields.filter(|(name, _)| !asked_for.contains(&name.as_str())) {
        collect_texts(field, &mut texts);
    }
    let named: Vec<_> =
        named.iter().map(|(name, text)| (text, find::in_value(name, text))).collect();
    let named: Vec<_> = named.iter().filter(|(_, spans)| !spans.is_empty()).collect();
    let mut secrets = Vec::new();
    let found = texts.iter().map(|text| {
        let mut spans = find::in_text(text);
        let by_name = named.iter().filter(|(value, _)| *value == &**text);
        spans.extend(by_name.flat_map(|(_, spans)| spans.clone()));
        secrets.extend(spans.iter().map(|span| text[span.clone()].to_owned()));
        spans
    });
    let found: Vec<_> = found.collect();
    secrets.sort();
    secrets.dedup();
    for (text, mut spans) in texts.into_iter().zip(found) {
        spans.extend(secrets.iter().flat_map(|secret| repeats(text, secret)));
        replace(text, spans, mask);
    }
    (!secrets.is_empty()).then_some(body)
}

fn collect_texts<'a>(value: &'a mut Value, texts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => fields.values_mut().for_each(|field| collect_texts(field, texts)),
        _ => {}
    }
}

/// A secret shows again in output or a selection. But masking each `postgres` would give it away.
fn repeats<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> {
    let places = names::looks_random(secret).then(|| text.match_indices(secret));
    places.into_iter().flatten().map(|(start, _)| start..start + secret.len())
}

fn replace(text: &mut String, mut spans: Vec<Range<usize>>, mask: &str) {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, span| {
        let overlaps = next.start <= span.end;
        span.end = if overlaps { span.end.max(next.end) } else { span.end };
        overlaps
    });
    spans.into_iter().rev().for_each(|span| text.replace_range(span, mask));
}

#[cfg(test)]
mod tests;
