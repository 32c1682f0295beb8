//! Makes a result fit its budget and stay valid JSON.
//!
//! Sizes are bytes of compact JSON, so a result in any script is also within a client's byte limit.

use serde::Serialize;
use serde_json::Value;

use crate::text::cut_middle;

/// Short texts, such as ids and statuses, are never cut.
const SHORTEST_CUT: usize = 64;
/// A list keeps one item for each so many bytes that a text may keep.
const BYTES_PER_ITEM: usize = 16;

pub fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Renders with the largest allowance, from 0 to `budget`, that fits. The renderer decides what an
/// allowance buys; given to each text alike, it leaves short ones whole and cuts long ones evenly.
pub fn fit<T: Serialize>(budget: usize, mut render: impl FnMut(usize) -> T) -> T {
    let whole = render(budget);
    if size(&whole) <= budget {
        return whole;
    }
    let (mut fits, mut too_large) = (0, budget);
    while too_large - fits > 1 {
        let middle = fits.midpoint(too_large);
        if size(&render(middle)) <= budget {
            fits = middle;
        } else {
            too_large = middle;
        }
    }
    render(fits)
}

/// For a body of any shape: cuts its long texts and lists, and sets `truncated`.
pub fn fit_any(body: Value, budget: usize) -> Value {
    let Some(fields) = body.as_object().filter(|_| size(&body) > budget) else { return body };
    fit(budget, |allowance| {
        let mut cut: Value =
            fields.iter().map(|(key, value)| (key.clone(), shorten(value, allowance))).collect();
        cut["truncated"] = true.into();
        cut
    })
}

fn shorten(value: &Value, allowance: usize) -> Value {
    let max_items = allowance / BYTES_PER_ITEM;
    match value {
        Value::String(text) => cut_middle(text, allowance.max(SHORTEST_CUT)).into(),
        Value::Array(items) => {
            items.iter().take(max_items).map(|item| shorten(item, allowance)).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .take(allowance / 4)
            .map(|(key, value)| (key.clone(), shorten(value, allowance)))
            .collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            "[a\"\n😀]{0,900}".prop_map(Value::from),
            any::<i64>().prop_map(Value::from)
        ];
        leaf.prop_recursive(3, 60, 12, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..12).prop_map(Value::from),
                prop::collection::vec(("[a-z]{1,30}", inner), 0..12).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn any_body_fits_and_says_if_it_was_cut(value in any_json(), budget in 900..4000usize) {
            let body = json!({"status": "success", "result": value});
            let fitted = fit_any(body.clone(), budget);
            prop_assert!(size(&fitted) <= budget);
            prop_assert_eq!(&fitted["status"], "success");
            prop_assert_eq!(fitted != body, size(&body) > budget);
            prop_assert_eq!(fitted != body, fitted["truncated"] == true);
        }
    }
}
