//! Equality as JSON Schema means it, for `const`, `enum` and `uniqueItems`: spelling and the order of keys do not count.
//!
//! Long lists are searched by fingerprint. The recursion here goes no deeper than a document is nested.

use super::{decimal::Decimal, scalars::paid_text};
use crate::{
    json::Node,
    schema::{
        Allowance,
        resolve::{
            members::{NARROW, address, by_key},
            types::Type,
        },
    },
};
use std::collections::BTreeMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What sorting or searching costs for each entry.
const STEPS_PER_ENTRY: usize = 16;

/// Whether two values are equal. Numbers are compared exactly, however long they are.
pub fn same_value(left: Node, right: Node) -> bool {
    equal(left, right, &mut Allowance::for_input(0))
}

/// A hash that equal values share.
pub fn fingerprint(value: Node) -> u64 {
    paid_fingerprint(value, &mut Allowance::for_input(0))
}

/// It pays for its work, but finishes whatever is left of the allowance.
pub fn equal(left: Node, right: Node, allowance: &mut Allowance) -> bool {
    allowance.spend(1);
    match Type::of(left) {
        kind if kind != Type::of(right) => false,
        Type::String => paid_text(left, allowance) == paid_text(right, allowance),
        Type::Number | Type::Integer => {
            allowance.spend(8 + left.raw().len() + right.raw().len());
            Decimal::of(left).zip(Decimal::of(right)).is_some_and(|(left, right)| left.compare(&right).is_eq())
        }
        Type::Boolean | Type::Null => left.raw() == right.raw(),
        Type::Array => {
            let mut others = right.children();
            left.children().all(|item| others.next().is_some_and(|other| equal(item, other, allowance)))
                && others.next().is_none()
        }
        Type::Object => {
            let (left, right) = (by_key(left, allowance), by_key(right, allowance));
            left.keys().eq(right.keys())
                && left.into_values().zip(right.into_values()).all(|(left, right)| equal(left, right, allowance))
        }
    }
}

/// An item that equals an earlier one, if one is found before the allowance runs out.
pub fn first_repeat<'a>(array: Node<'a>, allowance: &mut Allowance) -> Option<Node<'a>> {
    let mut earlier = Fingerprints::default();
    for item in array.children() {
        if allowance.is_spent() {
            break;
        }
        let fingerprint = paid_fingerprint(item, allowance);
        if earlier.contains(fingerprint, item, allowance) == Some(true) {
            return Some(item);
        }
        earlier.insert(fingerprint, item);
    }
    None
}

/// An index of each long `enum` that has been searched.
#[derive(Default)]
pub struct Listings<'s> {
    indexes: BTreeMap<usize, Fingerprints<'s>>,
}

impl<'s> Listings<'s> {
    /// Whether `list` holds the value. `None` if that cannot be told.
    pub fn contains(&mut self, list: Node<'s>, value: Node, allowance: &mut Allowance) -> Option<bool> {
        if !list.is_array() {
            return None;
        }
        if list.width() <= NARROW {
            return is_among(list.children(), value, allowance);
        }
        let index = self.indexes.entry(address(list)).or_insert_with(|| {
            let mut index = Fingerprints::default();
            list.children().for_each(|listed| index.insert(paid_fingerprint(listed, allowance), listed));
            index
        });
        index.contains(paid_fingerprint(value, allowance), value, allowance)
    }
}

/// A set of values, by fingerprint and then by address.
#[derive(Default)]
struct Fingerprints<'a>(BTreeMap<(u64, usize), Node<'a>>);

impl<'a> Fingerprints<'a> {
    fn insert(&mut self, fingerprint: u64, value: Node<'a>) {
        self.0.insert((fingerprint, address(value)), value);
    }

    fn contains(&self, fingerprint: u64, value: Node, allowance: &mut Allowance) -> Option<bool> {
        allowance.spend(STEPS_PER_ENTRY);
        let alike = self.0.range((fingerprint, 0)..=(fingerprint, usize::MAX));
        is_among(alike.map(|(_, alike)| *alike), value, allowance)
    }
}

fn is_among<'a>(candidates: impl Iterator<Item = Node<'a>>, value: Node, allowance: &mut Allowance) -> Option<bool> {
    for candidate in candidates {
        if equal(candidate, value, allowance) {
            return Some(true);
        }
        if allowance.is_spent() {
            return None;
        }
    }
    Some(false)
}

pub fn paid_fingerprint(value: Node, allowance: &mut Allowance) -> u64 {
    allowance.spend(STEPS_PER_ENTRY);
    let chain = |seed, hash: u64| xxh3_64_with_seed(&hash.to_le_bytes(), seed);
    let kind = Type::of(value);
    let seed = kind as u64;
    match kind {
        Type::String => xxh3_64_with_seed(paid_text(value, allowance).as_bytes(), seed),
        Type::Number | Type::Integer => {
            allowance.spend(value.raw().len());
            Decimal::of(value).map_or(seed, |number| number.fingerprint())
        }
        Type::Boolean | Type::Null => xxh3_64_with_seed(value.raw().as_bytes(), seed),
        Type::Array => value.children().fold(seed, |hash, item| chain(hash, paid_fingerprint(item, allowance))),
        Type::Object => by_key(value, allowance).into_iter().fold(seed, |hash, (key, member)| {
            chain(xxh3_64_with_seed(key.as_bytes(), hash), paid_fingerprint(member, allowance))
        }),
    }
}
