use std::process::Command;

use positron_codex_setup::Shell;
use proptest::prelude::*;

proptest! {
    #![proptest_config(ProptestConfig::with_cases(60))]

    #[test]
    fn a_real_shell_gets_back_exactly_the_words_that_were_quoted(
        words in prop::collection::vec("[ -~\n\té’数]{0,12}|[^\0]{0,6}|[~*?=a{},]{1,3}", 1..12)
    ) {
        let arguments = [&[r"%s\0".to_owned()], words.as_slice()].concat();
        let line = Shell::Posix.command("printf", &arguments);
        let expected: String = words.iter().map(|word| format!("{word}\0")).collect();
        // Should the quoting fail, stray redirections land here.
        let folder = tempfile::tempdir().unwrap();
        for shell in ["sh", "bash"] {
            let output = Command::new(shell).args(["-c", &line]).current_dir(&folder).output()?;
            prop_assert_eq!(&String::from_utf8(output.stdout)?, &expected);
        }
    }
}
