//! A run as a tool's result.

use serde_json::{Map, Value, json};
use session::{Changes, ErrorCode, Image, RunOutcome};

use super::transcript::{PLOTS_PER_RESULT, STREAMS};
use super::{Mode, Run, State};
use crate::budget::{fit, size};
use crate::definition::Answer;
use crate::images;
use toolkit::text::{cut_middle, strip_ansi};

/// Kept free while the text is fitted, for the plots' items.
const BYTES_PER_PLOT_ITEM: usize = 120;

impl Run {
    /// The whole run: both ends of its output, and its last plots.
    pub async fn report(&self, budget: usize) -> Answer {
        let (body, plots) = {
            let state = self.state.borrow();
            let transcript = &state.transcript;
            let mut plots: Vec<_> =
                transcript.plots().rev().take(PLOTS_PER_RESULT).cloned().collect();
            plots.reverse();
            let left_out = transcript.plot_count() - plots.len();
            let [stdout, stderr] = STREAMS.map(|stream| transcript.excerpt(stream, budget));
            let plots = with_pane_plot(plots, state.pane_plot.as_ref());
            let body = fit(budget.saturating_sub(plots.len() * BYTES_PER_PLOT_ITEM), |allowance| {
                let is_cut = stdout.total.max(stderr.total) > allowance;
                let output = [stdout.cut(allowance), stderr.cut(allowance)];
                let mut body = self.body(&state, output, is_cut, allowance);
                if self.mode == Mode::Visible && (is_cut || left_out > 0) {
                    body["next_offset"] = 0.into();
                    add_note(&mut body, &how_to_read_the_rest(is_cut, left_out));
                }
                if left_out > 0 {
                    body["plots_omitted"] = left_out.into();
                }
                if state.ending.is_none() {
                    body["next_offset"] = transcript.end_offset().into();
                }
                body
            });
            (body, plots)
        };
        attach(body, plots).await
    }

    /// The output from `offset` on, as far as it fits.
    pub async fn report_page(&self, offset: usize, budget: usize) -> Answer {
        let (body, plots) = {
            let state = self.state.borrow();
            let end = state.transcript.end_offset();
            let mut plots = Vec::new();
            let reserved = (PLOTS_PER_RESULT + 1) * BYTES_PER_PLOT_ITEM;
            let has_plots = state.transcript.plot_count() > 0 || state.pane_plot.is_some();
            let body =
                fit(budget.saturating_sub(if has_plots { reserved } else { 0 }), |allowance| {
                    // A page always has room for one character, so paging always ends.
                    let page = state.transcript.page(offset, allowance.max(4));
                    let has_more = page.next_offset < end;
                    let mut body =
                        self.body(&state, [page.stdout, page.stderr], has_more, allowance);
                    if has_more || state.ending.is_none() {
                        body["next_offset"] = page.next_offset.into();
                    }
                    if has_more {
                        add_note(
                            &mut body,
                            &format!("Go on from next_offset. The end is at {end}."),
                        );
                    }
                    plots = page.plots;
                    body
                });
            let pane_plot = state.pane_plot.as_ref().filter(|_| body.get("next_offset").is_none());
            (body, with_pane_plot(plots.into_iter().cloned().collect(), pane_plot))
        };
        attach(body, plots).await
    }

    pub fn status(&self) -> &'static str {
        self.status_of(&self.state.borrow())
    }

    fn status_of(&self, state: &State) -> &'static str {
        match self.failure(state) {
            _ if !state.started && state.outcome.is_none() => "queued",
            Some(ErrorCode::TimedOut) => "timed_out",
            _ if state.ending.is_none() => "running",
            None => "success",
            Some(ErrorCode::Interrupted) => "interrupted",
            Some(_) => "error",
        }
    }

    fn body(&self, state: &State, output: [String; 2], is_cut: bool, allowance: usize) -> Value {
        let [stdout, stderr] = output;
        let status = self.status_of(state);
        let failure = self.failure(state).filter(|_| status != "running");
        let mut cutter = Cutter { allowance, has_cut: is_cut || state.cut_at_source };
        let mut body = json!({"success": failure.is_none(), "status": status});
        if let Some(code) = failure {
            body["error"] = self.error(state, code, &mut cutter);
        }
        if self.mode == Mode::Visible || state.ending.is_none() {
            body["run_id"] = self.id.as_str().into();
        }
        match self.mode {
            Mode::Silent => {
                body["mode"] = "silent".into();
                body["output"] = stdout.into();
                body["result"] = cutter.value(&state.value);
                body["text"] = cutter.text(&state.text);
            }
            Mode::Visible => {
                body["mode"] = "non-interactive".into();
                body["started"] = state.started.into();
                body["stdout"] = stdout.into();
                body["stderr"] = stderr.into();
                body["result"] =
                    cutter.formats(if failure.is_none() { &state.value } else { &Value::Null });
                body["plots"] = json!([]);
                describe_effects(&mut body, state, &mut cutter);
            }
        }
        body["output_truncated"] = (cutter.has_cut || state.transcript.has_gap).into();
        let elapsed = state.outcome.as_ref().map_or(self.began.elapsed(), |(_, elapsed)| *elapsed);
        body["elapsed_ms"] = (elapsed.as_millis() as u64).into();
        if state.transcript.has_gap {
            add_note(&mut body, "Some output was not kept: it was too much, or the disk is full.");
        }
        match status {
            "queued" => add_note(
                &mut body,
                "The code has not started, most likely because the user's came first, and may still run. Do not send it again; follow it with positron_output.",
            ),
            "running" => add_note(
                &mut body,
                "The code is still running. Do not send it again: wait with positron_output, or stop it with positron_interrupt.",
            ),
            _ if self.mode == Mode::Silent && cutter.has_cut => add_note(
                &mut body,
                "The answer was cut. Ask for a smaller part, or use positron_table_query for a table.",
            ),
            _ => {}
        }
        body
    }

    fn error(&self, state: &State, code: ErrorCode, cutter: &mut Cutter) -> Value {
        let (name, message) = match state.outcome.as_ref().map(|(outcome, _)| outcome) {
            Some(RunOutcome::Raised { error }) => {
                let name = if error.name.is_empty() { "Error" } else { &error.name };
                let name = cut_middle(name, 100);
                let mut raised =
                    json!({"code": code, "name": name, "message": cutter.text(&error.message)});
                if !error.traceback.is_empty() {
                    raised["traceback"] = cutter.text(&error.traceback.join("\n"));
                }
                return raised;
            }
            Some(RunOutcome::Failed { error }) => (code.to_string(), error.message.clone()),
            _ if code == ErrorCode::TimedOut => {
                ("ExecutionTimeoutError".to_owned(), self.timeout_message(state))
            }
            _ => (
                "Interrupted".to_owned(),
                "The code was interrupted. What it did until then stays done.".to_owned(),
            ),
        };
        json!({"code": code, "name": name, "message": cut_middle(&message, cutter.allowance.max(400))})
    }

    fn timeout_message(&self, state: &State) -> String {
        let fate = match (state.started, &state.outcome) {
            (false, None) => {
                "was not yet reported as started; it may still run, or may have run, and will be interrupted"
            }
            (true, None) => "has not yet obeyed the interrupt; it may still be running",
            _ => "was interrupted; what it did until then stays done",
        };
        format!(
            "After {} ms the code {fate}. For a long job use positron_execute with on_timeout \
             \"continue\". If the code asks for input, a prompt may have been waiting in the console.",
            self.limit.timeout.as_millis()
        )
    }
}

fn describe_effects(body: &mut Value, state: &State, cutter: &mut Cutter) {
    if state.foreground_changed {
        body["foreground_changed"] = true.into();
    }
    let Some(ending) = &state.ending else { return };
    if let Some(Changes { added, changed, removed, unchecked }) = &ending.changes {
        let lists = [
            ("added", added),
            ("changed", changed),
            ("removed", removed),
            ("unchecked", unchecked),
        ];
        let mut left_out = 0;
        for (key, names) in lists {
            let shown = cutter.names(names);
            left_out += names.len() - shown.len();
            body["changes"][key] = shown.into();
        }
        if left_out > 0 {
            add_note(
                body,
                &format!("`changes` leaves out {left_out} names; undo covers them too."),
            );
        }
    }
    body["undoable"] = ending.undoable.into();
    if let Some(note) = &ending.note {
        add_note(body, &cut_middle(note, cutter.allowance.max(200)));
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

fn add_note(body: &mut Value, sentence: &str) {
    body["note"] = match body["note"].as_str() {
        Some(earlier) => format!("{earlier} {sentence}").into(),
        None => sentence.into(),
    };
}

/// Each plot with whether it is the Plots pane's.
fn with_pane_plot(plots: Vec<Image>, pane_plot: Option<&Image>) -> Vec<(Image, bool)> {
    let drawn = plots.into_iter().map(|image| (image, false));
    drawn.chain(pane_plot.map(|image| (image.clone(), true))).collect()
}

async fn attach(mut body: Value, plots: Vec<(Image, bool)>) -> Answer {
    let (mut items, mut blocks) = (Vec::new(), Vec::new());
    for (image, is_from_pane) in plots {
        let (mut item, block) = images::attach(image).await;
        if is_from_pane {
            item["source"] = "plots_pane".into();
        }
        items.push(item);
        blocks.extend(block);
    }
    if !items.is_empty() {
        body["plots"] = items.into();
    }
    Answer { body, images: blocks }
}

/// Gives each part of a result the same allowance, and remembers whether any needed more.
struct Cutter {
    allowance: usize,
    has_cut: bool,
}

impl Cutter {
    fn text(&mut self, text: &str) -> Value {
        let text = strip_ansi(text);
        self.has_cut |= text.len() > self.allowance;
        cut_middle(&text, self.allowance).into()
    }

    fn value(&mut self, value: &Value) -> Value {
        if value.is_null() || size(value) <= self.allowance {
            return value.clone();
        }
        self.has_cut = true;
        let json = match (&value["truncated"], &value["preview"]) {
            (Value::Bool(true), Value::String(preview)) => preview.clone(),
            _ => value.to_string(),
        };
        json!({"truncated": true, "preview": json[..json.floor_char_boundary(self.allowance)]})
    }

    /// Plain text stands for the value; HTML beside it would only say the same at length.
    fn formats(&mut self, formats: &Value) -> Value {
        let has_plain_text = formats.get("text/plain").is_some();
        let mut kept = Map::new();
        for (mime_type, content) in formats.as_object().into_iter().flatten() {
            match content {
                _ if has_plain_text && mime_type != "text/plain" => None,
                Value::String(text) => kept.insert(mime_type.clone(), self.text(text)),
                other => kept.insert(mime_type.clone(), self.value(other)),
            };
        }
        kept.into()
    }

    fn names<'a>(&self, names: &'a [String]) -> &'a [String] {
        let mut bytes = 0;
        let fitting = names.iter().take_while(|name| {
            bytes += name.len() + 3;
            bytes <= self.allowance
        });
        &names[..fitting.count()]
    }
}
