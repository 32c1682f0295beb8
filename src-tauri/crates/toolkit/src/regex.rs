//! Regular expressions that are compiled once, when first used.

/// Takes what `format!` does, so a brace of the pattern is doubled.
macro_rules! regex {
    ($($format:tt)*) => {{
        use std::sync::LazyLock;

        use regex_lite::Regex;

        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!($($format)*)).expect("a valid pattern"));
        &*REGEX
    }};
}

pub(crate) use regex;
