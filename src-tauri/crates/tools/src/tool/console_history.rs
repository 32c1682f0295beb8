use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{CodeError, Error, HistoryEntry, MAX_HISTORY_ENTRIES, Result, Source};
use toolkit::budget::{fit, size};
use toolkit::screen;
use toolkit::text::{cut_middle, has_cut, strip_ansi};
use toolkit::{Answer, Note, Reads, default};

use crate::call::SessionCall;
use crate::history::{self, Author, DEEPEST, Entry};

const MOST_ENTRIES: usize = 100;
/// Rather than cut a text below this, we leave older entries to the next page.
const MIN_TEXT_BYTES: usize = 600;

/// The latest console inputs with their output, errors and author, oldest first. Use it when the
/// user refers to something they ran.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Console history")]
pub struct ConsoleHistory {
    #[serde(default = "default::<5>")]
    #[schemars(range(min = 1, max = MOST_ENTRIES))]
    max_entries: usize,
    /// Only entries that contain this text, in any case.
    search: Option<String>,
    #[serde(default)]
    errors_only: bool,
    inputs_only: Option<bool>,
    /// Skips the newest.
    offset: Option<usize>,
    input_offset: Option<usize>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct History {
    entries: Vec<Item>,
    truncated: bool,
    next_offset: Option<usize>,
    next_input_offset: Option<usize>,
    note: Option<Note>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Item {
    input: String,
    output: Option<String>,
    when: u64,
    error: Option<CodeError>,
    /// In place of `error`, with `inputs_only`.
    failed: Option<bool>,
    by: String,
    run_id: Option<String>,
    undone: bool,
    before_restart: Option<bool>,
}

impl Reads<SessionCall> for ConsoleHistory {
    const NAME: &str = "positron_console_history";
    type Output = History;

    async fn run(self, call: &SessionCall) -> Result<Answer<History>> {
        let session = &*call.session().await?;
        let (info, offset) = (session.info(), self.offset.unwrap_or(0));
        let count = if self.input_offset.is_some() { 1 } else { self.max_entries };
        // One more tells whether there is a next page.
        let wanted = offset.saturating_add(count + 1);
        let is_filtered = self.search.is_some() || self.errors_only;
        let reach = match info.source {
            Source::Positron if !is_filtered => DEEPEST,
            _ => MAX_HISTORY_ENTRIES,
        };
        let depth = if is_filtered { reach } else { wanted.min(reach) };
        let mut entries =
            call.within_timeout(|_| history::read(&call.live, session, depth)).await?;
        let is_at_limit = entries.len() >= reach;
        if is_filtered {
            entries.retain_mut(|entry| self.matches(&mut entry.console));
        }
        entries.truncate(entries.len().saturating_sub(offset));
        let has_older = entries.len() > count;
        entries.drain(..entries.len().saturating_sub(count));
        for Entry { console, .. } in &mut entries {
            as_shown(console);
            if let Some(error) = &mut console.error {
                error.traceback = vec![toolkit::traceback::shorten(&error.traceback)];
            }
        }

        let verb = if is_filtered { "were searched" } else { "can be read" };
        let page = Page {
            query: &self,
            entries: &entries,
            has_older,
            limit: (is_at_limit && !has_older)
                .then(|| format!("Only the last {reach} entries {verb}.")),
            has_undated_restart: info.generation > 1 && session.restarted_at().is_none(),
        };
        let history = page.within(call.budget())?;
        // A short input, such as `print(password)`, names its output.
        let short = history.entries.iter().filter(|it| it.input.len() <= 100);
        let named_values = short.filter_map(|it| Some((it.input.clone(), it.output.clone()?)));
        Ok(Answer { named_values: named_values.collect(), ..history.into() })
    }
}

impl ConsoleHistory {
    fn matches(&self, entry: &mut HistoryEntry) -> bool {
        (!self.errors_only || entry.error.is_some())
            && self.search.as_ref().map(|search| search.to_lowercase()).is_none_or(|search| {
                as_shown(entry);
                texts(entry).any(|text| text.to_lowercase().contains(&search))
            })
    }
}

struct Page<'a> {
    query: &'a ConsoleHistory,
    entries: &'a [Entry],
    has_older: bool,
    /// Why there is no next page, though there may be older entries.
    limit: Option<String>,
    has_undated_restart: bool,
}

impl Page<'_> {
    /// Code stays whole: output is cut first, then entries go to the next page. Only code that
    /// would not fit alone comes in parts.
    fn within(&self, budget: usize) -> Result<History> {
        let start = self.query.input_offset.unwrap_or(0);
        let newest = self.entries.last().map_or("", |entry| &entry.console.input);
        if start > 0 && (start >= newest.len() || !newest.is_char_boundary(start)) {
            return Err(Error::invalid_argument(
                "`input_offset` is not within the code at this `offset`. Code that has run since \
                 moves the offsets: start again without `input_offset`.",
            ));
        }
        let whole = |left_out, allowance| self.render(left_out, allowance, usize::MAX);
        let is_enough = |left_out: &usize| size(&whole(*left_out, MIN_TEXT_BYTES)) <= budget;
        let all_but_the_newest = self.entries.len().saturating_sub(1);
        let left_out = (0..all_but_the_newest).find(is_enough).unwrap_or(all_but_the_newest);
        Ok(if size(&whole(left_out, 0)) <= budget {
            fit(budget, |allowance| whole(left_out, allowance))
        } else {
            fit(budget, |allowance| self.render(left_out, allowance / 40, allowance))
        })
    }

    fn render(&self, left_out: usize, text_bytes: usize, code_bytes: usize) -> History {
        let (offset, start) =
            (self.query.offset.unwrap_or(0), self.query.input_offset.unwrap_or(0));
        let (mut is_cut, mut next_input_offset) = (false, None);
        let mut cut = |text: &str| {
            is_cut |= text.len() > text_bytes || has_cut(text);
            cut_middle(text, text_bytes).into_owned()
        };
        let inputs_only = self.query.inputs_only == Some(true) || start > 0;
        let shown = self.entries[left_out..].iter().map(|entry| {
            let HistoryEntry { input, output, when, error, .. } = &entry.console;
            let part = first_lines(&input[start..], code_bytes);
            next_input_offset = Some(start + part.len()).filter(|end| *end < input.len());
            Item {
                input: part.to_owned(),
                output: (!inputs_only).then(|| cut(output)),
                when: *when,
                error: error.as_ref().filter(|_| !inputs_only).map(|error| CodeError {
                    name: if error.name.is_empty() { "Error" } else { &error.name }.to_owned(),
                    message: cut(&error.message),
                    traceback: cut(&error.traceback.concat()).lines().map(str::to_owned).collect(),
                }),
                failed: (inputs_only && error.is_some()).then_some(true),
                by: entry.author.name().to_owned(),
                run_id: match &entry.author {
                    Author::Agent { run_id, .. } => Some(run_id.clone()),
                    Author::User | Author::App => None,
                },
                undone: entry.is_undone,
                before_restart: entry.is_before_restart.then_some(true),
            }
        });
        let entries: Vec<_> = shown.collect();
        let next_offset = (self.has_older || left_out > 0).then(|| offset + entries.len());
        let is_short = left_out > 0 || (self.has_older && entries.len() == MOST_ENTRIES);
        let losses = [
            next_input_offset.map(|next| {
                format!("For the rest of this code, pass offset {offset} and input_offset {next}.")
            }),
            is_cut.then(|| "Long output is cut. Ask for fewer entries to see more.".to_owned()),
            is_short.then(|| "For older entries, pass next_offset as offset.".to_owned()),
            self.limit.clone().filter(|_| left_out == 0),
            entries
                .iter()
                .any(|item| has_cut(&item.input))
                .then(|| "The middle of some code is lost, as there is too much of it.".to_owned()),
        ];
        let mut note = None;
        losses.into_iter().flatten().for_each(|loss| Note::add(&mut note, loss));
        let truncated = note.is_some();
        if self.has_undated_restart {
            Note::add(&mut note, "The session has restarted, and we do not know at which entry.");
        }
        History { entries, truncated, next_offset, next_input_offset, note }
    }
}

/// Whole lines where it can, since a secret that is split in two would not be masked.
fn first_lines(code: &str, bytes: usize) -> &str {
    let first = &code[..code.floor_char_boundary(bytes)];
    match first.rfind('\n').or_else(|| first.rfind(' ')) {
        Some(end) if first.len() < code.len() => &first[..=end],
        _ => first,
    }
}

fn as_shown(entry: &mut HistoryEntry) {
    entry.output = screen::render(&entry.output);
    texts(entry).for_each(|text| *text = strip_ansi(text));
}

fn texts(entry: &mut HistoryEntry) -> impl Iterator<Item = &mut String> {
    let of_error = entry.error.iter_mut().flat_map(CodeError::texts);
    [&mut entry.input, &mut entry.output].into_iter().chain(of_error)
}
