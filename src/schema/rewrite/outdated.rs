//! Finds the spellings in a schema that draft 2020-12 does not allow.

use super::{rewritten::is_empty_schema, type_names::is_standard};
use crate::{
    json::Node,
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

/// Keywords whose value is any number.
const BOUNDS: [&str; 5] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];

/// Keywords whose value is a list.
const LISTS: [&str; 7] = ["required", "enum", "examples", "allOf", "anyOf", "oneOf", "prefixItems"];

/// A spelling that draft 2020-12 does not allow.
pub enum Outdated {
    /// `"type": "STRING"`, `"float"`, draft 3's `"any"`, or a name twice.
    TypeName,
    /// `"items": [...]`.
    Tuple,
    /// `"exclusiveMinimum": true`.
    BoundFlag,
    /// `"required": true`, inside the property.
    RequiredFlag,
    /// `"required": ["a", "a"]`, `["a", null]` or `"a"`.
    KeyList,
    /// The same under a key of `dependentRequired` or `dependencies`.
    KeyLists,
    /// `"$id": "#name"`.
    IdWithFragment,
    /// `"minItems": "1"`.
    QuotedCount(u64),
    /// `"minimum": "0.5"`.
    QuotedBound,
    /// `"properties": []`, as PHP and Lua write an empty map.
    ListForMap,
    /// `"properties": {"a": []}`, likewise.
    EmptySchemas,
    /// `"description": null`, `"anyOf": []`, or Lua's `"required": {}`.
    Unset,
}

impl Outdated {
    pub fn of(key: &str, keyword: Node) -> Option<Self> {
        let holds = if key == "additionalItems" || key == "extends" { Holds::Data } else { Holds::of(key) };
        let is_empty = keyword.children().next().is_none();
        match (Type::of(keyword), key) {
            (Type::Null, _) => {
                let is_known = holds != Holds::Data || COUNTS.contains(&key) || NEVER_NULL.contains(&key);
                (is_known || key == "dependentRequired").then_some(Self::Unset)
            }
            (_, "type") => {
                let is_sound = keyword.one_or_many().all(|name| is_standard(name.raw().as_bytes()));
                (!is_sound || (keyword.is_array() && (is_empty || !is_key_list(keyword)))).then_some(Self::TypeName)
            }
            (Type::String, "$id") => {
                keyword.raw().trim_end_matches(['"', '#']).contains('#').then_some(Self::IdWithFragment)
            }
            (Type::String, _) if COUNTS.contains(&key) => {
                keyword.raw().trim_matches('"').parse().ok().map(Self::QuotedCount)
            }
            (Type::String, _) if BOUNDS.contains(&key) => {
                let inside = keyword.raw().trim_matches('"');
                inside.parse::<serde_json::Number>().is_ok().then_some(Self::QuotedBound)
            }
            (Type::Boolean, "exclusiveMinimum" | "exclusiveMaximum") => Some(Self::BoundFlag),
            (Type::Boolean, "required") => Some(Self::RequiredFlag),
            (Type::Array | Type::String, "required") => (!is_key_list(keyword)).then_some(Self::KeyList),
            (Type::Array, "items") => Some(Self::Tuple),
            (Type::Array, "additionalProperties" | "unevaluatedProperties" | "dependentRequired") if is_empty => {
                Some(Self::ListForMap)
            }
            (Type::Array, _) if is_empty && holds == Holds::NamedSchemas => Some(Self::ListForMap),
            (Type::Array, _) if is_empty && holds == Holds::Schemas => Some(Self::Unset),
            (Type::Object, _) if is_empty && LISTS.contains(&key) => Some(Self::Unset),
            (Type::Object, "dependentRequired" | "dependencies") => {
                keyword.children().any(|keys| keys.is_array() && !is_key_list(keys)).then_some(Self::KeyLists)
            }
            (Type::Object, _) if holds == Holds::NamedSchemas => Self::of_schemas(keyword),
            (Type::Array, _) if holds == Holds::Schemas => Self::of_schemas(keyword),
            _ => None,
        }
    }

    fn of_schemas(keyword: Node) -> Option<Self> {
        keyword.children().any(|schema| is_empty_schema(schema, keyword)).then_some(Self::EmptySchemas)
    }
}

/// Whether a value is a list of strings that all differ.
fn is_key_list(list: Node) -> bool {
    let mut seen = BTreeSet::new();
    list.is_array() && list.children().all(|key| key.as_text().is_some_and(|key| seen.insert(key.decode())))
}

/// Whether the schema needs respelling at any depth.
pub fn is_outdated(schema: Node) -> bool {
    schema.any_inside(is_suspect) && has_outdated_keyword(schema)
}

/// A first look that clears nearly every schema, since this runs on all tools of all requests. It holds for what
/// [`Outdated::of`] finds, but cannot tell a keyword from a property's name or from data.
fn is_suspect(key: &[u8], json: &[u8]) -> bool {
    match (key, json) {
        (b"type", _) => !is_standard(json),
        (b"$id" | b"dependentRequired" | b"dependencies", _) | (b"items", [b'[', ..]) => true,
        (b"required", _) => !is_plainly_key_list(json),
        (b"default", _) => false,
        (_, [b'"', b'0'..=b'9' | b'-', ..]) => key.starts_with(b"m") || key.starts_with(b"exclusive"),
        (_, [b't' | b'f', ..]) => key.starts_with(b"exclusive"),
        (_, [b'n', ..]) => true,
        (_, [b'[' | b'{', inside @ .., _]) => inside.trim_ascii_start().is_empty(),
        _ => false,
    }
}

/// Whether this JSON is a short list of strings that all differ, as far as can be told without parsing it.
fn is_plainly_key_list(json: &[u8]) -> bool {
    const MOST_COMPARED: usize = 32;
    let [b'[', inside @ .., b']'] = json else { return false };
    let keys = inside.split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
    let is_new = |(position, key): (usize, &[u8])| {
        position < MOST_COMPARED && key.starts_with(b"\"") && keys.clone().take(position).all(|earlier| earlier != key)
    };
    inside.is_empty() || (!inside.contains(&b'\\') && keys.clone().enumerate().all(is_new))
}

/// It recurses no deeper than the document is nested.
fn has_outdated_keyword(schema: Node) -> bool {
    schema
        .children()
        .any(|keyword| Outdated::of(&keyword.key(), keyword).is_some() || subschemas(keyword).any(has_outdated_keyword))
}
