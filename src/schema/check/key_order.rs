//! Models write an object's members in the order of `properties`. One walk along both then answers all that
//! `properties`, `required` and `additionalProperties` would look up.
//!
//! It changes no verdict: any other object has its keys looked up one by one.

use crate::{json::Node, schema::resolve::members::NARROW};

/// Some of a schema's properties, as one bit for each.
type Set = u32;

const _: () = assert!(NARROW <= Set::BITS as usize);

/// A schema's `properties`, of which there are few, and none twice.
#[derive(Clone, Copy)]
pub struct KeyOrder<'s> {
    properties: Node<'s>,
    /// `None` if something else is required too.
    required: Option<Set>,
}

/// An object whose members are all properties, in their order.
#[derive(Clone, Copy)]
pub struct InOrder {
    present: Set,
    pub has_required: bool,
}

impl<'s> KeyOrder<'s> {
    /// Keys that are longer than this are not worth the comparisons.
    const KEY_BYTES: usize = 64;

    pub fn new(properties: Node<'s>, mut required: impl Iterator<Item = Node<'s>>) -> Option<Self> {
        (properties.is_object() && properties.width() <= NARROW && !properties.may_have_escaped_keys()).then_some(())?;
        let is_plain = |(position, property): (usize, Node)| {
            !property.is_null()
                && property.key().len() <= Self::KEY_BYTES
                && !properties.children().take(position).any(|earlier| earlier.has_same_key(property))
        };
        properties.children().enumerate().all(is_plain).then_some(())?;
        let bit = |name: Node| {
            let name = name.as_string()?;
            Some(1 << properties.children().position(|property| property.key() == name)?)
        };
        let add = |set: Set, names: Node| {
            (names.is_array() && names.width() <= NARROW).then_some(())?;
            names.children().try_fold(set, |set, name| Some(set | bit(name)?))
        };
        Some(Self { properties, required: required.try_fold(0, add) })
    }

    pub fn width(self) -> usize {
        self.properties.width()
    }

    pub fn follow(self, object: Node) -> Option<InOrder> {
        (object.is_object() && !object.may_have_escaped_keys()).then_some(())?;
        let (mut properties, mut present) = (self.properties.children().enumerate(), 0);
        for member in object.children() {
            let (position, _) = properties.find(|(_, property)| property.has_same_key(member))?;
            present |= 1 << position;
        }
        Some(InOrder { present, has_required: self.required.is_some_and(|required| required & !present == 0) })
    }
}

impl InOrder {
    /// The schema of each of the object's members.
    pub fn schemas(self, properties: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        let is_present = move |position: usize| self.present >> position & 1 == 1;
        properties.children().enumerate().filter(move |(position, _)| is_present(*position)).map(|(_, schema)| schema)
    }
}
