//! The sandbox has process ids of its own. Its first process adopts the orphans, so all descend
//! from bubblewrap, and they die with it.

use std::fs;

use super::Enclosure;

pub fn holds(enclosure: &Enclosure, process: u32) -> Option<bool> {
    let depth = |process| Some(field(process, "NSpid:")?.split_whitespace().count());
    // This spares most processes the walk, which a shared server may not let us finish.
    if depth(process)? <= depth(std::process::id())? {
        return Some(false);
    }
    // Once bubblewrap has gone, those that are still dying descend from nothing of ours.
    if enclosure.child.status().is_some() {
        return None;
    }
    let mut ancestor = process;
    while ancestor > 1 && ancestor != enclosure.child.id {
        ancestor = field(ancestor, "PPid:")?.parse().ok()?;
    }
    Some(ancestor == enclosure.child.id)
}

pub fn of(enclosure: &Enclosure) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(|process| holds(enclosure, *process) == Some(true)).collect()
}

/// Whether any is left. The kernel does the killing.
pub fn sweep(_enclosure: &Enclosure, members: &[u32]) -> bool {
    let mut states = members.iter().filter_map(|process| field(*process, "State:"));
    states.any(|state| !state.starts_with(['Z', 'X']))
}

fn field(process: u32, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
}
