//! The keywords for objects.

use super::{
    checker::Checker,
    fault::Problem,
    scalars::count,
    verdict::{Evaluated, Verdict, mark},
};
use crate::{
    json::{Document, Node},
    schema::resolve::{draft::Draft, members::paid_key},
};
use std::collections::BTreeSet;

impl<'s: 'v, 'v> Checker<'s, 'v> {
    pub fn object_keyword(
        &mut self,
        name: &str,
        schema: Node<'s>,
        rule: Node<'s>,
        object: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        match name {
            "properties" => self.properties(schema, rule, object, evaluated).and(self.required_flags(rule, object)),
            "required" if rule.is_array() => self.required(rule, object),
            "additionalProperties" => self.additional_properties(schema, rule, object, evaluated),
            "patternProperties" if rule.is_object() => self.pattern_properties(rule, object, evaluated),
            "propertyNames" if self.draft >= Draft::V6 => self.property_names(rule, object),
            "dependencies" => self.dependencies(rule, object, evaluated),
            "dependentRequired" | "dependentSchemas" if self.draft == Draft::Current => {
                self.dependencies(rule, object, evaluated)
            }
            "minProperties" => {
                let holds = count(rule, self.schema.allowance).map(|least| self.width(object) >= least);
                self.require(holds, object, Problem::Rule("must have at least", rule, " properties"))
            }
            "maxProperties" => {
                let holds = count(rule, self.schema.allowance).map(|most| self.width(object) <= most);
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
            let key = paid_key(member, checker.schema.allowance);
            let Some(property) = checker.schema.get(properties, &key) else { return Verdict::Pass };
            mark(evaluated, position, Verdict::Pass);
            if member.is_null() && checker.is_needless_null(schema, property, member) {
                return checker.require(false, member, Problem::NullForOptional);
            }
            checker.apply(property, member, &mut [])
        })
    }

    /// Whether a null is a fault that leaving the member out would mend.
    fn is_needless_null(&mut self, schema: Node<'s>, property: Node<'s>, null: Node<'v>) -> bool {
        if self.findings.is_none() || self.probe(property, null, &mut []) != Verdict::Fail {
            return false;
        }
        let Some(required) = self.schema.get(schema, "required") else { return true };
        self.schema.allowance.spend_on_text(required.raw().len());
        let key = null.key();
        !required.children().filter_map(Node::as_text).any(|name| name.decode() == key)
    }

    fn required(&mut self, names: Node<'s>, object: Node<'v>) -> Verdict {
        self.all(names.one_or_many(), |checker, name| {
            checker.schema.allowance.spend_on_text(name.raw().len());
            let is_present = name.as_text().map(|key| checker.member(object, &key.decode()).is_some());
            checker.require(is_present, object, Problem::Missing(name))
        })
    }

    /// Draft 3 writes `"required": true` inside a property.
    fn required_flags(&mut self, properties: Node<'s>, object: Node<'v>) -> Verdict {
        if !self.schema.has_required_flags || !properties.is_object() {
            return Verdict::Pass;
        }
        self.all(properties.children(), |checker, property| {
            let is_required = checker.schema.get(property, "required").is_some_and(|flag| flag.raw() == "true");
            let key = paid_key(property, checker.schema.allowance);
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
        let properties = self.schema.get(schema, "properties");
        let patterns = self.schema.get(schema, "patternProperties").filter(|patterns| patterns.is_object());
        self.all(object.children().enumerate(), |checker, (position, member)| {
            mark(evaluated, position, Verdict::Pass);
            let key = paid_key(member, checker.schema.allowance);
            if properties.is_some_and(|properties| checker.schema.declares(properties, &key)) {
                return Verdict::Pass;
            }
            let mut is_additional = Verdict::Pass;
            for property in patterns.into_iter().flat_map(Node::children) {
                is_additional = is_additional.and(checker.key_matches(property, member).negated());
            }
            checker.apply_if(is_additional, rule, member)
        })
    }

    /// Whether the key of `member` matches the key of `property`, which is a pattern.
    fn key_matches(&mut self, property: Node<'s>, member: Node<'v>) -> Verdict {
        if self.schema.allowance.is_spent() {
            return Verdict::Unknown;
        }
        let (pattern, key) = (paid_key(property, self.schema.allowance), paid_key(member, self.schema.allowance));
        self.schema.patterns.is_match(&pattern, &key, self.schema.allowance).into()
    }

    /// A key is no value of the document, so each is checked as a document of its own.
    fn property_names(&mut self, rule: Node<'s>, object: Node<'v>) -> Verdict {
        self.all(object.children(), |checker, member| {
            let quoted = format!("\"{}\"", member.key_text().as_escaped());
            checker.schema.allowance.spend(16 + quoted.len());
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
            let key = paid_key(rule, checker.schema.allowance);
            if checker.member(object, &key).is_none() {
                Verdict::Pass
            } else if rule.is_array() || rule.is_string() {
                checker.required(rule, object)
            } else {
                checker.apply(rule, object, evaluated)
            }
        })
    }

    /// The number of different keys.
    fn width(&mut self, object: Node) -> usize {
        let allowance = &mut *self.schema.allowance;
        let keys: Vec<_> = object.children().map(|member| paid_key(member, allowance)).collect();
        allowance.spend(16 * keys.len());
        BTreeSet::from_iter(keys).len()
    }
}
