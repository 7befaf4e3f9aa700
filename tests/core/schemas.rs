//! Tool schemas that the upstream refuses as they stand, and the subset that it enforces.

use crate::samples::*;
use serde_json::{Value, json};

fn repaired(schema: Value) -> Value {
    sent(RESPONSES, json!({"tools": [tool(RESPONSES, "t", schema)]}))["tools"][0]["input_schema"].take()
}

fn strict(schemas: Vec<Value>) -> (Value, String) {
    let strict = |(at, schema)| merged(tool(RESPONSES, &format!("t{at}"), schema), json!({"strict": true}));
    let played = send(RESPONSES, json!({"tools": schemas.into_iter().enumerate().map(strict).collect::<Vec<_>>()}));
    (played.first()["tools"].take(), played.dropped().join(" "))
}

fn holding(property: Value) -> Value {
    json!({"type": "object", "properties": {"x": property}, "required": ["x"], "$defs": {"id": {"type": "integer"}}})
}

#[test]
fn a_missing_schema_is_an_empty_object() {
    for schema in [Value::Null, json!({}), json!({"type": null, "properties": null, "required": null})] {
        assert_eq!(repaired(schema), json!({"type": "object", "properties": {}}));
    }
}

#[test]
fn a_union_at_the_top_is_flattened_and_described() {
    let branch = |kind, key: &str| json!({"properties": {"kind": {"const": kind}, key: {"type": "string"}}, "required": ["kind", key]});
    let schema =
        repaired(json!({"oneOf": [branch("a", "code"), {"$ref": "#/$defs/b"}], "$defs": {"b": branch("b", "name")}}));
    let properties = json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "code": {"type": "string"}, "name": {"type": "string"}});
    assert_eq!(
        (&schema["type"], &schema["properties"], &schema["required"]),
        (&json!("object"), &properties, &json!(["kind"]))
    );
    assert!(schema.get("oneOf").is_none() && schema["description"].as_str().unwrap().contains("#/$defs/b"));
}

#[test]
fn all_of_and_a_reference_at_the_top_are_merged() {
    let schema = repaired(json!({"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [city_schema(), holding(json!({}))]}}}));
    assert_eq!((&schema["required"], schema.get("$ref")), (&json!(["city", "x"]), None));
    let looped = send(RESPONSES, json!({"tools": [tool(RESPONSES, "t", json!({"$ref": "#"}))]}));
    assert!(looped.refusal().starts_with("tools[0].parameters"));
}

#[test]
fn odd_property_keys_are_mapped_there_and_back() {
    let schema =
        json!({"type": "object", "properties": {"$filter": {"type": "string"}, "ok": {}}, "required": ["$filter"]});
    let key = repaired(schema.clone())["required"][0].as_str().unwrap().to_owned();
    assert!(key.starts_with("_filter") && repaired(schema.clone())["properties"][&key].is_object());
    assert_eq!(repaired(schema.clone())["description"], format!("`{key}` stands for `$filter`."));
    for stream in [false, true] {
        let earlier =
            json!({"type": "function_call", "call_id": "a", "name": "t", "arguments": r#"{"$filter": "old"}"#});
        let asked = request(
            RESPONSES,
            json!({"stream": stream, "input": [earlier], "tools": [tool(RESPONSES, "t", schema.clone())]}),
        );
        let played = ask(RESPONSES, &asked, &[reply(&[call("t", json!({&key: "new", "ok": 1}))])]);
        assert_eq!(played.first()["messages"][0]["content"][0]["input"], json!({&key: "old"}));
        assert_eq!(played.gathered().calls[0].1, json!({"$filter": "new", "ok": 1}));
    }
}

#[test]
fn a_strict_schema_is_reduced_to_what_is_enforced() {
    let closed = merged(city_schema(), json!({"additionalProperties": false}));
    for (property, reduced, dropped) in [
        (
            json!({"type": ["string", "null"], "format": "date"}),
            json!({"type": ["string", "null"], "format": "date"}),
            "",
        ),
        (json!({"$ref": "#/$defs/id", "description": "D"}), json!({"type": "integer", "description": "D"}), ""),
        (
            json!({"oneOf": [{"const": null}, city_schema()]}),
            json!({"anyOf": [{"const": null}, closed]}),
            "strict.constraints",
        ),
        (json!({"allOf": [city_schema(), {"required": ["city"]}]}), closed.clone(), ""),
        (
            json!({"type": "integer", "minimum": 1, "description": "N"}),
            json!({"type": "integer", "description": "N (minimum: 1)"}),
            "strict.constraints",
        ),
        (
            json!({"type": "string", "pattern": "a(?=b)"}),
            json!({"type": "string", "description": "(pattern: \"a(?=b)\")"}),
            "strict.constraints",
        ),
    ] {
        let (tools, reported) = strict(vec![holding(property)]);
        assert_eq!(
            (&tools[0]["input_schema"]["properties"]["x"], &tools[0]["strict"], &*reported),
            (&reduced, &json!(true), dropped)
        );
    }
}

#[test]
fn strict_is_dropped_from_a_tool_that_the_subset_cannot_describe() {
    for property in [
        json!({"$ref": "#"}),
        json!({"$ref": "https://example.com/a.json"}),
        json!({}),
        json!({"type": "object"}),
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        json!({"type": "array", "prefixItems": [{"type": "string"}], "items": {"type": "string"}}),
        json!({"enum": [[1]]}),
    ] {
        let (tools, dropped) = strict(vec![holding(property.clone()), city_schema()]);
        assert_eq!((&tools[0]["input_schema"], tools[0].get("strict")), (&holding(property), None));
        assert_eq!((&tools[1]["strict"], &*dropped), (&json!(true), "strict"));
    }
}

#[test]
fn strict_is_dropped_from_all_when_the_request_is_too_complex() {
    let (nullable, optional) =
        (holding(json!({"type": ["string", "null"]})), json!({"properties": {"a": {"const": 1}, "b": {"const": 2}}}));
    for (schema, most) in [(city_schema(), 20), (nullable, 16), (optional, 12)] {
        assert_eq!(strict(vec![schema.clone(); most]).1, "");
        let (tools, dropped) = strict(vec![schema; most + 1]);
        assert_eq!((tools.to_string().contains("strict"), &*dropped), (false, "strict"));
    }
}

#[test]
fn references_that_multiply_are_given_up_on() {
    let level = |n: usize| json!({"type": "object", "required": ["a", "b"], "properties": {"a": {"$ref": format!("#/$defs/{}", n + 1)}, "b": {"$ref": format!("#/$defs/{}", n + 1)}}});
    let levels: serde_json::Map<_, _> =
        (0..40).map(|n| (n.to_string(), level(n))).chain([("40".into(), json!({"type": "null"}))]).collect();
    assert_eq!(strict(vec![merged(level(0), json!({"$defs": levels}))]).1, "strict");
}
