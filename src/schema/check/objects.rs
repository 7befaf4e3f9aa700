//! The keywords for objects.

use super::{
    Strictness,
    checker::{Checker, Rules},
    fault::Problem,
    key_order::InOrder,
    mend::Edit,
    plan::ForObjects,
    scalars::count,
    verdict::{Evaluated, Verdict, mark},
};
use crate::{
    json::{Document, Node},
    schema::resolve::{
        draft::Draft,
        members::{by_key, paid_key},
    },
};

impl<'s: 'v, 'v> Checker<'s, 'v> {
    pub fn object_keyword(
        &mut self,
        keyword: ForObjects,
        schema: Node<'s>,
        rule: Node<'s>,
        object: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        match keyword {
            ForObjects::Properties | ForObjects::PatternProperties if !rule.is_object() => {
                Verdict::from((rule.raw() == "[]").then_some(true))
            }
            ForObjects::Properties => {
                self.properties(schema, rule, object, evaluated).and(self.required_flags(rule, object))
            }
            ForObjects::Required if rule.is_array() => self.required(rule, object),
            // Draft 3's flag is for the object around this one.
            ForObjects::Required if !matches!(rule.raw(), "true" | "false" | "{}") => Verdict::Unknown,
            ForObjects::AdditionalProperties => self.additional_properties(schema, rule, object, evaluated),
            ForObjects::PatternProperties => self.pattern_properties(rule, object, evaluated),
            ForObjects::PropertyNames if self.draft >= Draft::V6 => self.property_names(rule, object),
            ForObjects::Dependencies => self.dependencies(rule, object, evaluated),
            ForObjects::Dependent if self.draft == Draft::Current => self.dependencies(rule, object, evaluated),
            ForObjects::MinProperties => {
                let holds = count(rule, self.allowance).map(|least| by_key(object, self.allowance).len() >= least);
                self.require(holds, object, Problem::Rule("must have at least", rule, " properties"))
            }
            ForObjects::MaxProperties => {
                let holds = count(rule, self.allowance).map(|most| by_key(object, self.allowance).len() <= most);
                self.require(holds, object, Problem::Rule("must have at most", rule, " properties"))
            }
            _ => Verdict::Pass,
        }
    }

    fn properties(
        &mut self,
        schema: Node<'s>,
        properties: Node<'s>,
        object: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        self.all(object.children().enumerate(), |checker, (position, member)| {
            let key = paid_key(member, checker.allowance);
            let Some(property) = checker.get(properties, &key) else { return Verdict::Pass };
            mark(evaluated, position, Verdict::Pass);
            checker.property(schema, property, member)
        })
    }

    pub fn properties_in_order(
        &mut self,
        schema: Node<'s>,
        properties: Node<'s>,
        in_order: InOrder,
        object: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        evaluated.fill(Verdict::Pass);
        let members = in_order.schemas(properties).zip(object.children());
        let verdict = self.all(members, |checker, (property, member)| checker.property(schema, property, member));
        verdict.and(self.required_flags(properties, object))
    }

    /// Applies one of the properties of `schema` to the member of its name.
    #[inline]
    fn property(&mut self, schema: Node<'s>, property: Node<'s>, member: Node<'v>) -> Verdict {
        let problem = match member.first_byte() {
            b'n' => Problem::NullForOptional,
            b'"' if member.raw().len() == 2 => Problem::BlankForOptional,
            _ => return self.apply(property, member, &mut []),
        };
        let verdict = self.probe(property, member, &mut []);
        if self.should_be_left_out(property, member, verdict) && self.is_optional(schema, &member.key()) {
            return self.fail(member, problem, Some(Edit::RemoveMember));
        }
        if verdict == Verdict::Fail { self.apply(property, member, &mut []) } else { verdict }
    }

    /// Whether a property cannot take this null or empty string. Tidying asks the hints too, since no validator takes
    /// an empty string for a date.
    fn should_be_left_out(&mut self, property: Node<'s>, blank: Node<'v>, verdict: Verdict) -> bool {
        match (self.rules, verdict) {
            (Rules::Tidy, Verdict::Hinted) => {
                let mut checker = self.for_other_document();
                checker.strictness = Strictness::Strict;
                checker.apply(property, blank, &mut []) == Verdict::Fail
            }
            (Rules::Tidy, _) => false,
            _ => {
                self.may_be_untidy |= verdict == Verdict::Hinted;
                verdict == Verdict::Fail
            }
        }
    }

    fn is_optional(&mut self, schema: Node<'s>, key: &str) -> bool {
        let Some(required) = self.get(schema, "required") else { return true };
        self.allowance.spend_on_text(required.raw().len());
        !required.children().filter_map(Node::as_text).any(|name| name.decode() == key)
    }

    fn required(&mut self, names: Node<'s>, object: Node<'v>) -> Verdict {
        self.all(names.one_or_many(), |checker, name| {
            // Looking for the name pays for reading it.
            let is_present = name.as_string().map(|key| checker.member(object, &key).is_some());
            checker.require(is_present, object, Problem::Missing(name))
        })
    }

    /// Draft 3 writes `"required": true` inside a property.
    fn required_flags(&mut self, properties: Node<'s>, object: Node<'v>) -> Verdict {
        if !self.schema.has_required_flags {
            return Verdict::Pass;
        }
        self.all(properties.children(), |checker, property| {
            let is_required = checker.get(property, "required").is_some_and(|flag| flag.raw() == "true");
            let key = paid_key(property, checker.allowance);
            let holds = !is_required || checker.member(object, &key).is_some();
            checker.require(holds, object, Problem::Missing(property))
        })
    }

    fn pattern_properties(&mut self, patterns: Node<'s>, object: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        self.all(object.children().enumerate(), |checker, (position, member)| {
            checker.all(patterns.children(), |checker, property| {
                let applies = checker.key_matches(property, member);
                mark(evaluated, position, applies);
                checker.apply_if(applies, property, member)
            })
        })
    }

    fn additional_properties(
        &mut self,
        schema: Node<'s>,
        rule: Node<'s>,
        object: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        let properties = self.get(schema, "properties");
        let patterns = self.get(schema, "patternProperties").filter(|patterns| patterns.is_object());
        self.all(object.children().enumerate(), |checker, (position, member)| {
            mark(evaluated, position, Verdict::Pass);
            let key = paid_key(member, checker.allowance);
            if properties.is_some_and(|properties| checker.declares(properties, &key)) {
                return Verdict::Pass;
            }
            let mut is_additional = Verdict::Pass;
            for property in patterns.into_iter().flat_map(Node::children) {
                if checker.allowance.is_spent() {
                    return Verdict::Unfinished;
                }
                is_additional = is_additional.and(checker.key_matches(property, member).negated());
            }
            checker.apply_if(is_additional, rule, member)
        })
    }

    /// Whether the key of `member` matches the key of `property`, which is a pattern.
    pub fn key_matches(&mut self, property: Node<'s>, member: Node<'v>) -> Verdict {
        let (pattern, key) = (paid_key(property, self.allowance), paid_key(member, self.allowance));
        self.patterns.is_match(&pattern, &key)
    }

    /// A key is no value of the document, so each is checked as a document of its own.
    fn property_names(&mut self, rule: Node<'s>, object: Node<'v>) -> Verdict {
        self.all(object.children(), |checker, member| {
            let quoted = format!("\"{}\"", member.key_text().as_escaped());
            checker.allowance.spend(16 + quoted.len());
            let Ok(name) = Document::parse(&quoted) else { return Verdict::Unknown };
            let verdict = checker.for_other_document().apply(rule, name.root(), &mut []);
            checker.require(verdict, member, Problem::Rule("this property's name must match", rule, ""))
        })
    }

    /// Under each key stand the names that it needs beside it, or a schema that then holds.
    fn dependencies(&mut self, rules: Node<'s>, object: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        if !rules.is_object() {
            return Verdict::Unknown;
        }
        self.all(rules.children(), |checker, rule| {
            let key = paid_key(rule, checker.allowance);
            if checker.member(object, &key).is_none() {
                Verdict::Pass
            } else if rule.is_array() || rule.is_string() {
                checker.required(rule, object)
            } else {
                checker.apply(rule, object, evaluated)
            }
        })
    }
}
