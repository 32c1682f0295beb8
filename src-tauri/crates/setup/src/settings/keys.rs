//! Each setting, and the spellings of its name and value that we accept.

use std::ops::RangeInclusive;

use session::{
    Access, ComputerUse, Error, OUTPUT_RANGE, OnTimeout, Result, Returns, Settings,
    TIMEOUT_RANGE_MS, did_you_mean, near_names,
};

const CHECKPOINT_RANGE_MB: RangeInclusive<u64> = 0..=1_000_000;
const SNAPSHOT_RANGE_MB: RangeInclusive<u64> = 0..=10_000_000;
const MIN_GROUP_RANGE: RangeInclusive<u64> = 2..=1_000_000;
const WORKER_RANGE_MS: RangeInclusive<u64> = 1_000..=86_400_000;
const LONGEST_ENTRY: usize = 40;

pub struct Key {
    pub name: &'static str,
    get: fn(&Settings) -> Value,
    /// The error says what the value must be.
    set: fn(&mut Settings, &str) -> Result<(), String>,
}

pub static KEYS: &[Key] = &[
    Key {
        name: "port",
        get: |settings| Value::Number(settings.port.into()),
        set: |settings, text| number(text, 0..=65_535).map(|port| settings.port = port),
    },
    Key {
        name: "auto_start",
        get: |settings| Value::Switch(settings.auto_start),
        set: |settings, text| switch(text).map(|on| settings.auto_start = on),
    },
    Key {
        name: "execution_timeout_ms",
        get: |settings| Value::Number(settings.execution_timeout_ms),
        set: |settings, text| {
            number(text, TIMEOUT_RANGE_MS).map(|ms| settings.execution_timeout_ms = ms)
        },
    },
    Key {
        name: "on_timeout",
        get: |settings| word_for(settings.on_timeout, &ON_TIMEOUT),
        set: |settings, text| choice(text, &ON_TIMEOUT).map(|what| settings.on_timeout = what),
    },
    Key {
        name: "evaluate_returns",
        get: |settings| word_for(settings.evaluate_returns, &RETURNS),
        set: |settings, text| choice(text, &RETURNS).map(|what| settings.evaluate_returns = what),
    },
    Key {
        name: "max_output_characters",
        get: |settings| Value::Number(settings.max_output_characters as u64),
        set: |settings, text| {
            number(text, OUTPUT_RANGE).map(|most| settings.max_output_characters = most)
        },
    },
    Key {
        name: "access",
        get: |settings| word_for(settings.access, &ACCESS),
        set: |settings, text| choice(text, &ACCESS).map(|access| settings.access = access),
    },
    Key {
        name: "require_same_user",
        get: |settings| Value::Switch(settings.require_same_user),
        set: |settings, text| switch(text).map(|on| settings.require_same_user = on),
    },
    Key {
        name: "require_token",
        get: |settings| Value::Switch(settings.require_token),
        set: |settings, text| switch(text).map(|on| settings.require_token = on),
    },
    Key {
        name: "mask_secrets",
        get: |settings| Value::Switch(settings.mask_secrets),
        set: |settings, text| switch(text).map(|on| settings.mask_secrets = on),
    },
    Key {
        name: "private_data",
        get: |settings| Value::Switch(settings.private_data),
        set: |settings, text| switch(text).map(|on| settings.private_data = on),
    },
    Key {
        name: "private_min_group",
        get: |settings| Value::Number(settings.private_min_group),
        set: |settings, text| {
            number(text, MIN_GROUP_RANGE).map(|rows| settings.private_min_group = rows)
        },
    },
    Key {
        name: "checkpoint_memory_mb",
        get: |settings| Value::Number(settings.checkpoint_memory_mb),
        set: |settings, text| {
            number(text, CHECKPOINT_RANGE_MB).map(|mb| settings.checkpoint_memory_mb = mb)
        },
    },
    Key {
        name: "snapshot_disk_mb",
        get: |settings| Value::Number(settings.snapshot_disk_mb),
        set: |settings, text| {
            number(text, SNAPSHOT_RANGE_MB).map(|mb| settings.snapshot_disk_mb = mb)
        },
    },
    Key {
        name: "client_entry",
        get: |settings| Value::Word(settings.client_entry.clone()),
        set: |settings, text| entry_name(text).map(|name| settings.client_entry = name),
    },
    Key {
        name: "worker_agent",
        get: |settings| Value::Word(settings.worker_agent.clone()),
        set: |settings, text| worker_agent(text).map(|agent| settings.worker_agent = agent),
    },
    Key {
        name: "worker_timeout_ms",
        get: |settings| Value::Number(settings.worker_timeout_ms),
        set: |settings, text| {
            number(text, WORKER_RANGE_MS).map(|ms| settings.worker_timeout_ms = ms)
        },
    },
    Key {
        name: "computer_use",
        get: |settings| word_for(settings.computer_use, &COMPUTER_USE),
        set: |settings, text| choice(text, &COMPUTER_USE).map(|how| settings.computer_use = how),
    },
    Key {
        name: "computer_use_apps",
        get: |settings| Value::Word(settings.computer_use_apps.clone()),
        set: |settings, text| {
            text.clone_into(&mut settings.computer_use_apps);
            Ok(())
        },
    },
    Key {
        name: "computer_use_codex_path",
        get: |settings| Value::Word(settings.computer_use_codex_path.clone()),
        set: |settings, text| full_path(text).map(|path| settings.computer_use_codex_path = path),
    },
    Key {
        name: "computer_use_app_path",
        get: |settings| Value::Word(settings.computer_use_app_path.clone()),
        set: |settings, text| full_path(text).map(|path| settings.computer_use_app_path = path),
    },
];

const ON_TIMEOUT: [(&str, OnTimeout); 2] =
    [("interrupt", OnTimeout::Interrupt), ("continue", OnTimeout::Continue)];
const RETURNS: [(&str, Returns); 3] =
    [("both", Returns::Both), ("text", Returns::Text), ("json", Returns::Json)];
const ACCESS: [(&str, Access); 3] =
    [("full", Access::Full), ("ask", Access::Ask), ("read-only", Access::ReadOnly)];
const COMPUTER_USE: [(&str, ComputerUse); 3] =
    [("off", ComputerUse::Off), ("look", ComputerUse::Look), ("act", ComputerUse::Act)];

impl Key {
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::find(name).ok_or_else(|| Error::invalid_argument(not_a_setting(name)))
    }

    /// `auto-start` and Positron's `autoStart` both mean `auto_start`.
    pub fn find(name: &str) -> Option<&'static Self> {
        KEYS.iter().find(|key| is_spelling_of(name, key.name))
    }

    pub fn nearest(name: &str) -> Option<&'static Self> {
        Self::find(near_names(name, super::keys()).first()?)
    }

    pub fn value_in(&self, settings: &Settings) -> Value {
        (self.get)(settings)
    }

    pub fn apply(&self, settings: &mut Settings, text: &str) -> Result<(), String> {
        (self.set)(settings, text.trim()).map_err(|expected| {
            format!("`{}` must be {expected}, not `{}`.", self.name, excerpt(text))
        })
    }
}

pub fn not_a_setting(name: &str) -> String {
    let mut advice = did_you_mean(name, super::keys());
    if advice.is_empty() {
        advice = format!(" The settings are {}.", super::keys().collect::<Vec<_>>().join(", "));
    }
    format!("`{}` is not a setting.{advice}", excerpt(name))
}

#[derive(PartialEq)]
pub enum Value {
    Number(u64),
    Switch(bool),
    Word(String),
}

impl Value {
    pub fn to_text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Switch(on) => on.to_string(),
            Self::Word(word) => word.clone(),
        }
    }

    pub fn to_toml(&self) -> toml_edit::Value {
        match self {
            Self::Number(number) => i64::try_from(*number).unwrap_or(i64::MAX).into(),
            Self::Switch(on) => (*on).into(),
            Self::Word(word) => word.into(),
        }
    }
}

/// `60,000` and `60000.0` are plain enough. `60.000` may be sixty, so it is refused.
pub fn number<T: TryFrom<u64>>(text: &str, range: RangeInclusive<u64>) -> Result<T, String> {
    let whole = text.strip_suffix(".0").unwrap_or(text);
    let groups: Vec<_> = whole.split([',', '_', ' ']).collect();
    let in_thousands = groups.iter().skip(1).all(|group| group.len() == 3);
    groups
        .concat()
        .parse()
        .ok()
        .filter(|number| in_thousands && range.contains(number))
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("true or false".to_owned()),
    }
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(word, _)| is_spelling_of(text, word));
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        words.join(" or ")
    })
}

fn word_for<T: PartialEq>(value: T, choices: &[(&str, T)]) -> Value {
    let words = choices.iter().filter(|(_, choice)| *choice == value).map(|(word, _)| *word);
    Value::Word(words.collect())
}

/// What every agent accepts as a server's name, and TOML as a bare key.
fn entry_name(text: &str) -> Result<String, String> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        && text.len() <= LONGEST_ENTRY;
    is_valid.then(|| text.to_owned()).ok_or_else(|| {
        format!("up to {LONGEST_ENTRY} letters, digits, `-` and `_`, starting with a letter")
    })
}

/// The app's own folder is nothing that the user chose, so no path may depend on it.
fn full_path(text: &str) -> Result<String, String> {
    let is_valid = text.is_empty() || os::expand_tilde(text.as_ref()).is_absolute();
    is_valid.then(|| text.to_owned()).ok_or_else(|| "a full path, or empty".to_owned())
}

fn worker_agent(text: &str) -> Result<String, String> {
    let names = worker::PROFILES.iter().map(|profile| (profile.name, profile.name));
    let names = Vec::from_iter(names.chain([("off", "")]));
    let named = choice(text, &names).map(str::to_owned);
    named.or_else(|names| {
        full_path(text).map_err(|_| format!("{names}, or the full path of an ACP program"))
    })
}

pub fn is_spelling_of(text: &str, word: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    letters(text) == letters(word)
}

fn excerpt(text: &str) -> String {
    text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
