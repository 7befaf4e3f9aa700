//! Rebuilds the top of a tool's schema, where the upstream takes no `$ref`, `allOf`, `anyOf`, `oneOf` or odd key.
//!
//! The result has the properties of all the alternatives, and tells the model in its description how they combine.

use super::{
    InputForm,
    alternatives::{Properties, Summary},
    form::Renames,
    further_keys::{Keys, invites_keys},
    original::{has_lost_targets, with_copy_of_top},
    walk::{Obstacle, Walk, keyword, unions},
};
use crate::{
    failure::{Result, excerpt},
    json::{Document, Json, Node, Text},
    names::PROPERTY_KEY,
    schema::Allowance,
    sets::set_of,
};
use std::borrow::Cow;

const COMBINING: [&str; 4] = ["anyOf", "oneOf", "allOf", "$ref"];
const REBUILT: [&str; 4] = ["type", "properties", "required", "description"];
/// The keywords besides `properties` and `required` that can name an object's keys.
const NAMING_KEYS: [&str; 11] = [
    "if",
    "then",
    "else",
    "not",
    "dependentSchemas",
    "dependentRequired",
    "dependencies",
    "propertyNames",
    "patternProperties",
    "enum",
    "const",
];
const ANY_VALUE: Json = Json::literal("true");

/// A schema with a plain object at its top.
pub struct Flat {
    pub json: Json<'static>,
    pub form: InputForm,
}

pub fn flatten(schema: Node, allowance: &mut Allowance) -> Result<Flat> {
    let flat = rebuild_top(schema, allowance)?;
    if !has_lost_targets(schema, &flat.json, allowance) {
        return Ok(flat);
    }
    let with_copy = with_copy_of_top(schema);
    let Ok(with_copy) = Document::parse(with_copy.as_str()) else { return Ok(flat) };
    rebuild_top(with_copy.root(), allowance)
}

fn rebuild_top(schema: Node, allowance: &mut Allowance) -> Result<Flat> {
    let mut walk = Walk::new(schema, allowance);
    let merged = walk.parts(schema).and_then(|parts| Top::merged(schema, &parts, &mut walk));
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
    /// A new `additionalProperties`. It keeps the object from being closed when it is enforced.
    others: Option<Json<'a>>,
}

impl<'a> Top<'a> {
    /// With the properties of all parts and alternatives.
    fn merged(root: Node<'a>, parts: &[Node<'a>], walk: &mut Walk<'a, '_>) -> std::result::Result<Self, Obstacle<'a>> {
        let mut properties = Properties::default();
        let Summary { required, declared, undeclared, is_open, is_free_map, .. } = properties.gather(parts, walk, 0)?;
        let has_no_arguments = (parts.len() == 1 || keyword(parts, "properties").is_some())
            && ["anyOf", "oneOf", "minProperties"].into_iter().all(|name| keyword(parts, name).is_none());
        let is_open = is_open || (is_free_map && !has_no_arguments);
        let asks_for_more = undeclared.iter().any(|key| !properties.has(key) && !required.contains(key));
        let others = if walk.has_met_void_rule {
            Some(ANY_VALUE)
        } else if (is_open || asks_for_more) && root.get("additionalProperties").is_none() {
            Some(schema_of_other_keys(parts))
        } else {
            None
        };
        // In an open alternative, the keys of the other alternatives may have any value.
        if is_open || invites_keys(root) {
            let elsewhere: Vec<_> = properties.keys().filter(|key| !declared.contains(key)).collect();
            properties.unbound.extend(elsewhere);
        }
        properties.unbound.extend(undeclared);
        let notes: Vec<_> =
            unions(parts).map(|union| format!("The arguments must match one of: {}", union.raw())).collect();
        let description = keyword(parts, "description").and_then(Node::as_text);
        Ok(Self { properties, required, description, notes, others })
    }

    /// An open object that stands in for a schema too large or too remote to merge. The model reads the rest.
    fn described(schema: Node<'a>) -> Self {
        let mut properties = Properties::default();
        let required = properties.add_own(schema).required;
        let rest = Json::object(|rest| COMBINING.iter().filter_map(|key| schema.get(key)).for_each(|it| rest.copy(it)));
        Self {
            properties,
            required,
            description: schema.text_at("description"),
            notes: vec![format!("The arguments must match this schema: {}", rest.as_str())],
            others: Some(ANY_VALUE),
        }
    }

    fn write(self, schema: Node) -> Flat {
        let Self { properties, required, mut description, mut notes, mut others } = self;
        let (listed, renames) = properties.write();
        let mut left_out = [REBUILT, COMBINING].concat();
        if names_respelt_keys(schema, &renames) {
            let rules = Json::object(|rules| {
                NAMING_KEYS.iter().filter_map(|key| schema.get(key)).for_each(|it| rules.copy(it))
            });
            notes.push(format!("The arguments must also match this schema: {}", rules.as_str()));
            left_out.extend(NAMING_KEYS);
            others = Some(ANY_VALUE);
        }
        if others.is_some() {
            left_out.extend(["additionalProperties", "unevaluatedProperties"]);
        }
        let spell = |key: Cow<'a, str>| if properties.has(&key) { PROPERTY_KEY.spell(key) } else { key };
        let required: Vec<_> = required.into_iter().map(|key| spell(key).into_owned()).collect();
        let meanings = renames.iter().map(|(spelling, key)| format!("`{spelling}` stands for `{key}`."));
        for note in notes.into_iter().chain(meanings) {
            let text = description.get_or_insert_default();
            text.push(&Text::plain([if text.is_empty() { "" } else { "\n" }, &note].concat()));
        }
        let json = Json::object(|flat| {
            flat.copy_except(schema, &left_out);
            flat.field("type", "object");
            flat.field("properties", listed);
            flat.optional("required", (!required.is_empty()).then_some(required));
            flat.optional("additionalProperties", others);
            flat.optional("description", description);
        });
        Flat { json, form: if renames.is_empty() { InputForm::Plain } else { InputForm::Renamed(renames.into()) } }
    }
}

/// What holds for the keys that no part declares: a map's schema for its values, or else anything.
fn schema_of_other_keys<'a>(parts: &[Node<'a>]) -> Json<'a> {
    let maps = parts.iter().filter(|part| part.get("patternProperties").is_none());
    let mut schemas = maps.filter_map(|part| part.get("additionalProperties"));
    schemas.find(|schema| schema.is_object()).map_or(ANY_VALUE, Json::from)
}

/// Whether a rule at the top may speak of a key by the client's spelling, which the model does not write.
fn names_respelt_keys(schema: Node, renames: &Renames) -> bool {
    let respelt = set_of(renames.values().map(Cow::from));
    let mut rules = NAMING_KEYS.iter().filter_map(|key| schema.get(key));
    !respelt.is_empty()
        && rules.any(|rule| matches!(&*rule.key(), "propertyNames" | "patternProperties") || mentions(rule, &respelt))
}

/// Whether one of `keys` is a key or a string in the value. It recurses no deeper than the document is nested.
fn mentions(value: Node, keys: &Keys) -> bool {
    value.as_text().is_some_and(|text| keys.contains(&text.decode()))
        || value.children().any(|inner| keys.contains(&inner.key()) || mentions(inner, keys))
}
