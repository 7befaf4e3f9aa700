//! Rules out the branches of a discriminated union by their tags, such as `"kind": {"const": "cat"}`.
//!
//! It changes no verdict. Without it, a long list of values from a wide union would use up the allowance.

use super::{
    checker::{Checker, Schema},
    verdict::Verdict,
};
use crate::{
    json::Node,
    schema::resolve::members::{address, paid_key},
};
use std::rc::Rc;

/// For each branch of a union, its properties that allow only one value.
pub type Tags<'s> = Rc<[Vec<Node<'s>>]>;

impl<'s: 'v, 'v> Checker<'s, 'v> {
    /// For each branch, whether the value's members match its tags: `Unknown` if it has none of them. It is empty
    /// where tags are not worth a look.
    pub fn match_tags(&mut self, branches: Node<'s>, value: Node<'v>) -> Vec<Verdict> {
        if !value.is_object() || branches.children().nth(2).is_none() {
            return Vec::new();
        }
        let tags = self.schema.tags_of(branches);
        tags.iter().map(|tags| self.match_branch(tags, value)).collect()
    }

    fn match_branch(&mut self, tags: &[Node<'s>], object: Node<'v>) -> Verdict {
        self.schema.allowance.spend(1);
        let mut verdict = Verdict::Unknown;
        for &tag in tags {
            if self.schema.allowance.is_spent() {
                break;
            }
            let key = paid_key(tag, self.schema.allowance);
            if let Some(member) = self.member(object, &key) {
                verdict = self.probe(tag, member, &mut []);
            }
            if verdict == Verdict::Fail {
                break;
            }
        }
        verdict
    }
}

impl<'s> Schema<'s> {
    fn tags_of(&mut self, branches: Node<'s>) -> Tags<'s> {
        if let Some(tags) = self.tags.get(&address(branches)) {
            return tags.clone();
        }
        let tags: Tags = branches.children().map(|branch| self.tags_of_branch(branch).unwrap_or_default()).collect();
        self.tags.insert(address(branches), tags.clone());
        tags
    }

    fn tags_of_branch(&mut self, mut branch: Node<'s>) -> Option<Vec<Node<'s>>> {
        const MOST_TAGS: usize = 4;
        if self.allowance.is_spent() || self.get(branch, "$schema").is_some() {
            return None;
        }
        if let Some(reference) = self.get(branch, "$ref") {
            branch = self.references.follow(reference, self.allowance)?;
        }
        // Beside these, `properties` may mean something else or nothing.
        if self.get(branch, "$ref").or(self.get(branch, "$schema")).is_some() {
            return None;
        }
        let properties = self.get(branch, "properties").filter(|properties| properties.is_object())?;
        let mut tags = Vec::new();
        for property in properties.children() {
            let is_tag = self.get(property, "const").is_some()
                || self.get(property, "enum").is_some_and(|values| values.children().nth(1).is_none());
            if is_tag && tags.len() < MOST_TAGS {
                tags.push(property);
            }
            self.allowance.spend(1);
        }
        Some(tags)
    }
}
