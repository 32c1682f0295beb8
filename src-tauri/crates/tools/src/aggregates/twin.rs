//! A synthetic twin of a table. It is made here, from the released summary alone, so it cannot
//! hold what that does not.

use std::f64::consts::LN_2;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter::repeat_n;

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, Unit};
use probes::tables::{ColumnKind, Profile, Schema, Summary};
use probes::transfer::column_file::{self, Column, Storage};
use serde_json::Value;
use session::Language;

use super::rules::number;
use crate::tool::table_summary::details::as_text;

const MOST_ROWS: u64 = 10_000;
const MOST_CELLS: u64 = 2_000_000;
/// A lazy table's rows are not counted.
const ROWS_IF_UNKNOWN: u64 = 200;
const MICROSECONDS: f64 = 1e6;
const DAY: f64 = 86_400.0;

pub struct Twin {
    pub file: Vec<u8>,
    /// How it differs from the real table, beyond its values.
    pub notes: Vec<String>,
}

pub fn twin(released: &Summary, language: Language) -> Twin {
    let real_rows = released.num_rows.unwrap_or(ROWS_IF_UNKNOWN);
    let rows = real_rows.min(MOST_ROWS).min(MOST_CELLS / released.columns.len().max(1) as u64);
    let mut notes = Vec::new();
    if released.num_rows != Some(rows) {
        notes.push(format!("it has {rows} rows"));
    }
    let has_class = |it: &&Profile| {
        it.schema.kind == ColumnKind::Object || it.schema.meaning.value_labels.is_some()
    };
    let plainer =
        Vec::from_iter(released.columns.iter().filter(has_class).map(|it| &*it.schema.name));
    if !plainer.is_empty() {
        notes.push(format!("these are plain text or codes: {}", plainer.join(", ")));
    }
    let counted = released.sampled_rows.unwrap_or(real_rows);
    let size = Size { rows: rows as usize, real_rows, counted };
    let columns = released.columns.iter().map(|profile| column(profile, size, language));
    Twin { file: column_file::encode(size.rows, &Vec::from_iter(columns)), notes }
}

#[derive(Clone, Copy)]
struct Size {
    rows: usize,
    real_rows: u64,
    /// The rows that the counts of values are of.
    counted: u64,
}

impl Size {
    fn share(self, count: u64, of: u64) -> usize {
        (count as f64 * self.rows as f64 / of.max(1) as f64).round() as usize
    }
}

fn column(profile: &Profile, size: Size, language: Language) -> Column {
    let schema = &profile.schema;
    let present =
        size.rows.saturating_sub(size.share(profile.missing.unwrap_or(0), size.real_rows));
    let common = profile.commonest.iter().flatten();
    let common = Vec::from_iter(common.map(|it| (&it.value, size.share(it.count, size.counted))));
    let rest = present.saturating_sub(common.iter().map(|(_, count)| count).sum());
    let others = profile.distinct.map_or(rest, |all| (all as usize).saturating_sub(common.len()));

    let (storage, values) = match schema.kind {
        ColumnKind::String | ColumnKind::Object => texts(schema, &common, rest, others),
        ColumnKind::Boolean => {
            let trues = profile.trues.map_or(present / 2, |it| size.share(it, size.real_rows));
            (Storage::Boolean, (0..present).map(|row| f64::from(row < trues)).collect())
        }
        kind => {
            let known = common.iter().filter_map(|(it, count)| Some((amount(kind, it)?, *count)));
            let mut values = Vec::from_iter(known.flat_map(|(it, count)| repeat_n(it, count)));
            values.extend(spread(profile, present.saturating_sub(values.len()), others));
            let is_clock =
                matches!(kind, ColumnKind::Datetime | ColumnKind::Time | ColumnKind::Interval);
            let scale = if is_clock { MICROSECONDS } else { 1.0 };
            (storage_of(schema, language), values.into_iter().map(|it| it * scale).collect())
        }
    };
    // Rounded shares can leave a few rows over.
    let values = values.iter().cycle().take(present).copied().map(Some);
    let mut rows =
        Vec::from_iter(values.chain(std::iter::repeat(None)).take(size.rows).enumerate());
    // Each column in an order of its own, so that no two are related.
    rows.sort_by_cached_key(|(row, _)| {
        let mut hasher = DefaultHasher::new();
        (&schema.name, row).hash(&mut hasher);
        hasher.finish()
    });
    Column { name: schema.name.clone(), storage, values: rows.into_iter().map(|it| it.1).collect() }
}

fn storage_of(schema: &Schema, language: Language) -> Storage {
    match schema.kind {
        ColumnKind::Integer if language == Language::R && schema.meaning.class.is_none() => {
            Storage::Int32
        }
        ColumnKind::Integer => Storage::Int64,
        ColumnKind::Date => Storage::Date,
        ColumnKind::Datetime => Storage::Datetime(schema.time_zone.clone().unwrap_or_default()),
        ColumnKind::Time => Storage::Time,
        ColumnKind::Interval => Storage::Duration,
        _ => Storage::Double,
    }
}

/// The common values as often as they are, and `others` more in the `rest` of the rows. Those that
/// are withheld are named for their column, so that ids still join.
fn texts(
    schema: &Schema,
    common: &[(&Value, usize)],
    rest: usize,
    others: usize,
) -> (Storage, Vec<f64>) {
    let mut names = Vec::from_iter(schema.meaning.levels.iter().flatten().map(as_text));
    let mut values = Vec::new();
    for (value, count) in common {
        let text = as_text(value);
        let position = names.iter().position(|name| *name == text).unwrap_or_else(|| {
            names.push(text);
            names.len() - 1
        });
        values.extend(repeat_n(position as f64, *count));
    }
    let wanted = names.len().max(common.len() + others.min(rest).max(rest.min(1)));
    let invented = (1..).map(|number| format!("{}_{number}", schema.name));
    let known = names.clone();
    names.extend(invented.filter(|name| !known.contains(name)).take(wanted - known.len()));
    let is_common = |at: &usize| common.iter().any(|(value, _)| as_text(value) == names[*at]);
    let unused = Vec::from_iter((0..names.len()).filter(|at| *at >= known.len() || !is_common(at)));
    values.extend(unused.iter().cycle().take(rest).map(|at| *at as f64));
    let storage = match schema.meaning.ordered {
        Some(is_ordered) if schema.kind == ColumnKind::String => {
            Storage::Factor { levels: names, is_ordered }
        }
        _ => Storage::Texts(names),
    };
    (storage, values)
}

/// `count` values, at most `distinct` of them different, that lie as the quartiles say.
fn spread(profile: &Profile, count: usize, distinct: usize) -> Vec<f64> {
    let kind = profile.schema.kind;
    let [low, middle, high] = quartiles(profile);
    let is_whole = !matches!(kind, ColumnKind::Floating | ColumnKind::Decimal)
        || [low, middle, high].iter().all(|it| it.fract() == 0.0);
    // A column that nearly all rows agree on still has to vary.
    let tail = |gap: f64| if gap > 0.0 || distinct < 2 { gap / LN_2 } else { 0.25 };
    let at = |share: f64| match share {
        ..0.25 if low > 0.0 => low * (4.0 * share).powf(tail(middle - low) / low),
        ..0.25 if low == 0.0 => 0.0,
        ..0.25 => low + tail(middle - low) * (4.0 * share).ln(),
        ..0.5 => low + (middle - low) * (4.0 * share - 1.0),
        ..0.75 => middle + (high - middle) * (4.0 * share - 2.0),
        _ => high - tail(high - middle) * (4.0 - 4.0 * share).ln(),
    };
    let rounded = |value: f64| match kind {
        ColumnKind::Time => value.round().clamp(0.0, DAY - 1.0),
        _ if is_whole => value.round(),
        _ => format!("{value:.5e}").parse().unwrap_or(value),
    };
    let mut values =
        Vec::from_iter((0..count).map(|n| rounded(at((n as f64 + 0.5) / count as f64))));
    if kind == ColumnKind::Integer && distinct >= count {
        // Ids stay unique.
        (1..count).for_each(|n| values[n] = values[n].max(values[n - 1] + 1.0));
    }
    values
}

/// Where they are withheld, from the mean, or else values that are usual for the type.
fn quartiles(profile: &Profile) -> [f64; 3] {
    let kind = profile.schema.kind;
    let figure = |value: Option<&Value>| amount(kind, value?);
    let known = [0, 1, 2].map(|at| figure(profile.quartiles.as_ref().map(|all| &all[at])));
    let (usual, usual_gap) = match kind {
        ColumnKind::Date => (19_000.0, 200.0),
        ColumnKind::Datetime => (19_000.0 * DAY, 200.0 * DAY),
        ColumnKind::Time | ColumnKind::Interval => (DAY / 2.0, DAY / 8.0),
        _ => (50.0, 25.0),
    };
    let centre = known[1].or(figure(profile.mean.as_ref())).or(known[0]).or(known[2]);
    let middle = centre.unwrap_or(usual);
    let by_sd = profile.stdev.as_ref().and_then(number).map(|sd| 0.6745 * sd);
    let gap = by_sd.unwrap_or(if centre.is_some() { 0.0 } else { usual_gap });
    [
        known[0].unwrap_or(middle - gap).min(middle),
        middle,
        known[2].unwrap_or(middle + gap).max(middle),
    ]
}

/// A date in days, and any other time in seconds.
fn amount(kind: ColumnKind, value: &Value) -> Option<f64> {
    let seconds_since_1970 = || {
        let text = value.as_str()?;
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        Some(text.parse::<Timestamp>().ok().or_else(in_utc)?.as_second() as f64)
    };
    let amount = match kind {
        ColumnKind::Date => seconds_since_1970().map(|seconds| (seconds / DAY).floor()),
        ColumnKind::Datetime => seconds_since_1970(),
        ColumnKind::Time => {
            Some(value.as_str()?.parse::<Time>().ok()?.duration_since(Time::MIN).as_secs_f64())
        }
        ColumnKind::Interval => number(value).or_else(|| {
            let span: Span = value.as_str()?.parse().ok()?;
            span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()
        }),
        _ => number(value),
    };
    amount.filter(|amount| amount.is_finite())
}
