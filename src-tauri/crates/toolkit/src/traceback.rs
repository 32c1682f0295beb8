//! A traceback as an agent should get it: the user's frames and the last one, the rest counted.

use crate::regex::regex;
use crate::text::strip_ansi;

/// Of the user's own frames, when a recursion has made many.
const MOST_FRAMES: usize = 30;

/// Reads the forms of Python, IPython, Ark and our own probes. Any other text stays as it is.
pub fn shorten(traceback: &[String]) -> String {
    let text = strip_ansi(&traceback.join("\n"));
    let is_python = text.lines().any(begins_python_frame);
    let mut parts = if is_python { python_parts(&text) } else { r_parts(&text) };
    if let Some(last) = parts.iter_mut().rfind(|part| part.role != Role::Text) {
        if last.role == Role::Library && last.lines.iter().any(|line| has_arrow(line)) {
            last.lines.retain(|line| begins_python_frame(line) || has_arrow(line));
        }
        last.role = Role::Shown;
    }
    let shown = Vec::from_iter(parts.iter_mut().filter(|part| part.role == Role::Shown));
    let excess = shown.len().saturating_sub(MOST_FRAMES);
    shown.into_iter().skip(MOST_FRAMES / 2).take(excess).for_each(|part| part.role = Role::Excess);

    let mut lines = Vec::new();
    for run in parts.chunk_by(|a, b| a.is_left_out() && b.is_left_out()) {
        if run.iter().any(Part::is_left_out) {
            let kind =
                if run.iter().all(|part| part.role == Role::Library) { "library " } else { "" };
            let plural = if run.len() == 1 { "" } else { "s" };
            lines.push(format!("[... {} {kind}frame{plural} left out ...]", run.len()));
        } else {
            lines.extend(run.iter().flat_map(|part| &part.lines).map(|line| (*line).to_owned()));
        }
    }
    lines.join("\n")
}

/// A frame as printed text tells of it.
#[derive(Debug, Default, PartialEq)]
pub struct PrintedFrame {
    /// From 1, outermost first.
    pub number: usize,
    pub call: String,
    /// The file and the line that it was running.
    pub place: Option<(String, u64)>,
    pub code: Option<String>,
}

/// The frames of one of Ark's tracebacks that [`shorten`] keeps.
pub fn r_frames(traceback: &[String]) -> Vec<PrintedFrame> {
    let mut frames: Vec<PrintedFrame> = Vec::new();
    for line in shorten(traceback).lines() {
        if let Some(found) = regex!(r"^ *(\d+)[.:] [ │├└─]*(?:global )?(.*)").captures(line)
        {
            let (number, call) = (found[1].parse().unwrap_or_default(), found[2].to_owned());
            frames.push(PrintedFrame { number, call, ..PrintedFrame::default() });
        } else if let Some(frame) = frames.last_mut().filter(|_| line.starts_with(' ')) {
            frame.call = format!("{} {}", frame.call, line.trim());
        }
    }
    // R names the place where a call was made, which is in the frame before it.
    for at in 0..frames.len() {
        let call = frames[at].call.clone();
        let Some(found) = regex!(r"^(.*[)\]]) at (.+?):(\d+):\d+$").captures(&call) else {
            continue;
        };
        frames[at].call = found[1].to_owned();
        if at > 0 && frames[at - 1].number + 1 == frames[at].number {
            frames[at - 1].place = found[3].parse().ok().map(|line| (found[2].to_owned(), line));
        }
    }
    frames
}

/// Where Python's debugger last said that it is.
pub fn pdb_frame(output: &str) -> Option<PrintedFrame> {
    let output = strip_ansi(output);
    let found = regex!(r"(?m)^> (.+)\((\d+)\)(\S+?\(\))").captures_iter(&output).last()?;
    let listing = &output[found.get(0)?.end()..];
    let code = regex!(r"(?m)^-+> *(?:\d+ )?(.*)").captures(listing);
    Some(PrintedFrame {
        number: 1,
        call: found[3].to_owned(),
        place: Some((found[1].to_owned(), found[2].parse().ok()?)),
        code: code.map(|line| line[1].trim().to_owned()),
    })
}

/// The line of the code that was sent, in a traceback of IPython's or of our Python probe's.
pub fn line_in_code(traceback: &str) -> Option<u64> {
    let top_level =
        regex!(r#"(?m)^ *(?:Cell In ?\[\d*\]|File "<evaluate>"), line (\d+)(?:, in <module>)? *$"#);
    top_level.captures_iter(traceback).last()?[1].parse().ok()
}

#[derive(PartialEq)]
enum Role {
    /// No frame: a heading, or an error's message.
    Text,
    Shown,
    Library,
    Excess,
}

struct Part<'a> {
    role: Role,
    lines: Vec<&'a str>,
}

impl Part<'_> {
    fn is_left_out(&self) -> bool {
        matches!(self.role, Role::Library | Role::Excess)
    }
}

fn python_parts(text: &str) -> Vec<Part<'_>> {
    let mut parts: Vec<Part> = Vec::new();
    for line in text.lines() {
        let is_source = line.is_empty() || line.starts_with(' ') || has_arrow(line);
        match parts.last_mut() {
            _ if begins_python_frame(line) => {
                let role = if names_python_library(line) { Role::Library } else { Role::Shown };
                parts.push(Part { role, lines: vec![line] });
            }
            Some(frame) if is_source && frame.role != Role::Text => {
                frame.lines.extend(Some(line).filter(|line| !line.is_empty()));
            }
            None if line.bytes().all(|byte| byte == b'-') => {}
            _ => parts.push(Part { role: Role::Text, lines: vec![line] }),
        }
    }
    parts
}

/// R lists calls, so the user's last is the one that enters a package.
fn r_parts(text: &str) -> Vec<Part<'_>> {
    let mut is_called_by_user = true;
    let part = |line| {
        // A numbered call, with or without the branches of rlang's tree.
        let Some(number) = regex!(r"^ *\d+[.:] [ │├└─|+\\-]*").find(line) else {
            return Part { role: Role::Text, lines: vec![line] };
        };
        let is_users = !regex!(r"^[A-Za-z][\w.]*(::| \(local\) )").is_match(&line[number.end()..]);
        let role = if is_users || is_called_by_user { Role::Shown } else { Role::Library };
        is_called_by_user = is_users;
        Part { role, lines: vec![line] }
    };
    text.lines().map(part).collect()
}

/// As Python, IPython and Positron write it.
fn begins_python_frame(line: &str) -> bool {
    regex!(r#"^(  )?(File ".*", line \d|File .*:\d|(Cell|Input) In ?\[)"#).is_match(line)
}

fn names_python_library(line: &str) -> bool {
    regex!(r#"-packages[/\\]|[/\\]lib(64)?/python3|\\Lib\\|\.p(yx|xi)\b|<frozen |<string>"#)
        .is_match(line)
}

/// IPython points at the line that was running.
fn has_arrow(line: &str) -> bool {
    regex!(r"^-*> *\d").is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened(text: &str) -> String {
        shorten(&[text.to_owned()])
    }

    #[test]
    fn a_long_recursion_keeps_its_ends_and_counts_the_rest() {
        let calls = Vec::from_iter((1..=100).map(|number| format!("{number}. f(n - 1)")));
        let lines = Vec::from_iter(shorten(&calls).lines().map(str::to_owned));
        assert_eq!(lines[..15], calls[..15]);
        assert_eq!(lines[15], "[... 70 frames left out ...]");
        assert_eq!(lines[16..], calls[85..]);
    }

    #[test]
    fn libraries_are_known_on_windows_too() {
        let library = "File C:\\Python\\Lib\\json\\decoder.py:3, in decode(s)\n----> 3 scan(s)\n";
        let own = "File C:\\work\\load.py:7, in load()\n----> 7 json.loads(s)\n";
        assert_eq!(
            shortened(&format!("{own}{library}{library}{library}Error: bad")),
            format!("{own}[... 2 library frames left out ...]\n{library}Error: bad")
        );
    }

    #[test]
    fn text_of_another_form_stays() {
        assert_eq!(
            shortened("Stacktrace:\n [1] top-level scope"),
            "Stacktrace:\n [1] top-level scope"
        );
    }
}
