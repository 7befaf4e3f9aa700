//! OpenAPI's `nullable: true`, which the upstream does not read. It allows null whatever stands beside it.

use super::walk::is_nullable;
use crate::{json::Node, schema::resolve::types::Type};

/// Whether `nullable` may let null through all of `parts`. The first is the schema that the others are parts of.
pub fn may_add_null(parts: &[Node]) -> bool {
    let Some((&outer, inner)) = parts.split_first() else { return false };
    is_nullable(outer) || (inner.iter().any(|part| is_nullable(*part)) && outer.get("type").is_none_or(names_null))
}

/// Whether a branch of a union plainly takes null.
pub fn takes_null(branch: Node) -> bool {
    let has_only_a_type =
        ["enum", "const", "anyOf", "oneOf", "allOf", "$ref"].iter().all(|key| branch.get(key).is_none());
    is_nullable(branch) || (has_only_a_type && branch.get("type").is_some_and(names_null))
}

fn names_null(names: Node) -> bool {
    names.one_or_many().any(|name| Type::named(name) == Some(Type::Null))
}
