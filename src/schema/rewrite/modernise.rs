//! Respells a schema in draft 2020-12. The upstream refuses a whole request over one tool that is not valid in it, and
//! tools from MCP servers, OpenAPI files and Gemini's SDKs often are not.
//!
//! Spellings that 2020-12 tolerates, such as `definitions`, `dependencies` and `nullable`, are left alone, and a schema
//! that has no others is not touched at all.

use super::rewritten::Rewritten;
use crate::{
    json::{Json, Node, Object, Text},
    schema::resolve::{
        draft::{Holds, subschemas},
        types::Type,
    },
};
use std::collections::BTreeSet;

/// Keywords whose value is a count. Gemini's schemas write it as a string.
const COUNTS: [&str; 6] = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];

/// Other keywords that hold no schema and cannot be null. SDKs write null for those that are not set.
const NEVER_NULL: [&str; 15] = [
    "type",
    "description",
    "title",
    "enum",
    "format",
    "pattern",
    "required",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "uniqueItems",
    "examples",
    "$ref",
];

/// A spelling that draft 2020-12 does not allow.
enum Outdated {
    /// `"type": "STRING"`, or draft 3's `"any"`.
    TypeName,
    /// `"items": [...]`.
    Tuple,
    /// `"exclusiveMinimum": true`.
    BoundFlag,
    /// `"required": true`, inside the property.
    RequiredFlag,
    /// `"$id": "#name"`.
    IdWithFragment,
    /// `"minItems": "1"`.
    QuotedCount(u64),
    /// `"description": null`.
    Null,
}

impl Outdated {
    fn of(key: &str, keyword: Node) -> Option<Self> {
        match (Type::of(keyword), key) {
            (Type::String, "type") => is_odd_type_name(keyword).then_some(Self::TypeName),
            (Type::String, "$id") => {
                keyword.raw().trim_end_matches(['"', '#']).contains('#').then_some(Self::IdWithFragment)
            }
            (Type::String, _) if COUNTS.contains(&key) => {
                keyword.raw().trim_matches('"').parse().ok().map(Self::QuotedCount)
            }
            (Type::Array, "type") => keyword.children().any(is_odd_type_name).then_some(Self::TypeName),
            (Type::Array, "items") => Some(Self::Tuple),
            (Type::Boolean, "exclusiveMinimum" | "exclusiveMaximum") => Some(Self::BoundFlag),
            (Type::Boolean, "required") => Some(Self::RequiredFlag),
            (Type::Null, _) => {
                let is_2020_keyword = Holds::of(key) != Holds::Data && !matches!(key, "additionalItems" | "extends");
                (is_2020_keyword || COUNTS.contains(&key) || NEVER_NULL.contains(&key)).then_some(Self::Null)
            }
            _ => None,
        }
    }
}

fn is_odd_type_name(name: Node) -> bool {
    let has_capital = name.raw().as_bytes().get(1).is_some_and(u8::is_ascii_uppercase);
    (has_capital && Type::named(name).is_some()) || name.raw() == r#""any""#
}

/// Whether the schema needs respelling at any depth.
pub fn is_outdated(schema: Node) -> bool {
    schema.any_inside(is_suspect) && has_outdated_keyword(schema)
}

/// A first look that clears nearly every schema, since this runs on all tools of all requests. It holds for all that
/// [`Outdated::of`] finds, but cannot tell a keyword from a property's name or from data.
fn is_suspect(key: &[u8], json: &[u8]) -> bool {
    match json {
        [b'"', b'A'..=b'Z', ..] | b"\"any\"" => matches!(key, b"type" | b"$id"),
        [b'"', b'0'..=b'9', ..] => key.starts_with(b"m") || key == b"$id",
        [b'"', ..] => key == b"$id",
        [b'[', ..] => matches!(key, b"items" | b"type"),
        [b't' | b'f', ..] => key == b"required" || key.starts_with(b"exclusive"),
        [b'n', ..] => key != b"default",
        _ => false,
    }
}

/// It recurses no deeper than the document is nested.
fn has_outdated_keyword(schema: Node) -> bool {
    schema
        .children()
        .any(|keyword| Outdated::of(&keyword.key(), keyword).is_some() || subschemas(keyword).any(has_outdated_keyword))
}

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
        let value = Rewritten::keyword(keyword, modernise);
        match (Outdated::of(&key, keyword), &*key) {
            (Some(Outdated::TypeName), _) => write_types(keyword, out),
            (Some(Outdated::Tuple), _) => out.optional("prefixItems", keyword.children().next().map(|_| value)),
            (Some(Outdated::IdWithFragment), _) => write_id(keyword, out),
            (Some(Outdated::QuotedCount(count)), _) => out.entry(&keyword.key_text(), count),
            (Some(Outdated::BoundFlag | Outdated::RequiredFlag | Outdated::Null), _) | (None, "$schema") => {}
            (None, "minimum") => out.field(lower_bound, keyword),
            (None, "maximum") => out.field(upper_bound, keyword),
            (None, "additionalItems") => out.optional("items", (is_tuple && !keyword.is_null()).then_some(value)),
            (None, "required") if required.is_some() => {}
            (None, "$ref") if keyword.is_string() => out.field("$ref", keyword.as_text().map(into_tuples)),
            (None, _) => out.entry(&keyword.key_text(), value),
        }
    }
    out.optional("required", required);
}

fn write_types(names: Node, out: &mut Object) {
    let types: Option<Vec<_>> = names.one_or_many().map(|name| Type::named(name).map(Type::name)).collect();
    match types.as_deref() {
        Some([only]) => out.field("type", only),
        several => out.optional("type", several),
    }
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
    let flagged = properties.filter(|property| property.get("required").is_some_and(|flag| flag.raw() == "true"));
    flagged.clone().next()?;
    let listed = schema.get("required").into_iter().flat_map(Node::children).filter_map(Node::as_text);
    let mut seen = BTreeSet::new();
    Some(listed.chain(flagged.map(Node::key_text)).filter(|key| seen.insert(key.decode())).collect())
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
