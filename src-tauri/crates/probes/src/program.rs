//! A program in both languages, and the expressions that carry it into a session.

use serde_json::{Value, json};
use session::Language;

const R_STORE: &str = concat!(include_str!("r/json.R"), include_str!("r/store.R"));
const PYTHON_STORE: &str = include_str!("python/__init__.py");
const STORE_VERSION: u64 = hash(hash(0, R_STORE), PYTHON_STORE);

/// One `.R` file and one `.py` file. Either source may be empty, and is then not sent.
///
/// In R it sees every name of the programs that it needs. In Python it imports them relatively,
/// so `name` is the stem of the `.py` file.
#[derive(Debug)]
pub(crate) struct Program {
    name: &'static str,
    r: &'static str,
    python: &'static str,
    needs: &'static [&'static Program],
    version: u64,
}

impl Program {
    pub(crate) const fn new(
        name: &'static str,
        r: &'static str,
        python: &'static str,
        needs: &'static [&'static Program],
    ) -> Self {
        let mut version = hash(hash(0, r), python);
        let mut index = 0;
        while index < needs.len() {
            version = version.rotate_left(7) ^ needs[index].version;
            index += 1;
        }
        Self { name, r, python, needs, version }
    }

    /// The request for a call, with the source of each program that `is_missing` names.
    pub(crate) fn request(
        &self,
        language: Language,
        function: &str,
        arguments: &Value,
        is_missing: impl Fn(&str) -> bool,
    ) -> Value {
        let mut ordered = Vec::new();
        self.list_after_needs(&mut ordered);
        let is_written = |program: &&&Program| !program.source(language).is_empty();
        let programs = ordered.iter().filter(is_written).map(|program| {
            let source =
                is_missing(program.name).then(|| with_unix_lines(program.source(language)));
            let needs = program.needs.iter().filter(is_written).map(|need| need.name);
            let needs = source.is_some().then_some(needs);
            json!({
                "name": program.name,
                "version": format!("{:x}", program.version),
                "source": source,
                "needs": needs.map(Vec::from_iter),
            })
        });
        json!({
            "programs": Vec::from_iter(programs),
            "program": self.name,
            "function": function,
            "arguments": arguments,
        })
    }

    /// A whole program for a fresh interpreter, which writes its reply to the file that the
    /// environment variable `answer` names.
    pub(crate) fn standalone(
        &self,
        language: Language,
        function: &str,
        arguments: &Value,
        answer: &str,
    ) -> String {
        let request = ascii_json(&self.request(language, function, arguments, |_| true));
        let reply = create_store(language, "standalone", &request);
        match language {
            Language::R => format!("base::cat({reply}, file = base::Sys.getenv('{answer}'))\n"),
            // It does not wait for the threads that a script has left.
            Language::Python => format!(
                "(lambda os: (lambda file: (file.write({reply}), file.close(), os._exit(0)))\
                 (open(os.environ['{answer}'], 'w')))(__import__('os'))\n"
            ),
        }
    }

    fn list_after_needs<'a>(&'a self, ordered: &mut Vec<&'a Program>) {
        if ordered.iter().all(|listed| listed.name != self.name) {
            self.needs.iter().for_each(|need| need.list_after_needs(ordered));
            ordered.push(self);
        }
    }

    fn source(&self, language: Language) -> &'static str {
        match language {
            Language::R => self.r,
            Language::Python => self.python,
        }
    }
}

/// Calls `answer` or `collect` in the store. Gives an empty string if there is no such store.
///
/// The only names that these expressions look up among the user's are `::` and `__import__`.
pub(crate) fn call_store(language: Language, function: &str, arguments: &[&str]) -> String {
    let arguments = Vec::from_iter(arguments.iter().map(|text| literal(text))).join(", ");
    match language {
        Language::R => in_base_r(&format!(
            r#"store <- .AutoloadEnv$.positron_codex
            if (identical(store$VERSION, "{STORE_VERSION:x}")) store${function}({arguments}) else """#
        )),
        Language::Python => format!(
            "(lambda store: store.{function}({arguments}) \
             if store and store.__dict__.get('VERSION') == '{STORE_VERSION:x}' else '')\
             (__import__('sys').modules.get('_positron_codex'))"
        ),
    }
}

/// Makes a new store, in place of any other, and has it answer.
pub(crate) fn create_store(language: Language, id: &str, request: &str) -> String {
    let (id, request) = (literal(id), literal(request));
    match language {
        // Autoloads is the one environment that is always attached, unlocked and never saved.
        Language::R => in_base_r(&format!(
            r#"store <- new.env(parent = baseenv())
            eval(parse(text = {source}, keep.source = FALSE), store)
            store$VERSION <- "{STORE_VERSION:x}"
            assign(".positron_codex", store, .AutoloadEnv)
            store$answer({id}, {request})"#,
            source = literal(&with_unix_lines(R_STORE)),
        )),
        Language::Python => format!(
            "(lambda sys, builtins: (lambda store: (\
             builtins.exec(builtins.compile({source}, '<positron-codex>', 'exec'), store.__dict__), \
             store.__dict__.update(VERSION='{STORE_VERSION:x}', __path__=[]), \
             sys.modules.update(_positron_codex=store), \
             store.answer({id}, {request}))[-1])(sys.__class__('_positron_codex')))\
             (__import__('sys'), __import__('builtins'))",
            source = literal(&with_unix_lines(PYTHON_STORE)),
        ),
    }
}

fn in_base_r(code: &str) -> String {
    format!("base::eval(base::quote({{{code}}}), base::new.env(parent = base::baseenv()))")
}

/// JSON in ASCII, which no locale changes.
pub(crate) fn ascii_json(value: &Value) -> String {
    let mut ascii = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte < 0x7f => ascii.push(byte.into()),
            _ => ascii.push_str(&format!("\\u{unit:04x}")),
        }
    }
    ascii
}

/// A string literal that R and Python read alike, for ASCII text.
fn literal(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// A checkout on Windows may have carriage returns, which R's parser refuses.
fn with_unix_lines(source: &str) -> String {
    source.replace('\r', "")
}

/// FNV-1a, which can run at compile time.
const fn hash(seed: u64, text: &str) -> u64 {
    let bytes = text.as_bytes();
    let mut state = seed ^ 0xcbf2_9ce4_8422_2325;
    let mut index = 0;
    while index < bytes.len() {
        state = (state ^ bytes[index] as u64).wrapping_mul(0x0100_0000_01b3);
        index += 1;
    }
    state
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_sent_is_ascii_whatever_the_arguments() {
        let arguments = json!({"name": "é \u{7f} 😀 \" \\ \n"});
        let request = ascii_json(&arguments);
        assert_eq!(serde_json::from_str::<Value>(&request).unwrap(), arguments);
        for language in [Language::R, Language::Python] {
            assert!(create_store(language, "id", &request).is_ascii());
        }
    }

    #[test]
    fn a_request_lists_needs_first_and_carries_only_the_missing_sources() {
        const BASE: Program = Program::new("base", "one\r\n", "", &[]);
        const MIDDLE: Program = Program::new("middle", "two", "", &[&BASE]);
        const TOP: Program = Program::new("top", "three", "", &[&MIDDLE, &BASE]);
        let request = TOP.request(Language::R, "f", &json!({}), |name| name == "base");
        let listed = request["programs"].as_array().unwrap().iter();
        assert_eq!(
            Value::from_iter(listed.map(|program| json!([program["name"], program["source"]]))),
            json!([["base", "one\n"], ["middle", null], ["top", null]])
        );
    }

    #[test]
    fn a_program_is_of_another_version_when_one_that_it_needs_is() {
        const OLD: Program = Program::new("top", "", "", &[&Program::new("base", "1", "", &[])]);
        const NEW: Program = Program::new("top", "", "", &[&Program::new("base", "2", "", &[])]);
        assert_ne!(OLD.version, NEW.version);
    }
}
