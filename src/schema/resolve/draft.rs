//! The versions of JSON Schema, and where their keywords hold further schemas.

use crate::json::Node;

/// The version that a schema's `$schema` names. Older spellings count under every version, so this only decides
/// where the versions disagree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    V3,
    V4,
    V6,
    V7,
    /// 2019-09, 2020-12, or none that is known.
    Current,
}

impl Draft {
    /// The version that a value of `$schema` names.
    pub fn named(uri: Node) -> Self {
        let name = uri.raw().rsplit_once("draft-0").and_then(|(_, rest)| rest.bytes().next());
        match name {
            Some(b'3') => Self::V3,
            Some(b'4') => Self::V4,
            Some(b'5' | b'6') => Self::V6,
            Some(b'7') => Self::V7,
            _ => Self::Current,
        }
    }

    /// Whether `$ref` stands for the whole of the schema that it is in.
    pub fn ignores_siblings_of_references(self) -> bool {
        self < Self::Current
    }
}

/// What a keyword's value is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// A schema, or a list of them.
    Schemas,
    /// An object with a schema under each name.
    NamedSchemas,
    /// Anything else, which must not be taken for a schema however much it looks like one.
    Data,
}

impl Holds {
    pub fn of(keyword: &str) -> Self {
        match keyword {
            "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas" | "dependencies" => {
                Self::NamedSchemas
            }
            "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" => Self::Schemas,
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => Self::Schemas,
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "extends" => Self::Schemas,
            _ => Self::Data,
        }
    }
}

/// The schemas directly under a keyword.
pub fn subschemas(keyword: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let (is_one, is_many) = match Holds::of(&keyword.key()) {
        Holds::Schemas => (keyword.is_object(), keyword.is_array()),
        Holds::NamedSchemas => (false, keyword.is_object()),
        Holds::Data => (false, false),
    };
    let many = keyword.children().take_while(move |_| is_many).filter(|schema| schema.is_object());
    is_one.then_some(keyword).into_iter().chain(many)
}
