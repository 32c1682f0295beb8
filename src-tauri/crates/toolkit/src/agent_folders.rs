//! Where the agent works, by what Codex says in a call's `_meta`.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

/// Codex sends its sandbox's state under this key to a server that lists it as a capability.
pub const SANDBOX_STATE: &str = "codex/sandbox-state-meta";

/// `own` is the folder that the agent started us in, if it did.
pub fn find(meta: &Map<String, Value>, own: Option<&Path>) -> Vec<PathBuf> {
    let field = |key: &str, name: &str| meta.get(key).and_then(|value| value.get(name));
    // Only inside a git repository, which may hold a workspace beside the agent's folder.
    let repositories = field("x-codex-turn-metadata", "workspaces").and_then(Value::as_object);
    let repositories =
        Vec::from_iter(repositories.into_iter().flat_map(Map::keys).map(PathBuf::from));
    let stated = field(SANDBOX_STATE, "sandboxCwd").and_then(Value::as_str);
    if let Some(folder) = stated.and_then(|uri| path_of(uri, cfg!(windows))) {
        return [folder.into()].into_iter().chain(repositories).collect();
    }
    if repositories.is_empty() {
        return own.into_iter().map(Path::to_owned).collect();
    }
    // Our own folder tells more, if it lies within the repository.
    let narrow = |repository: PathBuf| match own {
        Some(own) if own.starts_with(&repository) => own.to_owned(),
        _ => repository,
    };
    repositories.into_iter().map(narrow).collect()
}

/// Older versions of Codex give a path, and newer ones a `file:` URI.
fn path_of(uri: &str, is_windows: bool) -> Option<String> {
    let Some(rest) = uri.strip_prefix("file://") else { return Some(uri.to_owned()) };
    let rest = percent_decode_str(rest).decode_utf8().ok()?;
    match (rest.strip_prefix('/'), is_windows) {
        (Some(_), false) => Some(rest.into_owned()),
        (Some(on_drive), true) => Some(on_drive.replace('/', r"\")),
        (None, true) => Some(format!(r"\\{}", rest.replace('/', r"\"))),
        (None, false) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_becomes_the_systems_own_path() {
        for (uri, is_windows, expected) in [
            ("file:///home/Jos%C3%A9/50%25%20a+b", false, Some("/home/José/50% a+b")),
            ("/home/50%25", false, Some("/home/50%25")),
            ("file://elsewhere/study", false, None),
            ("file:///C:/My%20Study", true, Some(r"C:\My Study")),
            ("file://server/share/study", true, Some(r"\\server\share\study")),
        ] {
            assert_eq!(path_of(uri, is_windows).as_deref(), expected);
        }
    }
}
