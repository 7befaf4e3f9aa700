//! The type that tells JSON from text.

use super::{
    Encode, Node, Object,
    index::{Coverage, Index},
    surrogates, write,
};
use std::borrow::Cow;

/// The text of one well-formed JSON value, which makes it safe to embed in another.
///
/// It comes only from the writer, from a parsed document, from a check, or from a literal in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json<'a>(Cow<'a, str>);

impl Json<'static> {
    pub const NULL: Self = Self::literal("null");
    pub const EMPTY_OBJECT: Self = Self::literal("{}");
    pub const EMPTY_ARRAY: Self = Self::literal("[]");

    pub const fn literal(json: &'static str) -> Self {
        Self(Cow::Borrowed(json))
    }

    pub fn of(value: impl Encode) -> Self {
        Self::with_capacity(32, value)
    }

    /// For a large value whose size is roughly known.
    pub fn with_capacity(bytes: usize, value: impl Encode) -> Self {
        let mut out = String::with_capacity(bytes);
        value.encode(&mut out);
        Self(out.into())
    }

    pub fn object(fill: impl FnOnce(&mut Object)) -> Self {
        Self::try_object(|members| {
            fill(members);
            Some(())
        })
        .unwrap_or(Self::NULL)
    }

    /// `None` if `fill` gives up.
    pub fn try_object(fill: impl FnOnce(&mut Object) -> Option<()>) -> Option<Self> {
        let mut out = String::with_capacity(128);
        write::object(&mut out, fill)?;
        Some(Self(out.into()))
    }

    /// `object`, or else an empty one, with these members set.
    pub fn amended(object: Option<Node>, members: &[(&'static str, Json)]) -> Self {
        let added: usize = members.iter().map(|(key, json)| key.len() + json.len() + 4).sum();
        let mut out = String::with_capacity(object.map_or(2, |object| object.raw().len()) + added);
        write::object(&mut out, |amended| {
            if let Some(object) = object {
                amended.copy_except(object, &members.iter().map(|(key, _)| *key).collect::<Vec<_>>());
            }
            members.iter().for_each(|(key, json)| amended.field(key, json));
        });
        Self(out.into())
    }
}

impl<'a> Json<'a> {
    /// `text` if it is one JSON value, with any half of a surrogate pair replaced. Otherwise it is given back.
    pub fn checked(text: Cow<'a, str>) -> Result<Self, Cow<'a, str>> {
        let is_value = |text: &str| Index::of(text, Coverage::Nothing).is_ok();
        if is_value(&text) {
            return Ok(Self(text));
        }
        let mended = surrogates::mend(&text);
        if is_value(&mended) { Ok(Self(mended.into())) } else { Err(text) }
    }

    /// Likewise, if the value is an object.
    pub fn checked_object(text: Cow<'a, str>) -> Result<Self, Cow<'a, str>> {
        if text.trim_ascii_start().starts_with('{') { Self::checked(text) } else { Err(text) }
    }

    /// Likewise for a model's JSON, whose slips are [repaired](super::repair).
    pub fn repaired(text: &'a str) -> Option<Self> {
        Self::checked(text.into()).or_else(|_| Self::checked(super::repair(text).into())).ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn into_text(self) -> Cow<'a, str> {
        self.0
    }

    pub fn into_string(self) -> String {
        self.0.into_owned()
    }

    pub fn into_owned(self) -> Json<'static> {
        Json(self.into_string().into())
    }

    /// What stands between an object's braces or an array's brackets.
    pub fn inside(&self) -> &str {
        let json = self.0.trim_ascii();
        json.get(1..json.len().saturating_sub(1)).unwrap_or_default().trim_ascii()
    }
}

impl<'a> From<Node<'a>> for Json<'a> {
    fn from(node: Node<'a>) -> Self {
        Self(node.raw().into())
    }
}
