//! The keywords that combine schemas: `allOf`, `anyOf`, `oneOf`, `not` and `if`.

use super::{
    branch_index::Candidates,
    checker::Checker,
    closest::Closest,
    fault::Problem,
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
        let passed = match self.count_branches(branches, value, evaluated, enough) {
            Ok(passed) => passed,
            Err(reason) => return give_up(evaluated, reason),
        };
        self.require_a_branch(&passed, branches, value)
    }

    pub fn one_of(&mut self, branches: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        let passed = match self.count_branches(branches, value, evaluated, 2) {
            Ok(passed) => passed,
            Err(reason) => return give_up(evaluated, reason),
        };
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
            undecided => return self.either_consequence(schema, value, give_up(evaluated, undecided)),
        };
        self.get(schema, consequence).map_or(Verdict::Pass, |rule| self.apply(rule, value, evaluated))
    }

    /// An `if` that is undecided does not matter where `then` and `else` agree.
    fn either_consequence(&mut self, schema: Node<'s>, value: Node<'v>, undecided: Verdict) -> Verdict {
        let [then, otherwise] = ["then", "else"]
            .map(|keyword| self.get(schema, keyword).map_or(Verdict::Pass, |rule| self.probe(rule, value, &mut [])));
        let verdict = then.and(otherwise).or(then.or(otherwise).and(undecided));
        self.require(verdict, value, Problem::Rule("must match `then` or `else` in", schema, ""))
    }

    /// Tries branches until `enough` have passed. It fails if they are no list, or cannot all be paid for.
    fn count_branches(
        &mut self,
        branches: Node<'s>,
        value: Node<'v>,
        evaluated: &mut Evaluated,
        enough: usize,
    ) -> Result<Tally, Verdict> {
        if !branches.is_array() || branches.width() == 0 {
            return Err(Verdict::Unknown);
        }
        let mut passed = Tally::EMPTY;
        for branch in those_left(branches, self.candidates(branches, value)) {
            if self.allowance.is_spent() {
                return Err(Verdict::Unfinished);
            }
            passed.add(self.probe(branch, value, evaluated));
            if passed.is_at_least(enough) == Verdict::Pass {
                break;
            }
        }
        Ok(passed)
    }

    /// If no branch passed, notes the faults under the one that the value comes closest to.
    fn require_a_branch(&mut self, passed: &Tally, branches: Node<'s>, value: Node<'v>) -> Verdict {
        let verdict = passed.is_at_least(1);
        if verdict != Verdict::Fail || self.findings.is_none() {
            return verdict;
        }
        // If no branch lists the tag, the tag itself is what is wrong, and every branch may have been meant.
        let candidates = self.candidates(branches, value).filter(|candidates| candidates.is_listed);
        let mut closest = Closest::new(value);
        for branch in those_left(branches, candidates) {
            if self.allowance.is_spent() {
                break;
            }
            closest.consider(self.explain(|checker| checker.apply(branch, value, &mut [])).1);
        }
        let found = closest.into_findings(branches, self.allowance);
        self.adopt(&found);
        Verdict::Fail
    }
}

/// The candidates, or else all the branches.
fn those_left<'s>(branches: Node<'s>, candidates: Option<Candidates<'s>>) -> impl Iterator<Item = Node<'s>> {
    let all = candidates.is_none().then(|| branches.children());
    all.into_iter().flatten().chain(candidates.into_iter().flat_map(|candidates| candidates.branches))
}

fn is_schema(node: Node) -> bool {
    node.is_object() || matches!(node.raw(), "true" | "false")
}
