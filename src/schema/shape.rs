//! Checks that a value has a schema's shape: its types, listed values, properties and items. Bounds are not checked.

use super::Walk;
use crate::{json::Node, limits};

pub fn fits<'a>(value: Node<'a>, schema: Node<'a>) -> bool {
    let mut walk = Walk::new(schema, schema.raw().len() + value.raw().len());
    fits_at(&mut walk, value, schema, 0) && !walk.is_spent()
}

fn fits_at<'a>(walk: &mut Walk<'a>, value: Node<'a>, schema: Node<'a>, depth: usize) -> bool {
    let parts = walk.parts(schema).filter(|_| depth < limits::NESTING);
    parts.is_some_and(|parts| parts.into_iter().all(|part| fits_part(walk, value, part, depth + 1)))
}

fn fits_part<'a>(walk: &mut Walk<'a>, value: Node<'a>, schema: Node<'a>, depth: usize) -> bool {
    schema.raw() != "false"
        && schema.except(&[]).all(|rule| match &*rule.key() {
            "type" => rule.one_or_many().any(|name| walk.spend(1).is_some() && has_type(value, name)),
            "const" => equal(value, rule),
            "enum" => rule.children().any(|listed| walk.spend(1).is_some() && equal(value, listed)),
            "anyOf" | "oneOf" => rule.children().any(|branch| fits_at(walk, value, branch, depth)),
            "items" if value.is_array() && !rule.is_array() => {
                value.children().all(|item| fits_at(walk, item, rule, depth))
            }
            "required" if value.is_object() => {
                rule.children().all(|name| name.string().is_ok_and(|name| walk.look_up(value, &name).is_some()))
            }
            "properties" => value.except(&[]).all(|member| {
                walk.look_up(rule, &member.key()).is_none_or(|property| fits_at(walk, member, property, depth))
                    && !walk.is_spent()
            }),
            "additionalProperties" if schema.get("patternProperties").is_none() => {
                let properties = schema.get("properties");
                value.except(&[]).all(|member| {
                    let is_listed = properties.and_then(|listed| walk.look_up(listed, &member.key())).is_some();
                    is_listed || fits_at(walk, member, rule, depth)
                })
            }
            _ => true,
        })
}

fn has_type(value: Node, name: Node) -> bool {
    match name.raw().trim_matches('"') {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => matches!(value.raw(), "true" | "false"),
        "null" => value.is_null(),
        "integer" => value.as_number().is_some_and(|number| number.fract() == 0.0),
        "number" => value.as_number().is_some(),
        _ => true,
    }
}

fn equal(left: Node, right: Node) -> bool {
    let read = |node: Node| serde_json::from_str::<serde_json::Value>(node.raw()).ok();
    left.raw() == right.raw()
        || match (left.as_text(), right.as_text()) {
            (Some(left), Some(right)) => left.decode() == right.decode(),
            (None, None) if left.as_number().is_some() => left.as_number() == right.as_number(),
            (None, None) => read(left).is_some_and(|left| Some(left) == read(right)),
            _ => false,
        }
}
