//! Finds a pattern among children that have numbers for names, without spelling every number.

use std::collections::HashMap;

use serde::Deserialize;

/// `count` names such as `[1]`, `[2]` and so on.
#[derive(Debug, Deserialize)]
pub(crate) struct Numbered {
    /// A name, with `#` for its number.
    template: String,
    first: u64,
    count: u64,
}

impl Numbered {
    /// The positions of one page of the names that contain `pattern`, and how many do in all.
    pub fn search(&self, pattern: &str, offset: usize, limit: usize) -> (Vec<u64>, usize) {
        let (before, after) = self.template.split_once('#').unwrap_or_default();
        let mut search = Search {
            names: self,
            pattern: pattern.as_bytes(),
            after: after.as_bytes(),
            wanted: offset as u64..offset.saturating_add(limit) as u64,
            counts: HashMap::new(),
            positions: Vec::new(),
            total: 0,
        };
        let start = search.advance(0, before.as_bytes());
        for digits in 0..=(self.first + self.count).checked_ilog10().unwrap_or(0) {
            for leading in u8::from(digits > 0)..=9 {
                let matched = search.advance(start, &[b'0' + leading]);
                search.visit(matched, u64::from(leading) * 10u64.pow(digits), digits);
            }
        }
        (search.positions, search.total as usize)
    }
}

/// Throughout, `matched` is how much of the pattern a name's start ends with; all, once it was seen.
struct Search<'a> {
    names: &'a Numbered,
    pattern: &'a [u8],
    after: &'a [u8],
    wanted: std::ops::Range<u64>,
    counts: HashMap<(usize, u32), u64>,
    positions: Vec<u64>,
    total: u64,
}

impl Search<'_> {
    /// Takes the numbers from `lowest` on that differ only in their last `digits`.
    fn visit(&mut self, matched: usize, lowest: u64, digits: u32) {
        let (first, end) = (self.names.first, self.names.first + self.names.count);
        let beyond = lowest.saturating_add(10u64.pow(digits));
        let count = self.count(matched, digits);
        if count == 0 || beyond <= first || end <= lowest {
            return;
        }
        let is_off_page = self.total + count <= self.wanted.start || self.wanted.end <= self.total;
        if is_off_page && first <= lowest && beyond <= end {
            self.total += count;
        } else if let Some(digits) = digits.checked_sub(1) {
            for digit in 0..=9 {
                let matched = self.advance(matched, &[b'0' + digit]);
                self.visit(matched, lowest + u64::from(digit) * 10u64.pow(digits), digits);
            }
        } else {
            self.positions.push(lowest - first);
            self.total += 1;
        }
    }

    /// How many ways to add `digits` give a name that contains the pattern.
    fn count(&mut self, matched: usize, digits: u32) -> u64 {
        if digits == 0 {
            return u64::from(self.advance(matched, self.after) == self.pattern.len());
        }
        if let Some(count) = self.counts.get(&(matched, digits)) {
            return *count;
        }
        let ways =
            (b'0'..=b'9').map(|digit| self.count(self.advance(matched, &[digit]), digits - 1));
        let count = ways.sum();
        self.counts.insert((matched, digits), count);
        count
    }

    fn advance(&self, matched: usize, more: &[u8]) -> usize {
        let text = [&self.pattern[..matched], more].concat();
        if text.windows(self.pattern.len().max(1)).any(|window| window == self.pattern) {
            return self.pattern.len();
        }
        let mut lengths = (0..=self.pattern.len().min(text.len())).rev();
        lengths.find(|length| text.ends_with(&self.pattern[..*length])).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_spelling_every_name_finds() {
        for (template, first, count) in
            [("[#]", 1, 12_345), ("#", 0, 1000), ("#", 987, 300), ("#", 0, 0)]
        {
            let names = Numbered { template: template.to_owned(), first, count };
            let spelled = Vec::from_iter(
                (0..count).map(|at| template.replace('#', &(first + at).to_string())),
            );
            for pattern in ["0", "1", "11", "121", "[12", "45]", "[7]", "[", "x", "999", "123456"] {
                let all =
                    Vec::from_iter((0..count).filter(|at| spelled[*at as usize].contains(pattern)));
                for (offset, limit) in [(0, 200), (3, 2), (150, 1000), (usize::MAX, 5)] {
                    let page = Vec::from_iter(all.iter().copied().skip(offset).take(limit));
                    assert_eq!(
                        names.search(pattern, offset, limit),
                        (page, all.len()),
                        "{pattern}"
                    );
                }
            }
        }
    }
}
