//! Where Windows installers have recorded R and Python.

use std::cmp::Reverse;
use std::path::PathBuf;

use windows_registry::{CURRENT_USER, Key, LOCAL_MACHINE};

use super::search::version_in;

/// The folders that the `py` launcher knows (PEP 514), the newest version first.
pub(super) fn pythons() -> Vec<PathBuf> {
    let companies = keys(r"Software\Python").flat_map(|python| children(&python));
    let mut versions = Vec::from_iter(companies.flat_map(|(_, company)| children(&company)));
    versions.sort_by_key(|(tag, _)| Reverse(version_in(tag)));
    let folder = |key: &Key| key.open("InstallPath").ok()?.get_string("").ok();
    versions.iter().filter_map(|(_, key)| folder(key)).map(PathBuf::from).collect()
}

pub(super) fn current_r() -> impl Iterator<Item = PathBuf> {
    let installs = [r"Software\R-core\R64", r"Software\R-core\R"].into_iter().flat_map(keys);
    installs.filter_map(|key| key.get_string("InstallPath").ok()).map(PathBuf::from)
}

fn keys(path: &str) -> impl Iterator<Item = Key> {
    [CURRENT_USER, LOCAL_MACHINE].into_iter().filter_map(move |root| root.open(path).ok())
}

fn children(key: &Key) -> Vec<(String, Key)> {
    let names = key.keys().into_iter().flatten();
    names.filter_map(|name| key.open(&name).ok().map(|child| (name, child))).collect()
}
