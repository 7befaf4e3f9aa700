//! A tool's arguments in a line of prose.
//!
//! The schema itself is in `tools` already. Pasted into a prompt, a small model echoes it instead of filling it in.

use crate::{failure::excerpt, json::Node};

/// The most arguments of one tool that are named.
const MOST_ARGUMENTS: usize = 40;

/// Such as `Its required arguments are: city (string), unit (one of "c", "f").`
pub fn describe(schema: Node) -> String {
    let properties = schema.get("properties");
    let required = schema.get("required").into_iter().flat_map(Node::children).filter_map(|key| key.string().ok());
    let required: Vec<_> =
        required.take(MOST_ARGUMENTS).map(|key| argument(&key, properties.and_then(|all| all.get(&key)))).collect();
    if !required.is_empty() {
        return format!("Its required arguments are: {}.", required.join(", "));
    }
    let optional = properties.into_iter().flat_map(|all| all.except(&[])).take(MOST_ARGUMENTS);
    let optional: Vec<_> = optional.map(|property| argument(&property.key(), Some(property))).collect();
    if optional.is_empty() {
        "It requires no arguments.".into()
    } else {
        format!("Its arguments are: {}.", optional.join(", "))
    }
}

fn argument(key: &str, schema: Option<Node>) -> String {
    let listed = |keyword, separator| {
        let values = schema?.get(keyword)?.one_or_many().take(MOST_ARGUMENTS);
        Some(values.map(|value| excerpt(value.raw())).collect::<Vec<_>>().join(separator))
    };
    match (listed("enum", ", "), listed("type", " or ")) {
        (Some(values), _) => format!("{} (one of {values})", excerpt(key)),
        (None, Some(types)) => format!("{} ({})", excerpt(key), types.replace('"', "")),
        (None, None) => excerpt(key).into(),
    }
}
