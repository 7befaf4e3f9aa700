//! The ways in which a schema asks for keys that its own `properties` lack. Closing such an object would lose them.

use super::walk::{Obstacle, Walk, unions};
use crate::{json::Node, schema::resolve::members::address};
use std::{borrow::Cow, collections::BTreeSet};

/// Property keys.
pub type Keys<'a> = BTreeSet<Cow<'a, str>>;

/// What it costs to put a key into a set.
pub const STEPS_PER_KEY: usize = 32;

const DEPENDENCIES: [&str; 3] = ["dependentSchemas", "dependentRequired", "dependencies"];

/// Whether a schema is a map, or may be: it provides for keys that it does not name.
pub fn invites_keys(schema: Node) -> bool {
    let is_open = |keyword| schema.get(keyword).is_some_and(|others| others.raw() != "false");
    let others = ["patternProperties", "propertyNames", "$dynamicRef", "$recursiveRef"];
    is_open("additionalProperties") || is_open("unevaluatedProperties") || others.into_iter().any(is_open)
}

/// Whether a schema forbids every key that its `properties` lack.
pub fn is_closed(schema: Node) -> bool {
    schema.get("additionalProperties").is_some_and(|others| others.raw() == "false")
        && schema.get("patternProperties").is_none()
}

/// Whether a schema wants more keys than there are declared.
pub fn wants_more_than(declared: usize, schema: Node) -> bool {
    schema.get("minProperties").and_then(Node::as_number).is_some_and(|least| least > declared as f64)
}

/// The members of a schema's own `properties`.
pub fn properties(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    schema.get("properties").into_iter().flat_map(|properties| properties.except(&[]))
}

/// The keys that a schema itself declares, requires, or makes depend on one another.
pub fn named_keys(schema: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let required = schema.get("required").into_iter().chain(dependencies(schema)).flat_map(Node::one_or_many);
    let declared = properties(schema).chain(dependencies(schema)).map(Node::key);
    declared.chain(required.filter_map(Node::as_text).map(|key| key.decode()))
}

fn dependencies(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    DEPENDENCIES.into_iter().filter_map(move |keyword| schema.get(keyword)).flat_map(|rules| rules.except(&[]))
}

/// The schemas directly under this one that apply to the same value on a condition.
pub fn conditionals(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let branches = ["if", "then", "else", "extends"].into_iter().filter_map(move |keyword| schema.get(keyword));
    branches.flat_map(Node::one_or_many).chain(dependencies(schema)).filter(|inner| inner.is_object())
}

/// Every schema that may apply to a value to which one of `pending` does: their parts, branches and conditionals.
pub fn reachable<'a>(mut pending: Vec<Node<'a>>, walk: &mut Walk<'a, '_>) -> Result<Vec<Node<'a>>, Obstacle<'a>> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(schema) = pending.pop() {
        for part in walk.parts(schema)?.into_iter().filter(|part| seen.insert(address(*part))) {
            walk.allowance.spend(STEPS_PER_KEY * (1 + named_keys(part).count()));
            pending.extend(conditionals(part).chain(unions(&[part]).flat_map(Node::children)));
            found.push(part);
        }
    }
    Ok(found)
}
