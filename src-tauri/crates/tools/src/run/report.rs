//! A run as a tool's result.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use session::{Changes, Error, ErrorCode, Image, Outcome, Returns, RunOutcome, Shapes, Source};
use toolkit::budget::fit;
use toolkit::displays::DisplayText;
use toolkit::text::cut_middle;
use toolkit::traceback::line_in_code;
use toolkit::{Answer, Note, SafeFields, images};

use super::cutter::Cutter;
use super::transcript::{DISPLAYS_PER_RESULT, PLOTS_PER_RESULT, STREAMS};
use super::{Mode, Run, RunCell, State};

/// Kept free while the text is fitted, for the plots' items.
const BYTES_PER_PLOT_ITEM: usize = 120;
/// A styled table of a thousand rows is for the user to scroll through.
const DISPLAY_BYTES: usize = 4000;
const QUEUED: &str = "The code has not started, most likely because the user's came first, and \
    may still run. Do not send it again; follow it with positron_output.";
const RUNNING: &str = "The code is still running. Do not send it again: wait with \
    positron_output, or stop it with positron_interrupt.";
const COMPARING: &str = "The code has ended, but what it changed is not known yet. Do not send it \
    again: wait with positron_output.";
const RELOADED: &str = "Positron was reloaded during the run. Later output, the value and any \
    error come from the console's history, which may lack some. For a plot, use positron_plot.";
const NEW_CELL: &str = "The code is now the document's last cell. positron_undo removes it too.";
const GAP: &str = "Some output was not kept: it was too much, came too fast, or the disk is full.";
const CHILDREN: &str = "Positron's interrupt can also reach child processes of the session, such \
    as a job or a process pool of the user's.";
const CUT: &str =
    "The answer was cut. Ask for a smaller part, or use positron_table_query for a table.";

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Report {
    success: bool,
    status: Status,
    error: Option<Failure>,
    run_id: Option<String>,
    mode: Mode,
    #[serde(flatten)]
    silent: Option<Silent>,
    #[serde(flatten)]
    visible: Option<Visible>,
    output_truncated: bool,
    elapsed_ms: u64,
    next_offset: Option<usize>,
    plots_omitted: Option<usize>,
    note: Option<Note>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Success,
    Error,
    Interrupted,
    TimedOut,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Failure {
    code: ErrorCode,
    name: String,
    message: String,
    traceback: Option<String>,
    /// Only while data is private, when the agent may get no traceback.
    line: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Silent {
    output: String,
    result: Option<Value>,
    text: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Visible {
    started: bool,
    cell: Option<RunCell>,
    stdout: String,
    stderr: String,
    result: Map<String, Value>,
    plots: Vec<PlotItem>,
    displays: Option<Vec<DisplayText>>,
    foreground_changed: Option<bool>,
    changes: Option<Changes>,
    shapes: Option<BTreeMap<String, Shapes>>,
    state_changes: Option<Vec<String>>,
    undoable: Option<bool>,
    held_mb: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct PlotItem {
    mime_type: String,
    characters: usize,
    error: Option<String>,
    truncated: bool,
    attached_as_mcp_image: bool,
    source: Option<&'static str>,
}

impl PlotItem {
    /// Adds the plot to `images` if it can be read.
    pub async fn attach(
        plot: Image,
        source: Option<&'static str>,
        images: &mut Vec<Image>,
    ) -> Self {
        let describe = |image: &Image| (image.mime_type.clone(), image.data.len());
        let given = describe(&plot);
        let fitted = images::fit(plot).await;
        let (mime_type, characters) = fitted.as_ref().map_or(given, describe);
        let error = fitted.map(|image| images.push(image)).err().map(|error| error.message);
        let attached_as_mcp_image = error.is_none();
        Self { mime_type, characters, error, truncated: false, attached_as_mcp_image, source }
    }
}

impl Run {
    /// The whole run: both ends of its output, and its last plots.
    pub async fn report(&self, budget: usize) -> Answer<Report> {
        self.update(|state| state.transcript.settle());
        let (report, plots, pane_plot) = {
            let state = self.state.borrow();
            let transcript = &state.transcript;
            let mut plots: Vec<_> =
                transcript.plots().rev().take(PLOTS_PER_RESULT).cloned().collect();
            plots.reverse();
            let left_out = transcript.plot_count() - plots.len();
            let [stdout, stderr] = STREAMS.map(|stream| transcript.ends(stream, budget));
            let items = plots.len() + usize::from(state.pane_plot.is_some());
            let earlier = transcript.displays().len().saturating_sub(DISPLAYS_PER_RESULT);
            let displays = Vec::from_iter(transcript.displays().skip(earlier));
            let report = fit(budget.saturating_sub(items * BYTES_PER_PLOT_ITEM), |allowance| {
                let is_cut = stdout.bytes().max(stderr.bytes()) > allowance || earlier > 0;
                let output = [stdout.cut(allowance), stderr.cut(allowance)];
                let mut report = self.render(&state, output, is_cut, allowance);
                report.show(&displays, allowance);
                match &state.lost_contact {
                    // It is why the call returns before the run's end.
                    Some(why) if report.success => report.fail_with(why),
                    Some(why) => Note::add(&mut report.note, &why.message),
                    None => {}
                }
                if self.mode == Mode::Visible && (is_cut || left_out > 0) {
                    report.next_offset = Some(0);
                    Note::add(&mut report.note, how_to_read_the_rest(is_cut, left_out));
                }
                report.plots_omitted = (left_out > 0).then_some(left_out);
                if state.ending.is_none() {
                    report.next_offset = Some(transcript.end_offset());
                }
                report
            });
            (report, plots, state.pane_plot.clone())
        };
        report.with_plots(plots, pane_plot).await
    }

    /// The output from `offset` on, as far as it fits.
    pub async fn report_page(&self, offset: usize, budget: usize) -> Answer<Report> {
        self.update(|state| state.transcript.settle());
        let (report, plots, pane_plot) = {
            let state = self.state.borrow();
            let end = state.transcript.end_offset();
            let mut plots = Vec::new();
            let has_plots = state.transcript.plot_count() > 0 || state.pane_plot.is_some();
            let reserved = if has_plots { (PLOTS_PER_RESULT + 1) * BYTES_PER_PLOT_ITEM } else { 0 };
            let report = fit(budget.saturating_sub(reserved), |allowance| {
                // A page always has room for one character, so paging always ends.
                let page = state.transcript.page(offset, allowance.max(4));
                let has_more = page.next_offset < end;
                let mut report =
                    self.render(&state, [page.stdout, page.stderr], has_more, allowance);
                report.show(&page.displays, allowance);
                if let Some(why) = &state.lost_contact {
                    Note::add(&mut report.note, &why.message);
                }
                report.next_offset =
                    (has_more || state.ending.is_none()).then_some(page.next_offset);
                if has_more {
                    Note::add(
                        &mut report.note,
                        format!("Go on from next_offset. The end is at {end}."),
                    );
                }
                plots = page.plots;
                report
            });
            let pane_plot = state.pane_plot.clone().filter(|_| report.next_offset.is_none());
            (report, plots.into_iter().cloned().collect(), pane_plot)
        };
        report.with_plots(plots, pane_plot).await
    }

    pub fn status(&self) -> Status {
        self.status_of(&self.state.borrow())
    }

    fn status_of(&self, state: &State) -> Status {
        match self.failure(state) {
            _ if !state.started && state.outcome.is_none() => Status::Queued,
            Some(ErrorCode::TimedOut) => Status::TimedOut,
            _ if state.ending.is_none() && !state.is_comparison_late => Status::Running,
            None => Status::Success,
            Some(ErrorCode::Interrupted) => Status::Interrupted,
            Some(_) => Status::Error,
        }
    }

    fn render(&self, state: &State, output: [String; 2], is_cut: bool, allowance: usize) -> Report {
        let [stdout, stderr] = output;
        let status = self.status_of(state);
        let failure = self.failure(state).filter(|_| status != Status::Running);
        let mut cutter = Cutter { allowance, has_cut: is_cut || state.cut_at_source };
        let error = failure.map(|code| self.error(state, code, &mut cutter));
        let (mut silent, mut visible, mut note) = (None, None, None);
        if self.mode == Mode::Silent {
            let result = (state.returns != Returns::Text).then(|| cutter.value(&state.value));
            let text = (state.returns != Returns::Json).then(|| cutter.text(&state.text));
            if let Some(caveat) = state.caveat {
                Note::add(&mut note, caveat);
            }
            silent = Some(Silent { output: stdout, result, text });
        } else {
            let ending = state.ending.as_ref();
            let changes = ending.and_then(|ending| ending.changes.as_ref());
            visible = Some(Visible {
                started: state.started,
                cell: state.cell.clone(),
                stdout,
                stderr,
                result: cutter.formats(if failure.is_none() { &state.value } else { &Value::Null }),
                plots: Vec::new(),
                displays: None,
                foreground_changed: state.foreground_changed.then_some(true),
                changes: changes.map(|changes| cutter.changes(changes, &mut note)),
                shapes: ending
                    .map(|ending| cutter.shapes(&ending.shapes))
                    .filter(|all| !all.is_empty()),
                state_changes: ending
                    .map(|ending| cutter.state_changes(&ending.state_changes, &mut note))
                    .filter(|names| !names.is_empty()),
                undoable: ending.map(|ending| ending.undoable),
                held_mb: ending.map(|ending| ending.held_mb).filter(|held| *held > 0),
            });
            if let Some(why) = ending.and_then(|ending| ending.note.as_ref()) {
                Note::add(&mut note, cut_middle(why, allowance.max(200)));
            }
        }
        if state.cell.as_ref().is_some_and(|cell| cell.is_new) {
            Note::add(&mut note, NEW_CELL);
        }
        if state.transcript.has_gap() {
            Note::add(&mut note, GAP);
        }
        if state.was_reloaded {
            Note::add(&mut note, RELOADED);
        }
        let is_python = self.session.runtime.language == "python";
        if state.started
            && state.was_interrupted
            && is_python
            && self.session.source == Source::Positron
        {
            Note::add(&mut note, CHILDREN);
        }
        match status {
            Status::Queued => Note::add(&mut note, QUEUED),
            _ if state.outcome.is_some() && state.ending.is_none() => {
                Note::add(&mut note, COMPARING)
            }
            Status::Running => Note::add(&mut note, RUNNING),
            _ if self.mode == Mode::Silent && cutter.has_cut => Note::add(&mut note, CUT),
            _ => {}
        }
        let elapsed = state.outcome.as_ref().map_or(self.began.elapsed(), |(_, elapsed)| *elapsed);
        Report {
            success: failure.is_none(),
            status,
            error,
            run_id: (self.mode == Mode::Visible || state.ending.is_none()).then(|| self.id.clone()),
            mode: self.mode,
            silent,
            visible,
            output_truncated: cutter.has_cut || state.transcript.has_gap() || state.was_reloaded,
            elapsed_ms: elapsed.as_millis() as u64,
            next_offset: None,
            plots_omitted: None,
            note,
        }
    }

    fn error(&self, state: &State, code: ErrorCode, cutter: &mut Cutter) -> Failure {
        let (name, message) = match state.outcome.as_ref().map(|(outcome, _)| outcome) {
            Some(RunOutcome::Raised { error }) if code == ErrorCode::CodeFailed => {
                let noted = state.ending.as_ref().map(|ending| &ending.error);
                let name = noted.and_then(|noted| noted.class.as_ref()).unwrap_or(&error.name);
                let name = if name.is_empty() { "Error" } else { name };
                let line = noted.and_then(|noted| noted.line);
                let line = line.or_else(|| line_in_code(error.traceback.first()?));
                let frames = Some(&error.traceback).filter(|frames| !frames.is_empty());
                return Failure {
                    code,
                    name: cut_middle(name, 100).into(),
                    message: cutter.text(&error.message),
                    traceback: frames.map(|frames| cutter.text(&frames.concat())),
                    line: line.filter(|_| self.is_private),
                };
            }
            Some(RunOutcome::Failed { error }) => (code.to_string(), error.message.clone()),
            _ if code == ErrorCode::TimedOut => {
                ("ExecutionTimeoutError".to_owned(), self.timeout_message(state))
            }
            _ => ("Interrupted".to_owned(), format!("The code {}.", fate_after_interrupt(state))),
        };
        let message = cut_middle(&message, cutter.allowance.max(400)).into();
        Failure { code, name, message, traceback: None, line: None }
    }

    fn timeout_message(&self, state: &State) -> String {
        let fate = fate_after_interrupt(state);
        format!(
            "After {} ms the code {fate}. For a long job use positron_execute with on_timeout \
             \"continue\". If the code asks for input, a prompt may have been waiting in the console.",
            self.limit.timeout.as_millis()
        )
    }
}

impl Report {
    /// How the code ended and what it changed, and nothing that it printed.
    pub const SAFE: SafeFields = &[
        "success status run_id mode started elapsed_ms foreground_changed",
        "state_changes undoable held_mb",
        "error: code name line",
        "changes: added changed removed unchecked",
        "shapes.*: before after",
    ];

    fn show(&mut self, displays: &[&DisplayText], allowance: usize) {
        let Some((visible, last)) = self.visible.as_mut().zip(displays.last()) else { return };
        let mut cutter = Cutter { allowance: allowance.min(DISPLAY_BYTES), has_cut: false };
        let cut = |shown: &&DisplayText| DisplayText { text: cutter.text(&shown.text), ..**shown };
        visible.displays = Some(displays.iter().map(cut).collect());
        self.output_truncated |= cutter.has_cut;
        if last.text.len() > cutter.allowance {
            Note::add(&mut self.note, "positron_view gives more of the last display's text.");
        } else if last.has_picture() {
            Note::add(&mut self.note, "positron_view gives a picture of the last display.");
        }
    }

    fn fail_with(&mut self, Error { code, message }: &Error) {
        let (code, name, message) = (*code, code.to_string(), message.clone());
        self.error = Some(Failure { code, name, message, traceback: None, line: None });
        self.success = false;
    }

    async fn with_plots(mut self, drawn: Vec<Image>, pane_plot: Option<Image>) -> Answer<Self> {
        let (mut items, mut images) = (Vec::new(), Vec::new());
        let drawn = drawn.into_iter().map(|plot| (plot, None));
        for (plot, source) in drawn.chain(pane_plot.map(|plot| (plot, Some("plots_pane")))) {
            items.push(PlotItem::attach(plot, source, &mut images).await);
        }
        if let Some(visible) = &mut self.visible {
            visible.plots = items;
        }
        let outcome = match &self.error {
            Some(failure) => Outcome::Failed(failure.code),
            None if self.status == Status::Success => Outcome::Success,
            None => Outcome::Running,
        };
        let asked_for = &["result", "text", "output", "stdout", "stderr"];
        Answer { images, outcome: Some(outcome), asked_for, ..self.into() }
    }
}

fn fate_after_interrupt(state: &State) -> String {
    match state.outcome.as_ref().map(|(outcome, _)| outcome) {
        None if state.started => "has not yet obeyed the interrupt; it may still be running".into(),
        None => "was not yet reported as started; it may still run, or may have run, and will be \
                 interrupted"
            .into(),
        Some(RunOutcome::Success) => "was sent an interrupt, yet ran on to its end; it may have \
                                      caught the interrupt and skipped work"
            .into(),
        Some(RunOutcome::Raised { error }) => {
            format!(
                "was interrupted, and raised {}: {}",
                error.name,
                cut_middle(&error.message, 200)
            )
        }
        Some(_) => "was interrupted; what it did until then stays done".into(),
    }
}

fn how_to_read_the_rest(is_cut: bool, plots_left_out: usize) -> String {
    let what = match (is_cut, plots_left_out) {
        (_, 0) => "The output was cut.".to_owned(),
        (false, count) => format!("{count} earlier plots are left out."),
        (true, count) => format!("The output was cut, and {count} earlier plots are left out."),
    };
    format!("{what} positron_output pages through all of it, from offset 0.")
}
