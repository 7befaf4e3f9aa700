//! Rewrites a schema into the subset that output formats and strict tools take.
//!
//! References are inlined, `allOf` is merged and objects are closed. A constraint outside the subset moves into the
//! description, where the model still reads it.

use super::{
    further_keys::{
        STEPS_PER_KEY, conditionals, invites_keys, is_closed, named_keys, properties, reachable, wants_more_than,
    },
    nullable::{may_add_null, takes_null},
    subset,
    walk::{Walk, keyword, keywords, unions},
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

const NULL: Json = Json::literal(r#"{"type":"null"}"#);

/// A schema within the subset.
pub struct Reduced {
    pub json: Json<'static>,
    pub complexity: Complexity,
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

/// For a tool's arguments. `None` if the subset cannot describe the values: recursion, open objects, tuples, values
/// of any type. Also if the allowance runs out, or references would make the schema too large.
pub fn reduce(schema: &str, allowance: &mut Allowance) -> Option<Reduced> {
    reduce_for(Purpose::Arguments, schema, allowance)
}

/// Likewise for a JSON answer.
pub fn reduce_answer(schema: &str, allowance: &mut Allowance) -> Option<Reduced> {
    reduce_for(Purpose::Answer, schema, allowance)
}

fn reduce_for(purpose: Purpose, schema: &str, allowance: &mut Allowance) -> Option<Reduced> {
    allowance.spend_on_text(schema.len());
    let document = Document::parse(schema).ok()?;
    let schema = document.root();
    let walk = Walk::new(schema, allowance);
    let mut reducer = Reducer { walk, purpose, complexity: Complexity::default() };
    let json = Json::try_object(|out| reducer.schema(schema, &Place { depth: 0, beside: &[], is_object: true }, out))?;
    Some(Reduced { json, complexity: reducer.complexity })
}

/// What a schema describes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// They are never null, and empty `properties` mean that there are none.
    Arguments,
    Answer,
}

/// Where a schema stands.
#[derive(Clone, Copy)]
struct Place<'p, 'a> {
    depth: usize,
    /// Schemas that may apply to the same value but are not written, such as a `then`. The keys that they ask for must
    /// stay allowed.
    beside: &'p [Node<'a>],
    /// Whether the value is an object even if the schema names no type.
    is_object: bool,
}

/// A reduction that is under way.
struct Reducer<'a, 'w> {
    walk: Walk<'a, 'w>,
    purpose: Purpose,
    complexity: Complexity,
}

/// What a schema was written as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    Typed,
    /// `anyOf`, beside which the upstream takes no other rule.
    Union,
}

impl<'a> Reducer<'a, '_> {
    fn schema(&mut self, schema: Node<'a>, place: &Place<'_, 'a>, out: &mut Object) -> Option<()> {
        let parts = self.walk.parts(schema).ok()?;
        // A recursive schema ends at the limit on depth.
        if place.depth >= limits::SCHEMA_DEPTH
            || !parts.iter().all(|part| part.is_object())
            || self.walk.has_met_void_rule
        {
            return None;
        }
        let branches = agreed(&parts, &["anyOf", "oneOf"]).ok()?;
        let other_unions = unions(&parts).filter(|union| Some(union.raw()) != branches.map(Node::raw));
        let unwritten = parts.iter().copied().flat_map(conditionals).chain(other_unions.flat_map(Node::children));
        let mut beside = reachable(unwritten.collect(), &mut self.walk).ok()?;
        beside.extend(place.beside);
        beside.iter().try_for_each(|schema| self.walk.pay_for_reading(*schema)).ok()?;
        let place = Place { beside: &beside, ..*place };
        let adds_null = may_add_null(&parts) && !self.is_arguments(&place);
        let written = match branches {
            Some(branches) => self.union(&parts, branches, adds_null, &place, out)?,
            None => self.typed(&parts, adds_null, &place, out)?,
        };
        self.annotations(&parts, written, out);
        Some(())
    }

    fn is_arguments(&self, place: &Place) -> bool {
        place.depth == 0 && self.purpose == Purpose::Arguments
    }

    fn union(
        &mut self,
        parts: &[Node<'a>],
        branches: Node<'a>,
        adds_null: bool,
        place: &Place<'_, 'a>,
        out: &mut Object,
    ) -> Option<Written> {
        let has_any = |names: &[&str]| names.iter().any(|name| keyword(parts, name).is_some());
        if has_any(&["properties", "items", "enum", "const"]) || !branches.is_array() {
            return None;
        }
        branches.children().next()?;
        self.complexity.unions += 1;
        let is_object = place.is_object || keywords(parts, "type").any(|names| names.raw() == r#""object""#);
        let inner = Place { depth: place.depth + 1, beside: &[parts, place.beside].concat(), is_object };
        out.array("anyOf", |list| {
            branches.children().try_for_each(|branch| list.object(|out| self.schema(branch, &inner, out)))?;
            if adds_null && !branches.children().any(takes_null) {
                list.item(NULL);
            }
            Some(())
        })?;
        Some(Written::Union)
    }

    fn typed(
        &mut self,
        parts: &[Node<'a>],
        adds_null: bool,
        place: &Place<'_, 'a>,
        out: &mut Object,
    ) -> Option<Written> {
        let mut types = Vec::new();
        for name in agreed(parts, &["type"]).ok()?.into_iter().flat_map(Node::one_or_many) {
            let named = Type::named(name)?;
            types.extend((!types.contains(&named)).then_some(named));
        }
        if types.is_empty() && place.is_object && keyword(parts, "properties").is_some() {
            types.push(Type::Object);
        }
        if let Some(values) = agreed(parts, &["enum", "const"]).ok()? {
            return self.listed(types, values, adds_null, out);
        }
        if adds_null && !types.is_empty() && !types.contains(&Type::Null) {
            types.push(Type::Null);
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
            self.object(parts, place, out)?;
        }
        if types.contains(&Type::Array) {
            let items = agreed(parts, &["items"]).ok()?.filter(|_| keyword(parts, "prefixItems").is_none())?;
            let unwritten = keywords(parts, "contains").chain(place.beside.iter().copied().flat_map(item_schemas));
            out.object("items", |out| self.inner(items, unwritten.collect(), place, out))?;
        }
        Some(Written::Typed)
    }

    /// The schema of a property or an item. `unwritten` are others that may apply to the same value.
    fn inner(&mut self, schema: Node<'a>, unwritten: Vec<Node<'a>>, outer: &Place, out: &mut Object) -> Option<()> {
        let beside = reachable(unwritten, &mut self.walk).ok()?;
        self.schema(schema, &Place { depth: outer.depth + 1, beside: &beside, is_object: false }, out)
    }

    /// `enum` or `const`. The upstream takes them only beside one type, which every value must have. Without a type it
    /// confuses `"2"` and `2`, so several types become a union with a branch for each.
    fn listed(&mut self, mut types: Vec<Type>, rule: Node, adds_null: bool, out: &mut Object) -> Option<Written> {
        let values: Vec<_> = if rule.key() == "enum" { rule.items().ok()?.collect() } else { vec![rule] };
        self.walk.allowance.spend(values.len() * (1 + types.len()));
        if values.is_empty() || values.iter().any(|value| value.is_array() || value.is_object()) {
            return None;
        }
        let lacks_null = adds_null && !values.iter().any(|value| value.is_null());
        if !lacks_null && types.len() <= 1 && types.iter().all(|only| values.iter().all(|value| only.includes(*value)))
        {
            out.optional("type", types.first().map(|only| only.name()));
            out.copy(rule);
            return Some(Written::Typed);
        }
        if types.is_empty() {
            types.extend(Type::ALL);
        } else if adds_null {
            types.push(Type::Null);
        }
        let mut groups = by_type(&types, values);
        if lacks_null {
            groups.push((Type::Null, Vec::new()));
        }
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

    fn object(&mut self, parts: &[Node<'a>], place: &Place<'_, 'a>, out: &mut Object) -> Option<()> {
        let is_open = keywords(parts, "additionalProperties").any(|others| others.raw() != "false");
        if is_open || keyword(parts, "patternProperties").is_some() {
            return None;
        }
        let all = || parts.iter().chain(place.beside).copied();
        let mut unwritten: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &schema in place.beside {
            self.walk.allowance.spend(STEPS_PER_KEY * named_keys(schema).count());
            properties(schema).for_each(|property| unwritten.entry(property.key()).or_default().push(property));
        }
        let mut declared = BTreeMap::new();
        out.object("properties", |listed| {
            for property in parts.iter().copied().flat_map(properties) {
                match declared.insert(property.key(), property.raw()) {
                    Some(earlier) if earlier == property.raw() => {}
                    Some(_) => return None,
                    None => {
                        let unwritten = unwritten.remove(&property.key()).unwrap_or_default();
                        listed.object_entry(&property.key_text(), |out| self.inner(property, unwritten, place, out))?;
                    }
                }
            }
            Some(())
        })?;
        let has_no_arguments = self.is_arguments(place) && keyword(parts, "properties").is_some();
        let is_free_map = declared.is_empty() && !has_no_arguments;
        let asks_for_more = |schema| {
            invites_keys(schema)
                || wants_more_than(declared.len(), schema)
                || named_keys(schema).any(|key| !declared.contains_key(&key))
        };
        if !parts.iter().any(|part| is_closed(*part)) && (is_free_map || all().any(asks_for_more)) {
            return None;
        }
        let (mut seen, mut required) = (BTreeSet::new(), Vec::new());
        for name in keywords(parts, "required").flat_map(Node::children) {
            let decoded = name.as_text()?.decode();
            declared.get(&decoded)?;
            if seen.insert(decoded) {
                required.push(name);
            }
        }
        self.complexity.optional += declared.len() - required.len();
        out.optional("required", keyword(parts, "required").map(|_| required));
        out.field("additionalProperties", false);
        Some(())
    }

    /// Copies the other keywords that the upstream takes, and puts the rest into the description.
    fn annotations(&mut self, parts: &[Node<'a>], written: Written, out: &mut Object) {
        let mut description = None;
        let mut notes = String::new();
        let mut copied = BTreeSet::new();
        for member in parts.iter().flat_map(|part| part.children()).filter(|member| !member.is_null()) {
            let key = member.key();
            if key == "description" {
                description = description.or(member.as_text());
            } else if STRUCTURAL.contains(&&*key) || key.starts_with('$') {
                continue;
            } else if matches!(&*key, "title" | "default")
                || (written == Written::Typed && subset::enforces(&key, member))
            {
                if copied.insert(key) {
                    out.copy(member);
                }
            } else {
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

/// The schemas directly under this one that may apply to an array's items.
fn item_schemas(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let keywords = ["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"];
    keywords.into_iter().filter_map(move |keyword| schema.get(keyword)).flat_map(Node::one_or_many)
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
