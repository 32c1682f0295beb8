use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{CodeError, HistoryEntry, MAX_HISTORY_ENTRIES, Result};
use toolkit::budget::{fit, size};
use toolkit::screen;
use toolkit::text::{cut_middle, has_cut, strip_ansi};
use toolkit::{Answer, Reads, default};

use crate::call::SessionCall;

/// Rather than cut a text below this, we leave older entries out.
const MIN_TEXT_BYTES: usize = 600;

/// The latest console inputs with their output and errors, oldest first. Use it when the user
/// refers to something they ran.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Console history")]
pub struct ConsoleHistory {
    #[serde(default = "default::<5>")]
    #[schemars(range(min = 1, max = 100))]
    max_entries: usize,
    /// Only entries that contain this text, in any case.
    search: Option<String>,
    #[serde(default)]
    errors_only: bool,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct History {
    entries: Vec<HistoryEntry>,
    truncated: bool,
    note: Option<String>,
}

impl Reads<SessionCall> for ConsoleHistory {
    const NAME: &str = "positron_console_history";
    type Output = History;

    async fn run(self, call: &SessionCall) -> Result<Answer<History>> {
        let Self { max_entries, search, errors_only } = self;
        let session = call.session().await?;
        let depth = if search.is_some() || errors_only { MAX_HISTORY_ENTRIES } else { max_entries };
        let mut entries = call.within_timeout(|_| session.history(depth)).await?;
        let has_unsearched = entries.len() >= MAX_HISTORY_ENTRIES;
        for entry in &mut entries {
            entry.output = screen::render(&entry.output);
            texts(entry).for_each(|text| *text = strip_ansi(text));
        }
        let search = search.map(|text| text.to_lowercase());
        entries.retain_mut(|entry| {
            (!errors_only || entry.error.is_some())
                && search.as_ref().is_none_or(|search| {
                    texts(entry).any(|text| text.to_lowercase().contains(search))
                })
        });
        entries.drain(..entries.len().saturating_sub(max_entries));
        for error in entries.iter_mut().filter_map(|entry| entry.error.as_mut()) {
            error.traceback = vec![toolkit::traceback::shorten(&error.traceback)];
        }

        let budget = call.budget();
        let is_enough =
            |left_out: &usize| size(&render(&entries, *left_out, MIN_TEXT_BYTES)) <= budget;
        let all_but_the_newest = entries.len().saturating_sub(1);
        let left_out = (0..all_but_the_newest).find(is_enough).unwrap_or(all_but_the_newest);
        let history = fit(budget, |allowance| {
            let mut history = render(&entries, left_out, allowance);
            if has_unsearched && entries.len() < max_entries && !history.truncated {
                history.truncated = true;
                history.note =
                    Some(format!("Only the last {MAX_HISTORY_ENTRIES} entries were searched."));
            }
            history
        });
        // A short input, such as `print(password)`, names its output.
        let short = history.entries.iter().filter(|it| it.input.len() <= 100);
        let named_values = short.map(|it| (it.input.clone(), it.output.clone())).collect();
        Ok(Answer { named_values, ..history.into() })
    }
}

fn render(entries: &[HistoryEntry], left_out: usize, allowance: usize) -> History {
    let mut truncated = left_out > 0;
    let mut cut = |text: &str| {
        truncated |= text.len() > allowance || has_cut(text);
        cut_middle(text, allowance).into_owned()
    };
    let shown = entries[left_out..].iter().map(|entry| HistoryEntry {
        input: cut(&entry.input),
        output: cut(&entry.output),
        when: entry.when,
        error: entry.error.as_ref().map(|error| CodeError {
            name: if error.name.is_empty() { "Error" } else { &error.name }.to_owned(),
            message: cut(&error.message),
            traceback: cut(&error.traceback.concat()).lines().map(str::to_owned).collect(),
        }),
    });
    let entries = shown.collect();
    let note = "Long texts are cut or older entries left out. Ask for fewer, or search.";
    History { entries, truncated, note: truncated.then(|| note.to_owned()) }
}

fn texts(entry: &mut HistoryEntry) -> impl Iterator<Item = &mut String> {
    let of_error = entry.error.iter_mut().flat_map(CodeError::texts);
    [&mut entry.input, &mut entry.output].into_iter().chain(of_error)
}
