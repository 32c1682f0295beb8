//! A tool's arguments, declared once for both its schema and its checks.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};
use session::{Error, Result, did_you_mean};

use toolkit::text::cut_middle;

pub struct Parameter {
    name: &'static str,
    kind: Kind,
    about: &'static str,
    required: bool,
    default: Option<Value>,
}

pub enum Kind {
    /// Never empty.
    Text,
    Flag,
    Whole(RangeInclusive<u64>),
    Choice(&'static [&'static str]),
    /// With its least and greatest length. A lone item is taken as a list of one.
    List(Box<Kind>, RangeInclusive<usize>),
    Record(Vec<Parameter>),
    Any,
}

/// The end of a range that has no limit worth stating: the largest integer that JSON keeps exact.
pub const UNLIMITED: u64 = 1 << 53;

impl Parameter {
    pub fn new(name: &'static str, kind: Kind, about: &'static str) -> Self {
        Self { name, kind, about, required: false, default: None }
    }

    pub fn text(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Kind::Text, about)
    }

    pub fn flag(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Kind::Flag, about).default(false)
    }

    pub fn whole(name: &'static str, range: RangeInclusive<u64>, about: &'static str) -> Self {
        Self::new(name, Kind::Whole(range), about)
    }

    pub fn list(
        name: &'static str,
        item: Kind,
        length: RangeInclusive<usize>,
        about: &'static str,
    ) -> Self {
        Self::new(name, Kind::List(Box::new(item), length), about).default(json!([]))
    }

    pub fn required(self) -> Self {
        Self { required: true, default: None, ..self }
    }

    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self }
    }

    /// Codex drops `minimum`, `maximum` and `default`, so the description says them.
    fn schema(&self) -> Value {
        let mut sentences = vec![self.about.to_owned()];
        match &self.kind {
            Kind::Whole(range) if *range.end() < UNLIMITED => {
                sentences.push(format!("{} to {}.", range.start(), range.end()));
            }
            Kind::List(_, length) if self.required => {
                sentences.push(format!("{} to {}.", length.start(), length.end()));
            }
            _ => {}
        }
        if let Some(default) = self.default.as_ref().filter(|value| value.is_number()) {
            sentences.push(format!("Default {default}."));
        }
        let mut schema = self.kind.schema();
        let description = sentences.join(" ");
        if !description.is_empty() {
            schema["description"] = description.trim_start().into();
        }
        schema
    }
}

pub fn object_schema(parameters: &[Parameter]) -> Value {
    let properties: Map<_, _> =
        parameters.iter().map(|p| (p.name.to_owned(), p.schema())).collect();
    let required: Vec<_> = parameters.iter().filter(|p| p.required).map(|p| p.name).collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// The arguments with their defaults filled in. `null` counts as absent.
pub fn check(
    parameters: &[Parameter],
    mut given: Map<String, Value>,
    prefix: &str,
) -> Result<Map<String, Value>> {
    let names = || parameters.iter().map(|parameter| parameter.name);
    if let Some(unknown) = given.keys().find(|key| !names().any(|name| name == *key)) {
        let unknown = cut_middle(unknown, 80);
        return Err(Error::invalid_argument(format!(
            "There is no argument `{prefix}{unknown}`.{} The arguments are: {}.",
            did_you_mean(&unknown, names()),
            names().collect::<Vec<_>>().join(", "),
        )));
    }
    let mut checked = Map::new();
    for Parameter { name, kind, required, default, .. } in parameters {
        let place = format!("{prefix}{name}");
        let value = match given.remove(*name).filter(|value| !value.is_null()) {
            Some(value) => Some(kind.check(value, &place)?),
            None if *required => {
                let wanted = kind.describe();
                return Err(Error::invalid_argument(format!(
                    "`{place}` is missing. Give {wanted}."
                )));
            }
            None => default.clone(),
        };
        checked.extend(value.map(|value| ((*name).to_owned(), value)));
    }
    Ok(checked)
}

impl Kind {
    fn schema(&self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Whole(range) if *range.end() == UNLIMITED => {
                json!({"type": "integer", "minimum": range.start()})
            }
            Self::Whole(range) => {
                json!({"type": "integer", "minimum": range.start(), "maximum": range.end()})
            }
            Self::Choice(choices) => json!({"type": "string", "enum": choices}),
            Self::List(item, _) => json!({"type": "array", "items": item.schema()}),
            Self::Record(fields) => object_schema(fields),
            Self::Any => json!({}),
        }
    }

    fn check(&self, value: Value, place: &str) -> Result<Value> {
        let whole = value.as_f64().filter(|n| n.fract() == 0.0 && *n >= 0.0).map(|n| n as u64);
        match (self, value) {
            (Self::Any, value) | (Self::Flag, value @ Value::Bool(_)) => Ok(value),
            (Self::Text, Value::String(text)) if !text.is_empty() => Ok(text.into()),
            (Self::Choice(choices), Value::String(text)) if choices.contains(&text.as_str()) => {
                Ok(text.into())
            }
            (Self::Whole(range), _) if whole.is_some_and(|n| range.contains(&n)) => {
                Ok(whole.into())
            }
            (Self::Record(fields), Value::Object(given)) => {
                check(fields, given, &format!("{place}.")).map(Value::Object)
            }
            (Self::List(item, length), Value::Array(items)) if length.contains(&items.len()) => {
                let items = items.into_iter().enumerate();
                items
                    .map(|(index, value)| item.check(value, &format!("{place}[{index}]")))
                    .collect()
            }
            (Self::List(item, _), lone) if !lone.is_array() => {
                Ok(json!([item.check(lone, place)?]))
            }
            (_, wrong) => Err(Error::invalid_argument(format!(
                "`{place}` must be {}, not {}.",
                self.describe(),
                cut_middle(&wrong.to_string(), 120),
            ))),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Text => "a string that is not empty".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Whole(range) if *range.end() == UNLIMITED => {
                format!("a whole number from {}", range.start())
            }
            Self::Whole(range) => {
                format!("a whole number from {} to {}", range.start(), range.end())
            }
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::List(_, length) => {
                format!("a list of {} to {} items", length.start(), length.end())
            }
            Self::Record(fields) => {
                let names: Vec<_> = fields.iter().map(|field| field.name).collect();
                format!("an object with {}", names.join(", "))
            }
            Self::Any => "a value".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(given: Value) -> Result<Value, String> {
        let sort =
            vec![Parameter::text("column", "").required(), Parameter::flag("descending", "")];
        let parameters = [
            Parameter::list("names", Kind::Text, 1..=2, "").required(),
            Parameter::whole("limit", 1..=10, "").default(5),
            Parameter::list("sort", Kind::Record(sort), 0..=5, ""),
        ];
        let given = serde_json::from_value(given).unwrap();
        check(&parameters, given, "").map(Value::Object).map_err(|error| error.message)
    }

    #[test]
    fn fills_in_defaults_and_takes_a_lone_item_as_a_list() {
        assert_eq!(
            checked(json!({"names": "df", "limit": null, "sort": {"column": "a"}})),
            Ok(
                json!({"names": ["df"], "limit": 5, "sort": [{"column": "a", "descending": false}]})
            )
        );
        assert_eq!(checked(json!({"names": ["a"], "limit": 2.0})).unwrap()["limit"], json!(2));
    }

    #[test]
    fn names_the_argument_that_is_wrong() {
        let cases = [
            (json!({}), "`names` is missing. Give a list of 1 to 2 items."),
            (json!({"names": []}), "`names` must be a list of 1 to 2 items, not []."),
            (json!({"names": [1]}), "`names[0]` must be a string that is not empty, not 1."),
            (
                json!({"names": "a", "limit": 11}),
                "`limit` must be a whole number from 1 to 10, not 11.",
            ),
            (
                json!({"names": "a", "sort": [{}]}),
                "`sort[0].column` is missing. Give a string that is not empty.",
            ),
            (
                json!({"name": "a"}),
                "There is no argument `name`. Did you mean `names`? The arguments are: names, limit, sort.",
            ),
        ];
        for (given, message) in cases {
            assert_eq!(checked(given), Err(message.to_owned()));
        }
    }
}
