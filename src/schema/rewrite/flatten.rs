//! Rebuilds the top of a tool's schema, where the upstream takes no `$ref`, `allOf`, `anyOf`, `oneOf` or odd key.
//!
//! The result has the properties of all the alternatives, and tells the model in its description how they combine.

use super::{
    InputForm,
    form::Renames,
    walk::{Obstacle, Walk, is_closed_against_other_parts, keyword, unions},
};
use crate::{
    failure::{Result, excerpt},
    json::{Json, Node, Text},
    limits,
    names::PROPERTY_KEY,
    schema::Allowance,
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

const COMBINING: [&str; 4] = ["anyOf", "oneOf", "allOf", "$ref"];
const REBUILT: [&str; 4] = ["type", "properties", "required", "description"];
const STEPS_PER_KEY: usize = 32;

/// A schema with a plain object at its top.
pub struct Flat {
    pub json: Json<'static>,
    pub form: InputForm,
    /// Whether it allows values that the original does not.
    pub is_loosened: bool,
}

/// Property keys.
type Keys<'a> = BTreeSet<Cow<'a, str>>;

pub fn flatten(schema: Node, allowance: &mut Allowance) -> Result<Flat> {
    let mut walk = Walk::new(schema, allowance);
    let merged = walk.parts(schema).and_then(|parts| Top::merged(&parts, &mut walk));
    let top = match merged {
        Ok(top) => top,
        Err(Obstacle::Loop(reference)) => return Err(reference.invalid("this reference leads back to itself.")),
        Err(Obstacle::Unresolved(reference)) if reference.raw().starts_with("\"#") => {
            let target = excerpt(reference.raw());
            return Err(reference.invalid(format_args!("{target} leads nowhere in this schema.")));
        }
        Err(Obstacle::Unresolved(_) | Obstacle::Limit) => Top::described(schema),
    };
    Ok(top.write(schema))
}

/// What the new top will say.
#[derive(Default)]
struct Top<'a> {
    properties: Properties<'a>,
    required: Keys<'a>,
    description: Option<Text<'a>>,
    /// Sentences on what the keywords no longer say.
    notes: Vec<String>,
    /// The keywords of the original top that would be wrong in the new one.
    left_out: &'static [&'static str],
    is_loosened: bool,
}

impl<'a> Top<'a> {
    /// With the properties of all parts and alternatives.
    fn merged(parts: &[Node<'a>], walk: &mut Walk<'a, '_>) -> std::result::Result<Self, Obstacle<'a>> {
        let mut properties = Properties::default();
        let required = properties.gather(parts, walk, 0)?;
        let notes: Vec<_> =
            unions(parts).map(|union| format!("The arguments must match one of: {}", union.raw())).collect();
        let is_loosened = !notes.is_empty()
            || properties.distinct.len() > properties.listed.len()
            || is_closed_against_other_parts(parts, properties.listed.len())
            || parts.iter().skip(1).any(|part| has_rules_that_are_lost(*part));
        let description = keyword(parts, "description").and_then(Node::as_text);
        Ok(Self { properties, required, description, notes, left_out: &[], is_loosened })
    }

    /// An open object that stands in for a schema too large or too remote to merge. The model reads the rest.
    fn described(schema: Node<'a>) -> Self {
        let mut properties = Properties::default();
        let required = properties.add_own(schema);
        let rest = Json::object(|rest| COMBINING.iter().filter_map(|key| schema.get(key)).for_each(|it| rest.copy(it)));
        Self {
            properties,
            required,
            description: schema.text_at("description"),
            notes: vec![format!("The arguments must match this schema: {}", rest.as_str())],
            left_out: &["additionalProperties", "unevaluatedProperties"],
            is_loosened: true,
        }
    }

    fn write(self, schema: Node) -> Flat {
        let Self { properties, required, mut description, notes, left_out, is_loosened } = self;
        let (listed, renames) = properties.write();
        let spell =
            |key: Cow<'a, str>| if properties.positions.contains_key(&key) { PROPERTY_KEY.spell(key) } else { key };
        let required: Vec<_> = required.into_iter().map(|key| spell(key).into_owned()).collect();
        let meanings = renames.iter().map(|(spelling, key)| format!("`{spelling}` stands for `{key}`."));
        for note in notes.into_iter().chain(meanings) {
            let text = description.get_or_insert_default();
            text.push(&Text::plain([if text.is_empty() { "" } else { "\n" }, &note].concat()));
        }
        let json = Json::object(|flat| {
            flat.copy_except(schema, &[&REBUILT, &COMBINING, left_out].concat());
            flat.field("type", "object");
            flat.field("properties", listed);
            flat.optional("required", (!required.is_empty()).then_some(required));
            flat.optional("description", description);
        });
        Flat {
            json,
            form: if renames.is_empty() { InputForm::Plain } else { InputForm::Renamed(renames.into()) },
            is_loosened,
        }
    }
}

/// Whether a part below the top has a rule that is not carried over. That it is closed matters only to a strict tool,
/// which is closed anyway.
fn has_rules_that_are_lost(part: Node) -> bool {
    let is_kept = |rule: Node| match &*rule.key() {
        "type" => rule.raw() == r#""object""#,
        "additionalProperties" => matches!(rule.raw(), "true" | "false"),
        "properties" | "required" | "allOf" | "$ref" => true,
        "description" | "title" | "$defs" | "definitions" | "$id" | "$schema" | "$comment" => true,
        _ => false,
    };
    !part.is_object() || !part.children().all(is_kept)
}

/// The properties of all of a schema's alternatives.
#[derive(Default)]
struct Properties<'a> {
    /// Each key in the order found, with the differing schemas that it has.
    listed: Vec<(Cow<'a, str>, Vec<Node<'a>>)>,
    positions: BTreeMap<Cow<'a, str>, usize>,
    /// The same schemas as a set, by the position of their key.
    distinct: BTreeSet<(usize, &'a str)>,
}

impl<'a> Properties<'a> {
    /// Returns the keys that are required whichever alternative holds.
    fn gather(
        &mut self,
        parts: &[Node<'a>],
        walk: &mut Walk<'a, '_>,
        depth: usize,
    ) -> std::result::Result<Keys<'a>, Obstacle<'a>> {
        if depth >= limits::SCHEMA_DEPTH {
            return Err(Obstacle::Limit);
        }
        let mut required = Keys::new();
        for &part in parts {
            let lists = ["properties", "required"].into_iter().filter_map(|key| part.get(key));
            walk.allowance.spend(STEPS_PER_KEY * lists.flat_map(Node::children).count());
            required.extend(self.add_own(part));
            for union in unions(&[part]) {
                let mut common: Option<Keys> = None;
                for branch in union.children() {
                    let parts = walk.parts(branch)?;
                    let mut keys = self.gather(&parts, walk, depth + 1)?;
                    walk.allowance.spend(STEPS_PER_KEY * keys.len());
                    keys.retain(|key| common.as_ref().is_none_or(|common| common.contains(key)));
                    common = Some(keys);
                }
                required.extend(common.unwrap_or_default());
            }
        }
        Ok(required)
    }

    /// Adds what stands under the schema's own `properties`, and returns its own `required`.
    fn add_own(&mut self, schema: Node<'a>) -> Keys<'a> {
        for property in schema.get("properties").into_iter().flat_map(|properties| properties.except(&[])) {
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
        schema
            .get("required")
            .into_iter()
            .flat_map(Node::children)
            .filter_map(Node::as_text)
            .map(|key| key.decode())
            .collect()
    }

    fn write(&self) -> (Json<'static>, Renames) {
        let mut renames = Renames::new();
        let json = Json::object(|properties| {
            for (key, schemas) in &self.listed {
                let spelling = PROPERTY_KEY.spell(key.clone());
                let upstream_key = Text::plain(&*spelling);
                match schemas.as_slice() {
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
