//! Tries every tool, and what we assume of Positron, in the user's own session.
//!
//! It makes one variable and removes it. It draws no plot, since that could land in a file that
//! the user has open.

mod notebook;
mod positron;

use link::Client;
use serde_json::{Value, json};
use session::{Access, ErrorCode, Language, SessionInfo, Snapshot, Source};

use super::{Answer, Check};

const REPORT: &str = "Please report this, with the whole output of `positron-codex doctor --live`.";

const PAGE_TEXT: &str = "A test page";

/// The same steps in each language. `NAME` stands for the scratch variable.
struct Code {
    raise: &'static str,
    /// A second past the five after which Positron may stop waiting for an evaluation.
    slow: &'static str,
    endless: &'static str,
    create: &'static str,
    remove: &'static str,
    help_topic: &'static str,
    /// Shows `PAGE_TEXT` as HTML.
    page: &'static str,
}

const R: Code = Code {
    raise: "base::stop('NAME')",
    slow: "base::Sys.sleep(6); 2",
    endless: "base::Sys.sleep(30)",
    create: "NAME <- base::data.frame(x = base::c(1, 2, NA)); base::cat('NAME\\n')",
    remove: "base::suppressWarnings(base::rm('NAME', envir = base::globalenv()))",
    help_topic: "sum",
    page: "base::local({ file <- base::tempfile(fileext = '.html'); \
           base::writeLines('<p>A test page', file); base::getOption('viewer')(file) })",
};

/// Importing pandas would change the session, so the table needs it to be loaded already.
const PYTHON: Code = Code {
    raise: "raise ValueError('NAME')",
    slow: "__import__('time').sleep(6); 2",
    // On Windows an interrupt waits for the end of a sleep.
    endless: "[__import__('time').sleep(0.1) for _ in [0] * 300] and None",
    create: "NAME = getattr(__import__('sys').modules.get('pandas'), 'DataFrame', dict)\
             ({'x': [1, 2, None]}); print('NAME')",
    remove: "globals().pop('NAME', None); None",
    help_topic: "len",
    page: "__import__('IPython').display.display_html('<p>A test page', raw=True)",
};

pub async fn check(connected: Option<&(Client, Snapshot)>) -> Vec<Check> {
    if connected.is_some_and(|(_, snapshot)| snapshot.settings.private_data) {
        return vec![Check::skipped("live", "Data is private, so the tools cannot be tried.")];
    }
    let mut checks = Vec::new();
    for (language, code) in [(Language::R, &R), (Language::Python, &PYTHON)] {
        let Some((client, snapshot)) = connected else { break };
        let is_wanted = |session: &&SessionInfo| {
            session.language() == Some(language) && session.runtime.session_mode == "console"
        };
        let candidates = snapshot.sessions().filter(is_wanted);
        if let Some(session) = candidates.min_by_key(|session| !session.runtime.state.is_runnable())
        {
            let name = format!("positron_codex_doctor_{}", std::process::id());
            let mut trial = Trial { client, session, code, name, checks: &mut checks };
            trial.run(snapshot).await;
        }
        let is_notebook = |session: &&SessionInfo| {
            session.language() == Some(language) && session.runtime.session_mode == "notebook"
        };
        if let Some(session) = snapshot.sessions().find(is_notebook) {
            let mut trial =
                Trial { client, session, code, name: String::new(), checks: &mut checks };
            trial.try_notebook_session(snapshot.settings.access == Access::Full).await;
        }
    }
    if checks.is_empty() {
        let fix = "Start the app, and an R or Python console in Positron.";
        checks.push(Check::failed("live", "There is no R or Python console to try.", fix));
    }
    checks
}

struct Trial<'a> {
    client: &'a Client,
    session: &'a SessionInfo,
    code: &'a Code,
    name: String,
    checks: &'a mut Vec<Check>,
}

impl Trial<'_> {
    async fn run(&mut self, snapshot: &Snapshot) {
        let answer = self.call("session", json!({})).await;
        let state = &answer.body["state"];
        self.expect("session", "The session reports its state.", &answer, state != "unknown");
        if answer.error().is_some() {
            return;
        }
        if !matches!(state.as_str(), Some("idle" | "ready" | "unknown")) {
            return self.skip("tools", "The session is not idle. Try again when it is.");
        }
        self.look_around().await;
        let is_in_positron = self.session.source == Source::Positron;
        if is_in_positron {
            self.try_commands().await;
        }
        if snapshot.settings.access != Access::Full {
            return self.skip("tools", "The other tools run code, which needs full access.");
        }
        self.try_notebook_tools().await;
        self.evaluate().await;
        if is_in_positron {
            self.try_internals().await;
        }
        self.run_and_interrupt().await;
        self.show_page().await;
        self.use_scratch_variable(snapshot.settings.checkpoint_memory_mb > 0).await;
    }

    async fn look_around(&mut self) {
        let answer = self.call("help", json!({"topic": self.code.help_topic})).await;
        self.expect("help", "Help comes as text.", &answer, answer.body["text"].is_string());

        let answer = self.call("stack", json!({})).await;
        let holds = answer.body["frames"].is_array();
        self.expect("stack", "Your last error can be looked at.", &answer, holds);

        // Nothing is written unless the user asks, so none is saved.
        let answer = self.call("snapshot", json!({"action": "list"})).await;
        let holds = answer.body["snapshots"].is_array();
        self.expect("snapshot", "Snapshots can be listed.", &answer, holds);

        let mut parts = vec!["environment", "packages"];
        if self.session.source == Source::Positron {
            parts.extend(["editor", "notebook", "data_explorer", "commands"]);
        }
        let answer = self.call("context", json!({"include": parts})).await;
        let is_given =
            |part: &&str| answer.body.get(part).is_some_and(|part| part["error"].is_null());
        let claim = format!("It gives {}.", parts.join(", "));
        self.expect("context", &claim, &answer, parts.iter().all(is_given));

        let answer = self.call("plot", json!({})).await;
        if answer.error() == Some(ErrorCode::NoPlot) {
            self.skip(
                "plot",
                "No plot was offered. If the Plots pane shows one, please report it.",
            );
        } else {
            self.expect("plot", "The current plot comes as an image.", &answer, answer.has_image);
        }
    }

    async fn evaluate(&mut self) {
        let answer = self.call_with("evaluate", "1 + 1", json!({})).await;
        self.expect("evaluate", "It gives a value.", &answer, answer.body["result"] == 2);

        let answer = self.call_with("evaluate", self.code.raise, json!({})).await;
        let holds = self.is_named_in(&answer.body["error"]["message"]);
        self.judge("evaluate_error", "An error keeps its message.", &answer, holds);

        let answer =
            self.call_with("evaluate", self.code.slow, json!({"timeout_ms": 30_000})).await;
        let claim = "An evaluation may take more than 5 s.";
        self.expect("evaluate_slow", claim, &answer, answer.body["result"] == 2);

        if self.session.source == Source::Positron {
            let answer = self.call("command", json!({"id": self.name})).await;
            let holds = answer.error() == Some(ErrorCode::InvalidArgument);
            self.judge("command", "A command that is not listed is refused.", &answer, holds);
        }
    }

    async fn run_and_interrupt(&mut self) {
        let answer = self.call_with("execute", "(1 +", json!({"timeout_ms": 10_000})).await;
        self.note_extension_host(&answer);
        let holds = answer.error() == Some(ErrorCode::CodeFailed);
        self.judge("syntax_error", "Incomplete code fails at once.", &answer, holds);

        let limits = json!({"timeout_ms": 1000, "on_timeout": "continue"});
        let started = self.call_with("execute", self.code.endless, limits).await;
        let run_id = &started.body["run_id"];
        let holds = started.body["status"] == "running";
        self.expect("long_run", "A run outlives its timeout.", &started, holds);
        let answer = self.call("session", json!({})).await;
        let holds = answer.body["running"]["code"] == self.code.endless;
        self.expect("running", "A busy session says what it runs.", &answer, holds);
        // With no id, the interrupt would go to an agent's run.
        if !run_id.is_string() {
            return;
        }

        let interrupt = self.call("interrupt", json!({"run_id": run_id})).await;
        let ended = self.call("output", json!({"run_id": run_id, "wait_ms": 10_000})).await;
        let holds = ended.body["status"] == "interrupted";
        self.judge("interrupt", "It can be interrupted.", &interrupt, holds);
        self.judge(
            "output",
            "Its outcome can be fetched.",
            &ended,
            ended.body["run_id"] == *run_id,
        );
    }

    async fn show_page(&mut self) {
        let answer = self.call_with("execute", self.code.page, json!({})).await;
        let holds = answer.body["displays"][0]["text"] == PAGE_TEXT;
        self.expect("displays", "HTML that a run shows comes as text.", &answer, holds);

        let answer = self.call("view", json!({})).await;
        if answer.body["text"] == PAGE_TEXT && !answer.has_image {
            let fix = "Install Chrome, Edge or Chromium, or name one in POSITRON_CODEX_BROWSER.";
            let detail = "HTML comes as text, but no browser gave a picture of it.";
            return self.checks.push(Check::warning(&self.title("view"), detail, fix));
        }
        let by = if answer.body["source"] == "viewer" { "Positron's Viewer" } else { "A browser" };
        self.expect("view", &format!("{by} gives a picture of it."), &answer, answer.has_image);
    }

    async fn use_scratch_variable(&mut self, undo_is_on: bool) {
        let created = self.call_with("execute", self.code.create, json!({})).await;
        let holds = self.is_named_in(&created.body["stdout"]);
        self.expect("execute", "Code runs in the console and gives its output.", &created, holds);

        self.inspect().await;

        if undo_is_on && created.body["undoable"] == true {
            let answer = self.call("undo", json!({"run_id": created.body["run_id"]})).await;
            let holds = self.is_named_in(&answer.body["restored"]);
            self.expect("undo", "A run can be undone.", &answer, holds);
        } else {
            self.skip("undo", "Undo is off, or the session is too large for a checkpoint.");
        }
        let answer = self.call_with("evaluate", self.code.remove, json!({})).await;
        if answer.error().is_some() {
            let fix = format!("Remove `{}` yourself.", self.name);
            let detail = "The scratch variable may still be there.";
            self.checks.push(Check::warning(&self.title("clean_up"), detail, fix));
        }
    }

    async fn inspect(&mut self) {
        let answer = self.call("variables", json!({"name": self.name})).await;
        let holds = self.is_named_in(&answer.body["variables"]);
        self.expect("variables", "A new variable is listed.", &answer, holds);

        let answer = self.call("table_summary", json!({"names": [self.name]})).await;
        if answer.error() == Some(ErrorCode::NotATable)
            && self.session.language() == Some(Language::Python)
        {
            self.skip("tables", "pandas is not loaded in this session.");
        } else {
            let holds = answer.body["tables"][0]["column_profiles"][0]["missing"] == 1;
            self.expect("table_summary", "A summary has statistics.", &answer, holds);
            let answer = self.call("table_query", json!({"name": self.name})).await;
            let holds = answer.body["rows"][2] == json!([null]) && answer.body["total_rows"] == 3;
            self.expect("table_query", "Rows keep their missing values.", &answer, holds);
        }

        let answer = self.call("console_history", json!({"search": self.name})).await;
        if answer.error() == Some(ErrorCode::ConsoleHistoryDisabled) {
            return self.skip("console_history", "Positron's console.historyApiEnabled is off.");
        }
        let holds = answer.body["entries"].as_array().is_some_and(|entries| entries.len() == 1);
        self.expect(
            "console_history",
            "It holds executed code, but not evaluated code.",
            &answer,
            holds,
        );

        let answer = self.call("script", json!({"names": [self.name]})).await;
        let holds = self.is_named_in(&answer.body["script"]) && answer.body["statements"] != 0;
        self.expect("script", "A script is made from the history.", &answer, holds);
    }

    async fn call_with(&self, tool: &str, code: &str, mut arguments: Value) -> Answer {
        arguments["code"] = code.replace("NAME", &self.name).into();
        self.call(tool, arguments).await
    }

    async fn call(&self, tool: &str, arguments: Value) -> Answer {
        Answer::of(self.client, self.session.id(), tool, arguments).await
    }

    fn is_named_in(&self, value: &Value) -> bool {
        value.to_string().contains(&self.name)
    }

    /// For a call that should succeed.
    fn expect(&mut self, step: &str, claim: &str, answer: &Answer, holds: bool) {
        self.judge(step, claim, answer, holds && answer.error().is_none());
    }

    fn judge(&mut self, step: &str, claim: &str, answer: &Answer, holds: bool) {
        let title = self.title(step);
        self.checks.push(match answer.error() {
            _ if holds => Check::ok(&title, claim),
            Some(ErrorCode::RuntimeNotIdle) => Check::skipped(&title, "The session was not idle."),
            Some(ErrorCode::Unsupported) => Check::skipped(&title, "This session cannot do that."),
            Some(code) => Check::failed(&title, format!("Expected: {claim} Got {code}."), REPORT),
            None => Check::failed(&title, format!("Expected: {claim} Got another answer."), REPORT),
        });
    }

    fn skip(&mut self, step: &str, reason: &str) {
        self.checks.push(Check::skipped(&self.title(step), reason));
    }

    fn title(&self, step: &str) -> String {
        format!("{}.{step}", self.session.runtime.language)
    }
}
