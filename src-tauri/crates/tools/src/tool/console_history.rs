use serde::Deserialize;
use serde_json::{Value, json};
use session::{HistoryEntry, Result};

use crate::budget::{fit, size};
use crate::call::Call;
use crate::definition::{Answer, Definition, Effect};
use crate::parameter::Parameter;
use toolkit::text::{cut_middle, strip_ansi};

/// How far back a search looks.
const SEARCHED_ENTRIES: usize = 1000;
/// Rather than cut a text below this, we leave older entries out.
const SHORTEST_USEFUL_TEXT: usize = 600;

pub fn definition() -> Definition {
    Definition {
        name: "positron_console_history",
        title: "Console history",
        description: "The latest console inputs with their output and errors, oldest first. \
            Use it when the user refers to something they ran. May hold secrets.",
        effect: Effect::Reads,
        parameters: vec![
            Parameter::whole("max_entries", 1..=100, "").default(5),
            Parameter::text("search", "Only entries that contain this text, in any case."),
            Parameter::flag("errors_only", ""),
        ],
        run: |call| Box::pin(run(call)),
    }
}

#[derive(Deserialize)]
struct Arguments {
    max_entries: usize,
    search: Option<String>,
    errors_only: bool,
}

async fn run(call: &Call) -> Result<Answer> {
    let Arguments { max_entries, search, errors_only } = call.arguments()?;
    let session = call.session().await?;
    let depth = if search.is_some() || errors_only { SEARCHED_ENTRIES } else { max_entries };
    let mut entries = call.within_timeout(|_| session.history(depth)).await?;
    let has_unsearched = entries.len() >= SEARCHED_ENTRIES;
    entries.iter_mut().flat_map(texts).for_each(|text| *text = strip_ansi(text));
    let search = search.map(|text| text.to_lowercase());
    entries.retain_mut(|entry| {
        (!errors_only || entry.error.is_some())
            && search
                .as_ref()
                .is_none_or(|search| texts(entry).any(|text| text.to_lowercase().contains(search)))
    });
    let entries = &entries[entries.len().saturating_sub(max_entries)..];

    let budget = call.budget();
    let is_enough =
        |left_out: &usize| size(&render(entries, *left_out, SHORTEST_USEFUL_TEXT)) <= budget;
    let all_but_the_newest = entries.len().saturating_sub(1);
    let left_out = (0..all_but_the_newest).find(is_enough).unwrap_or(all_but_the_newest);
    let body = fit(budget, |allowance| {
        let mut body = render(entries, left_out, allowance);
        if has_unsearched && entries.len() < max_entries && body["truncated"] == false {
            body["truncated"] = true.into();
            body["note"] =
                format!("Only the last {SEARCHED_ENTRIES} entries were searched.").into();
        }
        body
    });
    Ok(body.into())
}

fn render(entries: &[HistoryEntry], left_out: usize, allowance: usize) -> Value {
    let mut truncated = left_out > 0;
    let mut cut = |text: &str| {
        truncated |= text.len() > allowance;
        cut_middle(text, allowance).into_owned()
    };
    let shown: Vec<_> = entries[left_out..]
        .iter()
        .map(|entry| {
            let mut shown = json!({"input": cut(&entry.input), "output": cut(&entry.output), "when": entry.when});
            if let Some(error) = &entry.error {
                let traceback = cut(&error.traceback.join("\n"));
                let traceback: Vec<_> = traceback.lines().collect();
                let name = if error.name.is_empty() { "Error" } else { &error.name };
                shown["error"] = json!({"name": name, "message": cut(&error.message), "traceback": traceback});
            }
            shown
        })
        .collect();
    let mut body = json!({"entries": shown, "truncated": truncated});
    if truncated {
        body["note"] =
            "Long texts are cut or older entries left out. Ask for fewer, or search.".into();
    }
    body
}

fn texts(entry: &mut HistoryEntry) -> impl Iterator<Item = &mut String> {
    let of_error = entry.error.iter_mut().flat_map(|error| {
        [&mut error.name, &mut error.message].into_iter().chain(&mut error.traceback)
    });
    [&mut entry.input, &mut entry.output].into_iter().chain(of_error)
}
