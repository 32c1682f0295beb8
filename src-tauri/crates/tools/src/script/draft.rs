//! From a session's history to the statements that make the wanted variables.

use std::collections::BTreeSet;

use probes::script::{Ending, History, Input, Reading, Statement};
use session::{Error, ErrorCode, Language, Result, SessionInfo, did_you_mean};
use toolkit::text::{cut_end, has_cut, strip_ansi};
use toolkit::{Note, traceback};

use super::document::{Document, comment};
use super::flow::Flow;
use crate::history::{Author, Entry};

const MOST_NAMES_SHOWN: usize = 12;
const OUTPUT_CHARACTERS: usize = 80;

pub struct Draft {
    pub language: Language,
    pub flow: Flow,
    pub names: Vec<String>,
    /// When each entry of the history ran, in milliseconds since the epoch.
    pub times: Vec<u64>,
    /// The session's variables, if it could be asked.
    pub live: Option<BTreeSet<String>>,
    /// An undo has left a random stream, or some variables, as the run had made them.
    pub has_partial_undo: bool,
    pub note: Option<Note>,
    reading: Reading,
}

/// Some statements of a draft, written out.
pub struct Cut {
    pub document: Document,
    /// The position of each statement, and its first line in the script.
    pub places: Vec<(usize, usize)>,
}

pub fn inputs(entries: &[Entry], session: &SessionInfo) -> History {
    let input = |entry: &Entry| {
        let console = &entry.console;
        let ending = match &console.error {
            _ if entry.was_stopped => Ending::Stopped,
            Some(error) if error.name == "KeyboardInterrupt" => Ending::Stopped,
            Some(_) => Ending::Failed,
            None => Ending::Finished,
        };
        let frames = console.error.as_ref().map(|it| strip_ansi(&it.traceback.join("\n")));
        Input {
            // What is left of it could still be code, but other code.
            code: if has_cut(&console.input) { ")" } else { &console.input }.replace('\0', ""),
            output: cut_end(console.output.trim(), OUTPUT_CHARACTERS).replace('\0', ""),
            ending,
            error_line: frames.and_then(|text| traceback::line_in_code(&text)),
            is_agents: entry.author != Author::User,
            in_debugger: console.in_debugger == Some(true),
        }
    };
    let at_debugger_prompt = session.runtime.at_debugger_prompt;
    History { entries: entries.iter().map(input).collect(), at_debugger_prompt }
}

impl Draft {
    /// With no `wanted`, it is for all variables. `is_live` says that the session did the reading.
    pub fn new(
        language: Language,
        entries: &[Entry],
        mut reading: Reading,
        is_live: bool,
        wanted: Vec<String>,
    ) -> Result<Self> {
        let mut note = None;
        let statements = std::mem::take(&mut reading.statements).into_iter();
        let stands = |it: &Statement| {
            let is_state = it.effects.is_setting || !it.effects.seeds.is_empty();
            entries.get(it.entry).is_some_and(|run| !run.is_undone || run.left_state && is_state)
        };
        let (earlier, current): (Vec<_>, Vec<_>) =
            statements.filter(stands).partition(|it| entries[it.entry].is_before_restart);
        let mut live = is_live.then(|| std::mem::take(&mut reading.variables));
        let mut flow = Flow::of(current);
        let is_there =
            |name: &String| flow.makes(name) || live.as_ref().is_some_and(|it| it.contains(name));
        let is_enough =
            wanted.iter().all(is_there) && (flow.made().next().is_some() || !wanted.is_empty());
        if !earlier.is_empty() && !is_enough {
            flow = Flow::of(earlier.into_iter().chain(flow.statements).collect());
            live = None;
            Note::add(&mut note, "It holds code from before the session ended or restarted.");
        } else if !earlier.is_empty() && wanted.is_empty() {
            let sentence = "For a variable from before the restart, ask for it by name.";
            Note::add(&mut note, sentence);
        }
        let names = choose(&flow, live.as_ref(), wanted)?;
        if reading.unread > 0 {
            let (count, language) = (reading.unread, language.name());
            Note::add(&mut note, format!("Entries that are not all plain {language}: {count}."));
        }
        if reading.in_debugger > 0 {
            let count = reading.in_debugger;
            Note::add(&mut note, format!("Entries left out as typed in the debugger: {count}."));
        }
        let times = entries.iter().map(|entry| entry.console.when).collect();
        let has_partial_undo = entries.iter().any(|entry| entry.is_undone && entry.left_state);
        let mut draft =
            Self { language, flow, names, times, live, has_partial_undo, note, reading };
        let outside = draft.made_outside(&draft.names, &draft.flow.making(&draft.names));
        if !outside.is_empty() {
            let sentence = format!("No code in the history makes {}.", list(&outside));
            Note::add(&mut draft.note, sentence);
        }
        Ok(draft)
    }

    /// The session's variables that are wanted, or that these statements read, and that no code
    /// of the history makes.
    pub fn made_outside(&self, names: &[String], kept: &[usize]) -> Vec<String> {
        let Some(live) = self.live.as_ref().filter(|_| !self.flow.makes_unnamed()) else {
            return Vec::new();
        };
        let read = kept.iter().flat_map(|at| &self.flow.steps[*at].unknown).chain(names);
        let outside = read.filter(|name| live.contains(*name) && !self.flow.makes(name));
        BTreeSet::from_iter(outside.cloned()).into_iter().collect()
    }

    /// The wanted variables, and then those that their code reads when it is used.
    pub fn compared(&self) -> Vec<String> {
        let is_live = |name: &&String| self.live.as_ref().is_some_and(|live| live.contains(*name));
        let read = self.names.iter().flat_map(|name| self.flow.read_later(name)).filter(is_live);
        let more = BTreeSet::from_iter(read.filter(|name| !self.names.contains(name)));
        self.names.iter().chain(more).cloned().collect()
    }

    pub fn cut(&self, mut kept: Vec<usize>) -> Cut {
        let statements = &self.flow.statements;
        // A file must begin with it, though a console takes it anywhere.
        kept.sort_by_key(|at| !statements[*at].text.starts_with("from __future__"));
        let heading = self.heading(&kept);
        let (mut line, mut places) = (heading.matches('\n').count() + 2, Vec::new());
        for at in &kept {
            places.push((*at, line));
            line += statements[*at].text.matches('\n').count() + 1;
        }
        let cells =
            kept.chunk_by(|a, b| statements[*a].entry == statements[*b].entry).map(|cell| {
                Vec::from_iter(cell.iter().map(|at| statements[*at].text.as_str())).join("\n")
            });
        let cells = [heading].into_iter().chain(cells).collect();
        Cut { document: Document { language: self.language, cells }, places }
    }

    fn heading(&self, kept: &[usize]) -> String {
        let effects = kept.iter().map(|at| &self.flow.statements[*at].effects);
        let effects = effects.flat_map(|it| [Some(it), it.later.as_deref()]).flatten();
        let used = BTreeSet::from_iter(effects.flat_map(|it| &it.packages));
        let versions = self.reading.packages.iter().filter(|(name, _)| used.contains(name));
        let versions = versions.map(|(name, version)| format!(", {name} {version}"));
        comment(&format!("Makes {}.", list(&self.names)))
            + &comment(&format!("{}{}", self.reading.version, String::from_iter(versions)))
    }
}

fn choose(
    flow: &Flow,
    live: Option<&BTreeSet<String>>,
    wanted: Vec<String>,
) -> Result<Vec<String>> {
    let known = match live {
        Some(live) => BTreeSet::from_iter(live.iter().map(String::as_str)),
        None => flow.made().collect(),
    };
    if wanted.is_empty() {
        // Imports are no results, and an interpreter makes some variables of its own.
        let made = BTreeSet::from_iter(flow.made());
        let is_result =
            |name: &&str| made.contains(name) || !flow.makes(name) && !name.starts_with('_');
        let names = Vec::from_iter(known.into_iter().filter(is_result).map(str::to_owned));
        if names.is_empty() || flow.statements.is_empty() {
            let message = "The session's history makes no variable, so there is no script. Only \
                           code that ran in the console counts, and clearing it erases its history.";
            return Err(Error::new(ErrorCode::VariableNotFound, message));
        }
        return Ok(names);
    }
    let may_be_made = |name: &str| flow.makes(name) || live.is_none() && flow.makes_unnamed();
    if let Some(name) = wanted.iter().find(|it| !known.contains(it.as_str()) && !may_be_made(it)) {
        let near = did_you_mean(name, known);
        let message = format!(
            "There is no variable `{name}`, and no code in the history leaves one. Give no `names` \
             for all variables.{near}"
        );
        return Err(Error::new(ErrorCode::VariableNotFound, message));
    }
    let mut seen = BTreeSet::new();
    Ok(wanted.into_iter().filter(|name| seen.insert(name.clone())).collect())
}

pub fn list(names: &[String]) -> String {
    session::first_few(names.iter().map(|it| format!("`{}`", cut_end(it, 100))), MOST_NAMES_SHOWN)
}
