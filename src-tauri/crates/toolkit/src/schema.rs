//! The JSON Schema of a tool's argument type: flat for the listing, and as a check with messages
//! that name the argument and what it takes.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use session::{Error, Result, did_you_mean};

use crate::text::cut_middle;

/// A number for `#[serde(default = "default::<50>")]`.
pub fn default<const N: usize>() -> usize {
    N
}

/// A string must not be empty, unless it has `length(min = 0)`.
pub struct Schema(Value);

impl Schema {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
        Self(settings.into_generator().into_root_schema_for::<T>().into())
    }

    /// With the optional arguments of `T` after its own.
    pub(crate) fn and<T: JsonSchema>(mut self) -> Self {
        for (name, property) in properties(&Self::of::<T>().0) {
            self.0["properties"][name] = property.clone();
        }
        self
    }

    pub fn remove(&mut self, argument: &str) {
        self.0["properties"].as_object_mut().map(|all| all.shift_remove(argument));
    }

    pub fn tool(&self, name: &'static str) -> rmcp::model::Tool {
        let mut tool = rmcp::model::Tool::new(name, description(&self.0), flatten(&self.0));
        tool.title = self.0["title"].as_str().map(str::to_owned);
        tool
    }

    /// Gives the arguments as serde can read them: without nulls, and a lone item as a list.
    pub fn check(&self, given: Map<String, Value>) -> Result<Value> {
        check_object(&self.0, given, "")
    }
}

/// Plain types only: not every client follows `anyOf` or a list of types.
fn flatten(schema: &Value) -> Map<String, Value> {
    let mut flat = Map::from_iter(type_of(schema).map(|name| ("type".to_owned(), name.into())));
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let value = match keyword.as_str() {
            "minimum" | "maximum" | "required" | "additionalProperties" => value.clone(),
            "enum" => choices(schema).into(),
            "items" => flatten(value).into(),
            "properties" => properties(schema).map(|(name, it)| (name, described(it))).collect(),
            _ => continue,
        };
        flat.insert(keyword.clone(), value);
    }
    flat
}

/// Codex drops `minimum`, `maximum` and `default`, so the description says them.
fn described(schema: &Value) -> Map<String, Value> {
    let mut text = description(schema);
    for (low, high) in [("minimum", "maximum"), ("minItems", "maxItems")] {
        if let (Some(low), Some(high)) = (schema.get(low), schema.get(high)) {
            text += &format!(" {low} to {high}.");
        }
    }
    if let Some(default) = schema["default"].as_u64() {
        text += &format!(" Default {default}.");
    }
    let mut flat = flatten(schema);
    flat.extend((!text.is_empty()).then(|| ("description".to_owned(), text.trim().into())));
    flat
}

fn check_object(schema: &Value, mut given: Map<String, Value>, prefix: &str) -> Result<Value> {
    let names = || properties(schema).map(|(name, _)| name);
    if let Some(unknown) = given.keys().find(|key| !names().any(|name| name == *key)) {
        let unknown = cut_middle(unknown, 80);
        return Err(Error::invalid_argument(format!(
            "There is no argument `{prefix}{unknown}`.{} The arguments are: {}.",
            did_you_mean(&unknown, names()),
            Vec::from_iter(names()).join(", "),
        )));
    }
    let mut checked = json!({});
    for (name, property) in properties(schema) {
        match given.remove(name).filter(|value| !value.is_null()) {
            Some(value) => checked[name] = check(property, value, &format!("{prefix}{name}"))?,
            None if schema["required"].as_array().into_iter().flatten().any(|it| it == name) => {
                let message = format!("`{prefix}{name}` is missing. Give {}.", expected(property));
                return Err(Error::invalid_argument(message));
            }
            None => {}
        }
    }
    Ok(checked)
}

fn check(schema: &Value, value: Value, place: &str) -> Result<Value> {
    let is_within = |low, high, number: u64| {
        (schema[low].as_u64().unwrap_or(0)..=schema[high].as_u64().unwrap_or(u64::MAX))
            .contains(&number)
    };
    let accepts = |text: &str| match choices(schema).as_slice() {
        [] => !text.is_empty() || schema["minLength"] == 0,
        choices => choices.contains(&text),
    };
    // To JSON Schema, 1000.0 is an integer. Past 2^53 a number is not exact.
    let whole = value.as_f64().filter(|n| n.fract() == 0.0 && (0.0..=2f64.powi(53)).contains(n));
    let whole = whole.map(|n| n as u64).filter(|n| is_within("minimum", "maximum", *n));
    match (type_of(schema), value) {
        (None, value)
        | (Some("boolean"), value @ Value::Bool(_))
        | (Some("number"), value @ Value::Number(_)) => Ok(value),
        (Some("string"), Value::String(text)) if accepts(&text) => Ok(text.into()),
        (Some("integer"), _) if whole.is_some() => Ok(whole.into()),
        (Some("object"), Value::Object(given)) => check_object(schema, given, &format!("{place}.")),
        (Some("array"), Value::Array(items))
            if is_within("minItems", "maxItems", items.len() as u64) =>
        {
            let items = items.into_iter().enumerate();
            items.map(|(n, item)| check(&schema["items"], item, &format!("{place}[{n}]"))).collect()
        }
        (Some("array"), lone) if !lone.is_array() => {
            Ok(json!([check(&schema["items"], lone, place)?]))
        }
        (_, wrong) => Err(Error::invalid_argument(format!(
            "`{place}` must be {}, not {}.",
            expected(schema),
            cut_middle(&wrong.to_string(), 120),
        ))),
    }
}

/// `#[schemars(extend("expected" = "…"))]` gives other words.
fn expected(schema: &Value) -> String {
    let range = |low, high| {
        let high = schema.get(high).map(|high| format!(" to {high}")).unwrap_or_default();
        format!("{}{high}", schema[low].as_u64().unwrap_or(0))
    };
    match (type_of(schema), schema["expected"].as_str()) {
        (_, Some(words)) => words.to_owned(),
        _ if schema.get("enum").is_some() => format!("one of {}", choices(schema).join(", ")),
        (Some("string"), _) if schema["minLength"] == 0 => "a string".to_owned(),
        (Some("string"), _) => "a string that is not empty".to_owned(),
        (Some("boolean"), _) => "true or false".to_owned(),
        (Some("number"), _) => "a number".to_owned(),
        (Some("integer"), _) => format!("a whole number from {}", range("minimum", "maximum")),
        (Some("array"), _) => format!("a list of {} items", range("minItems", "maxItems")),
        _ => {
            let names = Vec::from_iter(properties(schema).map(|(name, _)| name));
            format!("an object with {}", names.join(", "))
        }
    }
}

/// An `Option` lists its own type first, then null.
fn type_of(schema: &Value) -> Option<&str> {
    schema["type"].as_str().or(schema["type"][0].as_str())
}

fn choices(schema: &Value) -> Vec<&str> {
    schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, it)| (name.as_str(), it))
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only the schema is used")]
    struct Query {
        #[schemars(length(min = 1, max = 2))]
        names: Vec<String>,
        #[schemars(range(min = 1, max = 10))]
        limit: Option<u64>,
        #[serde(default)]
        sort: Vec<Sort>,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only the schema is used")]
    struct Sort {
        column: String,
    }

    fn checked(given: Value) -> Result<Value, String> {
        let given = serde_json::from_value(given).unwrap();
        Schema::of::<Query>().check(given).map_err(|error| error.message)
    }

    #[test]
    fn drops_nulls_and_takes_a_lone_item_as_a_list() {
        assert_eq!(
            checked(json!({"names": "df", "limit": null, "sort": {"column": "a"}})),
            Ok(json!({"names": ["df"], "sort": [{"column": "a"}]}))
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
