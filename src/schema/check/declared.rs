//! Which keys a schema speaks of. A mend that moves an object asks this, since an open schema takes any object.

use super::{checker::Checker, scalars::paid_text, verdict::Verdict};
use crate::{
    json::Node,
    schema::resolve::members::{address, paid_key},
};
use std::collections::BTreeSet;

impl<'s: 'v, 'v> Checker<'s, 'v> {
    /// A schema and all that it may apply to the same value. `None` if they cannot all be found.
    pub fn parts(&mut self, schema: Node<'s>) -> Option<Vec<Node<'s>>> {
        let (mut parts, mut pending, mut seen) = (Vec::new(), vec![schema], BTreeSet::new());
        while let Some(part) = pending.pop() {
            self.allowance.spend(16);
            if self.allowance.is_spent() {
                return None;
            }
            if !part.is_object() || !seen.insert(address(part)) {
                continue;
            }
            parts.push(part);
            for rule in part.children().filter(|rule| !rule.is_null()) {
                self.allowance.spend(rule.width());
                match &*paid_key(rule, self.allowance) {
                    "$ref" | "$dynamicRef" | "$recursiveRef" => {
                        pending.push(self.schema.references.follow(rule, self.allowance)?);
                    }
                    "allOf" | "anyOf" | "oneOf" | "extends" | "if" | "then" | "else" => {
                        pending.extend(rule.one_or_many());
                    }
                    "dependentSchemas" | "dependencies" => pending.extend(rule.children()),
                    _ => {}
                }
            }
        }
        Some(parts)
    }

    /// Whether any of the parts names a member's key, or is a map, which has a rule for every key.
    pub fn is_declared(&mut self, parts: &[Node<'s>], member: Node<'v>) -> bool {
        let key = paid_key(member, self.allowance);
        for rule in parts.iter().flat_map(|part| part.children()) {
            if self.allowance.is_spent() {
                break;
            }
            let declares = match &*paid_key(rule, self.allowance) {
                "properties" => self.declares(rule, &key),
                "required" => rule.children().any(|name| paid_text(name, self.allowance) == key),
                "patternProperties" => rule.children().any(|rule| self.key_matches(rule, member) != Verdict::Fail),
                "additionalProperties" | "unevaluatedProperties" => rule.children().next().is_some(),
                _ => false,
            };
            if declares {
                return true;
            }
        }
        false
    }
}
