//! Finds members of objects by key, in time that does not grow with an object's width.

use super::allowance::Allowance;
use crate::json::Node;
use std::{borrow::Cow, collections::BTreeMap};

/// Up to this many members or items, a scan is faster than an index.
pub const NARROW: usize = 32;

/// What a search of an index costs.
const STEPS_PER_SEARCH: usize = 16;

/// An index of each wide object that has been looked into.
#[derive(Default)]
pub struct Members<'a> {
    indexes: BTreeMap<usize, BTreeMap<Cow<'a, str>, Node<'a>>>,
}

impl<'a> Members<'a> {
    /// The member of `object` under `key`, even if it is null. Of repeated keys the last counts.
    #[inline]
    pub fn find(&mut self, object: Node<'a>, key: &str, allowance: &mut Allowance) -> Option<Node<'a>> {
        allowance.spend_on_text(key.len());
        if object.width() > NARROW || object.may_have_escaped_keys() {
            return self.find_slowly(object, key, allowance);
        }
        allowance.spend(object.width() * (1 + key.len() / 32));
        object.member(key)
    }

    #[inline(never)]
    fn find_slowly(&mut self, object: Node<'a>, key: &str, allowance: &mut Allowance) -> Option<Node<'a>> {
        object.is_object().then_some(())?;
        if object.width() <= NARROW {
            return object.children().filter(|member| paid_key(*member, allowance) == key).last();
        }
        allowance.spend(STEPS_PER_SEARCH);
        self.indexes.entry(address(object)).or_insert_with(|| by_key(object, allowance)).get(key).copied()
    }
}

/// An object's members. Of repeated keys the last counts.
pub fn by_key<'a>(object: Node<'a>, allowance: &mut Allowance) -> BTreeMap<Cow<'a, str>, Node<'a>> {
    let mut members = BTreeMap::new();
    for member in object.children() {
        allowance.spend(STEPS_PER_SEARCH);
        members.insert(paid_key(member, allowance), member);
    }
    members
}

/// A member's key. Only one with escapes takes time to read.
#[inline]
pub fn paid_key<'a>(member: Node<'a>, allowance: &mut Allowance) -> Cow<'a, str> {
    let key = member.key();
    match &key {
        Cow::Borrowed(key) => allowance.spend(1 + key.len() / 32),
        Cow::Owned(_) => allowance.spend(8 + member.key_text().len()),
    }
    key
}

/// Where a value begins in memory, which tells it from every other value.
pub fn address(node: Node) -> usize {
    node.raw().as_ptr().addr()
}

/// Whether `inner` is `outer` or lies inside it.
pub fn encloses(outer: Node, inner: Node) -> bool {
    outer.raw().as_bytes().as_ptr_range().contains(&inner.raw().as_ptr())
}
