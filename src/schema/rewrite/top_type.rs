//! Whether the values of a schema are objects, which is all that a tool's input can be.

use super::{
    nullable::may_add_null,
    type_names::meant_by,
    walk::{Walk, keywords, unions},
};
use crate::{json::Node, limits, schema::resolve::types::Type};

/// Which values a schema takes, as far as it says so plainly.
#[derive(Clone, Copy, PartialEq)]
enum TopType {
    /// It names no type, so an object is what the client has in mind.
    Unstated,
    Object,
    ObjectOrOther,
    Other,
}

/// Whether a schema says that it takes something other than an object.
pub fn takes_other_than_objects<'a>(schema: Node<'a>, walk: &mut Walk<'a, '_>) -> bool {
    TopType::of(schema, walk, 0).takes_other()
}

impl TopType {
    fn takes_other(self) -> bool {
        matches!(self, Self::ObjectOrOther | Self::Other)
    }

    fn of<'a>(schema: Node<'a>, walk: &mut Walk<'a, '_>, depth: usize) -> Self {
        let Some(parts) = walk.parts(schema).ok().filter(|_| depth < limits::SCHEMA_DEPTH) else {
            return Self::Unstated;
        };
        if !may_be_object(&parts) {
            return Self::Other;
        }
        // For each rule on the type, whether it lets something else through.
        let mut takes_other: Vec<_> = keywords(&parts, "type")
            .map(|names| !names.one_or_many().all(may_name_object))
            .chain(keywords(&parts, "enum").map(|values| !values.children().all(Node::is_object)))
            .collect();
        for union in unions(&parts) {
            let branches: Vec<_> = union.children().map(|branch| Self::of(branch, walk, depth + 1)).collect();
            if branches.iter().all(|branch| *branch == Self::Other) {
                return Self::Other;
            }
            if branches.iter().any(|branch| branch.takes_other()) {
                takes_other.push(true);
            } else if !branches.contains(&Self::Unstated) {
                takes_other.push(false);
            }
        }
        if may_add_null(&parts) {
            return Self::ObjectOrOther;
        }
        match takes_other.into_iter().min() {
            None => Self::Unstated,
            Some(false) => Self::Object,
            Some(true) => Self::ObjectOrOther,
        }
    }
}

/// False only if the parts' own keywords plainly take no object.
pub fn may_be_object(parts: &[Node]) -> bool {
    parts.iter().all(|part| part.raw() != "false" && part.member("const").is_none_or(Node::is_object))
        && keywords(parts, "type").all(|names| names.one_or_many().any(may_name_object))
        && keywords(parts, "enum").all(|values| values.children().any(Node::is_object))
}

fn may_name_object(name: Node) -> bool {
    meant_by(name).is_none_or(|named| named == Type::Object)
}
