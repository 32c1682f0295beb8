use std::fs;

use positron_codex_setup::settings::{self, Loaded};
use proptest::prelude::*;
use session::{Access, OnTimeout, Result, Settings};

use crate::scratch_home;

const PLAIN: &str = "port = 40000\naccess = \"read-only\"\non_timeout = \"continue\"\n\
                     auto_start = false\n";

fn load(bytes: impl AsRef<[u8]>) -> Result<Loaded> {
    let (_folder, home) = scratch_home();
    fs::write(home.settings_file(), bytes).unwrap();
    settings::load(&home)
}

/// The outcome, and the file afterwards.
fn set(bytes: impl AsRef<[u8]>, key: &str, value: &str) -> (Result<Settings>, Vec<u8>) {
    let (_folder, home) = scratch_home();
    fs::write(home.settings_file(), bytes).unwrap();
    (
        settings::set(&home, key, value, &Settings::default()),
        fs::read(home.settings_file()).unwrap(),
    )
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn ordinary_spellings_mean_what_the_user_meant() {
    let settings = Settings {
        port: 40000,
        access: Access::ReadOnly,
        on_timeout: OnTimeout::Continue,
        auto_start: false,
        ..Settings::default()
    };
    let named = ["port", "access", "on_timeout", "auto_start"].into();
    let expected = Ok(Loaded { settings, named, warnings: Vec::new() });
    for (plain, spelled) in [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  # why\n\n\t"),
        ("port", "\u{feff}port"),
        ("port", "format_version = 1\nPort"),
        ("40000", "\"40000\""),
        ("40000", "' 40,000 '"),
        (" = ", "\u{a0}=\u{a0}"),
        ("40000", "40_000"),
        ("40000", "40000.0"),
        ("read-only", "Read Only"),
        ("read-only", "readonly"),
        ("read-only", "READ_ONLY"),
        ("continue", "Continue"),
        ("false", "\"False\""),
        ("false", "\"no\""),
        ("false", "0"),
        ("auto_start", "autoStart"),
        ("auto_start", "auto-start"),
    ] {
        assert_eq!(load(PLAIN.replace(plain, spelled)), expected, "{spelled:?}");
    }
    assert_eq!(load(utf16(PLAIN, u16::to_le_bytes)), expected);
    assert_eq!(load(utf16(PLAIN, u16::to_be_bytes)), expected);
    assert_eq!(load(utf16(&format!("\u{feff}{PLAIN}"), u16::to_le_bytes)), expected);
    assert_eq!(load([utf16(PLAIN, u16::to_le_bytes), b"\n".into()].concat()), expected);
    assert_eq!(load([b"# caf\xe9\n", PLAIN.as_bytes()].concat()), expected);
}

#[test]
fn a_broken_file_names_its_line_and_is_never_overwritten() {
    for (line, cause) in [
        ("access = ask", "looks like `access = \"full\"`"),
        ("access = \u{201c}ask\u{201d}", "looks like `access = \"full\"`"),
        ("access = \"ask", "looks like `access = \"full\"`"),
        ("require_token: true", "looks like `require_token = false`"),
        ("access = \"aks\"", "must be \"full\" or \"ask\" or \"read-only\", not `aks`"),
        ("access = [\"ask\"]", "`access` must be"),
        ("port = 70000", "from 0 to 65535, not `70000`"),
        ("port = -1", "from 0 to 65535"),
        ("checkpoint_memory_mb = 2.000", "a whole number"),
        ("checkpoint_memory_mb = \"1,5\"", "a whole number"),
        ("execution_timeout_ms = 60", "from 1000 to 600000"),
        ("client_entry = \"a b; rm\"", "letters, digits"),
        ("autoStart = false", "`auto_start` is set twice"),
        ("auto_start = false", "duplicate"),
        ("[security]\naccess = \"ask\"", "`access` must stand alone, not under `security`"),
        ("format_version = 2\nport = \"auto\"", "Update positron-codex"),
    ] {
        let file = format!("# mine\r\nauto_start = true\r\n{line}\r\n");
        let error = load(&file).unwrap_err();
        assert!(error.message.contains("settings.toml, line 3: "), "{error}");
        assert!(error.message.contains(cause), "{error}");
        let (outcome, after) = set(&file, "on_timeout", "continue");
        assert!(outcome.unwrap_err().message.contains("line 3"));
        assert_eq!(after, file.as_bytes());
    }
}

#[test]
fn an_unknown_key_warns_with_the_nearest_and_the_rest_applies() {
    let loaded = load("port = 1\nauto_strat = false\n").unwrap();
    assert_eq!(loaded.settings, Settings { port: 1, ..Settings::default() });
    assert_eq!(
        loaded.warnings,
        ["settings.toml, line 2: `auto_strat` is not a setting. Did you mean `auto_start`?"]
    );
}

#[test]
fn a_misspelt_key_restricts_but_never_widens() {
    let with_access = |access| Settings { access, ..Settings::default() };
    let with_token = Settings { require_token: true, ..Settings::default() };
    for (file, expected, counts) in [
        ("acess = 'read-only'", with_access(Access::ReadOnly), true),
        ("access_mode = 'Ask'", with_access(Access::Ask), true),
        ("require_tokn = true", with_token.clone(), true),
        ("requiresToken = 'yes'", with_token, true),
        ("acess = 'full'\naccess = 'ask'", with_access(Access::Ask), false),
        ("acess = 'ask'\naccess = 'full'", Settings::default(), false),
        ("access_log = true", Settings::default(), false),
        ("require_same_usr = false", Settings::default(), false),
    ] {
        let Loaded { settings, warnings, .. } = load(file).unwrap();
        assert_eq!(settings, expected, "{file}");
        assert_eq!(warnings.len(), 1, "{file}");
        assert_eq!(warnings[0].contains("it counts as"), counts, "{file}");
    }
}

#[test]
fn a_change_keeps_comments_order_spelling_and_line_ends() {
    let file = "\u{feff}# Mine\r\nformat_version = 1\r\n\r\n# Café\r\nautoStart  =  true  # yes\r\n\
                later = 1\r\n# The end\r\n";
    let (_, after) = set(file, "auto_start", "No");
    assert_eq!(String::from_utf8(after).unwrap(), file.replace("true", "false"));
}

#[test]
fn a_first_key_goes_below_the_comments_with_the_format() {
    let (_, after) = set("# Mine", "access", "Read only");
    assert_eq!(after, b"# Mine\nformat_version = 1\naccess = \"read-only\"\n");
}

#[test]
fn a_new_key_does_not_land_in_an_unknown_section() {
    let (outcome, after) = set("[notes]\nowner = \"me\"\n", "access", "ask");
    assert_eq!(outcome.unwrap().access, Access::Ask);
    assert!(after.ends_with(b"[notes]\nowner = \"me\"\n"));
}

#[test]
fn a_comment_in_another_encoding_is_not_damaged() {
    let (outcome, after) = set(b"port = 1\n# caf\xe9\n", "port", "2");
    assert!(outcome.unwrap_err().message.contains("line 2: writing the file would damage"));
    assert_eq!(after, b"port = 1\n# caf\xe9\n");
}

#[test]
fn racing_changes_are_all_kept() {
    let (_folder, home) = scratch_home();
    let changes = [
        ("port", "40000"),
        ("access", "read-only"),
        ("on_timeout", "continue"),
        ("auto_start", "no"),
    ];
    std::thread::scope(|scope| {
        for (key, value) in changes {
            scope.spawn(|| settings::set(&home, key, value, &Settings::default()).unwrap());
        }
    });
    assert_eq!(settings::load(&home), load(PLAIN));
}

#[cfg(unix)]
#[test]
fn a_linked_file_stays_a_link_and_a_dangling_one_is_not_the_defaults() {
    let (folder, home) = scratch_home();
    let target = folder.path().join("dotfile.toml");
    std::os::unix::fs::symlink("../dotfile.toml", home.settings_file()).unwrap();
    assert!(settings::load(&home).unwrap_err().message.contains("cannot be read"));
    assert!(settings::set(&home, "port", "2", &Settings::default()).is_err());

    fs::write(&target, "format_version = 1\nport = 1\n").unwrap();
    settings::set(&home, "port", "2", &Settings::default()).unwrap();
    assert!(home.settings_file().is_symlink());
    assert_eq!(fs::read_to_string(target).unwrap(), "format_version = 1\nport = 2\n");
}

fn any_change() -> impl Strategy<Value = (&'static str, String)> {
    let text = |pattern| proptest::string::string_regex(pattern).unwrap();
    prop_oneof![
        (Just("port"), any::<u16>().prop_map(|port| port.to_string())),
        (Just("auto_start"), text("true|false")),
        (Just("execution_timeout_ms"), text("[1-5][0-9]{3,5}")),
        (Just("on_timeout"), text("interrupt|continue")),
        (Just("max_output_characters"), text("[1-9][0-9]{3,5}")),
        (Just("access"), text("full|ask|read-only")),
        (Just("require_same_user"), text("true|false")),
        (Just("require_token"), text("true|false")),
        (Just("checkpoint_memory_mb"), text("0|[1-9][0-9]{0,4}")),
        (Just("client_entry"), text("[a-z][a-zA-Z0-9_-]{0,20}")),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn each_change_reads_back_and_touches_nothing_else(
        comment in "#[ -~é数]{0,20}[a-z]",
        changes in prop::collection::vec(any_change(), 1..6),
    ) {
        let (_folder, home) = scratch_home();
        fs::write(home.settings_file(), format!("{comment}\nport = 1 {comment}\n"))?;
        for (changed, value) in changes {
            let before = settings::load(&home)?.settings;
            settings::set(&home, changed, &value, &Settings::default())?;
            let after = settings::load(&home)?.settings;
            for key in settings::keys() {
                let expected = if key == changed { value.clone() } else { settings::get(&before, key)? };
                prop_assert_eq!(settings::get(&after, key)?, expected);
            }
        }
        prop_assert_eq!(fs::read_to_string(home.settings_file())?.matches(&comment).count(), 2);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(600))]

    #[test]
    fn damage_elsewhere_in_the_file_never_widens_access(
        damage in "([\\[\\]{}=.,# \n\r\t\"'a1é]|port|\\[x\\]\n){0,8}",
        stray_byte in prop::option::of(any::<u8>()),
    ) {
        let file = [damage.as_bytes(), stray_byte.as_slice(), b"\naccess = \"read-only\"\n"].concat();
        match load(file) {
            Ok(loaded) => prop_assert_eq!(loaded.settings.access, Access::ReadOnly),
            Err(error) => prop_assert!(error.message.contains(", line "), "{}", error),
        }
    }
}
