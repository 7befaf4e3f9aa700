//! The seven types of JSON Schema.

use crate::json::Node;

/// A type that `type` can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Object,
    Array,
    String,
    Number,
    Integer,
    Boolean,
    Null,
}

impl Type {
    pub const ALL: [Self; 7] =
        [Self::String, Self::Object, Self::Array, Self::Number, Self::Integer, Self::Boolean, Self::Null];

    /// The type with this name, in any letter case: Gemini's tools write `STRING`.
    pub fn named(name: Node) -> Option<Self> {
        let name = name.raw().strip_prefix('"')?.strip_suffix('"')?;
        Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name))
    }

    /// A value's type, where every number is a `Number`.
    pub fn of(value: Node) -> Self {
        match value.first_byte() {
            b'{' => Self::Object,
            b'[' => Self::Array,
            b'"' => Self::String,
            b't' | b'f' => Self::Boolean,
            b'n' => Self::Null,
            _ => Self::Number,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::Boolean => "boolean",
            Self::Null => "null",
        }
    }

    /// Whether a value is of this type, where 1.0 is an integer.
    pub fn includes(self, value: Node) -> bool {
        match self {
            Self::Integer => value.as_number().is_some_and(|number| number.fract() == 0.0),
            other => other == Self::of(value),
        }
    }
}

/// A set of types.
#[derive(Clone, Copy, Default)]
pub struct Types(u8);

impl Types {
    pub fn with(self, one: Type) -> Self {
        Self(self.0 | 1 << one as u8)
    }

    pub fn has(self, one: Type) -> bool {
        self.0 & 1 << one as u8 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Type> {
        Type::ALL.into_iter().filter(move |each| self.has(*each))
    }
}
