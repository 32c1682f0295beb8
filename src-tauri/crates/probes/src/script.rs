//! Reads a history as statements, replays a script, and tells whether two objects are equal.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{Language, Result, Session};
use tokio_util::sync::CancellationToken;

use crate::carrier::value_in;
use crate::{BINDINGS, Program};

/// The environment variable that tells a [`Standalone`] where to write its reply.
pub const ANSWER_VARIABLE: &str = "POSITRON_CODEX_ANSWER";

const KNOWN_CALLS: Program = Program::new(
    "known_calls",
    include_str!("r/known_calls.R"),
    include_str!("python/known_calls.py"),
    &[],
);

const EFFECTS: Program = Program::new(
    "effects",
    include_str!("r/effects.R"),
    include_str!("python/effects.py"),
    &[&KNOWN_CALLS],
);

const STATEMENTS: Program = Program::new(
    "statements",
    include_str!("r/statements.R"),
    include_str!("python/statements.py"),
    &[&BINDINGS, &KNOWN_CALLS, &EFFECTS],
);

const FINGERPRINT: Program = Program::new(
    "fingerprint",
    include_str!("r/fingerprint.R"),
    include_str!("python/fingerprint.py"),
    &[&BINDINGS],
);

const REPLAY: Program = Program::new(
    "replay",
    include_str!("r/replay.R"),
    include_str!("python/replay.py"),
    &[&BINDINGS, &FINGERPRINT],
);

#[derive(Serialize)]
pub struct History {
    pub entries: Vec<Input>,
    pub at_debugger_prompt: bool,
}

#[derive(Serialize)]
pub struct Input {
    pub code: String,
    /// Its start, which tells a debugger's command from a variable of the same name.
    pub output: String,
    pub ending: Ending,
    pub error_line: Option<u64>,
    pub is_agents: bool,
    /// Known to have been typed at a debugger's prompt.
    pub in_debugger: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Finished,
    Failed,
    /// Interrupted, so that running it again would not stop at the same place.
    Stopped,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub statements: Vec<Statement>,
    /// How many entries ran but are not plain code of the language.
    pub unread: usize,
    /// How many were typed at a debugger's prompt.
    pub in_debugger: usize,
    /// Those of the interpreter that did the reading.
    pub variables: BTreeSet<String>,
    pub version: String,
    pub packages: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Statement {
    /// Its position in [`History::entries`].
    pub entry: usize,
    pub text: String,
    pub effects: Effects,
}

/// What a statement may do. Lists hold the names of variables unless they say otherwise.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Effects {
    pub reads: Vec<String>,
    /// Surely given a new value, so that the old one no longer matters.
    pub binds: Vec<String>,
    pub may_bind: Vec<String>,
    /// Those of them that are bound to a library or a part of one.
    pub imports: Vec<String>,
    pub removes: Vec<String>,
    /// It removes every variable.
    pub clears: bool,
    /// Their objects are changed in place, but not what those hold.
    pub edits: Vec<String>,
    /// Their objects, or anything that those hold, are changed in place.
    pub changes: Vec<String>,
    /// What it stores may be, or hold, these objects or their parts.
    pub shares: Vec<String>,
    /// What it stores is a new object with the items of these.
    pub copies: Vec<String>,
    /// What it stores can be changed through another name.
    pub is_reference: bool,
    /// What it stores is changed by being read.
    pub is_iterator: bool,
    /// Names of random streams.
    pub seeds: Vec<String>,
    pub draws: Vec<String>,
    pub surely_draws: Vec<String>,
    /// The texts and variables that name the files.
    pub reads_files: Vec<String>,
    pub writes_files: Vec<String>,
    /// It bears on all later code, as an option or a package does.
    pub is_setting: bool,
    /// It draws on a figure, or gives one. Which figure, only matplotlib knows.
    pub plots: bool,
    pub reads_anything: bool,
    pub binds_anything: bool,
    /// Its short texts, any of which may be a path.
    pub texts: Vec<String>,
    pub hints: Vec<Hint>,
    pub packages: Vec<String>,
    /// What the functions and formulas in it do whenever they are used.
    pub later: Option<Box<Effects>>,
    pub changes_arguments: bool,
    /// A function's value holds code of its own, so that `later` goes with it.
    pub makes_code: bool,
}

/// Why code may give something else the next time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hint {
    Unseeded,
    Clock,
    Network,
    #[serde(rename = "last_value")]
    LastValue,
}

impl Hint {
    pub fn can_fail_a_replay(self) -> bool {
        matches!(self, Self::Network | Self::LastValue)
    }
}

/// What it takes to start another interpreter like the session's.
#[derive(Deserialize)]
pub struct Setting {
    pub program: PathBuf,
    pub folder: PathBuf,
    pub libraries: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(tag = "kind", content = "text", rename_all = "lowercase")]
pub enum Fingerprint {
    Digest(String),
    /// The digest of an object that holds code, which may read variables when it is used.
    Code(String),
    /// Why it has none.
    Unknown(String),
    Absent,
}

#[derive(Deserialize)]
pub struct Replayed {
    pub failures: Vec<Failure>,
    pub fingerprints: Vec<Fingerprint>,
}

#[derive(Deserialize)]
pub struct Failure {
    /// Where the statement begins, from 1.
    pub line: usize,
    pub message: String,
}

/// A program for a fresh interpreter.
pub struct Standalone<T> {
    pub language: Language,
    pub source: String,
    answer: PhantomData<T>,
}

impl<T: DeserializeOwned> Standalone<T> {
    fn new(program: &Program, language: Language, function: &str, arguments: &Value) -> Self {
        let source = program.standalone(language, function, arguments, ANSWER_VARIABLE);
        Self { language, source, answer: PhantomData }
    }

    pub fn answer_in(reply: &[u8]) -> Result<T> {
        value_in(reply)
    }
}

/// Only parses.
pub async fn read(
    session: &dyn Session,
    history: &History,
    cancel: &CancellationToken,
) -> Result<Reading> {
    STATEMENTS.call(session, "read_history", json!(history), cancel).await
}

/// As [`read`], for a session that cannot answer.
pub fn reader(language: Language, history: &History) -> Standalone<Reading> {
    Standalone::new(&STATEMENTS, language, "read_history", &json!(history))
}

pub async fn setting(session: &dyn Session, cancel: &CancellationToken) -> Result<Setting> {
    FINGERPRINT.call(session, "describe_setting", json!({}), cancel).await
}

pub async fn fingerprints(
    session: &dyn Session,
    names: &[String],
    cancel: &CancellationToken,
) -> Result<Vec<Fingerprint>> {
    FINGERPRINT.call(session, "fingerprints", json!({"names": names}), cancel).await
}

/// Runs `script`, going on past errors, and keeps the line that it is at in the file `progress`.
pub fn replayer(
    language: Language,
    script: &str,
    names: &[String],
    setting: &Setting,
    progress: &Path,
) -> Standalone<Replayed> {
    let arguments = json!({
        "script": script,
        "names": names,
        "libraries": setting.libraries,
        "progress": progress.to_string_lossy(),
    });
    Standalone::new(&REPLAY, language, "replay", &arguments)
}
