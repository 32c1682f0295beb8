//! Turns a filter's value into what the session compares: text, or a number on the column's scale.
//!
//! Dates, times and durations become nanoseconds. A decimal, an integer that a double cannot hold,
//! and an infinity travel as text. A value's label travels as `{label}`.

use jiff::civil::Time;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, civil};
use serde_json::{Value, json};
use session::{Error, Result};

use super::{ColumnKind, Filter, Op, Schema};

const MOST_VALUES: usize = 1000;
const EXACT_IN_A_DOUBLE: f64 = 9_007_199_254_740_992.0;
const LARGEST_INTEGER: f64 = 1e300;

/// The filter as `{column, test, operands}`, with `eq` as `in` and `ne` as `not_in`.
pub(super) fn test(Filter { column, op, value }: &Filter, schema: &Schema) -> Result<Value> {
    let wrong =
        |problem: &str| Error::invalid_argument(format!("The filter on `{column}` {problem}"));
    if matches!(op, Op::IsMissing | Op::NotMissing) {
        if *value == false {
            return Err(wrong("takes no `value`. Choose between is_missing and not_missing."));
        }
        return Ok(json!({"column": column, "test": op, "operands": []}));
    }
    match op {
        Op::Lt | Op::Le | Op::Gt | Op::Ge => schema.check_ordered("compared by order")?,
        _ => schema.check_comparable("compared")?,
    }
    let is_text = matches!(schema.kind, ColumnKind::String | ColumnKind::Object);
    let is_labelled = schema.meaning.value_labels.is_some();
    if *op == Op::Contains && !is_text && !is_labelled {
        return Err(wrong(&format!("uses `contains`, which is for text, not {}.", schema.kind)));
    }
    let values = match value {
        Value::Array(_) if *op != Op::In => {
            return Err(wrong("has a list, which only `in` takes."));
        }
        Value::Array(many) if many.len() > MOST_VALUES => {
            return Err(wrong(&format!("has more than {MOST_VALUES} values.")));
        }
        Value::Array(values) => values.as_slice(),
        lone => std::slice::from_ref(lone),
    };
    let operands = values.iter().map(|value| match value {
        Value::Null => Err(wrong("needs a `value` that is not null. Or use the op is_missing.")),
        value if *op == Op::Contains => {
            as_text(value).map(Value::from).map_err(|wanted| wrong(&format!("needs {wanted}.")))
        }
        value => operand(value, schema).or_else(|wanted| {
            if is_labelled && value.is_string() {
                return Ok(json!({"label": value}));
            }
            let given: String = value.to_string().chars().take(80).collect();
            Err(wrong(&format!("needs {wanted}, not {given}.")))
        }),
    });
    let test = match op {
        Op::Eq => json!("in"),
        Op::Ne => json!("not_in"),
        other => json!(other),
    };
    Ok(json!({"column": column, "test": test, "operands": operands.collect::<Result<Vec<_>>>()?}))
}

/// A number that is compared with durations counts seconds, whatever unit the user thinks in.
pub(super) fn unit_note(Filter { column, value, .. }: &Filter, schema: &Schema) -> Option<String> {
    let unit = schema.meaning.unit.as_deref();
    if schema.kind != ColumnKind::Interval || unit == Some("secs") {
        return None;
    }
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut numbers = values.iter().filter_map(|value| number(as_text(value).ok()?.trim()));
    let bare = numbers.find(|number| *number != 0.0)?;
    let sign = if bare < 0.0 { "-" } else { "" };
    let (unit, before, after) = match unit {
        Some("mins") => ("minutes", "PT", "M"),
        Some("hours") => ("hours", "PT", "H"),
        Some("weeks") => ("weeks", "P", "W"),
        _ => ("days", "P", "D"),
    };
    Some(format!(
        "The filter on `{column}` read {bare} as seconds. For {unit}, pass \"{sign}{before}{}{after}\".",
        bare.abs()
    ))
}

fn as_text(value: &Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Array(_) | Value::Object(_) => Err("a plain value"),
        other => Ok(other.to_string()),
    }
}

/// The error says what kind of value would do.
fn operand(value: &Value, schema: &Schema) -> Result<Value, &'static str> {
    let text = as_text(value)?;
    let trimmed = text.trim();
    let nanoseconds = match schema.kind {
        ColumnKind::String | ColumnKind::Object => return Ok(text.into()),
        ColumnKind::Boolean => return boolean(trimmed).ok_or("true or false"),
        ColumnKind::Integer => return integer(trimmed).ok_or("a number"),
        ColumnKind::Floating => return floating(trimmed).ok_or("a number"),
        ColumnKind::Decimal => return decimal(trimmed).ok_or("a number"),
        ColumnKind::Date => date(trimmed).ok_or("a date such as 2024-01-31")?,
        ColumnKind::Datetime => instant(trimmed, schema.time_zone.as_deref())?,
        ColumnKind::Time => time_of_day(trimmed).ok_or("a time such as 09:30:00")?,
        ColumnKind::Interval => {
            duration(trimmed).ok_or("seconds, or a duration such as PT90S or P365D")?
        }
    };
    Ok(nanoseconds.to_string().into())
}

fn boolean(text: &str) -> Option<Value> {
    match text.to_lowercase().as_str() {
        "true" | "1" => Some(1.into()),
        "false" | "0" => Some(0.into()),
        _ => None,
    }
}

fn integer(text: &str) -> Option<Value> {
    let number = number(text)?;
    let whole = text.trim_start_matches('+');
    let whole = whole
        .split_once('.')
        .filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'))
        .map_or(whole, |(digits, _)| digits);
    let is_whole = whole.trim_start_matches('-').bytes().all(|digit| digit.is_ascii_digit());
    let is_large = number.abs() >= EXACT_IN_A_DOUBLE && number.abs() < LARGEST_INTEGER;
    Some(if is_whole && is_large {
        whole.into()
    } else {
        number.clamp(-LARGEST_INTEGER, LARGEST_INTEGER).into()
    })
}

/// As it was written, which may be a fraction such as 1/3.
fn decimal(text: &str) -> Option<Value> {
    let is_fraction = text.split_once('/').is_some_and(|(above, below)| {
        above.parse::<i128>().is_ok()
            && !below.starts_with('+')
            && below.parse::<u128>().is_ok_and(|below| below > 0)
    });
    (is_fraction || number(text).is_some()).then(|| text.into())
}

fn floating(text: &str) -> Option<Value> {
    number(text).map(|x| if x.is_finite() { x.into() } else { x.to_string().into() })
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| !number.is_nan())
}

fn date(text: &str) -> Option<i128> {
    let pieces = Pieces::parse(text).ok()?;
    let is_whole_day = pieces.time().is_none_or(|time| time == Time::midnight());
    is_whole_day.then(|| since_1970(pieces.date().into()))
}

/// Without an offset, the text is a clock reading in the column's zone. Where the clocks went
/// back, it is the earlier one. Times that have no zone count as UTC.
fn instant(text: &str, column_zone: Option<&str>) -> Result<i128, &'static str> {
    let pieces = Pieces::parse(text).map_err(|_| "a date or time such as 2024-01-31T09:30:00")?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let zone = match (pieces.to_numeric_offset(), column_zone) {
        (Some(offset), _) => TimeZone::fixed(offset),
        (None, None | Some("UTC")) => TimeZone::UTC,
        (None, Some("")) => TimeZone::system(),
        (None, Some(name)) => DateTimeParser::new()
            .parse_time_zone(name)
            .map_err(|_| "a time with its offset, such as 2024-01-31T09:30:00+01:00")?,
    };
    match zone.to_timestamp(clock) {
        Ok(instant) => Ok(instant.as_nanosecond()),
        // The last day of 9999, a common stand-in for never, is past the last timestamp.
        Err(_) => Ok(since_1970(clock)),
    }
}

fn since_1970(clock: civil::DateTime) -> i128 {
    clock.duration_since(civil::date(1970, 1, 1).into()).as_nanos()
}

fn time_of_day(text: &str) -> Option<i128> {
    Some(text.parse::<Time>().ok()?.duration_since(Time::midnight()).as_nanos())
}

fn duration(text: &str) -> Option<i128> {
    let duration = match number(text) {
        Some(seconds) => SignedDuration::try_from_secs_f64(seconds),
        None => match text.parse::<Span>().or_else(|_| clock_units(text).parse()) {
            Ok(span) => span.to_duration(SpanRelativeTo::days_are_24_hours()),
            Err(_) => SignedDuration::try_from_secs_f64(fractional_days(text)? * 86_400.0),
        },
    };
    Some(duration.ok()?.as_nanos())
}

/// lubridate writes `7H 30M 0S`. A lone `1M` may well mean a month, and is not read.
fn clock_units(text: &str) -> String {
    if text.ends_with('S') { text.to_lowercase() } else { String::new() }
}

/// ISO 8601 allows `P365.25D` and `P1.5W`, which jiff does not read.
fn fractional_days(text: &str) -> Option<f64> {
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let text = text.strip_prefix('P')?;
    let weeks = || Some(7.0 * number(text.strip_suffix('W')?)?);
    Some(sign * text.strip_suffix('D').and_then(number).or_else(weeks)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: i128 = 1_000_000_000;

    #[test]
    fn reads_a_clock_time_in_the_zone_of_its_column() {
        let seconds = |text, zone| instant(text, zone).map(|nanoseconds| nanoseconds / SECOND);
        assert_eq!(seconds("1970-01-02", None), Ok(86_400));
        assert_eq!(seconds("1970-01-01 06:00", Some("+05:30")), Ok(1800));
        assert_eq!(seconds("1970-01-01T01:00:00Z", Some("Asia/Tokyo")), Ok(3600));
        assert_eq!(
            seconds("2024-11-03T01:30:00", Some("America/New_York")),
            seconds("2024-11-03T01:30:00-04:00", None)
        );
        assert_eq!(seconds("9999-12-31", None), Ok(253_402_214_400));
        assert!(seconds("1970-01-01T06:00", Some("Nowhere/Land")).is_err());
    }

    #[test]
    fn keeps_a_large_integer_exact() {
        assert_eq!(integer("9007199254740993"), Some(json!("9007199254740993")));
        assert_eq!(integer("-9007199254740993.0"), Some(json!("-9007199254740993")));
        assert_eq!(integer(&"9".repeat(50)), Some(json!("9".repeat(50))));
        assert_eq!(integer("2.5"), Some(json!(2.5)));
        assert_eq!(integer("NaN"), None);
    }

    #[test]
    fn reads_durations_in_each_spelling() {
        for text in ["86400", "PT86400S", "P1D", "23H 60M 0S", "24:00:00"] {
            assert_eq!(duration(text), Some(86_400 * SECOND), "{text}");
        }
        assert_eq!(duration("-P1.5D"), Some(-129_600 * SECOND));
        assert_eq!(duration("P0.5W"), duration("PT84H"));
        assert_eq!(duration("P1M"), None);
    }
}
