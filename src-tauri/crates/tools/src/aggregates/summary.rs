//! The summary of a table that may be released.

use probes::tables::{ColumnKind, Commonest, Profile, Summary, Wanted};
use serde_json::Value;
use session::Result;

use super::PrivateTable;
use super::rules::{Tally, UNKNOWNS_FOR_A_TOTAL, UNKNOWNS_FOR_MOMENTS};

const MOST_COMMONEST: usize = 100;

impl PrivateTable<'_> {
    /// As `Place::summarise`, with all that is withheld absent or null. A column's `levels` are
    /// those that enough rows hold, even where `commonest` cannot give their counts.
    pub async fn summarise(
        &self,
        columns: &[String],
        offset: usize,
        most_columns: usize,
    ) -> Result<Summary> {
        let columns = &self.real_names(columns)?;
        let wanted = Wanted { columns, offset, most_columns, most_commonest: MOST_COMMONEST };
        let Summary { num_rows, num_columns, index_columns, sampled_rows, columns } =
            self.place.clone().summarise(self.session, wanted, self.cancel).await?;
        let profile = |column| self.profile(column, num_rows.unwrap_or(0), sampled_rows.is_some());
        let columns = columns.iter().map(profile).collect();
        Ok(Summary { num_rows, num_columns, index_columns, sampled_rows, columns })
    }

    fn profile(&self, column: &Profile, num_rows: u64, is_sampled: bool) -> Profile {
        let present = column.missing.map_or(0, |missing| num_rows.saturating_sub(missing));
        let tally = self.tally(column, (!is_sampled).then_some(present));
        let common = Vec::from_iter(tally.common.iter().map(|(value, _)| *value));
        let mut schema = self.released(&column.schema, &common);

        // Of labelled codes, the counts are worth more than the mean.
        let is_coded = schema.meaning.value_labels.is_some() && tally.has_rare();
        let has_moments = column.mean.is_some() && !is_coded;
        let shown =
            tally.shown(if has_moments { UNKNOWNS_FOR_MOMENTS } else { UNKNOWNS_FOR_A_TOTAL });
        let is_text = schema.kind == ColumnKind::String && schema.meaning.levels.is_none();
        if is_text && shown.len() < common.len() {
            schema.meaning.levels = Some(common.into_iter().cloned().collect());
            schema.meaning.num_levels = Some(tally.distinct as usize);
        }
        let commonest =
            shown.iter().map(|(value, count)| Commonest { value: (*value).clone(), count: *count });

        let extremes = [&column.min, &column.max].map(|it| it.as_ref().unwrap_or(&Value::Null));
        let quantile = |it: Value| tally.allows_quantile(&it, extremes).then_some(it);
        let quartiles = column.quartiles.clone().map(|all| all.map(|it| quantile(it).into()));
        let has_enough = present >= self.least;
        let is_safe = |count: u64| count == 0 || count >= self.least;
        Profile {
            schema,
            missing: column.missing.filter(|_| num_rows >= self.least),
            distinct: column.distinct.filter(|_| has_enough),
            commonest: (!shown.is_empty()).then(|| commonest.collect()),
            empty: column.empty.filter(|_| shown.iter().any(|(value, _)| *value == "")),
            trues: column.trues.filter(|trues| {
                has_enough && is_safe(*trues) && is_safe(present.saturating_sub(*trues))
            }),
            min: None,
            max: None,
            mean: column.mean.clone().filter(|_| has_moments && tally.allows_mean()),
            stdev: column.stdev.clone().filter(|_| has_moments && tally.allows_sd()),
            quartiles: quartiles.filter(|all: &[Value; 3]| !all.iter().all(Value::is_null)),
        }
    }

    /// A sample's counts are never above the table's, so the rules hold on them all the more.
    fn tally<'a>(&self, column: &'a Profile, present: Option<u64>) -> Tally<'a> {
        let commonest = column.commonest.as_deref().unwrap_or_default();
        let counts = commonest.iter().map(|each| (&each.value, each.count));
        let distinct = column.distinct.unwrap_or(0);
        let unlisted = distinct.saturating_sub(commonest.len() as u64);
        let rows = present.unwrap_or_else(|| unlisted + counts.clone().map(|it| it.1).sum::<u64>());
        // The extremes are of all rows, and can show a value that the sample missed.
        let distinct = if column.min == column.max { distinct } else { distinct.max(2) };
        Tally::new(rows, distinct, counts, self.least)
    }
}
