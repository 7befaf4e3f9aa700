//! The names that programming languages give to JSON's types, and that generators of schemas let slip through.

use crate::{json::Node, schema::resolve::types::Type};

/// The type that a name stands for, in any letter case. `None` for one such as `any`, `date` or `User`.
pub fn meant_by(name: Node) -> Option<Type> {
    Type::named(name).or_else(|| {
        let name = name.as_text()?.decode().to_ascii_lowercase();
        // As in `int64` and `f32`.
        match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "float" | "f" | "double" | "decimal" | "real" | "numeric" => Some(Type::Number),
            "int" | "i" | "uint" | "u" | "long" | "short" | "bigint" => Some(Type::Integer),
            "str" | "text" | "char" => Some(Type::String),
            "bool" => Some(Type::Boolean),
            "dict" | "dictionary" | "map" | "hashmap" | "hash" => Some(Type::Object),
            "list" | "arraylist" | "tuple" | "set" | "slice" => Some(Type::Array),
            "none" | "nonetype" | "nil" => Some(Type::Null),
            // One that is written with escapes.
            _ => Type::ALL.into_iter().find(|known| known.name() == name),
        }
    })
}

/// Whether this JSON is a type's name as draft 2020-12 spells it.
pub fn is_standard(json: &[u8]) -> bool {
    let name = json.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\""));
    matches!(name, Some(b"string" | b"object" | b"array" | b"number" | b"integer" | b"boolean" | b"null"))
}
