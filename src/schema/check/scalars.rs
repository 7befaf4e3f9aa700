//! The keywords for strings and numbers, and those that look at any value as a whole: `type`, `const` and `enum`.

use super::{
    Strictness,
    checker::{Checker, Rules},
    decimal::Decimal,
    equality::equal,
    fault::Problem,
    formats,
    plan::{ForNumbers, ForStrings, NamedTypes},
    reading,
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
    #[inline]
    pub fn types(&mut self, schema: Node<'s>, types: NamedTypes, value: Node<'v>) -> Verdict {
        let kind = Type::of(value);
        if types.known.has(kind) || (kind == Type::Number && types.known.has(Type::Integer) && self.is_integer(value)) {
            Verdict::Pass
        } else if types.is_doubtful {
            Verdict::Unknown
        } else {
            self.wrong_type(schema, types.known, value)
        }
    }

    #[inline(never)]
    fn wrong_type(&mut self, schema: Node<'s>, wanted: Types, value: Node<'v>) -> Verdict {
        let problem = Problem::WrongType(wanted);
        if self.rules == Rules::Tidy && wanted.has(Type::Integer) {
            return self.fail(value, problem, reading::as_integer(value));
        }
        self.require_or_mend(false, value, problem, |checker| checker.retyped(schema, wanted, value))
    }

    fn is_integer(&mut self, value: Node) -> bool {
        self.allowance.spend_on_text(value.raw().len());
        if !value.raw().bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) {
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

    pub fn string_keyword(&mut self, keyword: ForStrings, rule: Node<'s>, string: Node<'v>) -> Verdict {
        let allowance = &mut *self.allowance;
        let (holds, problem) = match keyword {
            ForStrings::MinLength => (
                count(rule, allowance).map(|least| paid_text(string, allowance).chars().count() >= least),
                Problem::Rule("must be at least", rule, " characters long"),
            ),
            ForStrings::MaxLength => (
                count(rule, allowance).map(|most| paid_text(string, allowance).chars().count() <= most),
                Problem::Rule("must be at most", rule, " characters long"),
            ),
            ForStrings::Pattern | ForStrings::Format if self.strictness == Strictness::Loose => return Verdict::Hinted,
            ForStrings::Pattern => return self.pattern(rule, string),
            ForStrings::Format => {
                let format = formats::named(&paid_text(rule, allowance), self.draft);
                let Some(format) = format else { return Verdict::Unknown };
                allowance.spend(string.raw().len());
                (Some((format.accepts)(&paid_text(string, allowance))), Problem::Plain(format.demand))
            }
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

    pub fn number_keyword(
        &mut self,
        keyword: ForNumbers,
        schema: Node<'s>,
        rule: Node<'s>,
        value: Node<'v>,
    ) -> Verdict {
        // Draft 4 makes a bound exclusive by a flag beside it.
        let mut is_set = |flag| self.get(schema, flag).is_some_and(|flag| flag.raw() == "true");
        let (holds, demand): (fn(Ordering) -> bool, _) = match keyword {
            ForNumbers::ExclusiveMinimum | ForNumbers::ExclusiveMaximum if Type::of(rule) == Type::Boolean => {
                return Verdict::Pass;
            }
            ForNumbers::Minimum if !is_set("exclusiveMinimum") => (Ordering::is_ge, "must be at least"),
            ForNumbers::Maximum if !is_set("exclusiveMaximum") => (Ordering::is_le, "must be at most"),
            ForNumbers::Minimum | ForNumbers::ExclusiveMinimum => (Ordering::is_gt, "must be greater than"),
            ForNumbers::Maximum | ForNumbers::ExclusiveMaximum => (Ordering::is_lt, "must be less than"),
            ForNumbers::MultipleOf => return self.multiple_of(rule, value),
            ForNumbers::DivisibleBy if self.draft == Draft::V3 => return self.multiple_of(rule, value),
            ForNumbers::DivisibleBy => return Verdict::Pass,
        };
        let order = match (value.raw().parse::<i64>(), rule.raw().parse()) {
            (Ok(number), Ok(bound)) => Some(number.cmp(&bound)),
            _ => self.numbers(value, rule).map(|(number, bound)| number.compare(&bound)),
        };
        self.require(order.map(holds), value, Problem::Rule(demand, rule, ""))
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
    string.as_string().unwrap_or_default()
}
