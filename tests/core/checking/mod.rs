//! What counts as valid under a schema, what is mended, and what the model is told.

mod faults;
mod mending;
mod patterns;
mod rules;
mod work;

use serde_json::{Map, Value, json};
use toolgate::schema::{Checked, Coverage, Strictness, Validator};

#[derive(Debug, PartialEq)]
enum Outcome {
    Valid,
    Mended(String),
    Invalid(Vec<String>),
}
use Outcome::*;

/// Also says whether the allowance ran out.
fn judge_within(value: &str, schema: &str) -> (Outcome, bool) {
    let checked = check(value, schema, Strictness::Strict);
    (outcome(&checked), checked.coverage == Coverage::Unfinished)
}

fn check(value: &str, schema: &str, strictness: Strictness) -> Checked {
    Validator::for_input(schema.len()).check(value, schema, strictness)
}

fn outcome(checked: &Checked) -> Outcome {
    match &checked.mended {
        Some(json) => Mended(json.as_str().into()),
        None if checked.faults.is_empty() => Valid,
        None => Invalid(checked.faults.iter().map(ToString::to_string).collect()),
    }
}

fn judge(value: &str, schema: &str) -> Outcome {
    let (outcome, is_spent) = judge_within(value, schema);
    assert!(!is_spent, "the allowance ran out");
    outcome
}

fn invalid(fault: &str) -> Outcome {
    Invalid(vec![fault.into()])
}

/// A schema, and JSON arrays of the values that it takes and of those that it refuses. They are text, so that each
/// number and escape keeps its spelling.
fn assert_rules(rows: &[(&str, &str, &str)]) {
    let items = |list: &str| -> Vec<String> {
        let items: Vec<&serde_json::value::RawValue> = serde_json::from_str(list).unwrap();
        items.iter().map(|item| item.get().into()).collect()
    };
    for (schema, taken, refused) in rows {
        serde_json::from_str::<&serde_json::value::RawValue>(schema).unwrap();
        for value in items(taken) {
            assert_eq!(judge(&value, schema), Valid, "{value} under {schema}");
        }
        for value in items(refused) {
            assert!(matches!(judge(&value, schema), Invalid(_)), "{value} under {schema}");
        }
    }
}
