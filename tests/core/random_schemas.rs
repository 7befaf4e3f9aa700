//! Random schemas, each with values that it allows. A value has only keys that its schema names or invites.

use crate::{samples::merged, upstream_schemas::is_valid};
use fastrand::Rng;
use serde_json::{Map, Value, json};

/// The kinds of schema that are easily narrowed by mistake. A sample has one of them, or else any mix.
const KINDS: [&str; 10] =
    ["nullable", "map", "conditional", "required", "union", "allOf", "pointer", "typeless", "tuple", "old draft"];

pub struct Sample {
    pub kind: &'static str,
    pub schema: Value,
    pub values: Vec<Value>,
}

/// A part of a schema, and values that it allows.
type Part = (Value, Vec<Value>);

pub struct Generator {
    rng: Rng,
    kind: &'static str,
    definitions: Map<String, Value>,
}

impl Generator {
    pub fn sample(seed: u64) -> Sample {
        let mut rng = Rng::with_seed(seed);
        let kind = if rng.u8(..3) == 0 { "mixed" } else { rng.choice(KINDS).unwrap() };
        let mut generator = Self { rng, kind, definitions: Map::new() };
        let (schema, values) = if generator.wants("pointer") { generator.pointers() } else { generator.object(2) };
        let schema = generator.rooted(schema);
        let values = values.into_iter().filter(|value| is_valid(value, &schema)).collect();
        Sample { kind, schema, values }
    }

    fn wants(&mut self, kind: &str) -> bool {
        assert!(KINDS.contains(&kind));
        if self.kind == "mixed" {
            kind != "old draft" && self.rng.u8(..6) == 0
        } else {
            self.kind == kind && self.rng.bool()
        }
    }

    fn rooted(&self, mut schema: Value) -> Value {
        if !self.definitions.is_empty() {
            schema["definitions"] = self.definitions.clone().into();
        }
        if self.kind == "old draft" {
            schema["$schema"] = "http://json-schema.org/draft-04/schema#".into();
        }
        schema
    }

    /// Sometimes makes a part nullable or moves it behind a reference, and keeps some of the values that it allows.
    fn finish(&mut self, (mut schema, mut values): Part) -> Part {
        if self.rng.u8(..4) == 0 {
            if self.wants("nullable") {
                schema["nullable"] = true.into();
            }
            let name = format!("d{}", self.definitions.len());
            self.definitions.insert(name.clone(), schema);
            schema = json!({"$ref": format!("#/definitions/{name}")});
            if self.wants("old draft") {
                schema = merged(schema, self.pick([json!({"enum": ["s"]}), json!({"required": ["a"]})]));
            } else if self.rng.u8(..4) == 0 {
                schema = json!({"allOf": [schema]});
            }
        }
        if self.wants("nullable") {
            schema["nullable"] = true.into();
        }
        self.rng.shuffle(&mut values);
        values.truncate(5);
        values.push(Value::Null);
        let rooted = self.rooted(schema.clone());
        values.retain(|value| is_valid(value, &rooted));
        (schema, values)
    }

    fn pick<const N: usize>(&mut self, choices: [Value; N]) -> Value {
        self.rng.choice(choices).unwrap()
    }

    fn any(&mut self, depth: usize) -> Part {
        let part = match self.rng.u8(..if depth == 0 { 1 } else { 6 }) {
            0 | 1 => self.scalar(),
            2 => self.array(depth - 1),
            3 => {
                let branches = [self.any(depth - 1), self.any(depth - 1)];
                self.either(branches)
            }
            _ => return self.object(depth - 1),
        };
        self.finish(part)
    }

    fn scalar(&mut self) -> Part {
        let schema = self.pick([
            json!({"type": "string"}),
            json!({"type": "string", "pattern": "^s"}),
            json!({"type": "integer", "minimum": 1}),
            json!({"type": ["number", "boolean"]}),
            json!({"type": ["string", "null"], "enum": ["s", null]}),
            json!({"type": "string", "enum": ["s", "t"]}),
            json!({"enum": ["s", 1]}),
            json!({"type": "integer", "const": 1}),
        ]);
        (schema, vec![json!("s"), json!("t"), json!(1), json!(2), json!(true)])
    }

    fn array(&mut self, depth: usize) -> Part {
        let (items, values) = self.any(depth);
        if self.wants("tuple") {
            let head = [json!({"type": "boolean"})];
            let schema = self.pick([
                json!({"type": "array", "prefixItems": head, "items": items}),
                json!({"type": "array", "items": head, "additionalItems": items}),
            ]);
            return (schema, values.iter().map(|value| json!([true, value])).collect());
        }
        (json!({"type": "array", "items": items}), vec![json!([]), json!(values)])
    }

    fn either(&mut self, [(first, mut values), (second, more)]: [Part; 2]) -> Part {
        values.extend(more);
        (json!({self.rng.choice(["anyOf", "oneOf"]).unwrap(): [first, second]}), values)
    }

    fn object(&mut self, depth: usize) -> Part {
        let mut part = if self.wants("union") || (self.kind != "mixed" && self.rng.u8(..6) == 0) {
            let second = if self.wants("union") { self.scalar() } else { self.member(depth) };
            let branches = [self.member(depth), self.finish(second)];
            self.either(branches)
        } else if self.wants("allOf") {
            let ((first, values), (second, more)) = (self.member(depth), self.member(depth));
            let both = values.iter().flat_map(|value| more.iter().map(move |other| joined(value, other)));
            (json!({"allOf": [first, second]}), both.collect())
        } else {
            return self.member(depth);
        };
        part = self.with_further_keys(part);
        self.finish(part)
    }

    /// An object that is no combination of others.
    fn member(&mut self, depth: usize) -> Part {
        if self.wants("map") && self.rng.bool() {
            let schema = self.pick([
                json!({"type": "object"}),
                json!({"type": "object", "additionalProperties": {"type": "integer"}}),
                json!({"type": "object", "patternProperties": {"^.$": {"type": "integer"}}}),
            ]);
            return self.finish((schema, vec![json!({}), json!({"a": 7}), json!({"z": 7})]));
        }
        let (mut properties, mut required, mut values) = (Map::new(), Vec::new(), vec![json!({}); 4]);
        for key in self.rng.clone().choose_multiple(["a", "b", "c"], self.rng.usize(1..3)) {
            let (schema, allowed) = self.any(depth);
            let is_required = self.rng.bool();
            properties.insert(key.into(), schema);
            required.extend(is_required.then_some(key));
            for value in &mut values {
                if let Some(member) = self.rng.choice(&allowed).filter(|_| is_required || self.rng.u8(..4) > 0) {
                    value[key] = member.clone();
                }
            }
        }
        let mut schema = json!({"type": "object", "properties": properties, "required": required});
        if self.rng.u8(..4) == 0 {
            schema[self.rng.choice(["additionalProperties", "unevaluatedProperties"]).unwrap()] = false.into();
        }
        // At the top of a tool or an answer, `properties` imply an object.
        if depth < 2 && self.wants("typeless") {
            schema.as_object_mut().unwrap().remove("type");
            values.push(json!("s"));
        }
        let part = self.with_further_keys((schema, values));
        self.finish(part)
    }

    /// Sometimes adds a keyword that asks for the key `z`, or invites it.
    fn with_further_keys(&mut self, (schema, mut values): Part) -> Part {
        let declared = json!({"properties": {"z": {"type": "integer"}}});
        let mut further = json!({"z": 7});
        let keywords = if self.wants("map") {
            self.pick([
                json!({"additionalProperties": true}),
                json!({"unevaluatedProperties": {"type": "integer"}}),
                json!({"patternProperties": {"^z": {}}}),
                json!({"propertyNames": {"maxLength": 1}}),
            ])
        } else if self.wants("required") {
            self.pick([json!({"required": ["z"]}), json!({"allOf": [{"anyOf": [{"required": ["z"]}]}]})])
        } else if !self.wants("conditional") {
            return (schema, values);
        } else if values.iter().all(|value| value["a"].is_object()) {
            further = json!({"a": further});
            json!({"if": true, "then": {"properties": {"a": declared}}})
        } else {
            self.pick([
                json!({"if": {"type": "object"}, "then": declared}),
                json!({"if": false, "else": {"required": ["z"]}}),
                json!({"allOf": [{"if": true, "then": {"anyOf": [declared]}}]}),
                json!({"dependentSchemas": {"a": declared}}),
                json!({"dependentRequired": {"a": ["z"]}}),
                json!({"dependencies": {"a": ["z"]}}),
            ])
        };
        if keywords.as_object().unwrap().keys().any(|keyword| schema.get(keyword).is_some()) {
            return (schema, values);
        }
        values.extend(values.clone().iter().map(|value| joined(value, &further)));
        (merged(schema, keywords), values)
    }

    /// A combination whose references point into itself, as zod writes a schema that it meets twice.
    fn pointers(&mut self) -> Part {
        let (from, allowed) = self.any(1);
        let keyword = self.rng.choice(["anyOf", "oneOf", "allOf"]).unwrap();
        let first = json!({"type": "object", "properties": {"from": from}, "required": ["from"]});
        let to = json!({"$ref": format!("#/{keyword}/0/properties/from")});
        let second = json!({"type": "object", "properties": {"to": to}, "required": ["to"]});
        let holding =
            |value| if keyword == "allOf" { json!({"from": value, "to": value}) } else { json!({"to": value}) };
        let values = allowed.iter().map(holding);
        (json!({keyword: [first, second]}), values.collect())
    }
}

/// The members of both objects, at every depth.
fn joined(first: &Value, second: &Value) -> Value {
    let (Some(_), Some(members)) = (first.as_object(), second.as_object()) else { return first.clone() };
    let mut both = first.clone();
    for (key, member) in members {
        both[key] = first.get(key).map_or(member.clone(), |own| joined(own, member));
    }
    both
}
