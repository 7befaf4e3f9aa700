//! Schemas from which a Chat server builds a grammar. They hold only what such servers enforce, and none that is known
//! to break one. What is left out is still checked.

use super::{rewritten::Rewritten, type_names};
use crate::{
    json::{Json, Node, Object, Text},
    schema::resolve::draft::subschemas,
    sets::set_of,
};
use std::borrow::Cow;

/// llama.cpp writes each repeat out, and refuses a grammar with many more than this.
const LARGEST_COUNT: f64 = 1000.0;

/// An answer's schema with each pattern moved into a description. `None` if it has none.
pub fn without_patterns(schema: Node) -> Option<Json<'static>> {
    fn write(schema: Node, out: &mut Object) {
        let pattern = schema
            .text_at("pattern")
            .map(|pattern| Text::joined(&[&Text::escaped(" (pattern: "), &pattern, &Text::escaped(")")]));
        for keyword in schema.children() {
            match &*keyword.key() {
                "pattern" | "patternProperties" => {}
                "description" if pattern.is_some() => {}
                "additionalProperties" if schema.get("patternProperties").is_some() => {}
                _ => out.entry(&keyword.key_text(), Rewritten::keyword(keyword, &write)),
            }
        }
        out.optional("additionalProperties", schema.get("patternProperties").map(|_| true));
        out.optional(
            "description",
            pattern.map(|pattern| Text::joined(&[&schema.text_at("description").unwrap_or_default(), &pattern])),
        );
    }
    has_keyword(schema, &["pattern", "patternProperties"]).then(|| Json::object(|out| write(schema, out)))
}

/// `{"name": …, "arguments": …}` for one of these tools.
pub fn of_calls(tools: &[(Cow<str>, Node)]) -> Json<'static> {
    let mut referring = Vec::new();
    let mut write_call = |(name, schema): &(Cow<str>, Node), call: &mut Object| {
        call.field("type", "object");
        call.object("properties", |properties| {
            properties.object("name", |own| own.array("enum", |names| names.item(&**name)));
            properties.object("arguments", |arguments| match has_keyword(*schema, &["$ref"]) {
                false => write_enforced(*schema, "", arguments),
                // Some servers follow a pointer only through objects, so such a schema stands at the root.
                true => {
                    let key = format!("tool{}", referring.len());
                    let home = format!("/$defs/{key}");
                    arguments.field("$ref", format!("#{home}"));
                    referring.push((Text::plain(key), Json::object(|moved| write_enforced(*schema, &home, moved))));
                }
            });
        });
        call.field("required", Json::literal(r#"["name","arguments"]"#));
        call.field("additionalProperties", false);
    };
    let calls = Json::object(|root| match tools {
        [only] => write_call(only, root),
        several => {
            root.array("anyOf", |list| several.iter().for_each(|tool| list.object(|call| write_call(tool, call))))
        }
    });
    Json::object(|root| {
        root.merge(&calls);
        if !referring.is_empty() {
            root.object("$defs", |definitions| {
                referring.iter().for_each(|(key, schema)| definitions.entry(key, schema))
            });
        }
    })
}

/// What a grammar enforces of one tool's arguments.
pub fn of_arguments(schema: Node) -> Json<'static> {
    Json::object(|out| write_enforced(schema, "", out))
}

/// `home` is the pointer at which the schema's root stands.
fn write_enforced(schema: Node, home: &str, out: &mut Object) {
    if schema.is_true("nullable") {
        out.array("anyOf", |either| {
            either.object(|own| write_rules(schema, home, own));
            either.item(Json::literal(r#"{"type":"null"}"#));
        });
    } else {
        write_rules(schema, home, out);
    }
    // Pointers lead to these, so they stay where they are.
    for definitions in ["$defs", "definitions"].into_iter().filter_map(|key| schema.get(key)) {
        out.entry(
            &definitions.key_text(),
            Rewritten::keyword(definitions, &|inner, out| write_enforced(inner, home, out)),
        );
    }
}

fn write_rules(schema: Node, home: &str, out: &mut Object) {
    let inner = &|inner: Node, out: &mut Object| write_enforced(inner, home, out);
    let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
    let takes_further_keys = has(&["patternProperties", "unevaluatedProperties", "if", "dependentSchemas"]);
    for keyword in schema.children() {
        let is_small = || keyword.as_number().is_some_and(|count| count <= LARGEST_COUNT);
        match &*keyword.key() {
            "const" => out.copy(keyword),
            _ if keyword.is_null() => {}
            "type" => out.optional("type", standard_types(keyword)),
            "enum" | "required" if keyword.is_array() => out.copy(keyword),
            "minItems" | "maxItems" | "minLength" | "maxLength" if is_small() => out.copy(keyword),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum"
                if schema.kind() == "integer" && keyword.raw().parse::<i32>().is_ok() =>
            {
                out.copy(keyword);
            }
            "properties" if !keyword.is_object() => {}
            "additionalProperties" if takes_further_keys => {}
            "properties" | "additionalProperties" | "items" | "prefixItems" | "anyOf" | "allOf" => {
                out.entry(&keyword.key_text(), Rewritten::keyword(keyword, inner));
            }
            // Without the rules that are left out, a value may fit several branches.
            "oneOf" if !has(&["anyOf"]) => out.field("anyOf", Rewritten::keyword(keyword, inner)),
            "$ref" => {
                let reference = keyword.string().unwrap_or_default();
                let pointer =
                    reference.strip_prefix('#').filter(|pointer| pointer.is_empty() || pointer.starts_with('/'));
                out.optional("$ref", pointer.map(|pointer| format!("#{home}{pointer}")));
            }
            _ => {}
        }
    }
    // A model that may add keys goes on adding them until its tokens are used up.
    if takes_further_keys {
        out.field("additionalProperties", true);
    } else if !has(&["additionalProperties", "anyOf", "oneOf", "allOf", "$ref"])
        && declares_all_that_it_requires(schema)
    {
        out.field("additionalProperties", false);
    }
}

/// `None` if a name stands for no type of JSON's.
fn standard_types(names: Node) -> Option<Json<'static>> {
    let types: Vec<_> =
        names.one_or_many().map(|name| Some(type_names::meant_by(name)?.name())).collect::<Option<_>>()?;
    Some(if names.is_array() { Json::of(types) } else { Json::of(types.first()?) })
}

fn declares_all_that_it_requires(schema: Node) -> bool {
    let Some(properties) = schema.get("properties").filter(|properties| properties.children().next().is_some()) else {
        return false;
    };
    let declared = set_of(properties.children().map(Node::key));
    schema
        .get("required")
        .into_iter()
        .flat_map(Node::children)
        .all(|key| key.string().is_ok_and(|key| declared.contains(&key)))
}

/// It recurses no deeper than the document is nested.
fn has_keyword(schema: Node, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
        || schema.children().flat_map(subschemas).any(|inner| has_keyword(inner, keywords))
}
