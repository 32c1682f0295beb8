//! Grouped figures that may be released.
//!
//! All groups are fetched. They are sorted and paged only once the small ones are gone, so that an
//! order or a limit tells nothing of those.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use probes::tables::{Aggregate, Filter, Function, Op, Page, Query, Schema, Sort};
use serde_json::Value;
use session::{Error, ErrorCode, Result};

use super::PrivateTable;
use super::rules::{Tally, UNKNOWNS_FOR_A_TOTAL, number};

const MOST_GROUPS: usize = 10_000;
const MOST_CHARACTERS: usize = 4_000_000;
const ROWS: Aggregate = Aggregate { column: None, function: Function::Count };

type Row = Vec<Value>;

impl PrivateTable<'_> {
    pub async fn query(&self, asked: &Query) -> Result<Page> {
        self.check_kind(asked)?;
        let sources = Vec::from_iter(asked.source_columns().into_iter().cloned());
        let schemas = self.schemas(&sources).await?;
        let plan = asked.plan(schemas.clone()).map_err(|error| self.call.vouch_for(error))?;
        let keys = asked.group_by.len();
        let (by_keys, by_figures): (Vec<_>, Vec<_>) =
            plan.sort.iter().copied().partition(|(position, _)| *position < keys);

        let query = self.for_the_session(asked, &by_keys)?;
        self.check_filters(asked, &query.filters, &schemas).await?;
        let groups = self.fetch(&query).await?;
        if groups.total_rows != Some(groups.rows.len()) {
            return Err(Error::private(format!(
                "There are too many groups to check: at most {MOST_GROUPS} can be. Group by fewer \
                 or coarser columns, or filter first."
            )));
        }
        let shown = self.large_groups(&groups.rows, keys);
        let mut notes = plan.notes;
        if shown.len() < groups.rows.len() {
            notes.push(format!(
                "Data is private: groups of fewer than {} rows are withheld, and with them the next \
                 smallest if a total would give them away. Try coarser groups.",
                self.least
            ));
        }

        let mut rows = Vec::from_iter(shown.iter().map(|group| group[..keys].to_vec()));
        let mut has_withheld = false;
        for aggregate in &asked.aggregates {
            let figures = self.figures(&query, &self.real(aggregate)?, &shown).await?;
            has_withheld |= figures.contains(&None);
            rows.iter_mut().zip(figures).for_each(|(row, figure)| row.push(figure.into()));
        }
        if has_withheld {
            notes.push(format!(
                "Data is private: a null figure is withheld, as it would tell of fewer than {} \
                 values or of an extreme.",
                self.least
            ));
        }
        let leading = plan.sort.iter().take_while(|(position, _)| *position < keys);
        let ties = |a: &Row, b: &Row| leading.clone().all(|(key, _)| a[*key] == b[*key]);
        rows.chunk_by_mut(ties).for_each(|tied| tied.sort_by(|a, b| compare(a, b, &by_figures)));

        let mut columns = plan.columns;
        for (key, column) in columns.iter_mut().enumerate().take(keys) {
            let common = Vec::from_iter(rows.iter().map(|row| &row[key]));
            column.meaning = self.released(&groups.columns[key], &common).meaning;
        }
        let page = rows.iter().skip(asked.offset).take(asked.limit);
        Ok(Page {
            columns: plan.shown.iter().map(|position| columns[*position].clone()).collect(),
            total_columns: plan.shown.len(),
            rows: page.map(|row| plan.shown.iter().map(|at| row[*at].clone()).collect()).collect(),
            total_rows: Some(rows.len()),
            notes,
        })
    }

    fn check_kind(&self, asked: &Query) -> Result<()> {
        let is_extreme = |it: &Aggregate| matches!(it.function, Function::Min | Function::Max);
        if asked.is_grouped() && !asked.aggregates.iter().any(is_extreme) {
            return Ok(());
        }
        Err(Error::private(format!(
            "Rows, min and max are withheld. Ask for `aggregates` (count, distinct, sum, mean, \
             median, sd) of at least {} rows, with any `group_by` and `filters`. \
             positron_table_summary gives quartiles.",
            self.least
        )))
    }

    /// With the real names, and with what the rules need: the count of rows comes first.
    fn for_the_session(&self, asked: &Query, by_keys: &[(usize, bool)]) -> Result<Query> {
        use Function::{Count, Distinct, Max, Median, Min};
        let mut aggregates = vec![ROWS];
        for aggregate in &asked.aggregates {
            let Aggregate { column, function } = self.real(aggregate)?;
            let needs: &[_] = match function {
                Count | Distinct => &[Count],
                Median => &[Count, Distinct, Min, Max],
                _ => &[Count, Distinct],
            };
            for function in needs.iter().copied().chain([function]) {
                let needed = Aggregate { column: column.clone(), function };
                if !aggregates.contains(&needed) {
                    aggregates.push(needed);
                }
            }
        }
        let filters = asked
            .filters
            .iter()
            .map(|filter| Ok(Filter { column: self.real_name(&filter.column)?, ..filter.clone() }));
        let group_by = self.real_names(&asked.group_by)?;
        let sort = by_keys
            .iter()
            .map(|&(key, descending)| Sort { column: group_by[key].clone(), descending });
        let sort = sort.collect();
        Ok(Query { aggregates, sort, ..self.counting(filters.collect::<Result<_>>()?, group_by) })
    }

    fn real(&self, aggregate: &Aggregate) -> Result<Aggregate> {
        let column = aggregate.column.as_ref().map(|name| self.real_name(name)).transpose()?;
        Ok(Aggregate { column, function: aggregate.function })
    }

    /// One refusal for no rows and for few, so that it does not tell whether someone is there.
    async fn check_filters(
        &self,
        asked: &Query,
        real: &[Filter],
        schemas: &[Schema],
    ) -> Result<()> {
        let is_ordered = |name: &String| {
            schemas.iter().any(|it| it.name == *name && it.meaning.ordered == Some(true))
        };
        let named = asked.filters.iter().zip(real).filter(|(asked, _)| match asked.op {
            Op::Ne | Op::In => true,
            Op::Lt | Op::Le | Op::Gt | Op::Ge => is_ordered(&asked.column),
            _ => false,
        });
        let named = Vec::from_iter(named.map(|(_, real)| real));
        match self.spare_the_few(real, &named).await {
            Ok(true) => Ok(()),
            // The session refuses a level or a label that it does not have.
            Ok(false) | Err(Error { code: ErrorCode::InvalidArgument, .. }) => {
                Err(Error::private(format!(
                    "A query must cover at least {0} rows, and its filters must leave out none or \
                     at least {0}, and name only values that at least {0} rows hold. Widen or drop \
                     a filter; group_by shows the common values.",
                    self.least
                )))
            }
            Err(error) => Err(error),
        }
    }

    /// `named` are the filters that would work, or count one row more, only if a value exists.
    async fn spare_the_few(&self, filters: &[Filter], named: &[&Filter]) -> Result<bool> {
        for filter in named {
            let holding = vec![Filter { op: Op::In, ..(*filter).clone() }];
            let held = self.fetch(&self.counting(holding, vec![filter.column.clone()])).await?;
            let common = held.rows.iter().filter(|row| count(&row[1]) >= self.least).count();
            if common < filter.value.as_array().map_or(1, Vec::len) {
                return Ok(false);
            }
        }
        let matching = self.count(filters.to_vec()).await?;
        if matching < self.least || filters.is_empty() {
            return Ok(matching >= self.least);
        }
        // How many values are missing is no secret.
        let present = filters.iter().map(|filter| match filter.op {
            Op::IsMissing => filter.clone(),
            _ => Filter { op: Op::NotMissing, value: Value::Null, column: filter.column.clone() },
        });
        let left_out = self.count(present.collect()).await?.saturating_sub(matching);
        Ok(left_out == 0 || left_out >= self.least)
    }

    fn large_groups<'a>(&self, groups: &'a [Row], keys: usize) -> Vec<&'a Row> {
        // The size of this one is in the summary, so it can hide no other.
        let is_of_missing = |group: &Row| keys == 1 && group[0].is_null();
        let sizes = groups.iter().filter(|group| !is_of_missing(group)).map(|group| &group[keys]);
        let (rows, distinct) = (sizes.clone().map(count).sum(), sizes.clone().count() as u64);
        let tally = Tally::new(rows, distinct, sizes.map(|size| (size, count(size))), self.least);
        let shown = tally.shown(UNKNOWNS_FOR_A_TOTAL).iter();
        let shown: HashSet<_> = shown.map(|(size, _)| std::ptr::from_ref(*size)).collect();
        let is_shown = |group: &&Row| match is_of_missing(group) {
            true => count(&group[keys]) >= self.least,
            false => shown.contains(&std::ptr::from_ref(&group[keys])),
        };
        groups.iter().filter(is_shown).collect()
    }

    /// The aggregate for each group, or `None` where it is withheld.
    async fn figures(
        &self,
        query: &Query,
        aggregate: &Aggregate,
        groups: &[&Row],
    ) -> Result<Vec<Option<Value>>> {
        use Function::{Count, Distinct, Max, Median, Min, Sd};
        let keys = query.group_by.len();
        let of = |group: &Row, function| {
            let is_it = |it: &Aggregate| it.function == function && it.column == aggregate.column;
            query
                .aggregates
                .iter()
                .position(is_it)
                .map_or(Value::Null, |at| group[keys + at].clone())
        };
        let is_counting = matches!(aggregate.function, Count | Distinct);
        let allows = |group: &Row, counts: Vec<(&Value, u64)>| {
            let [rows, distinct] = [Count, Distinct].map(|function| count(&of(group, function)));
            let tally = Tally::new(rows, distinct, counts, self.least);
            match aggregate.function {
                Count | Distinct => rows >= self.least,
                Median => {
                    tally.allows_quantile(&of(group, Median), [&of(group, Min), &of(group, Max)])
                }
                Sd => tally.allows_sd(),
                _ => tally.allows_mean(),
            }
        };
        // Among many values, none can be held by all but a few rows.
        let is_plain = |group: &Row| {
            is_counting || (count(&of(group, Distinct)) > self.least && allows(group, Vec::new()))
        };
        let (cells, is_cut) = match &aggregate.column {
            Some(column) if !groups.iter().all(|group| is_plain(group)) => {
                self.largest_cells(query, column).await?
            }
            _ => (Vec::new(), false),
        };
        let mut by_group: HashMap<_, Vec<_>> = HashMap::new();
        for cell in &cells {
            by_group.entry(&cell[..keys]).or_default().push((&cell[keys], count(&cell[keys + 1])));
        }
        let figure = |group: &&Row| {
            let counts = by_group.remove(&group[..keys]).unwrap_or_default();
            let is_allowed = (!is_cut || is_plain(group)) && allows(group, counts);
            is_allowed.then(|| of(group, aggregate.function))
        };
        Ok(groups.iter().map(figure).collect())
    }

    /// Each group's common values of `column`, with their counts, and whether there are more.
    async fn largest_cells(&self, query: &Query, column: &str) -> Result<(Vec<Row>, bool)> {
        let present = Filter { column: column.into(), op: Op::NotMissing, value: Value::Null };
        let filters = query.filters.iter().cloned().chain([present]).collect();
        let group_by = query.group_by.iter().cloned().chain([column.into()]).collect();
        let mut cells = self.counting(filters, group_by);
        // A column that is called `count` pushes the figure's name along.
        let names = (0..).map(|n| if n == 0 { "count".into() } else { format!("count.{n}") });
        let taken = cells.group_by.iter().filter(|key| *key == "count").count();
        let name = names.skip(taken).find(|name| !cells.group_by.contains(name));
        cells.sort = vec![Sort { column: name.unwrap_or_default(), descending: true }];
        let Page { rows, total_rows, .. } = self.fetch(&cells).await?;
        let least_seen = rows.last().and_then(|cell| cell.last()).map_or(0, count);
        let is_cut = total_rows != Some(rows.len()) && least_seen >= self.least;
        Ok((rows, is_cut))
    }

    async fn count(&self, filters: Vec<Filter>) -> Result<u64> {
        if let Some(rows) = self.layout.num_rows.filter(|_| filters.is_empty()) {
            return Ok(rows);
        }
        let page = self.fetch(&self.counting(filters, Vec::new())).await?;
        Ok(page.rows.first().and_then(|row| row.first()).map_or(0, count))
    }

    fn counting(&self, filters: Vec<Filter>, group_by: Vec<String>) -> Query {
        Query {
            name: self.place.name.clone(),
            path: self.place.path.clone(),
            columns: Vec::new(),
            filters,
            group_by,
            aggregates: vec![ROWS],
            sort: Vec::new(),
            limit: MOST_GROUPS,
            offset: 0,
        }
    }

    async fn fetch(&self, query: &Query) -> Result<Page> {
        let page = probes::tables::query(self.session, query, MOST_CHARACTERS, self.cancel).await;
        page.map_err(|error| match error.code {
            ErrorCode::InvalidArgument if self.layout.num_rows.is_none() => {
                self.call.vouch_for(Error::invalid_argument(
                    "This is a lazy table, and its engine cannot do a part of this query, such as \
                     a median. Ask for count, mean or sd.",
                ))
            }
            _ => error,
        })
    }
}

fn count(cell: &Value) -> u64 {
    number(cell).unwrap_or(0.0) as u64
}

/// A figure that is withheld or missing comes last in both directions.
fn compare(a: &Row, b: &Row, figures: &[(usize, bool)]) -> Ordering {
    let by = |&(at, descending): &(usize, bool)| match (number(&a[at]), number(&b[at])) {
        (Some(a), Some(b)) if descending => b.total_cmp(&a),
        (Some(a), Some(b)) => a.total_cmp(&b),
        (a, b) => a.is_none().cmp(&b.is_none()),
    };
    figures.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
