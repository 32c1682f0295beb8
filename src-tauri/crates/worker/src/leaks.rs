//! Where a patch seems to add a secret.

use std::collections::BTreeSet;

/// The first such `file:line` of each file. A line that was only moved is not the worker's doing.
pub fn places(patch: &str) -> Vec<String> {
    let removed =
        BTreeSet::from_iter(patch.lines().filter_map(|it| Some(it.strip_prefix('-')?.trim())));
    let files = patch.split("\ndiff --git ").filter_map(|section| {
        let (name, hunks) = section.split_once("\n+++ ")?.1.split_once('\n')?;
        let mut added = added_lines(hunks);
        added.retain(|(_, line)| !removed.contains(line.trim()));
        // Together, as a key or an assignment can span lines.
        let text = Vec::from_iter(added.iter().map(|(_, line)| *line)).join("\n");
        let masked = toolkit::masked_text(&text)?;
        let first = added.iter().zip(masked.lines()).find(|((_, line), masked)| line != masked);
        let (number, _) = first.map(|(line, _)| line).or(added.first())?;
        Some(format!("{}:{number}", name.trim_end().replacen("b/", "", 1)))
    });
    files.collect()
}

fn added_lines(hunks: &str) -> Vec<(u64, &str)> {
    let (mut added, mut number) = (Vec::new(), 0);
    for line in hunks.lines() {
        if line.starts_with("@@") {
            let start = line.split_once('+').and_then(|(_, rest)| rest.split([',', ' ']).next());
            number = start.and_then(|start| start.parse().ok()).unwrap_or(0);
        } else if line.starts_with([' ', '+']) {
            added.extend(line.strip_prefix('+').map(|text| (number, text)));
            number += 1;
        }
    }
    added
}
