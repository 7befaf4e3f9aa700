//! Puts a schema under the only property of an object, since a tool's input can be nothing else.

use super::{
    form::ONLY_PROPERTY,
    rebase::{DEFINITIONS, gather_references, has_own_base, moved_pointer, rebase, rebase_keyword},
};
use crate::json::{Json, Node};

/// A schema for `{"input": …}`, in which every reference means what it did.
pub fn wrapped(schema: Node) -> Json<'static> {
    let home = format!("/properties/{ONLY_PROPERTY}");
    let rebased = has_moved_references(schema).then(|| Json::object(|out| rebase(schema, &home, out)));
    Json::object(|wrapper| {
        wrapper.field("type", "object");
        wrapper.object("properties", |properties| {
            properties.field(ONLY_PROPERTY, rebased.as_ref().unwrap_or(&schema.into()));
        });
        wrapper.array("required", |keys| keys.item(ONLY_PROPERTY));
        for definitions in DEFINITIONS.into_iter().filter_map(|key| schema.get(key)) {
            match rebased {
                Some(_) => rebase_keyword(definitions, &home, wrapper),
                None => wrapper.copy(definitions),
            }
        }
    })
}

fn has_moved_references(schema: Node) -> bool {
    let mut references = Vec::new();
    gather_references(schema, &mut references);
    !has_own_base(schema) && references.into_iter().any(|reference| moved_pointer(reference).is_some())
}
