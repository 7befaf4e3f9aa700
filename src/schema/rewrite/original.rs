//! Keeps a schema's original top under `$defs`, for the references whose targets flattening would take away.

use super::{
    rebase::{DEFINITIONS, gather_references, moved_pointer, rebase, rebase_keyword},
    top_type::takes_other_than_objects,
    walk::Walk,
};
use crate::{
    json::{Document, Json, Node, Text},
    schema::{Allowance, resolve::references::References},
    sets::set_of,
};

/// Whether a reference in `schema` has lost its target in `flat`.
pub fn has_lost_targets(schema: Node, flat: &Json, allowance: &mut Allowance) -> bool {
    let mut references = Vec::new();
    gather_references(schema, &mut references);
    references.retain(|reference| !reference.raw().starts_with("\"#/") || moved_pointer(*reference).is_some());
    if references.is_empty() {
        return false;
    }
    // The new top takes only objects.
    if references.iter().any(|reference| reference.raw() == "\"#\"")
        && takes_other_than_objects(schema, &mut Walk::new(schema, allowance))
    {
        return true;
    }
    let Ok(flat) = Document::parse(flat.as_str()) else { return false };
    let (mut before, mut after) = (References::new(schema), References::new(flat.root()));
    references.into_iter().any(|reference| {
        allowance.is_spent()
            || (after.follow(reference, allowance).is_none() && before.follow(reference, allowance).is_some())
    })
}

/// The same schema with a copy of its top among its definitions, and every pointer leading into the copy.
pub fn with_copy_of_top(schema: Node) -> Json<'static> {
    let definitions = || schema.get("$defs").into_iter().flat_map(|definitions| definitions.except(&[]));
    let taken = set_of(definitions().map(Node::key));
    let mut names = (1..=taken.len() + 1).map(|number| format!("arguments{number}"));
    let name = names.find(|name| !taken.contains(name.as_str())).unwrap_or_default();
    let home = format!("/$defs/{name}");
    let only_at_root = [DEFINITIONS, ["$id", "$schema"]].concat();
    Json::object(|top| {
        schema.except(&["$defs"]).for_each(|keyword| rebase_keyword(keyword, &home, top));
        top.object("$defs", |all| {
            for definition in definitions() {
                if definition.is_object() {
                    all.object_entry(&definition.key_text(), |out| rebase(definition, &home, out));
                } else {
                    all.copy(definition);
                }
            }
            all.object_entry(&Text::plain(&*name), |copy| {
                schema.except(&only_at_root).for_each(|keyword| rebase_keyword(keyword, &home, copy));
            });
        });
    })
}
