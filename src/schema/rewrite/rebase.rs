//! Moves a schema away from the root of its document, so that its references still mean what they did.

use super::rewritten::Rewritten;
use crate::{
    json::{Node, Object, Text},
    schema::resolve::draft::subschemas,
};

/// They stay at the root, so references into them stay as they are.
pub const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// Copies a schema whose root now stands at the pointer `home`.
pub fn rebase(schema: Node, home: &str, out: &mut Object) {
    if has_own_base(schema) {
        return out.copy_except(schema, &[]);
    }
    schema.children().for_each(|keyword| rebase_keyword(keyword, home, out));
}

/// Likewise for one keyword.
pub fn rebase_keyword(keyword: Node, home: &str, out: &mut Object) {
    match moved_pointer(keyword) {
        Some(pointer) => out.field("$ref", Text::plain(format!("#{home}{pointer}"))),
        None => out.entry(&keyword.key_text(), Rewritten::keyword(keyword, &|inner, out| rebase(inner, home, out))),
    }
}

/// References inside a schema with an `$id` are relative to it, wherever it stands.
pub fn has_own_base(schema: Node) -> bool {
    schema.text_at("$id").is_some_and(|id| !id.is_empty() && !id.as_escaped().starts_with('#'))
}

/// Adds every `$ref` that is relative to this schema's root. It recurses no deeper than the document is nested.
pub fn gather_references<'a>(schema: Node<'a>, references: &mut Vec<Node<'a>>) {
    references.extend(schema.get("$ref").filter(|reference| reference.is_string()));
    let inner = schema.children().flat_map(subschemas);
    inner.filter(|inner| !has_own_base(*inner)).for_each(|inner| gather_references(inner, references));
}

/// The pointer of a `$ref` whose target moves with the schema.
pub fn moved_pointer(keyword: Node) -> Option<String> {
    let reference = keyword.as_text().filter(|_| keyword.key() == "$ref")?.decode();
    let pointer = reference.strip_prefix('#').filter(|pointer| pointer.is_empty() || pointer.starts_with('/'))?;
    let is_definition = pointer.split('/').nth(1).is_some_and(|first| DEFINITIONS.contains(&first));
    (!is_definition).then(|| pointer.into())
}
