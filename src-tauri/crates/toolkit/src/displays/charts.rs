//! What a plotly or Vega chart shows, in a few lines, from its JSON.

use serde_json::{Deserializer, Value};

use super::{items, unquoted};
use crate::regex::regex;

const MOST_PARTS: usize = 20;
/// Up to so many values say more than their count does, as in a bar chart.
const FEW_VALUES: usize = 12;

/// The chart that a page's script draws.
pub fn in_script(code: &str) -> Option<String> {
    let plotly_call = code.match_indices("Plotly.newPlot(").find_map(|(at, call)| {
        let (_element, rest) = json_at(&code[at + call.len()..])?;
        let (data, rest) = json_at(rest)?;
        Some(plotly(&data, &json_at(rest)?.0))
    });
    plotly_call.or_else(|| vega_in(code).map(|spec| vega(&spec)))
}

/// The specification in HTML that Altair wrote.
pub fn vega_in(code: &str) -> Option<Value> {
    let starts = ["})(", "spec = "].into_iter().flat_map(|lead| code.match_indices(lead));
    let mut values = starts.filter_map(|(at, lead)| Some(json_at(&code[at + lead.len()..])?.0));
    values.find(|spec| spec["$schema"].as_str().is_some_and(|schema| schema.contains("/vega")))
}

/// One argument of a call, and what follows it.
fn json_at(code: &str) -> Option<(Value, &str)> {
    let code = code.trim_start().trim_start_matches(',');
    let mut values = Deserializer::from_str(code).into_iter();
    Some((values.next()?.ok()?, &code[values.byte_offset()..]))
}

pub fn plotly(data: &Value, layout: &Value) -> String {
    let mut lines = vec![heading("plotly", &layout["title"])];
    for (name, part) in layout.as_object().into_iter().flatten() {
        let label = title(&part["title"]);
        lines.extend((!label.is_empty()).then(|| format!("{name}: {label}")));
    }
    with_parts(lines, items(data).iter().map(trace).collect())
}

fn trace(trace: &Value) -> String {
    let mut words = vec![trace["type"].as_str().unwrap_or("scatter").to_owned()];
    words.extend(trace["mode"].as_str().map(str::to_owned));
    words.extend(trace["name"].as_str().filter(|it| !it.is_empty()).map(|it| format!("{it:?}")));
    let fields = ["x", "y", "z", "labels", "values", "lat", "lon"].into_iter();
    let fields = fields.filter_map(|name| Some(format!("{name} {}", values(&trace[name])?)));
    format!("{}: {}", words.join(" "), Vec::from_iter(fields).join(", "))
}

fn values(array: &Value) -> Option<String> {
    // NumPy's arrays come as base64, with a type such as `f8`.
    if let (Some(bytes), Some(dtype)) = (array["bdata"].as_str(), array["dtype"].as_str()) {
        let width: usize = dtype.trim_matches(char::is_alphabetic).parse().ok()?;
        let count = (bytes.trim_end_matches('=').len() * 3 / 4).checked_div(width)?;
        return Some(format!("{count} values"));
    }
    let all = array.as_array()?;
    let are_few = all.len() <= FEW_VALUES && !all.iter().any(Value::is_array);
    Some(if are_few { array.to_string() } else { format!("{} values", all.len()) })
}

pub fn vega(spec: &Value) -> String {
    let mut lines = vec![heading("Vega", &spec["title"])];
    let tables = spec["datasets"].as_object().into_iter().flatten().map(|(_, rows)| rows);
    let tables = tables.chain([&spec["data"]["values"]]).filter_map(Value::as_array);
    lines.extend(tables.map(|rows| format!("data: {} rows", rows.len())));
    let mut parts = Vec::new();
    marks(spec, &mut parts);
    with_parts(lines, parts)
}

fn marks(spec: &Value, parts: &mut Vec<String>) {
    if let Some(mark) = spec["mark"].as_str().or(spec["mark"]["type"].as_str()) {
        let channels = spec["encoding"].as_object().into_iter().flatten();
        let channels = channels.filter_map(|(channel, how)| {
            let field = unquoted(&how["field"]);
            match how["aggregate"].as_str() {
                Some(aggregate) => Some(format!("{channel} {aggregate}({field})")),
                None => (!field.is_empty()).then(|| format!("{channel} {field}")),
            }
        });
        parts.push(format!("{mark}: {}", Vec::from_iter(channels).join(", ")));
    }
    let views = ["layer", "concat", "hconcat", "vconcat"].map(|key| items(&spec[key]));
    views.into_iter().flatten().chain(spec.get("spec")).for_each(|view| marks(view, parts));
}

fn heading(library: &str, label: &Value) -> String {
    match title(label).as_str() {
        "" => format!("{library} chart"),
        label => format!("{library} chart: {label}"),
    }
}

fn title(title: &Value) -> String {
    let text = if title.is_object() { &title["text"] } else { title };
    regex!("</?[a-z]+ ?/?>").replace_all(&unquoted(text), " ").trim().to_owned()
}

fn with_parts(mut lines: Vec<String>, parts: Vec<String>) -> String {
    let more = parts.len().saturating_sub(MOST_PARTS);
    lines.extend(parts.into_iter().take(MOST_PARTS));
    lines.extend((more > 0).then(|| format!("[and {more} more]")));
    lines.join("\n")
}
