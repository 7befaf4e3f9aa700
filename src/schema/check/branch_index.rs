//! Finds the branches of a union that a value can match, by the constant or the tag that tells them apart:
//! `{"const": "cat"}`, or `{"properties": {"kind": {"const": "cat"}}}`.
//!
//! It changes no verdict. Without it, a long list of values from a wide union would use up the allowance.

use super::{checker::Checker, equality::paid_fingerprint};
use crate::{
    json::Node,
    schema::resolve::{
        draft::Draft,
        members::{address, paid_key},
    },
};
use std::{borrow::Cow, collections::BTreeMap, rc::Rc};

/// The branches of one union, by the values that they allow in one place.
pub struct BranchIndex<'s> {
    branches: Vec<Node<'s>>,
    place: Place<'s>,
    allowed: Allowed,
    /// The positions of the branches that list no values there.
    others: Vec<usize>,
}

/// The key of a member, or `None` for the value itself.
type Place<'s> = Option<Cow<'s, str>>;

/// The fingerprint of each value that a branch lists, with the position of that branch. They are sorted.
type Allowed = Vec<(u64, usize)>;

/// The branches that are left for a value.
pub struct Candidates<'s> {
    pub branches: Vec<Node<'s>>,
    /// Whether any of them lists the value or its tag.
    pub is_listed: bool,
}

impl<'s: 'v, 'v> Checker<'s, 'v> {
    /// `None` if no branch can be ruled out, or there are too few for it to be worth a look.
    pub fn candidates(&mut self, union: Node<'s>, value: Node<'v>) -> Option<Candidates<'s>> {
        // `nullable` lets null past whatever a branch lists.
        if value.is_null() || union.width() < 3 {
            return None;
        }
        let index = self.branch_index(union)?;
        let subject = match &index.place {
            Some(key) => self.member(value, key).filter(|member| !member.is_null())?,
            None => value,
        };
        let mut positions = Vec::new();
        if is_scalar(subject) {
            let fingerprint = paid_fingerprint(subject, self.allowance);
            let first = index.allowed.partition_point(|(listed, _)| *listed < fingerprint);
            let listing = index.allowed.iter().skip(first).take_while(|(listed, _)| *listed == fingerprint);
            positions.extend(listing.map(|(_, position)| *position));
        }
        let is_listed = !positions.is_empty();
        positions.extend(&index.others);
        self.allowance.spend(positions.len());
        let branches = positions.into_iter().filter_map(|position| index.branches.get(position).copied()).collect();
        Some(Candidates { branches, is_listed })
    }

    fn branch_index(&mut self, union: Node<'s>) -> Option<Rc<BranchIndex<'s>>> {
        let key = (address(union), self.draft);
        if let Some(index) = self.schema.branch_indexes.get(&key) {
            return index.clone();
        }
        let index = self.index_branches(union).map(Rc::new);
        if self.allowance.is_spent() {
            return None;
        }
        self.schema.branch_indexes.entry(key).or_insert(index).clone()
    }

    /// Indexes by the place in which the branches list the most different values.
    fn index_branches(&mut self, union: Node<'s>) -> Option<BranchIndex<'s>> {
        let mut places: BTreeMap<Place, Allowed> = BTreeMap::new();
        for (position, branch) in union.children().enumerate() {
            let Some(branch) = self.binding_schema(branch) else { continue };
            let properties = self.get(branch, "properties").filter(|properties| properties.is_object());
            let mut rules = vec![(None, branch)];
            for property in properties.into_iter().flat_map(Node::children) {
                rules.push((Some(paid_key(property, self.allowance)), property));
            }
            for (place, rule) in rules {
                if let Some(fingerprints) = self.listed_fingerprints(rule) {
                    places.entry(place).or_default().extend(fingerprints.into_iter().map(|it| (it, position)));
                }
            }
        }
        for allowed in places.values_mut() {
            allowed.sort_unstable();
            allowed.dedup();
        }
        let variety =
            |allowed: &Allowed| allowed.iter().zip(allowed.iter().skip(1)).filter(|(a, b)| a.0 != b.0).count();
        let (place, allowed) = places.into_iter().max_by_key(|(_, allowed)| variety(allowed))?;
        let branches: Vec<_> = union.children().collect();
        let mut others: Vec<_> = (0..branches.len()).map(Some).collect();
        for (_, position) in &allowed {
            *others.get_mut(*position)? = None;
        }
        let others = others.into_iter().flatten().collect();
        Some(BranchIndex { branches, place, allowed, others })
    }

    /// The values that a schema allows, if it lists them and all are scalars.
    fn listed_fingerprints(&mut self, schema: Node<'s>) -> Option<Vec<u64>> {
        let schema = self.binding_schema(schema)?;
        let values = match self.get(schema, "const").filter(|_| self.draft >= Draft::V6) {
            Some(constant) => vec![constant],
            None => self.get(schema, "enum")?.items().ok()?.collect(),
        };
        self.allowance.spend(values.len());
        values.into_iter().map(|value| is_scalar(value).then(|| paid_fingerprint(value, self.allowance))).collect()
    }

    /// The schema or what it refers to, if its keywords are sure to hold. Beside `$ref` or `$schema` they may not.
    fn binding_schema(&mut self, mut schema: Node<'s>) -> Option<Node<'s>> {
        if self.allowance.is_spent() || self.get(schema, "$schema").is_some() {
            return None;
        }
        let Some(reference) = self.get(schema, "$ref") else { return Some(schema) };
        schema = self.schema.references.follow(reference, self.allowance)?;
        self.get(schema, "$ref").or(self.get(schema, "$schema")).is_none().then_some(schema)
    }
}

fn is_scalar(value: Node) -> bool {
    !value.is_object() && !value.is_array()
}
