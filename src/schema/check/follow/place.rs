//! The schemas that apply at one place in a value, as far as can be told before the value is whole.

use crate::{
    json::{Document, Node},
    limits,
    schema::{
        Strictness,
        check::{checker::Checker, verdict::Verdict},
        resolve::{draft::Draft, members::paid_key, types::Type},
    },
};
use std::collections::BTreeSet;
use xxhash_rust::xxh3::xxh3_64;

/// The schemas that a value at this place must all keep.
pub struct Place<'s> {
    schemas: Vec<Node<'s>>,
    draft: Draft,
}

/// An array or an object whose entries are checked one by one.
pub struct Container<'s> {
    pub is_object: bool,
    /// Its schemas, with their references and combinations written out.
    own: Place<'s>,
    count: usize,
    /// Digests of the keys so far.
    keys: BTreeSet<u64>,
}

/// The keywords under which one entry can be valid alone, and not beside the others.
const WHOLE_OBJECT: [&str; 7] = [
    "patternProperties",
    "propertyNames",
    "maxProperties",
    "unevaluatedProperties",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
];
const WHOLE_ARRAY: [&str; 4] = ["uniqueItems", "contains", "unevaluatedItems", "additionalItems"];

/// The same for a value of any type.
const WHOLE_VALUE: [&str; 7] = ["enum", "const", "not", "if", "extends", "$dynamicRef", "$recursiveRef"];

impl<'s> Place<'s> {
    pub fn root(schema: Node<'s>) -> Self {
        Self { schemas: vec![schema], draft: schema.get("$schema").map_or(Draft::Current, Draft::named) }
    }

    /// Whether this whole value is valid here, and needs no mending.
    pub fn takes(&self, json: &str, checker: &mut Checker<'s, '_>) -> bool {
        let Ok(value) = Document::parse(json) else { return false };
        // An empty string that goes against a hint may yet be left out.
        let strictness = if json == r#""""# { Strictness::Strict } else { checker.strictness };
        let mut checker = checker.for_other_document();
        (checker.draft, checker.strictness) = (self.draft, strictness);
        self.schemas.iter().all(|schema| checker.apply(*schema, value.root(), &mut []) > Verdict::Unfinished)
    }

    /// The object or the array that begins here. `None` if it must be checked whole.
    pub fn enter(&self, is_object: bool, checker: &mut Checker<'s, '_>) -> Option<Container<'s>> {
        let own = match is_object {
            true => self.written_out(Type::Object, &WHOLE_OBJECT, checker)?,
            false => self.written_out(Type::Array, &WHOLE_ARRAY, checker)?,
        };
        Some(Container { is_object, own, count: 0, keys: BTreeSet::new() })
    }

    /// The bytes from which on a string here is valid however it goes on. `None` if it must be checked whole.
    pub fn flows_from(&self, checker: &mut Checker<'s, '_>) -> Option<usize> {
        const MOST_BYTES_PER_CHARACTER: usize = 12;
        let rules: &[&str] = match checker.strictness {
            Strictness::Strict => &["maxLength", "pattern", "format"],
            Strictness::Loose => &["maxLength"],
        };
        let least = self.written_out(Type::String, rules, checker)?.largest("minLength", checker);
        // The opening quote alone shows nothing.
        Some(least.saturating_mul(MOST_BYTES_PER_CHARACTER).saturating_add(2))
    }

    /// All the schemas that apply to a value of this type, if none of them has one of `whole`.
    fn written_out(&self, kind: Type, whole: &[&str], checker: &mut Checker<'s, '_>) -> Option<Self> {
        let (mut waiting, mut schemas) = (self.schemas.clone(), Vec::new());
        while let Some(schema) = waiting.pop() {
            if schemas.len() >= limits::SCHEMA_DEPTH || !may_take(schema, kind, checker) {
                return None;
            }
            for rule in schema.except(&[]).filter(|rule| !rule.is_null() || rule.key() == "const") {
                match &*paid_key(rule, checker.allowance) {
                    "$ref" => waiting.push(checker.schema.references.follow(rule, checker.allowance)?),
                    "allOf" => waiting.extend(rule.children().take(limits::SCHEMA_DEPTH + 1)),
                    "anyOf" | "oneOf" => {
                        let mut fitting = rule.children().filter(|branch| may_take(*branch, kind, checker));
                        let (Some(only), None) = (fitting.next(), fitting.next()) else { return None };
                        waiting.push(only);
                    }
                    keyword
                        if rule.raw() != "false" && (whole.contains(&keyword) || WHOLE_VALUE.contains(&keyword)) =>
                    {
                        return None;
                    }
                    "const" => return None,
                    _ => {}
                }
            }
            schemas.push(schema);
        }
        (!checker.allowance.is_spent()).then_some(Self { schemas, draft: self.draft })
    }

    fn largest(&self, keyword: &str, checker: &mut Checker<'s, '_>) -> usize {
        let bounds = self.schemas.iter().filter_map(|schema| checker.get(*schema, keyword)?.as_number());
        bounds.map(|bound| bound as usize).max().unwrap_or_default()
    }
}

impl<'s> Container<'s> {
    /// The place of the object's next member. `None` if its key is in doubt: it is repeated, or the schema lists others.
    pub fn member(&mut self, key: &str, checker: &mut Checker<'s, '_>) -> Option<Place<'s>> {
        let (mut schemas, mut lists_others, mut is_described) = (Vec::new(), false, false);
        for schema in &self.own.schemas {
            let properties = checker.get(*schema, "properties").filter(|listed| listed.width() > 0);
            let declared = properties.and_then(|listed| checker.get(listed, key));
            let applies = declared.or_else(|| checker.get(*schema, "additionalProperties"));
            lists_others |= properties.is_some();
            is_described |= declared.is_some() || applies.is_some_and(|further| further.children().next().is_some());
            schemas.extend(applies);
        }
        self.count += 1;
        let is_sure = (is_described || !lists_others) && self.keys.insert(xxh3_64(key.as_bytes()));
        is_sure.then_some(Place { schemas, draft: self.own.draft })
    }

    /// The place of the array's next item. `None` if that is one too many.
    pub fn item(&mut self, checker: &mut Checker<'s, '_>) -> Option<Place<'s>> {
        let mut schemas = Vec::new();
        for schema in &self.own.schemas {
            let most = checker.get(*schema, "maxItems").and_then(Node::as_number);
            if most.is_some_and(|most| self.count as f64 >= most) || checker.allowance.is_spent() {
                return None;
            }
            let items = checker.get(*schema, "items");
            let leading = checker.get(*schema, "prefixItems").or(items.filter(|items| items.is_array()));
            let own =
                leading.and_then(|leading| leading.children().inspect(|_| checker.allowance.spend(1)).nth(self.count));
            schemas.extend(own.or(items.filter(|items| !items.is_array())));
        }
        self.count += 1;
        Some(Place { schemas, draft: self.own.draft })
    }

    /// Whether it may end here.
    pub fn is_complete(&self, checker: &mut Checker<'s, '_>) -> bool {
        let least = self.own.largest(if self.is_object { "minProperties" } else { "minItems" }, checker);
        let has_required = |schema: &Node<'s>| {
            let mut required =
                checker.get(*schema, "required").filter(|_| self.is_object).into_iter().flat_map(Node::children);
            required.all(|key| {
                checker.allowance.spend_on_text(key.raw().len());
                key.as_string().is_some_and(|key| self.keys.contains(&xxh3_64(key.as_bytes())))
            })
        };
        self.count >= least && self.own.schemas.iter().all(has_required)
    }
}

/// Whether the schema's `type`, or that of the one it refers to, leaves room for this type.
fn may_take<'s>(schema: Node<'s>, kind: Type, checker: &mut Checker<'s, '_>) -> bool {
    let target = checker.get(schema, "$ref").and_then(|it| checker.schema.references.follow(it, checker.allowance));
    let lists_it = |types: Node| types.one_or_many().take(Type::ALL.len()).any(|name| Type::named(name) == Some(kind));
    schema.raw() != "false"
        && [schema].into_iter().chain(target).filter_map(|schema| checker.get(schema, "type")).all(lists_it)
}
