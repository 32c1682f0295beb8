//! Replays a script in the sandbox, and compares what it makes with the session's objects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use os::sandbox::{Policy, Sandbox};
use parking_lot::Mutex;
use probes::script::{Failure, Fingerprint, Hint, Replayed, Setting};
use serde::Serialize;
use session::{Error, NotReproduced, Result, ScriptFormat};
use toolkit::Note;
use toolkit::text::cut_end;

use super::draft::{Cut, Draft, list};
use super::fresh::{Died, Scratch};

/// How many of a variable's texts are looked up as files.
const MOST_PATHS: usize = 500;

pub struct Verifier {
    pub draft: Arc<Draft>,
    pub sandbox: Sandbox,
    pub setting: Setting,
    /// It begins with the draft's names.
    pub compared: Vec<String>,
    /// Of those variables in the session.
    pub expected: Vec<Fingerprint>,
    /// Where the session began, if that is known.
    pub workspace: Option<PathBuf>,
}

#[derive(Clone, Default, Serialize)]
pub struct Verdict {
    reproduced: Vec<String>,
    not_reproduced: Vec<NotReproduced>,
}

/// The replay that goes on, and how many lines its script has.
pub type Progress = Mutex<Option<(Arc<Scratch>, usize)>>;

struct Trial {
    cut: Cut,
    verdict: Verdict,
    /// Something differs, and we know of no cause.
    is_puzzling: bool,
    first_failure: Option<String>,
}

/// The workbench's default: all can be read, nothing written, and there is no network.
pub async fn find_sandbox() -> Result<Sandbox> {
    os::unblock(|| Sandbox::find(&Policy::default())).await.map_err(|error| {
        Error::unsupported(format!(
            "A script is replayed only in a sandbox, so nothing ran. {error} Without `verify` you \
             still get the script."
        ))
    })
}

impl Verifier {
    /// If the cut may be to blame for a difference, it tries the whole history too.
    pub async fn verify(
        self: Arc<Self>,
        progress: &Progress,
        note: &mut Option<Note>,
    ) -> Result<(Cut, Verdict)> {
        let flow = &self.draft.flow;
        let kept = flow.making(&self.draft.names);
        let may_lack_some = kept.len() < flow.steps.len();
        let mut trial = self.clone().try_out(kept, progress).await?;
        if trial.is_puzzling && may_lack_some {
            let whole = self.clone().try_out((0..flow.steps.len()).collect(), progress).await?;
            let has_more = whole.verdict.reproduced.len() > trial.verdict.reproduced.len();
            if has_more && whole.first_failure.is_none() {
                Note::add(note, "A shorter script gave other objects, so this is all the code.");
                trial = whole;
            }
        }
        if let Some(failure) = trial.first_failure.filter(|_| !trial.verdict.reproduced.is_empty())
        {
            Note::add(note, format!("{failure} The replay went on after that."));
        }
        let is_random = |name: &&String| {
            let own = flow.making(std::slice::from_ref(name));
            own.iter().any(|at| flow.steps[*at].hints.contains(&Hint::Unseeded))
        };
        let lucky = Vec::from_iter(trial.verdict.reproduced.iter().filter(is_random).cloned());
        if !lucky.is_empty() {
            let names = list(&lucky);
            Note::add(note, format!("With no seed, these may be equal only by chance: {names}."));
        }
        Ok((trial.cut, trial.verdict))
    }

    async fn try_out(self: Arc<Self>, kept: Vec<usize>, progress: &Progress) -> Result<Trial> {
        let (draft, scratch) = (&self.draft, Scratch::create().await?);
        let cut = draft.cut(kept);
        let script = cut.document.text(ScriptFormat::Script);
        *progress.lock() = Some((scratch.clone(), script.lines().count()));
        let file = scratch.progress_file();
        let replayer =
            probes::script::replayer(draft.language, &script, &self.compared, &self.setting, &file);
        let interpreter = scratch.confined(&self.sandbox, &self.setting, self.start_of(&script))?;
        let replayed = scratch.run(interpreter, replayer).await?;
        let line = scratch.line().unwrap_or(0);
        os::unblock(move || Ok(self.judge(cut, replayed, line))).await
    }

    /// A script that changes its folder does so from where the session began.
    fn start_of(&self, script: &str) -> &Path {
        let moves = ["setwd(", "chdir("].iter().any(|call| script.contains(call));
        self.workspace.as_deref().filter(|_| moves).unwrap_or(&self.setting.folder)
    }

    fn judge(&self, cut: Cut, replayed: Result<Replayed, Died>, last_line: usize) -> Trial {
        let (draft, mut verdict, mut is_puzzling) = (&self.draft, Verdict::default(), false);
        let has_died = replayed.is_err();
        let Replayed { failures, fingerprints } = replayed.unwrap_or_else(|Died(how)| {
            let message = format!("the interpreter ended, with {how}");
            let failures = vec![Failure { line: last_line, message }];
            Replayed { failures, fingerprints: Vec::new() }
        });
        let failures = Vec::from_iter(failures.iter().map(|failure| {
            let place = cut.places.iter().rfind(|(_, line)| *line <= failure.line);
            (place.map(|(at, _)| *at), failure.message.as_str())
        }));
        for (position, name) in draft.names.iter().enumerate() {
            let own = draft.flow.making(std::slice::from_ref(name));
            let failure = failures
                .iter()
                .find(|(at, _)| has_died || at.is_none_or(|at| own.binary_search(&at).is_ok()));
            let (fact, cause) = match (self.expected.get(position), fingerprints.get(position)) {
                (Some(Fingerprint::Unknown(why)), _) => {
                    (format!("It cannot be compared: {why}."), Some(String::new()))
                }
                (None | Some(Fingerprint::Absent), _) => {
                    let fact = "The session does not hold it, so there is nothing to compare with.";
                    (fact.to_owned(), Some(String::new()))
                }
                _ if failure.is_some() => {
                    let (at, message) = failure.copied().unwrap_or_default();
                    (self.describe_failure(at, message), self.cause_of_failure(at, message))
                }
                (live @ Some(Fingerprint::Code(_)), made)
                    if live == made && !self.differing_inputs(name, &fingerprints).is_empty() =>
                {
                    let inputs = list(&self.differing_inputs(name, &fingerprints));
                    let fact = format!("It is equal, but its code reads what is not: {inputs}.");
                    (fact, self.cause(name, &own))
                }
                (live, made) if live == made => {
                    verdict.reproduced.push(name.clone());
                    continue;
                }
                (_, Some(Fingerprint::Absent)) => {
                    ("The script does not make it.".to_owned(), self.cause(name, &own))
                }
                _ => ("The replay gives another value.".to_owned(), self.cause(name, &own)),
            };
            is_puzzling |= cause.is_none();
            let cause = cause.unwrap_or_else(|| self.other_causes(failure.is_some()).to_owned());
            let reason = format!("{fact} {cause}").trim_end().to_owned();
            verdict.not_reproduced.push(NotReproduced { name: name.clone(), reason });
        }
        let first_failure = failures.first().map(|(at, text)| self.describe_failure(*at, text));
        Trial { cut, verdict, is_puzzling, first_failure }
    }

    fn differing_inputs(&self, name: &String, made: &[Fingerprint]) -> Vec<String> {
        let read = BTreeSet::from_iter(self.draft.flow.read_later(name));
        let pairs = self.compared.iter().zip(self.expected.iter().zip(made));
        let differing = pairs.filter(|(name, (live, made))| {
            read.contains(name) && live != made && !matches!(live, Fingerprint::Unknown(_))
        });
        differing.map(|(name, _)| name.clone()).collect()
    }

    fn describe_failure(&self, at: Option<usize>, message: &str) -> String {
        let code = at.and_then(|at| self.draft.flow.statements[at].text.lines().next());
        let place = code.map(|code| format!(" at `{code}`")).filter(|it| it.len() <= 200);
        format!(
            "The replay failed{}: {}.",
            place.unwrap_or_default(),
            message.trim_end_matches('.')
        )
    }

    fn cause_of_failure(&self, at: Option<usize>, message: &str) -> Option<String> {
        let step = &self.draft.flow.steps[at?];
        let is_missed = |name: &&String| {
            ["'", "\"", "‘"].iter().any(|quote| message.contains(&format!("{quote}{name}")))
        };
        let missed = Vec::from_iter(step.unknown.iter().filter(is_missed).cloned());
        if !missed.is_empty() {
            Some(from_outside(&missed))
        } else if let Some(hint) = step.hints.iter().find(|it| it.can_fail_a_replay()) {
            Some(describe(*hint).to_owned())
        } else if message.contains("Read-only file") || message.contains("not permitted") {
            Some("A replay may write only temporary files, and has no network.".to_owned())
        } else if message.contains("No such file") || message.contains("does not exist") {
            Some("A file has gone since, or was a temporary one of the session.".to_owned())
        } else {
            self.changed_files(&[at?])
        }
    }

    fn cause(&self, name: &String, own: &[usize]) -> Option<String> {
        let outside = self.draft.made_outside(std::slice::from_ref(name), own);
        let hints =
            BTreeSet::from_iter(own.iter().flat_map(|at| &self.draft.flow.steps[*at].hints));
        let causes = (!outside.is_empty()).then(|| from_outside(&outside)).into_iter();
        let causes = causes.chain(self.changed_files(own));
        let causes = causes.chain(hints.into_iter().map(|hint| describe(*hint).to_owned()));
        Some(Vec::from_iter(causes).join(" ")).filter(|text| !text.is_empty())
    }

    fn changed_files(&self, own: &[usize]) -> Option<String> {
        let flow = &self.draft.flow;
        let texts = own.iter().flat_map(|at| flow.steps[*at].texts.iter().map(|text| (*at, text)));
        let changed = texts.take(MOST_PATHS).filter(|(at, text)| {
            let path = self.setting.folder.join(os::expand_tilde(Path::new(text)));
            let ran = Duration::from_millis(self.draft.times[flow.statements[*at].entry]);
            let file = path.metadata().ok().filter(|it| it.is_file());
            file.and_then(|it| it.modified().ok()).is_some_and(|time| time > UNIX_EPOCH + ran)
        });
        let changed = BTreeSet::from_iter(changed.map(|(_, text)| cut_end(text, 200)));
        (!changed.is_empty()).then(|| {
            format!("A file has changed since it was read: {}.", list(&Vec::from_iter(changed)))
        })
    }

    fn other_causes(&self, has_failed: bool) -> &'static str {
        if has_failed {
            ""
        } else if self.draft.has_partial_undo {
            "An undo without `state` may have left the random stream moved on."
        } else {
            "It may draw random numbers with no seed, or depend on code that is not in the \
             history: a silent evaluation, a start-up file, or code from before the history began."
        }
    }
}

fn from_outside(names: &[String]) -> String {
    format!("{} came from code before our history began, or outside it.", list(names))
}

fn describe(hint: Hint) -> &'static str {
    match hint {
        Hint::Unseeded => "It draws random numbers with no seed. Set one, and make it again.",
        Hint::Clock => "It reads the clock.",
        Hint::Network => "It uses the network, which a replay does not have.",
        Hint::LastValue => "It uses the console's last value, which a script does not have.",
    }
}
