//! MCP Console's settings. Each one is either honoured or refused by name.

mod layers;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use os::sandbox::Policy;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::did_you_mean;

use crate::language::CellLanguage;
pub use layers::{Layers, Sources};

const GROUPS: [&str; 6] = ["r", "python", "sandbox", "sandbox.filesystem", "resolver", "tool"];
const KEYS: [&str; 15] = [
    "languages",
    "r.executable",
    "r.vanilla",
    "python.existing",
    "python.first_available",
    "environment",
    "inherit_environment",
    "sandbox.profile",
    "sandbox.network",
    "sandbox.filesystem.read_only",
    "sandbox.filesystem.read_write",
    "sandbox.filesystem.deny",
    "resolver.environment",
    "tool.description",
    "tool.instructions",
];
/// MCP Console's, and at most partly ours. Clearing one is no mistake.
const OTHER_KEYS: [&str; 7] = [
    "r.resolution",
    "r.packages",
    "python.managed",
    "sandbox.tempdir",
    "cache",
    "startup",
    "tool.parameters",
];
const ONLY_ON_REQUEST: &str = "is not supported: the workbench uses installed interpreters, and \
    installs only the packages that `requirements` names. Remove it.";

#[derive(Default)]
pub struct Config {
    /// The working directory, against which relative paths are read.
    pub project: PathBuf,
    pub languages: Vec<CellLanguage>,
    pub r: Option<PathBuf>,
    pub r_vanilla: bool,
    pub python: Option<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub inherit_environment: bool,
    pub policy: Policy,
    /// If set, packages are installed without asking. It holds the installers' variables.
    pub resolver: Option<BTreeMap<String, String>>,
    pub r_resolution_disabled: bool,
    pub description: Option<String>,
    pub instructions: Option<String>,
}

impl Config {
    pub fn new(layers: &Layers, project: PathBuf, sandboxed: bool) -> Result<Self> {
        let languages = CellLanguage::ALL.to_vec();
        let mut config = Self { project, languages, inherit_environment: true, ..Self::default() };
        let explain = |key: &str, why: anyhow::Error| match layers.origin(key) {
            Some(origin) => anyhow!("{origin}: the setting `{key}` {why}"),
            None => anyhow!("The setting `{key}` {why}"),
        };
        if let Some((key, _)) =
            settings_in("", &layers.written).iter().find(|(key, _)| !is_known(key))
        {
            return Err(explain(key, unknown(key)));
        }
        config.resolver = layers.merged.get("resolver").map(|_| BTreeMap::new());
        for (key, value) in settings_in("", &layers.merged) {
            let applied = if !sandboxed && key.starts_with("sandbox.") {
                Err(anyhow!("cannot be honoured with --no-sandbox. Remove one of the two."))
            } else {
                config.apply(&key, value)
            };
            applied.map_err(|why| explain(&key, why))?;
        }
        Ok(config)
    }

    fn apply(&mut self, key: &str, value: &Value) -> Result<()> {
        match key {
            "languages" => {
                self.languages = read(value, "a list of `r`, `python` or `sql`")?;
                ensure!(!self.languages.is_empty(), "must name a language.");
            }
            "r.executable" => self.r = Some(program(value)?),
            "r.vanilla" => self.r_vanilla = read(value, "true or false")?,
            "python.existing" | "python.first_available" if self.python.is_some() => {
                bail!("chooses Python a second time. Keep one choice.")
            }
            "python.existing" => self.python = Some(program(value)?),
            "python.first_available" => self.python = Some(self.first_available(value)?),
            "environment" => self.environment = read(value, "a map of names to quoted strings")?,
            "inherit_environment" => self.inherit_environment = read(value, "true or false")?,
            "sandbox.profile" if value == "workspace" => {
                self.policy.read_write.push(self.project.clone());
            }
            "sandbox.profile" if value == "read_only" => {}
            "sandbox.profile" => bail!("must be `read_only` or `workspace`."),
            "sandbox.network" if value == "restricted" || value == "enabled" => {
                self.policy.network = value == "enabled";
            }
            "sandbox.network" => bail!("must be `restricted` or `enabled`: there is no proxy."),
            "sandbox.tempdir" => ensure!(value == "managed", "is supported only as `managed`."),
            "sandbox.filesystem.read_only" => self.policy.read_only = self.paths(value)?,
            "sandbox.filesystem.read_write" => self.policy.read_write.extend(self.paths(value)?),
            "sandbox.filesystem.deny" => self.policy.deny = self.paths(value)?,
            "tool.description" => self.description = Some(read(value, "a string")?),
            "tool.instructions" => self.instructions = Some(read(value, "a string")?),
            "resolver.environment" => {
                self.resolver = Some(read(value, "a map of names to quoted strings")?);
            }
            "r.resolution" if value == "disabled" => self.r_resolution_disabled = true,
            "r.packages" if value.as_array().is_some_and(Vec::is_empty) => {}
            "r.resolution" | "r.packages" | "python.managed" | "cache" => bail!(ONLY_ON_REQUEST),
            _ if key.starts_with("resolver.") => {
                bail!("is not supported: of `resolver`, only `environment` is. Remove it.")
            }
            "startup" | "tool.parameters" => bail!("is not supported. Remove it."),
            _ if GROUPS.contains(&key) => bail!("must be a map."),
            _ => return Err(unknown(key)),
        }
        Ok(())
    }

    fn first_available(&self, value: &Value) -> Result<PathBuf> {
        let mut found = Vec::new();
        for candidate in read::<Vec<Value>>(value, "a list")? {
            if candidate == "active_venv" {
                let active = std::env::var_os("VIRTUAL_ENV").filter(|path| !path.is_empty());
                found.extend(active.map(PathBuf::from));
            } else if let Some(path) = candidate.get("existing") {
                found.extend(Some(self.project.join(program(path)?)).filter(|path| path.exists()));
            } else if found.is_empty() {
                bail!("reached a choice that is not `existing` or `active_venv`. Remove it.");
            }
        }
        found.into_iter().next().ok_or_else(|| anyhow!("names no Python that exists."))
    }

    fn paths(&self, value: &Value) -> Result<Vec<PathBuf>> {
        let paths: Vec<PathBuf> = read(value, "a list of paths")?;
        let locate = |entry: &PathBuf| {
            let path = self.project.join(os::expand_tilde(entry));
            ensure!(
                !entry.to_string_lossy().contains(['$', '*', '?']) || path.exists(),
                "names `{}`, which does not exist. Variables and patterns are not expanded: \
                 write each path out, with `~` for your home folder.",
                entry.display()
            );
            Ok(path)
        };
        paths.iter().map(locate).collect()
    }
}

fn is_known(key: &str) -> bool {
    key.starts_with("resolver.")
        || KEYS.into_iter().chain(GROUPS).chain(OTHER_KEYS).any(|known| known == key)
}

fn unknown(key: &str) -> anyhow::Error {
    anyhow!("is unknown.{}", did_you_mean(key, KEYS.into_iter().chain(GROUPS)))
}

/// Each setting with its dotted key.
fn settings_in<'a>(group: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    let members = value.as_object().into_iter().flatten();
    members
        .flat_map(|(name, value)| {
            let key = format!("{group}{name}");
            if value.is_object() && GROUPS.contains(&key.as_str()) {
                settings_in(&format!("{key}."), value)
            } else {
                vec![(key, value)]
            }
        })
        .collect()
}

fn read<T: DeserializeOwned>(value: &Value, expected: &str) -> Result<T> {
    T::deserialize(value).map_err(|_| anyhow!("must be {expected}."))
}

fn program(value: &Value) -> Result<PathBuf> {
    Ok(os::expand_tilde(&read::<PathBuf>(value, "a path")?))
}
