//! Rewrites a schema into the subset that output formats and strict tools take.
//!
//! References are inlined, `allOf` is merged and objects are closed. A constraint outside the subset moves into the
//! description, where the model still reads it.

use super::{
    subset,
    walk::{Walk, is_closed_against_other_parts, keyword, keywords, unions},
};
use crate::{
    json::{Document, Json, Node, Object, Text},
    limits,
    schema::{Allowance, resolve::types::Type},
};
use std::collections::{BTreeMap, BTreeSet};

/// The keywords that make a schema's structure. The rest are copied or described.
const STRUCTURAL: [&str; 12] = [
    "type",
    "enum",
    "const",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "oneOf",
    "allOf",
    "definitions",
    "discriminator",
];

/// A schema within the subset.
pub struct Reduced {
    pub json: Json<'static>,
    pub complexity: Complexity,
    /// Whether the upstream would let a value through that the client's schema does not.
    pub loosened: bool,
}

/// What the upstream counts over all the schemas that it enforces in one request.
#[derive(Clone, Copy, Default)]
pub struct Complexity {
    optional: usize,
    unions: usize,
}

impl Complexity {
    pub const ONE_UNION: Self = Self { optional: 0, unions: 1 };

    pub fn plus(self, other: Self) -> Self {
        Self { optional: self.optional + other.optional, unions: self.unions + other.unions }
    }

    pub fn is_nil(self) -> bool {
        self.optional + self.unions == 0
    }

    pub fn is_within_limits(self) -> bool {
        self.optional <= 24 && self.unions <= 16
    }
}

/// `None` if the subset cannot describe the values: recursion, open objects, tuples, values of any type. Also if the
/// allowance runs out, or references would make the schema too large.
pub fn reduce(schema: &str, allowance: &mut Allowance) -> Option<Reduced> {
    allowance.spend_on_text(schema.len());
    let document = Document::parse(schema).ok()?;
    let schema = document.root();
    let walk = Walk::new(schema, allowance);
    let mut reducer = Reducer { walk, complexity: Complexity::default(), loosened: false };
    let json = Json::try_object(|out| reducer.schema(schema, 0, out))?;
    Some(Reduced { json, complexity: reducer.complexity, loosened: reducer.loosened })
}

/// A reduction that is under way.
struct Reducer<'a, 'w> {
    walk: Walk<'a, 'w>,
    complexity: Complexity,
    loosened: bool,
}

/// What a schema was written as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    Typed,
    /// `anyOf`, beside which the upstream takes no other rule.
    Union,
}

impl<'a> Reducer<'a, '_> {
    fn schema(&mut self, schema: Node<'a>, depth: usize, out: &mut Object) -> Option<()> {
        let parts = self.walk.parts(schema).ok()?;
        // A recursive schema ends at the limit on depth.
        if depth >= limits::SCHEMA_DEPTH || !parts.iter().all(|part| part.is_object()) {
            return None;
        }
        let written = match agreed(&parts, &["anyOf", "oneOf"]).ok()? {
            Some(branches) => self.union(&parts, branches, depth, out)?,
            None => self.typed(&parts, depth, out)?,
        };
        self.annotations(&parts, written, out);
        Some(())
    }

    fn union(&mut self, parts: &[Node<'a>], branches: Node<'a>, depth: usize, out: &mut Object) -> Option<Written> {
        let has_any = |names: &[&str]| names.iter().any(|name| keyword(parts, name).is_some());
        if has_any(&["properties", "items", "enum", "const"]) || !branches.is_array() {
            return None;
        }
        branches.children().next()?;
        self.complexity.unions += 1;
        // `anyOf` lets a value match several branches, and the rules beside it are left out.
        self.loosened |= unions(parts).any(|union| union.key() == "oneOf")
            || has_any(&["type", "required", "additionalProperties"])
            || parts.iter().any(|part| part.member("const").is_some());
        out.array("anyOf", |list| {
            branches.children().try_for_each(|branch| list.object(|out| self.schema(branch, depth + 1, out)))
        })?;
        Some(Written::Union)
    }

    fn typed(&mut self, parts: &[Node<'a>], depth: usize, out: &mut Object) -> Option<Written> {
        let names = agreed(parts, &["type"]).ok()?.into_iter().flat_map(Node::one_or_many);
        let mut types = names.take(Type::ALL.len()).map(Type::named).collect::<Option<Vec<_>>>()?;
        if types.is_empty() && keyword(parts, "properties").is_some() {
            types.push(Type::Object);
        }
        if let Some(values) = agreed(parts, &["enum", "const"]).ok()? {
            return self.listed(parts, types, values, out);
        }
        match types.as_slice() {
            [] => return None,
            [only] => out.field("type", only.name()),
            several => {
                self.complexity.unions += 1;
                out.array("type", |names| several.iter().for_each(|each| names.item(each.name())));
            }
        }
        if types.contains(&Type::Object) {
            self.object(parts, depth, out)?;
        }
        if types.contains(&Type::Array) {
            let items = agreed(parts, &["items"]).ok()?.filter(|_| keyword(parts, "prefixItems").is_none())?;
            out.object("items", |out| self.schema(items, depth + 1, out))?;
        }
        Some(Written::Typed)
    }

    /// `enum` or `const`. The upstream takes them only beside one type, which every value must have. Without a type it
    /// confuses `"2"` and `2`, so several types become a union with a branch for each.
    fn listed(&mut self, parts: &[Node], mut types: Vec<Type>, rule: Node, out: &mut Object) -> Option<Written> {
        let values: Vec<_> = if rule.key() == "enum" { rule.items().ok()?.collect() } else { vec![rule] };
        self.walk.allowance.spend(values.len() * (1 + types.len()));
        if values.is_empty() || values.iter().any(|value| value.is_array() || value.is_object()) {
            return None;
        }
        self.loosened |= parts.iter().any(|part| part.get("enum").is_some() && part.member("const").is_some());
        if types.len() <= 1 && types.iter().all(|only| values.iter().all(|value| only.includes(*value))) {
            out.optional("type", types.first().map(|only| only.name()));
            out.copy(rule);
            return Some(Written::Typed);
        }
        if keyword(parts, "nullable").is_some_and(|nullable| nullable.raw() == "true") {
            types.push(Type::Null);
        }
        let groups = by_type(&types, values);
        let write = |(kind, values): &(Type, Vec<Node>), out: &mut Object| {
            out.field("type", kind.name());
            out.optional("enum", (*kind != Type::Null).then_some(values));
        };
        match groups.as_slice() {
            [] => None,
            [only] => {
                write(only, out);
                Some(Written::Typed)
            }
            several => {
                self.complexity.unions += 1;
                out.array("anyOf", |list| several.iter().for_each(|group| list.object(|out| write(group, out))));
                Some(Written::Union)
            }
        }
    }

    fn object(&mut self, parts: &[Node<'a>], depth: usize, out: &mut Object) -> Option<()> {
        let is_open = keywords(parts, "additionalProperties").any(|others| others.raw() != "false");
        if is_open || keyword(parts, "patternProperties").is_some() {
            return None;
        }
        let mut properties = BTreeMap::new();
        out.object("properties", |listed| {
            for property in keywords(parts, "properties").flat_map(|properties| properties.except(&[])) {
                match properties.insert(property.key(), property.raw()) {
                    Some(earlier) if earlier == property.raw() => {}
                    Some(_) => return None,
                    None => listed.object_entry(&property.key_text(), |out| self.schema(property, depth + 1, out))?,
                }
            }
            Some(())
        })?;
        // An object with no properties is a free map, unless it is closed or is a tool's empty list of arguments.
        let is_no_arguments = depth == 0 && keyword(parts, "properties").is_some();
        if properties.is_empty() && keyword(parts, "additionalProperties").is_none() && !is_no_arguments {
            return None;
        }
        let (mut seen, mut required) = (BTreeSet::new(), Vec::new());
        for name in keywords(parts, "required").flat_map(Node::children) {
            let decoded = name.as_text()?.decode();
            properties.get(&decoded)?;
            if seen.insert(decoded) {
                required.push(name);
            }
        }
        self.complexity.optional += properties.len() - required.len();
        self.loosened |= is_closed_against_other_parts(parts, properties.len());
        out.optional("required", keyword(parts, "required").map(|_| required));
        out.field("additionalProperties", false);
        Some(())
    }

    /// Copies the other keywords that the upstream takes, and puts the rest into the description.
    fn annotations(&mut self, parts: &[Node<'a>], written: Written, out: &mut Object) {
        let mut description = None;
        let mut notes = String::new();
        let mut copied = BTreeMap::new();
        for member in parts.iter().flat_map(|part| part.children()).filter(|member| !member.is_null()) {
            let key = member.key();
            let is_rule = is_rule(&key, member);
            if key == "description" {
                description = description.or(member.as_text());
            } else if STRUCTURAL.contains(&&*key) || key.starts_with('$') {
                self.loosened |= is_rule;
            } else if matches!(&*key, "title" | "default")
                || (written == Written::Typed && subset::enforces(&key, member))
            {
                let first = copied.entry(key).or_insert_with(|| {
                    out.copy(member);
                    member.raw()
                });
                self.loosened |= is_rule && *first != member.raw();
            } else {
                self.loosened |= is_rule;
                notes.extend([if notes.is_empty() { "(" } else { ", " }, &key, ": ", member.raw()]);
            }
        }
        if !notes.is_empty() {
            let text = description.get_or_insert_default();
            text.push(&Text::plain([if text.is_empty() { "" } else { " " }, &notes, ")"].concat()));
        }
        out.optional("description", description);
    }
}

/// Whether a keyword may forbid values that the schema's structure allows.
fn is_rule(key: &str, value: Node) -> bool {
    match key {
        "$dynamicRef" | "$recursiveRef" => true,
        // Draft 3's flag.
        "required" => value.raw() == "true",
        "title" | "default" | "examples" | "deprecated" | "readOnly" | "writeOnly" | "nullable" => false,
        other => !STRUCTURAL.contains(&other) && !other.starts_with('$') && !other.starts_with("x-"),
    }
}

/// Each value under the first of the types that it has. A value of none was never valid, and is left out.
fn by_type<'a>(types: &[Type], mut values: Vec<Node<'a>>) -> Vec<(Type, Vec<Node<'a>>)> {
    let groups =
        types.iter().map(|kind| (*kind, values.extract_if(.., |value| kind.includes(*value)).collect::<Vec<_>>()));
    groups.filter(|(_, values)| !values.is_empty()).collect()
}

/// The parts of a schema give a keyword different values.
struct Conflict;

/// The value that the parts give any of the keywords, if they give one.
fn agreed<'a>(parts: &[Node<'a>], names: &[&str]) -> Result<Option<Node<'a>>, Conflict> {
    let mut values = parts.iter().flat_map(|part| {
        names.iter().find_map(|name| if *name == "const" { part.member(name) } else { part.get(name) })
    });
    let first = values.next();
    if values.all(|value| Some(value.raw()) == first.map(Node::raw)) { Ok(first) } else { Err(Conflict) }
}
