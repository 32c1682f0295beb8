//! Reads configuration from files and arguments, and merges it: maps merge, all else replaces.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const FILE_IN_FOLDER: &str = ".agents/console/config.yaml";
const PYTHON_CHOICES: [&str; 3] = ["existing", "first_available", "managed"];

#[derive(clap::Args)]
#[command(next_help_heading = "Configuration")]
pub struct Sources {
    /// Set a dotted key, over all files; may be repeated
    #[arg(short = 'c', long = "config", global = true, value_name = "KEY=VALUE")]
    assignments: Vec<String>,
    /// Set a dotted key, under all files; may be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    default_config: Vec<String>,
    /// Read this YAML or JSON file in place of the global and project files; may be repeated
    #[arg(long, global = true, value_name = "PATH")]
    config_file: Vec<PathBuf>,
    /// A --config-file that may be missing
    #[arg(long, global = true, value_name = "PATH")]
    optional_config_file: Vec<PathBuf>,
    /// Skip the global and project files
    #[arg(long, global = true)]
    no_config: bool,
    /// Skip ~/.agents/console/config.yaml
    #[arg(long, global = true)]
    no_global_config: bool,
    /// Skip .agents/console/config.yaml in the working directory
    #[arg(long, global = true)]
    no_project_config: bool,
    #[arg(long, global = true, hide = true)]
    config_overrides_file: Option<PathBuf>,
}

/// How MCP Console's R package passes what is too long for a command line.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Overrides {
    files: Vec<PathBuf>,
    values: Vec<String>,
}

#[derive(Default)]
pub struct Layers {
    /// A map, without nulls or shorthands.
    pub merged: Value,
    /// The same with its empty settings, whose names may be misspelt too.
    pub written: Value,
    /// A layer has said `resolver: {}`, which allows installing.
    names_resolver: bool,
    files: Vec<File>,
}

struct File {
    path: PathBuf,
    text: String,
    value: Value,
}

impl Sources {
    pub fn load(&self, project: &Path) -> Result<Layers> {
        let overrides = self.overrides()?;
        let mut layers = Layers { written: json!({}), ..Layers::default() };
        self.default_config.iter().try_for_each(|assignment| layers.assign(assignment))?;
        for path in self.discovered(project) {
            layers.read(&path, true)?;
        }
        for path in &self.config_file {
            layers.read(path, self.optional_config_file.contains(path))?;
        }
        let unlisted = self.optional_config_file.iter().filter(|f| !self.config_file.contains(f));
        unlisted.chain(&overrides.files).try_for_each(|path| layers.read(path, true))?;
        overrides
            .values
            .iter()
            .chain(&self.assignments)
            .try_for_each(|text| layers.assign(text))?;
        layers.tidy();
        Ok(layers)
    }

    fn overrides(&self) -> Result<Overrides> {
        let Some(path) = &self.config_overrides_file else { return Ok(Overrides::default()) };
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        read().with_context(|| format!("{} cannot be read", path.display()))
    }

    fn discovered(&self, project: &Path) -> Vec<PathBuf> {
        if self.no_config || !self.config_file.is_empty() {
            return Vec::new();
        }
        let global = match std::env::var_os("MCP_CONSOLE_HOME").filter(|home| !home.is_empty()) {
            Some(home) => Some(Path::new(&home).join("config.yaml")),
            None => std::env::home_dir().map(|home| home.join(FILE_IN_FOLDER)),
        };
        let local = (!self.no_project_config).then(|| project.join(FILE_IN_FOLDER));
        global.filter(|_| !self.no_global_config).into_iter().chain(local).collect()
    }
}

impl Layers {
    /// The file and line that set a dotted key, if a file did.
    pub fn origin(&self, key: &str) -> Option<String> {
        let pointer = format!("/{}", key.replace('.', "/"));
        let current = self.written.pointer(&pointer);
        let file = self.files.iter().rev().find(|file| file.value.pointer(&pointer) == current)?;
        let lines: Vec<_> = file.text.lines().collect();
        let line = key.split('.').try_fold(0, |from, name| {
            let forms = [format!("{name}:"), format!("\"{name}\"")];
            let sets = |line: &str| {
                !line.trim_start().starts_with('#') && forms.iter().any(|form| line.contains(form))
            };
            (from..lines.len()).find(|&index| sets(lines[index]))
        })?;
        Some(format!("{}, line {}", file.path.display(), line + 1))
    }

    fn read(&mut self, path: &Path, optional: bool) -> Result<()> {
        let path = &os::expand_tilde(path);
        let bytes = match std::fs::read(path) {
            Err(error) if optional && error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            bytes => bytes.with_context(|| format!("{} cannot be read", path.display()))?,
        };
        let os::Decoded { text, is_lossy } = os::decode_text(&bytes);
        // A damaged path would leave what it names without its sandbox rule.
        ensure!(!is_lossy, "{} cannot be read: save it as UTF-8.", path.display());
        let value: Value = serde_saphyr::from_str(&text)
            .with_context(|| format!("{} is not valid YAML or JSON", path.display()))?;
        match &value {
            Value::Null => return Ok(()),
            Value::Object(_) => {
                self.add(value.clone()).with_context(|| path.display().to_string())?
            }
            _ => bail!("{}, line 1: expected settings, such as `languages: [r]`.", path.display()),
        }
        self.files.push(File { path: path.to_owned(), text, value });
        Ok(())
    }

    fn assign(&mut self, assignment: &str) -> Result<()> {
        let Some((key, text)) = assignment.split_once('=') else {
            bail!("`{assignment}` is not KEY=VALUE, such as `sandbox.profile=workspace`.");
        };
        let value = serde_json::from_str(text)
            .or_else(|_| serde_saphyr::from_str(text))
            .with_context(|| format!("The value of `{key}` is not valid YAML or JSON"))?;
        let nest = |inner, name: &str| Value::Object(Map::from_iter([(name.to_owned(), inner)]));
        self.add(key.trim().rsplit('.').fold(value, nest))
    }

    fn add(&mut self, mut layer: Value) -> Result<()> {
        refuse_dotted_keys("", &layer)?;
        match layer.get("resolver") {
            Some(Value::Null) => self.names_resolver = false,
            resolver => self.names_resolver |= resolver == Some(&json!({})),
        }
        for (key, field) in [("r", "executable"), ("python", "existing")] {
            if let Some(path) = layer.get_mut(key).filter(|value| value.is_string()) {
                *path = json!({field: path});
            }
        }
        if PYTHON_CHOICES.iter().any(|choice| !layer["python"][choice].is_null())
            && let Some(Value::Object(earlier)) = self.written.get_mut("python")
        {
            earlier.retain(|name, _| !PYTHON_CHOICES.contains(&name.as_str()));
        }
        merge(&mut self.written, layer);
        Ok(())
    }

    fn tidy(&mut self) {
        self.merged = self.written.clone();
        drop_nulls(&mut self.merged);
        if let Some(settings) = self.merged.as_object_mut() {
            // Clearing `resolver.sandbox` leaves its map behind.
            let is_meant = |key: &str| key == "resolver" && self.names_resolver;
            settings.retain(|key, value| *value != json!({}) || is_meant(key));
        }
    }
}

/// One would be a second setting beside the nested one, which no later layer replaces.
fn refuse_dotted_keys(group: &str, value: &Value) -> Result<()> {
    for (name, value) in value.as_object().into_iter().flatten() {
        if let Some((outer, inner)) = name.split_once('.') {
            bail!("The key `{name}` has a dot. Nest it, as in `{outer}: {{{inner}: ...}}`.");
        }
        let key = format!("{group}{name}");
        if super::GROUPS.contains(&key.as_str()) {
            refuse_dotted_keys(&format!("{key}."), value)?;
        }
    }
    Ok(())
}

fn merge(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            for (key, value) in layer {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, layer) => *base = layer,
    }
}

fn drop_nulls(value: &mut Value) {
    if let Value::Object(map) = value {
        map.retain(|_, value| !value.is_null());
        map.values_mut().for_each(drop_nulls);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_last_assignment_wins_whatever_it_holds(
            assignments in prop::collection::vec(("[ab](\\.[ab]){0,2}", ".{0,12}"), 1..6),
        ) {
            let mut layers = Layers::default();
            for (key, text) in assignments {
                layers.assign(&format!("{key}={}", json!(text))).unwrap();
                let pointer = format!("/{}", key.replace('.', "/"));
                prop_assert_eq!(layers.written.pointer(&pointer), Some(&json!(text)));
            }
        }
    }
}
