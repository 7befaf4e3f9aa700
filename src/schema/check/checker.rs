//! Applies a schema to a value: the recursion, its bounds, and which keyword is handled where.

use super::{
    Strictness,
    fault::Problem,
    findings::Findings,
    key_order::InOrder,
    mend::Edit,
    pattern::Patterns,
    plan::{ForObjects, Keyword, Plan},
    schemas::Schema,
    verdict::{Evaluated, Verdict, give_up},
};
use crate::{
    json::Node,
    limits,
    schema::{
        Allowance,
        resolve::{
            draft::Draft,
            members::{Members, address},
            types::Type,
        },
    },
};
use std::collections::BTreeMap;

/// The keywords that a pass applies. The others are left undecided.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    All,
    /// All, for a valid value, and it fails what clients cannot read all the same: `9000.0` for an integer, and an
    /// empty string for an optional with a hint against it.
    Tidy,
    ShapeAndUnions,
    /// Types, required keys and listed values, and the keywords that lead to them.
    Shape,
}

/// One pass of a schema over a value.
pub struct Checker<'s, 'v> {
    pub schema: &'v mut Schema<'s>,
    pub allowance: &'v mut Allowance,
    pub patterns: &'v mut Patterns,
    pub strictness: Strictness,
    pub rules: Rules,
    /// Whether something has passed that [`Rules::Tidy`] may fail.
    pub may_be_untidy: bool,
    pub draft: Draft,
    /// `None` while only a verdict is wanted, as for the branches of a union. The first fault then ends the work.
    pub findings: Option<Findings<'v>>,
    /// The value's wide objects.
    members: Members<'v>,
    /// What came of costly references, by the addresses of their target and of the value. Without it, references that
    /// double and recursive unions take exponential time.
    remembered: BTreeMap<(usize, usize), (Verdict, Option<Findings<'v>>)>,
    depth: usize,
}

impl<'s: 'v, 'v> Checker<'s, 'v> {
    pub fn new(
        schema: &'v mut Schema<'s>,
        allowance: &'v mut Allowance,
        patterns: &'v mut Patterns,
        strictness: Strictness,
        rules: Rules,
    ) -> Self {
        Self {
            schema,
            allowance,
            patterns,
            strictness,
            rules,
            may_be_untidy: false,
            draft: Draft::Current,
            findings: None,
            members: Members::default(),
            remembered: BTreeMap::new(),
            depth: 0,
        }
    }

    /// A checker that carries on from here with values of another document, and gives only verdicts.
    pub fn for_other_document(&mut self) -> Checker<'s, '_> {
        let fresh = Checker::new(self.schema, self.allowance, self.patterns, self.strictness, self.rules);
        Checker { draft: self.draft, depth: self.depth, ..fresh }
    }

    /// Applies a schema, or a part of one, to a value.
    pub fn apply(&mut self, schema: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        self.allowance.spend(4 + evaluated.len());
        if !schema.is_object() {
            return match schema.raw() {
                "false" => self.require(false, value, Problem::NotAllowed),
                // PHP and Lua write an empty object as `[]`.
                "true" | "null" | "[]" => Verdict::Pass,
                _ => give_up(evaluated, Verdict::Unknown),
            };
        }
        if self.depth >= limits::CHECK_DEPTH || self.allowance.is_spent() {
            return give_up(evaluated, Verdict::Unfinished);
        }
        let outer_draft = self.draft;
        self.depth += 1;
        let verdict = self.apply_object(schema, value, evaluated);
        self.depth -= 1;
        self.draft = outer_draft;
        verdict
    }

    fn apply_object(&mut self, schema: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        let plan = self.schema.plan(schema, self.allowance);
        self.draft = plan.draft.unwrap_or(self.draft);
        if plan.is_nullable && value.is_null() {
            return Verdict::Pass;
        }
        if let Some(reference) = plan.reference.filter(|_| self.draft.ignores_siblings_of_references()) {
            return self.reference(reference, value, evaluated);
        }
        // What else is wrong with a value of the wrong type would only distract.
        let typed = plan.types.map_or(Verdict::Pass, |types| self.types(schema, types, value));
        if typed == Verdict::Fail || plan.rules.is_empty() {
            return typed;
        }
        let unevaluated = match Type::of(value) {
            Type::Object => plan.unevaluated_properties,
            Type::Array => plan.unevaluated_items,
            _ => None,
        };
        typed.and(
            match unevaluated.filter(|_| self.draft == Draft::Current && Keyword::Unevaluated.is_among(self.rules)) {
                Some(rest) => self.keywords_then_rest(&plan, schema, rest, value, evaluated),
                None => self.keywords(&plan, schema, value, evaluated),
            },
        )
    }

    fn keywords(&mut self, plan: &Plan<'s>, schema: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        let in_order = plan.key_order.and_then(|order| {
            self.allowance.spend(order.width());
            order.follow(value)
        });
        self.all(plan.rules.iter(), |checker, &(keyword, rule)| match (keyword, in_order) {
            (Keyword::Object(ForObjects::Properties), Some(in_order)) => {
                checker.properties_in_order(schema, rule, in_order, value, evaluated)
            }
            (Keyword::Object(ForObjects::Required), Some(InOrder { has_required: true, .. }))
            | (Keyword::Object(ForObjects::AdditionalProperties), Some(_)) => Verdict::Pass,
            _ => checker.keyword(keyword, schema, rule, value, evaluated),
        })
    }

    /// Applies one member of `schema`. A keyword that is newer than the schema's draft means nothing in it.
    fn keyword(
        &mut self,
        keyword: Keyword,
        schema: Node<'s>,
        rule: Node<'s>,
        value: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        match keyword {
            _ if !keyword.is_among(self.rules) => give_up(evaluated, Verdict::Unfinished),
            Keyword::Const if self.draft >= Draft::V6 => self.constant(rule, value),
            Keyword::Enum => self.listed(rule, value),
            Keyword::Reference | Keyword::DynamicReference => self.reference(rule, value, evaluated),
            Keyword::AllOf => self.all_of(rule, value, evaluated),
            Keyword::Extends if self.draft == Draft::V3 => self.all_of(rule, value, evaluated),
            Keyword::Disallow if self.draft == Draft::V3 => Verdict::Unknown,
            Keyword::AnyOf => self.any_of(rule, value, evaluated),
            Keyword::OneOf => self.one_of(rule, value, evaluated),
            Keyword::Not => self.not(rule, value),
            Keyword::If if self.draft >= Draft::V7 => self.conditional(schema, rule, value, evaluated),
            Keyword::Object(keyword) if value.is_object() => {
                self.object_keyword(keyword, schema, rule, value, evaluated)
            }
            Keyword::Array(keyword) if value.is_array() => self.array_keyword(keyword, schema, rule, value, evaluated),
            Keyword::String(keyword) if value.is_string() => self.string_keyword(keyword, rule, value),
            Keyword::Number(keyword) if Type::of(value) == Type::Number => {
                self.number_keyword(keyword, schema, rule, value)
            }
            _ => Verdict::Pass,
        }
    }

    /// Applies the keywords, and then `rest` to each member or item that none of them has dealt with.
    fn keywords_then_rest(
        &mut self,
        plan: &Plan<'s>,
        schema: Node<'s>,
        rest: Node<'s>,
        value: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        let mut own: Vec<_> = value.children().map(|_| Verdict::Fail).collect();
        self.allowance.spend(own.len());
        let verdict = self.keywords(plan, schema, value, &mut own);
        evaluated.fill(Verdict::Pass);
        // After a fault the marks are incomplete.
        if verdict == Verdict::Fail {
            return verdict;
        }
        verdict.and(self.all(value.children().zip(own), |checker, (child, is_evaluated)| {
            checker.apply_if(is_evaluated.negated(), rest, child)
        }))
    }

    fn reference(&mut self, reference: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        /// Cheaper references are not worth the memory.
        const STEPS_TO_REMEMBER: u64 = 500;
        let Some(target) = self.schema.references.follow(reference, self.allowance) else {
            return give_up(evaluated, Verdict::Unknown);
        };
        if !evaluated.is_empty() {
            return self.apply(target, value, evaluated);
        }
        let key = (address(target), address(value));
        if let Some(verdict) = self.recall(key) {
            return verdict;
        }
        let before = self.allowance.spent();
        let outer = self.findings.as_mut().map(std::mem::take);
        let verdict = self.apply(target, value, &mut []);
        let found = std::mem::replace(&mut self.findings, outer);
        if let Some(found) = &found {
            self.adopt(found);
        }
        if self.allowance.spent() - before >= STEPS_TO_REMEMBER && self.remembered.len() < limits::CHECK_MEMOS {
            self.remembered.insert(key, (verdict, found));
        }
        verdict
    }

    /// The verdict from last time, unless its reasons are wanted now and were not gathered then.
    fn recall(&mut self, key: (usize, usize)) -> Option<Verdict> {
        let (verdict, found) = self.remembered.get(&key)?;
        if let (Verdict::Fail, Some(findings)) = (verdict, &mut self.findings) {
            findings.absorb(found.as_ref()?, self.allowance);
        }
        Some(*verdict)
    }

    /// Whether all of `items` pass. It stops as soon as nothing more can be learnt or paid for.
    pub fn all<T>(&mut self, items: impl Iterator<Item = T>, mut test: impl FnMut(&mut Self, T) -> Verdict) -> Verdict {
        let mut verdict = Verdict::Pass;
        for item in items {
            self.allowance.spend(1);
            if self.allowance.is_spent() {
                return verdict.and(Verdict::Unfinished);
            }
            verdict = verdict.and(test(self, item));
            if verdict == Verdict::Fail && self.findings.is_none() {
                break;
            }
        }
        verdict
    }

    /// Applies a schema that the value is free to fail: no fault is noted, and only if it passes has it evaluated
    /// anything.
    pub fn probe(&mut self, schema: Node<'s>, value: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        let findings = self.findings.take();
        let mut own = vec![Verdict::Fail; evaluated.len()];
        let verdict = self.apply(schema, value, &mut own);
        evaluated.iter_mut().zip(own).for_each(|(mark, own)| *mark = mark.or(own.and(verdict)));
        self.findings = findings;
        verdict
    }

    /// Applies a schema on a condition. If that is undecided, the value can pass but not fail.
    pub fn apply_if(&mut self, condition: Verdict, schema: Node<'s>, value: Node<'v>) -> Verdict {
        match condition {
            Verdict::Pass => self.apply(schema, value, &mut []),
            Verdict::Fail => Verdict::Pass,
            undecided => self.probe(schema, value, &mut []).or(undecided),
        }
    }

    /// Runs a test, and keeps what it finds apart from what was found before.
    pub fn explain(&mut self, test: impl FnOnce(&mut Self) -> Verdict) -> (Verdict, Findings<'v>) {
        let outer = self.findings.replace(Findings::default());
        let verdict = test(self);
        (verdict, std::mem::replace(&mut self.findings, outer).unwrap_or_default())
    }

    pub fn adopt(&mut self, found: &Findings<'v>) {
        if let Some(findings) = &mut self.findings {
            findings.absorb(found, self.allowance);
        }
    }

    /// Passes the verdict on, and notes the problem if it is a failure.
    pub fn require(&mut self, verdict: impl Into<Verdict>, value: Node<'v>, problem: Problem<'v>) -> Verdict {
        self.require_or_mend(verdict, value, problem, |_| None)
    }

    /// The same for a problem that an edit may mend. That is looked for only in a pass that mends faults.
    pub fn require_or_mend(
        &mut self,
        verdict: impl Into<Verdict>,
        value: Node<'v>,
        problem: Problem<'v>,
        find_edit: impl FnOnce(&mut Self) -> Option<Edit>,
    ) -> Verdict {
        let verdict = verdict.into();
        if verdict != Verdict::Fail || self.findings.is_none() {
            return verdict;
        }
        let edit = if self.rules == Rules::All { find_edit(self) } else { None };
        self.fail(value, problem, edit)
    }

    pub fn fail(&mut self, value: Node<'v>, problem: Problem<'v>, edit: Option<Edit>) -> Verdict {
        if let Some(findings) = &mut self.findings {
            findings.note(value, problem, edit, self.allowance);
        }
        Verdict::Fail
    }

    /// A member of an object in the schema, with null taken as absent.
    pub fn get(&mut self, object: Node<'s>, key: &str) -> Option<Node<'s>> {
        self.schema.members.find(object, key, self.allowance).filter(|member| !member.is_null())
    }

    /// Whether an object in the schema has this key.
    pub fn declares(&mut self, object: Node<'s>, key: &str) -> bool {
        self.schema.members.find(object, key, self.allowance).is_some()
    }

    /// A member of an object in the value.
    pub fn member(&mut self, object: Node<'v>, key: &str) -> Option<Node<'v>> {
        self.members.find(object, key, self.allowance)
    }
}
