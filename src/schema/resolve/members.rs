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
    pub fn find(&mut self, object: Node<'a>, key: &str, allowance: &mut Allowance) -> Option<Node<'a>> {
        if !object.is_object() {
            return None;
        }
        allowance.spend_on_text(key.len());
        if let Some(index) = self.indexes.get(&address(object)) {
            allowance.spend(STEPS_PER_SEARCH);
            return index.get(key).copied();
        }
        let (mut members, mut found) = (object.children(), None);
        for member in members.by_ref().take(NARROW) {
            if paid_key(member, allowance) == key {
                found = Some(member);
            }
        }
        if members.next().is_none() {
            return found;
        }
        let index = by_key(object, allowance);
        self.indexes.entry(address(object)).or_insert(index).get(key).copied()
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
