//! The keywords for strings and numbers, and those that look at any value as a whole: `type`, `const` and `enum`.

use super::{checker::Checker, decimal::Decimal, equality::equal, fault::Problem, formats, verdict::Verdict};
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
    pub fn types(&mut self, names: Node<'s>, value: Node<'v>) -> Verdict {
        let mut wanted = Types::default();
        for name in names.one_or_many() {
            self.schema.allowance.spend(2);
            let Some(named) = Type::named(name).filter(|_| !self.schema.allowance.is_spent()) else {
                return Verdict::Unknown;
            };
            if self.has_type(value, named) {
                return Verdict::Pass;
            }
            wanted = wanted.with(named);
        }
        // An empty list of types is no rule.
        self.require(wanted.iter().next().map(|_| false), value, Problem::WrongType(wanted))
    }

    fn has_type(&mut self, value: Node, wanted: Type) -> bool {
        if wanted != Type::Integer || Type::of(value) != Type::Number {
            return Type::of(value) == wanted;
        }
        self.schema.allowance.spend_on_text(value.raw().len());
        // From draft 6 on, 1.0 is an integer too.
        !value.raw().contains(['.', 'e', 'E'])
            || (self.draft >= Draft::V6 && Decimal::of(value).is_some_and(|number| number.is_integer()))
    }

    pub fn constant(&mut self, constant: Node<'s>, value: Node<'v>) -> Verdict {
        let holds = equal(constant, value, self.schema.allowance);
        self.require(holds, value, Problem::NotTheConstant(constant))
    }

    pub fn listed(&mut self, list: Node<'s>, value: Node<'v>) -> Verdict {
        let holds = self.schema.listings.contains(list, value, self.schema.allowance);
        self.require(holds, value, Problem::NotListed(list))
    }

    pub fn string_keyword(&mut self, name: &str, rule: Node<'s>, string: Node<'v>) -> Verdict {
        let allowance = &mut *self.schema.allowance;
        let (holds, problem) = match name {
            "minLength" => (
                count(rule, allowance).map(|least| paid_text(string, allowance).chars().count() >= least),
                Problem::Rule("must be at least", rule, " characters long"),
            ),
            "maxLength" => (
                count(rule, allowance).map(|most| paid_text(string, allowance).chars().count() <= most),
                Problem::Rule("must be at most", rule, " characters long"),
            ),
            "pattern" if rule.is_string() => (
                self.schema.patterns.is_match(&paid_text(rule, allowance), &paid_text(string, allowance), allowance),
                Problem::Rule("must match the pattern", rule, ""),
            ),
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

    pub fn number_keyword(&mut self, name: &str, schema: Node<'s>, rule: Node<'s>, value: Node<'v>) -> Verdict {
        // Draft 4 makes a bound exclusive by a flag beside it.
        let mut is_set = |flag| self.schema.get(schema, flag).is_some_and(|flag| flag.raw() == "true");
        let (holds, demand): (fn(Ordering) -> bool, _) = match name {
            "minimum" if !is_set("exclusiveMinimum") => (Ordering::is_ge, "must be at least"),
            "maximum" if !is_set("exclusiveMaximum") => (Ordering::is_le, "must be at most"),
            "minimum" | "exclusiveMinimum" => (Ordering::is_gt, "must be greater than"),
            "maximum" | "exclusiveMaximum" => (Ordering::is_lt, "must be less than"),
            "multipleOf" => return self.multiple_of(rule, value),
            "divisibleBy" if self.draft == Draft::V3 => return self.multiple_of(rule, value),
            _ => return Verdict::Pass,
        };
        let Some((number, bound)) = self.numbers(value, rule) else { return Verdict::Pass };
        self.require(holds(number.compare(&bound)), value, Problem::Rule(demand, rule, ""))
    }

    fn multiple_of(&mut self, rule: Node<'s>, value: Node<'v>) -> Verdict {
        let Some((number, divisor)) = self.numbers(value, rule) else { return Verdict::Pass };
        let holds = number.is_multiple_of(&divisor, self.schema.allowance);
        self.require(holds, value, Problem::Rule("must be a multiple of", rule, ""))
    }

    fn numbers(&mut self, value: Node<'v>, rule: Node<'v>) -> Option<(Decimal<'v>, Decimal<'v>)> {
        self.schema.allowance.spend(8 + value.raw().len() + rule.raw().len());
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
