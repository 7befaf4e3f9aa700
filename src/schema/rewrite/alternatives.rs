//! Gathers the properties of all the alternatives at the top of a schema, and what merging them must leave open.

use super::{
    form::Renames,
    further_keys::{
        Keys, STEPS_PER_KEY, conditionals, invites_keys, is_closed, named_keys, properties, reachable, wants_more_than,
    },
    rebase::has_own_base,
    top_type::may_be_object,
    walk::{Obstacle, Walk, unions},
};
use crate::{
    json::{Json, Node, Text},
    limits,
    names::PROPERTY_KEY,
    sets::set_of,
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

/// What a schema says about an object's keys, over all its alternatives.
#[derive(Default)]
pub struct Summary<'a> {
    /// Required whichever alternative holds.
    pub required: Keys<'a>,
    /// Given a schema whichever alternative holds.
    pub declared: Keys<'a>,
    /// Named by an alternative that gives them no schema, or gives one only on a condition.
    pub undeclared: Keys<'a>,
    /// Given a schema that may have keys of its own.
    nested: Keys<'a>,
    /// Whether an alternative invites keys that it does not name. The root's own keywords do not count.
    pub is_open: bool,
    /// Whether an alternative says nothing about keys at all.
    pub is_free_map: bool,
}

/// The properties of all of a schema's alternatives.
#[derive(Default)]
pub struct Properties<'a> {
    /// Each key in the order found, with the differing schemas that it has.
    listed: Vec<(Cow<'a, str>, Vec<Node<'a>>)>,
    positions: BTreeMap<Cow<'a, str>, usize>,
    /// The same schemas as a set, by the position of their key.
    distinct: BTreeSet<(usize, &'a str)>,
    /// The keys whose value need not match any one of their schemas once that is closed.
    pub unbound: Keys<'a>,
}

impl<'a> Properties<'a> {
    pub fn has(&self, key: &str) -> bool {
        self.positions.contains_key(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.positions.keys().cloned()
    }

    /// Adds the properties of `parts`, which all hold, and of their alternatives. At depth 0 the first is the root.
    pub fn gather(
        &mut self,
        parts: &[Node<'a>],
        walk: &mut Walk<'a, '_>,
        depth: usize,
    ) -> Result<Summary<'a>, Obstacle<'a>> {
        if depth >= limits::SCHEMA_DEPTH {
            return Err(Obstacle::Limit);
        }
        let mut all = Summary { is_free_map: true, ..Summary::default() };
        for (position, &part) in parts.iter().enumerate() {
            let is_root = depth == 0 && position == 0;
            // Lifted out of this part, its references would be relative to something else.
            if !is_root && has_own_base(part) && properties(part).any(|property| property.raw().contains("\"$ref\"")) {
                return Err(Obstacle::Limit);
            }
            let lists = ["properties", "required"].into_iter().filter_map(|key| part.get(key));
            walk.allowance.spend(STEPS_PER_KEY * lists.flat_map(Node::children).count());
            let own = self.add_own(part);
            self.join(&mut all, Summary { is_open: own.is_open && !is_root, ..own }, walk);
            self.join(&mut all, on_condition(part, walk), walk);
            for union in unions(&[part]) {
                let either = self.gather_union(union, walk, depth)?;
                self.join(&mut all, either, walk);
            }
        }
        if parts.iter().any(|part| is_closed(*part)) {
            return Ok(Summary { undeclared: Keys::new(), is_open: false, is_free_map: false, ..all });
        }
        all.undeclared.retain(|key| !all.declared.contains(key));
        Ok(all)
    }

    fn gather_union(
        &mut self,
        union: Node<'a>,
        walk: &mut Walk<'a, '_>,
        depth: usize,
    ) -> Result<Summary<'a>, Obstacle<'a>> {
        let (mut either, mut required, mut declared) = (Summary::default(), None, None);
        for branch in union.children() {
            let parts = walk.parts(branch)?;
            let one = self.gather(&parts, walk, depth + 1)?;
            let keys = one.required.len() + one.declared.len() + one.undeclared.len() + one.nested.len();
            walk.allowance.spend(STEPS_PER_KEY * keys);
            required = Some(common(required, one.required));
            if may_be_object(&parts) {
                declared = Some(common(declared, one.declared));
                either.undeclared.extend(one.undeclared);
                either.nested.extend(one.nested);
                either.is_open |= one.is_open;
                either.is_free_map |= one.is_free_map;
            }
        }
        Ok(Summary { required: required.unwrap_or_default(), declared: declared.unwrap_or_default(), ..either })
    }

    /// Adds what stands under the schema's own `properties`.
    pub fn add_own(&mut self, schema: Node<'a>) -> Summary<'a> {
        for property in properties(schema) {
            let position = *self.positions.entry(property.key()).or_insert(self.listed.len());
            if position == self.listed.len() {
                self.listed.push((property.key(), Vec::new()));
            }
            if self.distinct.insert((position, property.raw()))
                && let Some((_, schemas)) = self.listed.get_mut(position)
            {
                schemas.push(property);
            }
        }
        let required = schema.get("required").into_iter().flat_map(Node::children).filter_map(Node::as_text);
        let declared = set_of(properties(schema).map(Node::key));
        Summary {
            required: required.map(|key| key.decode()).collect(),
            undeclared: set_of(named_keys(schema).filter(|key| !declared.contains(key))),
            nested: nested_keys(schema).collect(),
            is_open: invites_keys(schema) || wants_more_than(declared.len().max(1), schema),
            is_free_map: declared.is_empty() && schema.get("unevaluatedProperties").is_none(),
            declared,
        }
    }

    /// Adds to `all` what holds together with it.
    fn join(&mut self, all: &mut Summary<'a>, more: Summary<'a>, walk: &mut Walk<'a, '_>) {
        // Such a value has the keys of both its schemas.
        for key in more.nested {
            if !all.nested.insert(key.clone()) && self.is_disputed(&key, &more.declared, walk) {
                self.unbound.insert(key);
            }
        }
        all.required.extend(more.required);
        all.declared.extend(more.declared);
        all.undeclared.extend(more.undeclared);
        all.is_open |= more.is_open;
        all.is_free_map &= more.is_free_map;
    }

    /// False if a key has the same schema each time that it is declared, or its references lead to no keys.
    fn is_disputed(&self, key: &str, declared: &Keys, walk: &mut Walk<'a, '_>) -> bool {
        let Some((_, schemas)) = self.positions.get(key).and_then(|position| self.listed.get(*position)) else {
            return true;
        };
        if declared.contains(key) && schemas.len() == 1 {
            return false;
        }
        let has_keys = |schema: &Node| schema.get("properties").or(schema.get("items")).is_some();
        self.unbound.contains(key)
            || reachable(schemas.clone(), walk).ok().is_none_or(|found| found.iter().any(has_keys))
    }

    pub fn write(&self) -> (Json<'static>, Renames) {
        let mut renames = Renames::new();
        let json = Json::object(|properties| {
            for (key, schemas) in &self.listed {
                let spelling = PROPERTY_KEY.spell(key.clone());
                let upstream_key = Text::plain(&*spelling);
                match schemas.as_slice() {
                    several if self.unbound.contains(key) => properties.object_entry(&upstream_key, |union| {
                        union.array("anyOf", |branches| {
                            several.iter().for_each(|schema| branches.item(schema));
                            branches.item(Json::literal("{}"));
                        });
                    }),
                    [only] => properties.entry(&upstream_key, only),
                    several => properties.object_entry(&upstream_key, |union| union.field("anyOf", several)),
                }
                if spelling != *key {
                    renames.insert(spelling.into_owned(), key.clone().into_owned());
                }
            }
        });
        (json, renames)
    }
}

/// What the conditionals of a schema may ask for. Those that cannot be followed may ask for anything.
fn on_condition<'a>(schema: Node<'a>, walk: &mut Walk<'a, '_>) -> Summary<'a> {
    let found = reachable(conditionals(schema).collect(), walk).ok();
    let schemas = found.iter().flatten().copied();
    Summary {
        undeclared: schemas.clone().flat_map(named_keys).collect(),
        nested: schemas.clone().flat_map(nested_keys).collect(),
        is_open: found.is_none() || schemas.clone().any(invites_keys),
        is_free_map: true,
        ..Summary::default()
    }
}

/// The keys of the properties whose schemas may name keys in turn.
fn nested_keys(schema: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let names_keys = |keyword: &[u8], value: &[u8]| {
        matches!(keyword, b"properties" | b"required" | b"$ref")
            || keyword.starts_with(b"dependen")
            || (keyword.ends_with(b"Properties") && value != b"false")
    };
    properties(schema).filter(move |property| property.any_inside(names_keys)).map(Node::key)
}

/// The keys that are in both sets, if there is an earlier one.
fn common<'a>(earlier: Option<Keys<'a>>, mut keys: Keys<'a>) -> Keys<'a> {
    keys.retain(|key| earlier.as_ref().is_none_or(|earlier| earlier.contains(key)));
    keys
}
