//! Puts a schema under the only property of an object, since a tool's input can be nothing else.

use super::{form::ONLY_PROPERTY, rewritten::Rewritten};
use crate::{
    json::{Json, Node, Object, Text},
    schema::resolve::draft::subschemas,
};

/// They are copied to the new root, so references into them stay as they are.
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// A schema for `{"input": …}`, in which every reference means what it did.
pub fn wrapped(schema: Node) -> Json<'static> {
    let rebased = has_moved_references(schema).then(|| Json::object(|out| rebase(schema, out)));
    Json::object(|wrapper| {
        wrapper.field("type", "object");
        wrapper.object("properties", |properties| {
            properties.field(ONLY_PROPERTY, rebased.as_ref().unwrap_or(&schema.into()));
        });
        wrapper.array("required", |keys| keys.item(ONLY_PROPERTY));
        for definitions in DEFINITIONS.into_iter().filter_map(|key| schema.get(key)) {
            match rebased {
                Some(_) => wrapper.entry(&definitions.key_text(), Rewritten::keyword(definitions, rebase)),
                None => wrapper.copy(definitions),
            }
        }
    })
}

fn has_moved_references(schema: Node) -> bool {
    let is_affected = |keyword| moved(keyword).is_some() || subschemas(keyword).any(has_moved_references);
    !has_own_base(schema) && schema.children().any(is_affected)
}

fn rebase(schema: Node, out: &mut Object) {
    if has_own_base(schema) {
        return out.copy_except(schema, &[]);
    }
    for keyword in schema.children() {
        match moved(keyword) {
            Some(reference) => out.field("$ref", reference),
            None => out.entry(&keyword.key_text(), Rewritten::keyword(keyword, rebase)),
        }
    }
}

/// References inside a schema with an `$id` are relative to it, wherever it stands.
fn has_own_base(schema: Node) -> bool {
    schema.text_at("$id").is_some_and(|id| !id.is_empty() && !id.as_escaped().starts_with('#'))
}

/// The new value of a `$ref` whose target moves with the schema.
fn moved(keyword: Node) -> Option<Text<'static>> {
    let reference = keyword.as_text().filter(|_| keyword.key() == "$ref")?.decode();
    let pointer = reference.strip_prefix('#').filter(|pointer| pointer.is_empty() || pointer.starts_with('/'))?;
    let is_definition = pointer.split('/').nth(1).is_some_and(|first| DEFINITIONS.contains(&first));
    (!is_definition).then(|| Text::plain(format!("#/properties/{ONLY_PROPERTY}{pointer}")))
}
