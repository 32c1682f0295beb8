//! When a count or a figure would tell of too few rows. `least` is the fewest that one may describe.

use serde_json::Value;

/// With so many counts withheld, a total cannot be solved for them.
pub const UNKNOWNS_FOR_A_TOTAL: u64 = 2;
/// Nor can a total, a mean and a standard deviation, even if the values are guessed.
pub const UNKNOWNS_FOR_MOMENTS: u64 = 4;

/// How some rows fall among values or groups.
pub struct Tally<'a> {
    pub rows: u64,
    pub distinct: u64,
    /// The values that at least `least` rows hold, the commonest first.
    pub common: Vec<(&'a Value, u64)>,
    pub least: u64,
}

impl<'a> Tally<'a> {
    pub fn new(
        rows: u64,
        distinct: u64,
        counts: impl IntoIterator<Item = (&'a Value, u64)>,
        least: u64,
    ) -> Self {
        let mut common = Vec::from_iter(counts.into_iter().filter(|(_, count)| *count >= least));
        common.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        Self { rows, distinct, common, least }
    }

    pub fn has_rare(&self) -> bool {
        (self.common.len() as u64) < self.distinct
    }

    /// The counts that can be shown. The smallest give way until what is left of the total is
    /// enough rows, in at least `unknowns` parts.
    pub fn shown(&self, unknowns: u64) -> &[(&'a Value, u64)] {
        let mut shown = self.common.as_slice();
        while let [larger @ .., _] = shown {
            let rows_left = self.rows.saturating_sub(shown.iter().map(|(_, count)| count).sum());
            let parts_left = self.distinct.saturating_sub(shown.len() as u64);
            if parts_left == 0 || (rows_left >= self.least && parts_left >= unknowns) {
                break;
            }
            shown = larger;
        }
        shown
    }

    /// The mean of two values is their counts in disguise. And if all but a few rows hold one
    /// value, it tells what those few hold.
    pub fn allows_mean(&self) -> bool {
        let others =
            self.common.first().map_or(self.rows, |(_, top)| self.rows.saturating_sub(*top));
        let is_dominated = self.has_rare() && others < self.least;
        self.rows >= self.least && !is_dominated && !(self.has_rare() && self.distinct <= 2)
    }

    /// Beside the mean, it gives the counts of three values.
    pub fn allows_sd(&self) -> bool {
        self.allows_mean() && !(self.has_rare() && self.distinct < UNKNOWNS_FOR_MOMENTS)
    }

    /// Ties can make a quantile an extreme, and so can very few rows.
    pub fn allows_quantile(&self, quantile: &Value, extremes: [&Value; 2]) -> bool {
        let may_be = |extreme: &Value| match (number(extreme), number(quantile)) {
            (Some(extreme), Some(quantile)) => extreme == quantile,
            (None, None) => extreme == quantile,
            _ => true,
        };
        // A quartile is an extreme only if a quarter of the rows hold it.
        let is_extreme = self.rows / 4 < self.least && extremes.into_iter().any(may_be);
        self.common.iter().any(|(value, _)| is_same(value, quantile))
            || (self.allows_mean() && self.rows >= 5 && !is_extreme)
    }
}

/// Whether one is written `1`, `1.0`, `"1.00"` or `true`.
pub fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (!(a.is_string() && b.is_string()) && number(a).is_some() && number(a) == number(b))
}

/// A figure as a number; a duration in seconds.
pub fn number(cell: &Value) -> Option<f64> {
    match cell {
        Value::Bool(flag) => Some(f64::from(u8::from(*flag))),
        Value::String(text) => text.replacen("PT", "", 1).trim_end_matches('S').parse().ok(),
        other => other.as_f64(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(counts: &[u64]) -> Tally<'static> {
        let named = counts.iter().map(|count| (&Value::Null, *count));
        Tally::new(counts.iter().sum(), counts.len() as u64, named, 10)
    }

    #[test]
    fn what_is_left_of_the_total_is_never_one_small_group_or_few_rows() {
        let shown = |counts: &[u64]| {
            Vec::from_iter(tally(counts).shown(UNKNOWNS_FOR_A_TOTAL).iter().map(|it| it.1))
        };
        assert_eq!(shown(&[10, 40]), [40, 10]);
        assert_eq!(shown(&[30, 40, 3]), [40]);
        assert_eq!(shown(&[30, 40, 3, 2]), [40]);
        assert_eq!(shown(&[30, 40, 6, 4]), [40, 30]);
        assert!(shown(&[400, 9]).is_empty());
    }

    #[test]
    fn a_mean_is_no_way_to_a_small_count() {
        assert!(tally(&[1; 10]).allows_sd() && tally(&[10, 10]).allows_sd());
        assert!(tally(&[30, 30, 2]).allows_mean() && !tally(&[30, 30, 2]).allows_sd());
        for counts in [&[1; 9][..], &[400, 9], &[6, 6], &[400, 1, 1, 1, 1]] {
            assert!(!tally(counts).allows_mean(), "{counts:?}");
        }
    }
}
