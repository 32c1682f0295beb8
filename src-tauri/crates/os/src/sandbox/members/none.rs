//! With no sandbox, nothing is in one.

use super::Enclosure;

pub fn holds(enclosure: &Enclosure, process: u32) -> Option<bool> {
    Some(process == enclosure.child.id)
}

pub fn of(_enclosure: &Enclosure) -> Vec<u32> {
    Vec::new()
}

pub fn sweep(_enclosure: &Enclosure, _members: &[u32]) -> bool {
    false
}
