//! Checks that a value has a schema's shape: its types, listed values, properties and items. Bounds are not checked.

use super::Walk;
use crate::{
    json::{Document, Node},
    limits,
};

/// Bytes that one check may read. Past that, the value is taken not to fit.
const ALLOWANCE: usize = 64 << 20;

pub fn fits(value: Node, schema: &str) -> bool {
    Document::parse(schema).is_ok_and(|schema| {
        let mut walk = Walk::with_allowance(schema.root(), ALLOWANCE);
        fits_at(&mut walk, value, schema.root(), 0) && !walk.is_spent()
    })
}

fn fits_at<'a>(walk: &mut Walk<'a>, value: Node<'a>, schema: Node<'a>, depth: usize) -> bool {
    let parts = walk.parts(schema).filter(|_| depth < limits::NESTING);
    parts.is_some_and(|parts| parts.into_iter().all(|part| fits_part(walk, value, part, depth + 1)))
}

fn fits_part<'a>(walk: &mut Walk<'a>, value: Node<'a>, schema: Node<'a>, depth: usize) -> bool {
    let rule = |name| schema.get(name);
    let fits_member = |walk: &mut Walk<'a>, member: Node<'a>, listed: Option<Node<'a>>, others: Option<Node<'a>>| {
        let property = listed.and_then(|listed| walk.look_up(listed, &member.key()));
        property.or(others).is_none_or(|property| fits_at(walk, member, property, depth)) && !walk.is_spent()
    };
    let (listed, others) =
        (rule("properties"), rule("additionalProperties").filter(|_| rule("patternProperties").is_none()));
    let mut required = rule("required").filter(|_| value.is_object()).into_iter().flat_map(Node::children);
    let mut unions = [rule("anyOf"), rule("oneOf")].into_iter().flatten();
    walk.spend(schema.raw().len() + value.raw().len()).is_some()
        && schema.raw() != "false"
        && rule("type").is_none_or(|names| names.one_or_many().any(|name| has_type(value, name)))
        && schema.member("const").is_none_or(|only| equal(value, only))
        && rule("enum").is_none_or(|values| values.children().any(|listed| equal(value, listed)))
        && required.all(|name| name.string().is_ok_and(|name| walk.look_up(value, &name).is_some()))
        && unions.all(|branches| branches.children().any(|branch| fits_at(walk, value, branch, depth)))
        && value.except(&[]).all(|member| fits_member(walk, member, listed, others))
        && rule("items")
            .filter(|items| value.is_array() && !items.is_array())
            .is_none_or(|items| value.children().all(|item| fits_at(walk, item, items, depth)))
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
