//! The keywords that combine schemas: `allOf`, `anyOf`, `oneOf`, `not` and `if`.

use super::{
    checker::Checker,
    fault::Problem,
    findings::Closest,
    verdict::{Evaluated, Tally, Verdict, give_up},
};
use crate::json::Node;

impl<'s: 'v, 'v> Checker<'s, 'v> {
    pub fn all_of(&mut self, parts: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        self.all(parts.one_or_many(), |checker, part| checker.apply(part, value, evaluated))
    }

    pub fn any_of(&mut self, branches: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        // Every branch that passes evaluates something, so then all must be tried.
        let enough = if evaluated.is_empty() { 1 } else { usize::MAX };
        let Some(passed) = self.count_branches(branches, value, evaluated, enough) else { return give_up(evaluated) };
        self.require_a_branch(&passed, branches, value)
    }

    pub fn one_of(&mut self, branches: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        let Some(passed) = self.count_branches(branches, value, evaluated, 2) else { return give_up(evaluated) };
        let problem = Problem::Rule("must match only one of these, but matches several:", branches, "");
        self.require_a_branch(&passed, branches, value).and(self.require(passed.is_at_most(1), value, problem))
    }

    pub fn not(&mut self, forbidden: Node<'s>, value: Node<'v>) -> Verdict {
        if !is_schema(forbidden) {
            return Verdict::Unknown;
        }
        let verdict = self.probe(forbidden, value, &mut []).negated();
        self.require(verdict, value, Problem::Rule("must not match", forbidden, ""))
    }

    pub fn conditional(
        &mut self,
        schema: Node<'s>,
        condition: Node<'s>,
        value: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        let consequence = match self.probe(condition, value, evaluated) {
            Verdict::Pass => "then",
            Verdict::Fail => "else",
            Verdict::Unknown => return give_up(evaluated),
        };
        self.schema.get(schema, consequence).map_or(Verdict::Pass, |rule| self.apply(rule, value, evaluated))
    }

    /// Tries branches until `enough` have passed. `None` if they are no list, or cannot all be paid for.
    fn count_branches(
        &mut self,
        branches: Node<'s>,
        value: Node<'v>,
        evaluated: &mut Evaluated,
        enough: usize,
    ) -> Option<Tally> {
        if !branches.is_array() || branches.children().next().is_none() {
            return None;
        }
        let mut passed = Tally::default();
        let tags = self.match_tags(branches, value);
        for branch in not_ruled_out(branches, &tags) {
            if self.schema.allowance.is_spent() {
                return None;
            }
            passed.add(self.probe(branch, value, evaluated));
            if passed.is_at_least(enough) == Verdict::Pass {
                break;
            }
        }
        Some(passed)
    }

    /// If no branch passed, notes the faults under the one that the value comes closest to.
    fn require_a_branch(&mut self, passed: &Tally, branches: Node<'s>, value: Node<'v>) -> Verdict {
        let verdict = passed.is_at_least(1);
        if verdict != Verdict::Fail || self.findings.is_none() {
            return verdict;
        }
        // If no tag matches, the tag itself is what is wrong, and every branch may have been meant.
        let mut tags = self.match_tags(branches, value);
        if !tags.contains(&Verdict::Pass) {
            tags.clear();
        }
        let mut closest = Closest::new(value);
        for branch in not_ruled_out(branches, &tags) {
            if self.schema.allowance.is_spent() {
                break;
            }
            closest.consider(self.explain(|checker| checker.apply(branch, value, &mut [])).1);
        }
        self.adopt(&closest.into_findings(branches));
        Verdict::Fail
    }
}

fn not_ruled_out<'s>(branches: Node<'s>, tags: &[Verdict]) -> impl Iterator<Item = Node<'s>> {
    let numbered = branches.children().enumerate();
    numbered.filter(|(position, _)| tags.get(*position) != Some(&Verdict::Fail)).map(|(_, branch)| branch)
}

fn is_schema(node: Node) -> bool {
    node.is_object() || matches!(node.raw(), "true" | "false")
}
