mod find;

use probes::VariablePage;
use probes::stack::{Frame, Raised};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{Error, Result, Variable};
use toolkit::budget::fit;
use toolkit::text::{cut_end, cut_middle};
use toolkit::{Answer, NamedValue, Note, Reads};

use self::find::{Found, find};
use crate::call::SessionCall;

/// Of a deep recursion: this many of the outermost frames, and twice as many of the innermost.
const OUTER_FRAMES: usize = 5;
const MOST_LOCALS: usize = 200;
const LOCALS_AMONG_FRAMES: usize = 25;
const LONGEST_CALL: usize = 200;

/// Frames and locals of the debugger's prompt, else of the user's last error.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(title = "Stack")]
pub struct Stack {
    #[schemars(range(min = 1))]
    frame: Option<usize>,
    /// One local.
    name: Option<String>,
}

type Wanted = Stack;

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Frames {
    /// `debugger` or `error`.
    of: Option<&'static str>,
    /// Not `error`, which in any other result says that the call has failed.
    raised: Option<Raised>,
    frames: Vec<ShownFrame>,
    truncated: bool,
    note: Option<Note>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct ShownFrame {
    frame: usize,
    call: String,
    file: Option<String>,
    line: Option<u64>,
    code: Option<String>,
    cause: Option<String>,
    locals: Option<Vec<Local>>,
    more_locals: Option<usize>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Local {
    name: String,
    r#type: String,
    value: String,
    children: Option<Vec<Local>>,
    more_children: Option<usize>,
}

impl Reads<SessionCall> for Stack {
    const NAME: &str = "positron_stack";
    type Output = Frames;

    async fn run(self, call: &SessionCall) -> Result<Answer<Frames>> {
        let found = find(call, &*call.session().await?, &self).await?;
        let mut chosen = self.choose(&found.stack.frames)?;
        if self.name.is_some() && found.lack.is_none() {
            chosen.retain(|frame| frame.locals.is_some());
        }
        let frames = fit(call.budget(), |allowance| self.render(&found, &chosen, allowance));
        Ok(Answer { named_values: named_values(&frames), ..frames.into() })
    }
}

impl Stack {
    /// The frame that was asked for; or the user's own frames, and the one where it all ended.
    fn choose<'a>(&self, frames: &'a [Frame]) -> Result<Vec<&'a Frame>> {
        if let (Some(number), Some(last)) = (self.frame, frames.last()) {
            let frame = frames.iter().find(|frame| frame.number == number).ok_or_else(|| {
                let last = last.number;
                Error::invalid_argument(format!(
                    "Frame {number} cannot be shown. The last is {last}: call without `frame` to list them."
                ))
            })?;
            return Ok(vec![frame]);
        }
        let innermost = frames.iter().rfind(|frame| frame.cause.is_none()).map(|it| it.number);
        let is_shown = |frame: &&Frame| !frame.is_library || Some(frame.number) == innermost;
        let mut shown = Vec::from_iter(frames.iter().filter(is_shown));
        if shown.len() > 3 * OUTER_FRAMES {
            shown.drain(OUTER_FRAMES..shown.len() - 2 * OUTER_FRAMES);
        }
        Ok(shown)
    }

    fn render(&self, found: &Found, chosen: &[&Frame], allowance: usize) -> Frames {
        let is_of_one = self.frame.is_some() || self.name.is_some();
        let room = Room {
            locals: (allowance / 40).min(if is_of_one { MOST_LOCALS } else { LOCALS_AMONG_FRAMES }),
            preview: (allowance / 10).max(60),
        };
        let frames = Vec::from_iter(chosen.iter().map(|frame| room.show(frame)));
        let raised = found.stack.error.clone().map(|Raised { name, message }| Raised {
            name,
            message: cut_middle(&message, allowance.clamp(200, 2000)).into(),
        });
        let count = found.stack.frames.last().map_or(0, |last| last.number);
        let has_more_frames = !is_of_one && frames.len() < count;
        let has_more_locals = frames.iter().any(|frame| frame.more_locals.is_some());
        let of = match () {
            () if found.at_prompt => Some("debugger"),
            () => (raised.is_some() || count > 0).then_some("error"),
        };
        let sentences = [
            (of.is_none(), "No debugger is waiting, and we know of no error of the user's."),
            (
                of.is_some() && count == 0 && !(found.at_prompt && found.lack.is_some()),
                "It is at the top level, so its variables are those of positron_variables.",
            ),
            (count > 0 || found.at_prompt, found.lack.unwrap_or_default()),
            (has_more_frames, "Frames of libraries or of a deep recursion are left out."),
            (
                (has_more_frames || has_more_locals) && !is_of_one && found.lack.is_none(),
                "Pass `frame` to see more of any one.",
            ),
            (has_more_locals && is_of_one, "Pass `name` for a local that is left out."),
        ];
        let mut note = None;
        for (_, sentence) in sentences.iter().filter(|(holds, text)| *holds && !text.is_empty()) {
            Note::add(&mut note, sentence);
        }
        Frames { of, raised, frames, truncated: has_more_frames || has_more_locals, note }
    }
}

struct Room {
    locals: usize,
    preview: usize,
}

impl Room {
    fn show(&self, frame: &Frame) -> ShownFrame {
        let (locals, more_locals) = match &frame.locals {
            Some(page @ VariablePage { parent: Some(parent), .. }) => {
                let (children, more_children) = self.list(page, "");
                let children = parent.has_children.then_some(children);
                (Some(vec![Local { children, more_children, ..self.local(parent) }]), None)
            }
            Some(page) => {
                let (locals, more) = self.list(page, frame.code.as_deref().unwrap_or_default());
                (Some(locals), more)
            }
            None => (None, None),
        };
        ShownFrame {
            frame: frame.number,
            call: cut_end(&frame.call, LONGEST_CALL),
            file: frame.file.clone(),
            line: frame.line,
            code: frame.code.clone(),
            cause: frame.cause.clone(),
            locals,
            more_locals,
        }
    }

    /// Those that `code` names come first, so that a cut leaves them.
    fn list(&self, page: &VariablePage, code: &str) -> (Vec<Local>, Option<usize>) {
        let is_named = |name: &str| {
            let mut words = code.split(|it: char| !it.is_alphanumeric() && it != '_');
            words.any(|word| word == name) || (name.contains('.') && code.contains(name))
        };
        let mut variables = Vec::from_iter(&page.variables);
        variables.sort_by_key(|variable| !is_named(&variable.display_name));
        let shown = Vec::from_iter(variables.iter().take(self.locals).map(|it| self.local(it)));
        let more = page.total.checked_sub(shown.len()).filter(|more| *more > 0);
        (shown, more)
    }

    fn local(&self, variable: &Variable) -> Local {
        Local {
            name: variable.display_name.clone(),
            r#type: variable.display_type.clone(),
            value: cut_end(&variable.display_value, self.preview),
            children: None,
            more_children: None,
        }
    }
}

/// For masking: each value with its own name, and a child's with its parent's too.
fn named_values(shown: &Frames) -> Vec<NamedValue> {
    let mut pairs = Vec::new();
    for local in shown.frames.iter().flat_map(|frame| frame.locals.iter().flatten()) {
        pairs.push((local.name.clone(), local.value.clone()));
        for child in local.children.iter().flatten() {
            pairs
                .extend([&local.name, &child.name].map(|name| (name.clone(), child.value.clone())));
        }
    }
    pairs
}
