//! Respells a schema in draft 2020-12. The upstream refuses a whole request over one tool that is not valid in it, and
//! tools from MCP servers, OpenAPI files and Gemini's SDKs often are not.
//!
//! Spellings that 2020-12 tolerates, such as `definitions`, `dependencies` and `nullable`, are left alone, and a schema
//! that has no others is not touched at all.

use super::{outdated::Outdated, rewritten::Rewritten, type_names::meant_by};
use crate::{
    json::{Json, Node, Object, Text},
    schema::resolve::{draft::Holds, types::Type},
};
use std::collections::BTreeSet;

/// The schema in draft 2020-12, with the same meaning.
pub fn modernised(schema: Node) -> Json<'static> {
    Json::object(|out| modernise(schema, out))
}

fn modernise(schema: Node, out: &mut Object) {
    let is_set = |flag| schema.get(flag).is_some_and(|flag| flag.raw() == "true");
    let lower_bound = if is_set("exclusiveMinimum") { "exclusiveMinimum" } else { "minimum" };
    let upper_bound = if is_set("exclusiveMaximum") { "exclusiveMaximum" } else { "maximum" };
    let is_tuple = schema.get("items").is_some_and(Node::is_array);
    let required = required_with_flags(schema);
    for keyword in schema.children() {
        let key = keyword.key();
        let value = Rewritten::keyword(keyword, &modernise);
        match (Outdated::of(&key, keyword), &*key) {
            (Some(Outdated::TypeName), _) => write_types(keyword, out),
            (Some(Outdated::Tuple), _) => out.optional("prefixItems", keyword.children().next().map(|_| value)),
            (Some(Outdated::IdWithFragment), _) => write_id(keyword, out),
            (Some(Outdated::QuotedCount(count)), _) => out.entry(&keyword.key_text(), count),
            (Some(Outdated::QuotedBound), "minimum") => out.optional(lower_bound, unquoted(keyword)),
            (Some(Outdated::QuotedBound), "maximum") => out.optional(upper_bound, unquoted(keyword)),
            (Some(Outdated::QuotedBound), _) => out.entry(&keyword.key_text(), unquoted(keyword)),
            (Some(Outdated::KeyList) | None, "required") if required.is_some() => {}
            (Some(Outdated::KeyList), _) => out.field("required", distinct(listed_keys(keyword))),
            (Some(Outdated::KeyLists), _) => out.object_entry(&keyword.key_text(), |out| write_key_lists(keyword, out)),
            (Some(Outdated::ListForMap), _) => out.entry(&keyword.key_text(), Json::literal("{}")),
            (Some(Outdated::BoundFlag | Outdated::RequiredFlag | Outdated::Unset), _) | (None, "$schema") => {}
            (None, "minimum") => out.field(lower_bound, keyword),
            (None, "maximum") => out.field(upper_bound, keyword),
            (None, "additionalItems") => {
                out.optional("items", (is_tuple && !keyword.is_null() && !keyword.is_array()).then_some(value))
            }
            (None, "$ref") if keyword.is_string() => out.field("$ref", keyword.as_text().map(into_tuples)),
            (Some(Outdated::EmptySchemas) | None, _) => out.entry(&keyword.key_text(), value),
        }
    }
    out.optional("required", required);
}

/// A name that is not understood may stand for any type, so then none is written.
fn write_types(names: Node, out: &mut Object) {
    // YAML reads a bare `null` in a list of types as the value.
    let meant = |name: Node| if name.is_null() { Some(Type::Null) } else { meant_by(name) };
    let types: Option<Vec<_>> = names.one_or_many().map(|name| meant(name).map(Type::name)).collect();
    let (mut types, mut seen) = (types.unwrap_or_default(), BTreeSet::new());
    types.retain(|name| seen.insert(*name));
    match types.as_slice() {
        [] => {}
        [only] => out.field("type", only),
        several => out.field("type", several),
    }
}

fn unquoted(number: Node<'_>) -> Option<Json<'_>> {
    Json::checked(number.raw().trim_matches('"').into()).ok()
}

/// Under each key stands a list of keys, or a schema.
fn write_key_lists(rules: Node, out: &mut Object) {
    for rule in rules.children() {
        if rule.is_array() {
            out.entry(&rule.key_text(), distinct(listed_keys(rule)));
        } else if rule.is_object() {
            out.entry(&rule.key_text(), modernised(rule));
        } else {
            out.copy(rule);
        }
    }
}

fn listed_keys(list: Node<'_>) -> impl Iterator<Item = Text<'_>> {
    list.one_or_many().filter_map(Node::as_text)
}

fn distinct<'a>(keys: impl Iterator<Item = Text<'a>>) -> Vec<Text<'a>> {
    let mut seen = BTreeSet::new();
    keys.filter(|key| seen.insert(key.decode())).collect()
}

/// A fragment that is a name becomes an anchor. One that is a pointer only repeats where the schema stands.
fn write_id(id: Node, out: &mut Object) {
    let id = id.as_text().unwrap_or_default().decode();
    let (location, fragment) = id.split_once('#').unwrap_or((&id, ""));
    let is_name = fragment.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && fragment.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    out.optional("$anchor", is_name.then_some(fragment));
    out.optional("$id", (is_name && !location.is_empty()).then_some(location));
}

/// The whole of `required`, if some property has draft 3's flag.
fn required_with_flags(schema: Node<'_>) -> Option<Vec<Text<'_>>> {
    let properties = schema.get("properties")?.except(&[]);
    let flagged = properties.filter(|property| property.is_true("required"));
    flagged.clone().next()?;
    let listed = schema.get("required").into_iter().flat_map(listed_keys);
    Some(distinct(listed.chain(flagged.map(Node::key_text))))
}

/// A reference that leads through a tuple, under the tuple's new keywords.
fn into_tuples(reference: Text) -> Text<'static> {
    let reference = reference.decode();
    let mut steps = reference.split('/').peekable();
    let mut renamed: Vec<&str> = Vec::new();
    while let Some(step) = steps.next() {
        let is_name = renamed.last().is_some_and(|before| Holds::of(before) == Holds::NamedSchemas);
        renamed.push(match step {
            "items" if !is_name && steps.peek().is_some_and(|next| next.parse::<usize>().is_ok()) => "prefixItems",
            "additionalItems" if !is_name => "items",
            other => other,
        });
    }
    Text::plain(renamed.join("/"))
}
