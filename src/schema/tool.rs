//! A tool's parameters as the upstream takes them: a plain object at the top, with plain keys.

use crate::{
    failure::Result,
    json::{Json, Node, Text},
    names::PROPERTY_KEY,
    schema::{InputForm, Walk, form::Renames, keyword},
};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

pub const NO_PARAMETERS: Json = Json::literal(r#"{"type":"object","properties":{}}"#);

pub fn repair(schema: Node<'_>) -> Result<(Json<'_>, InputForm)> {
    let declared = schema.object()?.get("type");
    let is_other_type =
        |name: Node| ["string", "number", "integer", "boolean", "array"].contains(&name.raw().trim_matches('"'));
    if let Some(declared) = declared.filter(|declared| declared.one_or_many().all(is_other_type)) {
        return Err(declared.expected("\"object\""));
    }
    let is_plain = schema.children().all(|member| match &*member.key() {
        "anyOf" | "oneOf" | "allOf" | "$ref" => false,
        "properties" => member.is_object() && member.children().all(|property| PROPERTY_KEY.accepts(&property.key())),
        "required" => member.is_array(),
        _ => true,
    });
    if is_plain && declared.is_some_and(|declared| declared.raw() == r#""object""#) {
        return Ok((schema.into(), InputForm::Plain));
    }
    let mut flat = Flat { walk: Walk::new(schema), properties: Vec::new(), positions: BTreeMap::new() };
    let required = flat.gather(schema, 0);
    let required =
        required.ok_or_else(|| schema.invalid("a `$ref` at the top of this schema leads nowhere, or back to it."))?;
    Ok(flat.write(schema, &required))
}

/// The properties of all of a schema's alternatives.
struct Flat<'a> {
    walk: Walk<'a>,
    /// Each key, with the differing schemas that it has.
    properties: Vec<(Cow<'a, str>, Vec<Json<'a>>)>,
    positions: BTreeMap<Cow<'a, str>, usize>,
}

impl<'a> Flat<'a> {
    /// Returns the keys that are required whichever alternative holds.
    fn gather(&mut self, schema: Node<'a>, depth: usize) -> Option<BTreeSet<Cow<'a, str>>> {
        (depth < crate::limits::SCHEMA_DEPTH).then_some(())?;
        let mut required = BTreeSet::new();
        for part in self.walk.parts(schema)? {
            for property in part.get("properties").into_iter().flat_map(|properties| properties.except(&[])) {
                self.add(property)?;
            }
            let names = part.get("required").into_iter().flat_map(Node::children);
            required.extend(names.filter_map(|name| name.string().ok()));
            for union in ["anyOf", "oneOf"].into_iter().filter_map(|key| part.get(key)) {
                let branches = union.children().map(|branch| self.gather(branch, depth + 1));
                let branches = branches.collect::<Option<Vec<_>>>()?;
                required.extend(branches.into_iter().reduce(|common, branch| &common & &branch).unwrap_or_default());
            }
        }
        Some(required)
    }

    fn add(&mut self, property: Node<'a>) -> Option<()> {
        let position = *self.positions.entry(property.key()).or_insert(self.properties.len());
        if position == self.properties.len() {
            self.properties.push((property.key(), Vec::new()));
        }
        let (_, schemas) = self.properties.get_mut(position)?;
        self.walk.spend(schemas.len())?;
        if !schemas.contains(&property.into()) {
            schemas.push(property.into());
        }
        Some(())
    }

    fn write(mut self, schema: Node<'a>, required: &BTreeSet<Cow<'a, str>>) -> (Json<'a>, InputForm) {
        const REBUILT: [&str; 8] = ["type", "properties", "required", "description", "anyOf", "oneOf", "allOf", "$ref"];
        let mut renames = Renames::new();
        let properties = Json::object(|properties| {
            for (key, schemas) in &self.properties {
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
        let spell = |key: &Cow<'a, str>| match self.positions.contains_key(key) {
            true => PROPERTY_KEY.spell(key.clone()).into_owned(),
            false => key.clone().into_owned(),
        };
        let required: Vec<_> = required.iter().map(spell).collect();
        let parts = self.walk.parts(schema).unwrap_or_default();
        let mut description = keyword(&parts, "description").and_then(Node::as_text);
        let unions = parts.iter().flat_map(|part| [part.get("anyOf"), part.get("oneOf")]).flatten();
        let unions = unions.map(|union| format!("The arguments must match one of: {}", union.raw()));
        for note in unions.chain(renames.iter().map(|(spelling, key)| format!("`{spelling}` stands for `{key}`."))) {
            let text = description.get_or_insert_default();
            text.push(&Text::plain([if text.is_empty() { "" } else { "\n" }, &note].concat()));
        }
        let flat = Json::object(|flat| {
            flat.copy_except(schema, &REBUILT);
            flat.field("type", "object");
            flat.field("properties", properties);
            flat.optional("required", (!required.is_empty()).then_some(required));
            flat.optional("description", description);
        });
        (flat, if renames.is_empty() { InputForm::Plain } else { InputForm::Renamed(renames.into()) })
    }
}
