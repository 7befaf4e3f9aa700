//! The keywords for strings and numbers, and those that look at any value as a whole: `type`, `const` and `enum`.

use super::{
    Strictness,
    checker::{Checker, Rules},
    decimal::Decimal,
    equality::equal,
    fault::Problem,
    formats, reading,
    verdict::Verdict,
};
use crate::{
    json::Node,
    schema::{
        Allowance,
        resolve::{
            draft::Draft,
            types::{Type, Types},
        },
    },
};
use std::{borrow::Cow, cmp::Ordering};

impl<'s: 'v, 'v> Checker<'s, 'v> {
    pub fn types(&mut self, schema: Node<'s>, names: Node<'s>, value: Node<'v>) -> Verdict {
        let (mut wanted, mut are_all_known) = (Types::default(), true);
        for name in names.one_or_many() {
            self.allowance.spend(2);
            match Type::named(name) {
                _ if self.allowance.is_spent() => return Verdict::Unfinished,
                Some(named) if self.has_type(value, named) => return Verdict::Pass,
                Some(named) => wanted = wanted.with(named),
                // Draft 3 has `any`, and SDKs write null for a keyword that is not set.
                None if name.raw() == r#""any""# || names.is_null() => return Verdict::Pass,
                None => are_all_known = false,
            }
        }
        if !are_all_known || wanted.iter().next().is_none() {
            return Verdict::Unknown;
        }
        let problem = Problem::WrongType(wanted);
        if self.rules == Rules::Tidy && wanted.iter().any(|kind| kind == Type::Integer) {
            return self.fail(value, problem, reading::as_integer(value));
        }
        self.require_or_mend(false, value, problem, |checker| checker.retyped(schema, wanted, value))
    }

    fn has_type(&mut self, value: Node, wanted: Type) -> bool {
        if wanted != Type::Integer || Type::of(value) != Type::Number {
            return Type::of(value) == wanted;
        }
        self.allowance.spend_on_text(value.raw().len());
        if !value.raw().contains(['.', 'e', 'E']) {
            return true;
        }
        // From draft 6 on, 1.0 is an integer too.
        self.allowance.spend(value.raw().len());
        let Some(number) = Decimal::of(value).filter(|number| self.draft >= Draft::V6 && number.is_integer()) else {
            return false;
        };
        self.may_be_untidy = true;
        self.rules != Rules::Tidy || number.as_plain_integer().is_none()
    }

    pub fn constant(&mut self, constant: Node<'s>, value: Node<'v>) -> Verdict {
        let holds = equal(constant, value, self.allowance);
        self.require_or_mend(holds, value, Problem::NotTheConstant(constant), |checker| {
            reading::as_listed(value, std::iter::once(constant), checker.allowance)
        })
    }

    pub fn listed(&mut self, list: Node<'s>, value: Node<'v>) -> Verdict {
        let holds = self.schema.listings.contains(list, value, self.allowance);
        self.require_or_mend(holds, value, Problem::NotListed(list), |checker| {
            reading::as_listed(value, list.children(), checker.allowance)
        })
    }

    pub fn string_keyword(&mut self, name: &str, rule: Node<'s>, string: Node<'v>) -> Verdict {
        let allowance = &mut *self.allowance;
        let (holds, problem) = match name {
            "minLength" => (
                count(rule, allowance).map(|least| paid_text(string, allowance).chars().count() >= least),
                Problem::Rule("must be at least", rule, " characters long"),
            ),
            "maxLength" => (
                count(rule, allowance).map(|most| paid_text(string, allowance).chars().count() <= most),
                Problem::Rule("must be at most", rule, " characters long"),
            ),
            "pattern" | "format" if self.strictness == Strictness::Loose => return Verdict::Hinted,
            "pattern" => return self.pattern(rule, string),
            "format" => {
                let format = formats::named(&paid_text(rule, allowance), self.draft);
                let Some(format) = format else { return Verdict::Unknown };
                allowance.spend(string.raw().len());
                (Some((format.accepts)(&paid_text(string, allowance))), Problem::Plain(format.demand))
            }
            _ => return Verdict::Pass,
        };
        self.require(holds, string, problem)
    }

    fn pattern(&mut self, rule: Node<'s>, string: Node<'v>) -> Verdict {
        if !rule.is_string() {
            return Verdict::Unknown;
        }
        let allowance = &mut self.patterns.allowance;
        if allowance.is_spent() {
            return Verdict::Unfinished;
        }
        let (pattern, text) = (paid_text(rule, allowance), paid_text(string, allowance));
        let verdict = self.patterns.is_match(&pattern, &text);
        self.require(verdict, string, Problem::Rule("must match the pattern", rule, ""))
    }

    pub fn number_keyword(&mut self, name: &str, schema: Node<'s>, rule: Node<'s>, value: Node<'v>) -> Verdict {
        if Type::of(value) != Type::Number {
            return Verdict::Pass;
        }
        // Draft 4 makes a bound exclusive by a flag beside it.
        let mut is_set = |flag| self.get(schema, flag).is_some_and(|flag| flag.raw() == "true");
        let (holds, demand): (fn(Ordering) -> bool, _) = match name {
            "exclusiveMinimum" | "exclusiveMaximum" if Type::of(rule) == Type::Boolean => return Verdict::Pass,
            "minimum" if !is_set("exclusiveMinimum") => (Ordering::is_ge, "must be at least"),
            "maximum" if !is_set("exclusiveMaximum") => (Ordering::is_le, "must be at most"),
            "minimum" | "exclusiveMinimum" => (Ordering::is_gt, "must be greater than"),
            "maximum" | "exclusiveMaximum" => (Ordering::is_lt, "must be less than"),
            "multipleOf" => return self.multiple_of(rule, value),
            "divisibleBy" if self.draft == Draft::V3 => return self.multiple_of(rule, value),
            _ => return Verdict::Pass,
        };
        let Some((number, bound)) = self.numbers(value, rule) else { return Verdict::Unknown };
        self.require(holds(number.compare(&bound)), value, Problem::Rule(demand, rule, ""))
    }

    fn multiple_of(&mut self, rule: Node<'s>, value: Node<'v>) -> Verdict {
        let Some((number, divisor)) = self.numbers(value, rule) else { return Verdict::Unknown };
        let holds = number.is_multiple_of(&divisor, self.allowance);
        self.require(holds, value, Problem::Rule("must be a multiple of", rule, ""))
    }

    fn numbers(&mut self, value: Node<'v>, rule: Node<'v>) -> Option<(Decimal<'v>, Decimal<'v>)> {
        self.allowance.spend(8 + value.raw().len() + rule.raw().len());
        Decimal::of(value).zip(Decimal::of(rule))
    }
}

/// The value of a keyword such as `minItems`, which may be written `2.0`, or `"2"` as Gemini does. `None` if it is no count.
pub fn count(rule: Node, allowance: &mut Allowance) -> Option<usize> {
    allowance.spend_on_text(rule.raw().len());
    let quoted = || rule.raw().trim_matches('"').parse().ok();
    rule.as_number().filter(|count| *count >= 0.0).map(|count| count as usize).or_else(quoted)
}

/// What a string says. It is empty for any other value.
pub fn paid_text<'a>(string: Node<'a>, allowance: &mut Allowance) -> Cow<'a, str> {
    allowance.spend_on_text(string.raw().len());
    string.as_text().unwrap_or_default().decode()
}
