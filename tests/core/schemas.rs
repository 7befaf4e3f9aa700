//! Tool schemas that the upstream refuses as they stand, and the subset that it enforces.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::{Value, json};

fn repaired(schema: Value) -> Value {
    sent(RESPONSES, json!({"tools": [tool(RESPONSES, "t", schema)]}))["tools"][0]["input_schema"].take()
}

/// The strict tools as the upstream receives them, and whether it is to enforce the first one's schema.
fn strict(schemas: Vec<Value>) -> (Value, bool) {
    let strict = |(at, schema)| merged(tool(RESPONSES, &format!("t{at}"), schema), json!({"strict": true}));
    let tools: Vec<_> = schemas.into_iter().enumerate().map(strict).collect();
    let tools = sent(RESPONSES, json!({"tools": tools}))["tools"].take();
    let is_enforced = tools[0]["strict"] == true;
    (tools, is_enforced)
}

fn holding(property: Value) -> Value {
    json!({"type": "object", "properties": {"x": property}, "required": ["x"], "$defs": {"id": {"type": "integer"}}})
}

#[test]
fn a_missing_schema_is_an_empty_object() {
    for schema in [Value::Null, json!({}), json!([]), json!({"type": null, "properties": null, "required": null})] {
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
    for (property, reduced) in [
        (json!({"type": ["string", "null"], "format": "date"}), json!({"type": ["string", "null"], "format": "date"})),
        (json!({"$ref": "#/$defs/id", "description": "D"}), json!({"type": "integer", "description": "D"})),
        (json!({"oneOf": [{"const": null}, city_schema()]}), json!({"anyOf": [{"const": null}, closed]})),
        (json!({"allOf": [city_schema(), {"required": ["city"]}, city_schema()]}), closed.clone()),
        (
            json!({"type": "integer", "minimum": 1, "description": "N"}),
            json!({"type": "integer", "description": "N (minimum: 1)"}),
        ),
        (
            json!({"type": "string", "pattern": "a(?=b)"}),
            json!({"type": "string", "description": "(pattern: \"a(?=b)\")"}),
        ),
    ] {
        let (tools, _) = strict(vec![holding(property)]);
        assert_eq!((&tools[0]["input_schema"]["properties"]["x"], &tools[0]["strict"]), (&reduced, &json!(true)));
    }
}

#[test]
fn strict_is_not_sent_for_a_tool_that_the_subset_cannot_describe() {
    for property in [
        json!({"$ref": "#"}),
        json!({"$ref": "https://example.com/a.json"}),
        json!({}),
        json!({"type": "object"}),
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        json!({"type": "array", "prefixItems": [{"type": "string"}], "items": {"type": "string"}}),
        json!({"enum": [[1]]}),
        json!({"enum": []}),
        json!({"allOf": [city_schema(), false]}),
        json!({"allOf": [city_schema(), {"properties": {"city": {"type": "null"}}}]}),
        json!({"allOf": [{"type": "string"}, {"type": "null"}]}),
        json!({"anyOf": [city_schema()], "properties": {}}),
        json!({"anyOf": {"a": city_schema()}}),
        merged(city_schema(), json!({"patternProperties": {}})),
        merged(city_schema(), json!({"required": ["town"]})),
        merged(city_schema(), json!({"minProperties": 2})),
        json!({"properties": {"city": {"type": "string"}}}),
        json!({"type": "array", "items": city_schema(), "contains": {"required": ["town"]}}),
        (0..48).fold(json!({"type": "null"}), |items, _| json!({"type": "array", "items": items})),
    ] {
        let (tools, enforced) = strict(vec![holding(property.clone()), city_schema()]);
        assert_eq!((&tools[0]["input_schema"], tools[0].get("strict")), (&holding(property), None));
        assert_eq!((&tools[1]["strict"], enforced), (&json!(true), false));
    }
}

#[test]
fn strict_is_sent_for_none_when_the_request_is_too_complex() {
    let (nullable, optional) =
        (holding(json!({"type": ["string", "null"]})), json!({"properties": {"a": {"const": 1}, "b": {"const": 2}}}));
    for (schema, most) in [(city_schema(), 20), (nullable, 16), (optional, 12)] {
        assert!(strict(vec![schema.clone(); most]).1);
        let (tools, enforced) = strict(vec![schema; most + 1]);
        assert_eq!((tools.to_string().contains("strict"), enforced), (false, false));
    }
}

#[test]
fn references_that_multiply_are_given_up_on() {
    let level = |n: usize| json!({"type": "object", "required": ["a", "b"], "properties": {"a": {"$ref": format!("#/$defs/{}", n + 1)}, "b": {"$ref": format!("#/$defs/{}", n + 1)}}});
    let levels: serde_json::Map<_, _> =
        (0..40).map(|n| (n.to_string(), level(n))).chain([("40".into(), json!({"type": "null"}))]).collect();
    assert!(!strict(vec![merged(level(0), json!({"$defs": levels}))]).1);
}

/// What the upstream receives for a strict tool's property, and how much of it is enforced.
fn reduced(property: Value) -> (Value, bool) {
    let (mut tools, enforced) = strict(vec![holding(property)]);
    (tools[0]["input_schema"]["properties"]["x"].take(), enforced)
}

/// The tool through which a model without structured outputs gives an answer of this schema.
fn answer_tool(schema: Value) -> Value {
    let format = json!({"type": "json_schema", "name": "answer", "schema": schema});
    let config = json!({"models": {"plain": {"structured_outputs": false}}});
    let asked = request(RESPONSES, json!({"model": "plain", "tools": [], "text": {"format": format}}));
    Proxy::with(config).ask(RESPONSES, &asked, &[reply(&[])]).first()["tools"][0]["input_schema"].take()
}

#[test]
fn a_broken_reference_at_the_top_is_refused_with_its_cause() {
    let refusal = |schema| send(RESPONSES, json!({"tools": [tool(RESPONSES, "t", schema)]})).refusal();
    assert_eq!(refusal(json!({"$ref": "#"})), "tools[0].parameters.$ref: this reference leads back to itself.");
    assert_eq!(
        refusal(json!({"anyOf": [{"$ref": "#/$defs/a"}]})),
        r##"tools[0].parameters.anyOf[0].$ref: "#/$defs/a" leads nowhere in this schema."##
    );
    assert_eq!(refusal(json!({"type": "array"})), r#"tools[0].parameters.type: expected "object"."#);
}

#[test]
fn references_by_encoded_pointer_anchor_and_id_are_followed() {
    let city = merged(city_schema(), json!({"$id": "urn:city", "$defs": {"name": {"$anchor": "name"}}}));
    let definitions = json!({"Page<City>": city, "named": merged(city_schema(), json!({"$anchor": "city"}))});
    for reference in ["#/definitions/Page%3CCity%3E", "urn:city", "#city"] {
        assert_eq!(repaired(json!({"$ref": reference, "definitions": definitions}))["required"], json!(["city"]));
        let nested = merged(holding(json!({"$ref": reference})), json!({"definitions": definitions}));
        assert_eq!(strict(vec![nested]).0[0]["input_schema"]["properties"]["x"]["required"], json!(["city"]));
    }
}

#[test]
fn wide_combinations_at_the_top_are_merged() {
    let part = |n| json!({"properties": {format!("p{n}"): {}, "kind": {"const": n}}, "required": ["kind"]});
    for keyword in ["allOf", "anyOf"] {
        let schema = repaired(json!({keyword: (0..2500).map(part).collect::<Vec<_>>()}));
        assert_eq!(schema["properties"].as_object().unwrap().len(), 2501);
        assert_eq!(schema["properties"]["kind"]["anyOf"].as_array().unwrap().len(), 2500);
    }
}

#[test]
fn a_top_that_cannot_be_merged_is_an_open_object_that_describes_it() {
    let next = |n: usize| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let chain = |width, length: usize| -> Value {
        let level = |n: usize| (n.to_string(), json!({"anyOf": vec![next(n); width]}));
        (0..length).map(level).chain([(length.to_string(), city_schema())]).collect()
    };
    for (reference, definitions) in
        [("#/$defs/0", chain(2, 40)), ("#/$defs/0", chain(1, 60)), ("https://example.com/a.json", json!({}))]
    {
        let own = merged(city_schema(), json!({"$defs": definitions}));
        let schema = repaired(merged(own.clone(), json!({"$ref": reference, "additionalProperties": false})));
        let description = format!(r#"The arguments must match this schema: {{"$ref":"{reference}"}}"#);
        assert_eq!(schema, merged(own, json!({"description": description, "additionalProperties": true})));
    }
}

#[test]
fn all_the_tools_of_a_request_share_one_bound_on_work() {
    // Each tool alone is merged, at many times the cost of reading it.
    let level = |n: usize| (n.to_string(), json!({"anyOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 2]}));
    let definitions: Value = (0..7).map(level).chain([("7".into(), json!({"required": ["a"]}))]).collect();
    let schema = json!({"$ref": "#/$defs/0", "$defs": definitions});
    let tools: Vec<_> = (0..400).map(|n| tool(RESPONSES, &format!("t{n}"), schema.clone())).collect();
    let sent = sent(RESPONSES, json!({"tools": tools}));
    assert_eq!(sent["tools"][0]["input_schema"]["required"], json!(["a"]));
    assert!(sent["tools"].as_array().unwrap().iter().any(|tool| tool["input_schema"].get("required").is_none()));
}

#[test]
fn listed_values_go_beside_one_type_that_they_all_have() {
    let strings = json!({"type": "string", "enum": ["C", "F"]});
    let or_null = json!({"anyOf": [strings, {"type": "null"}]});
    for (property, expected) in [
        (json!({"type": ["string", "null"], "enum": ["C", "F", null]}), or_null.clone()),
        (json!({"type": ["string", "null"], "enum": ["C", "F"]}), strings.clone()),
        (json!({"type": ["string"], "enum": ["C", "F"]}), strings.clone()),
        (json!({"type": "STRING", "enum": ["C", "F", null]}), strings.clone()),
        (json!({"type": ["string", "null"], "const": "C"}), json!({"type": "string", "enum": ["C"]})),
        (
            json!({"type": "string", "nullable": true, "enum": ["C", "F", null]}),
            merged(or_null.clone(), json!({"description": "(nullable: true)"})),
        ),
        (
            json!({"type": ["integer", "string"], "enum": ["2", 2, 2.5]}),
            json!({"anyOf": [{"type": "integer", "enum": [2]}, {"type": "string", "enum": ["2"]}]}),
        ),
    ] {
        assert_eq!(reduced(property), (expected, true));
    }
    let optional = holding(json!({"type": ["string", "null"], "enum": ["C", null]}));
    assert!(!strict(vec![optional; 17]).1);
}

#[test]
fn only_patterns_that_the_upstream_is_known_to_take_are_sent_as_rules() {
    for pattern in [r"^[A-Z]{3}-\d{1,99}$", r"^(?:a|b)+(\.\w*)?$", r"^\(?\d{2,}\)?$", "^(ab){2}$", "[(?{]100}", "a{x}"]
    {
        let property = json!({"type": "string", "pattern": pattern});
        assert_eq!(reduced(property.clone()), (property, true));
    }
    for pattern in
        [r"^[\s\S]{1,5000}$", "a{100}", "^a( a){0,7}$", r"\P{L}", r"\p{L}", r"\ba", r"(a)\1", "(?i)a", r"\Aa"]
    {
        let described = json!({"type": "string", "description": format!("(pattern: {})", json!(pattern))});
        assert_eq!(reduced(json!({"type": "string", "pattern": pattern})), (described, true));
    }
}

#[test]
fn spellings_that_draft_2020_12_forbids_are_replaced_at_every_depth() {
    for (old, new) in [
        (json!({"type": "STRING", "enum": ["SMALL"]}), json!({"type": "string", "enum": ["SMALL"]})),
        (json!({"type": ["Integer", "null"]}), json!({"type": ["integer", "null"]})),
        (json!({"type": "any"}), json!({})),
        (
            json!({"items": [{"type": "NULL"}], "additionalItems": false}),
            json!({"prefixItems": [{"type": "null"}], "items": false}),
        ),
        (json!({"items": []}), json!({})),
        (json!({"items": {"type": "NULL"}, "additionalItems": false}), json!({"items": {"type": "null"}})),
        (
            json!({"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false}),
            json!({"exclusiveMinimum": 0, "maximum": 9}),
        ),
        (json!({"minimum": 0, "maximum": 9, "exclusiveMaximum": true}), json!({"minimum": 0, "exclusiveMaximum": 9})),
        (
            json!({"required": ["a"], "properties": {"a": {"required": true}, "b": {"required": true}, "c": {"required": false}}}),
            json!({"required": ["a", "b"], "properties": {"a": {}, "b": {}, "c": {}}}),
        ),
        (json!({"$id": "#name"}), json!({"$anchor": "name"})),
        (json!({"$id": "1.json#_a"}), json!({"$id": "1.json", "$anchor": "_a"})),
        (json!({"$id": "#1a"}), json!({})),
        (json!({"$defs": [1], "not": 1, "type": "NULL"}), json!({"$defs": [1], "not": 1, "type": "null"})),
        (json!({"$ref": 1, "type": "NULL"}), json!({"$ref": 1, "type": "null"})),
        (json!({"$id": "A.json#name"}), json!({"$id": "A.json", "$anchor": "name"})),
        (json!({"$id": "#/properties/x"}), json!({})),
        (json!({"minItems": "1"}), json!({"minItems": 1})),
        (json!({"minimum": "-0.5", "exclusiveMinimum": true}), json!({"exclusiveMinimum": -0.5})),
        (json!({"multipleOf": "2"}), json!({"multipleOf": 2})),
        (json!({"type": "float"}), json!({"type": "number"})),
        (json!({"type": ["int64", "long", "None"]}), json!({"type": ["integer", "null"]})),
        (json!({"type": ["string", "string"]}), json!({"type": "string"})),
        (json!({"type": ["string", null]}), json!({"type": ["string", "null"]})),
        (json!({"type": ["string", "User"], "title": "T"}), json!({"title": "T"})),
        (json!({"type": []}), json!({})),
        (json!({"properties": []}), json!({"properties": {}})),
        (json!({"$defs": [], "additionalProperties": []}), json!({"$defs": {}, "additionalProperties": {}})),
        (json!({"properties": {"a": [], "b": null}}), json!({"properties": {"a": {}, "b": {}}})),
        (json!({"anyOf": [[]]}), json!({"anyOf": [{}]})),
        (json!({"required": {}, "enum": {}, "oneOf": [], "not": []}), json!({})),
        (json!({"required": ["a", "b,c", "a"]}), json!({"required": ["a", "b,c"]})),
        (json!({"required": ["a", null]}), json!({"required": ["a"]})),
        (json!({"required": "a"}), json!({"required": ["a"]})),
        (json!({"dependentRequired": {"a": ["b", "b"]}}), json!({"dependentRequired": {"a": ["b"]}})),
        (json!({"description": null, "items": null, "maxItems": null, "const": null}), json!({"const": null})),
    ] {
        let nested = |schema| holding(json!({"anyOf": [true, {"additionalProperties": schema}]}));
        let draft_7 = json!({"$schema": "http://json-schema.org/draft-07/schema#"});
        assert_eq!(repaired(merged(nested(old), draft_7)), nested(new));
    }
}

#[test]
fn references_follow_a_tuple_to_its_new_keywords() {
    let reference = |pointer: &str| json!({"$ref": format!("#/properties/{pointer}")});
    let tuple =
        json!({"items": [reference("x/items/1"), reference("x/additionalItems"), reference("additionalItems/items")]});
    let moved = [reference("x/prefixItems/1"), reference("x/items"), reference("additionalItems/items")];
    assert_eq!(repaired(holding(tuple)), holding(json!({"prefixItems": moved})));
}

#[test]
fn a_schema_that_the_upstream_takes_is_sent_byte_for_byte() {
    let schema = r#"{ "$schema": "http://json-schema.org/draft-07/schema#", "$id": "urn:a#", "type": "object",
        "properties": {"required": true, "type": {"type": ["string", "null"], "nullable": true, "x-a": null, "x-b": "1",
        "default": {"type": "STRING", "items": []}}}, "dependencies": {"a": ["b"]}, "additionalItems": null }"#;
    let body =
        format!(r#"{{"model":"m","input":"Hi","tools":[{{"type":"function","name":"t","parameters":{schema}}}]}}"#);
    let played = Proxy::default().play(Message::post(RESPONSES, body), &[whole(&reply(&[]))]);
    assert!(played.sent[0].text().contains(schema), "{}", played.sent[0].text());
}

#[test]
fn an_older_bound_in_a_strict_tool_is_described_as_it_was_written() {
    let described = json!({"type": "integer", "description": "(exclusiveMinimum: true, minimum: 0)"});
    assert_eq!(reduced(json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true})).0, described);
}

#[test]
fn an_answer_that_is_no_object_is_wrapped_and_its_references_keep_their_meaning() {
    let tree = |root: &str| {
        let definitions = json!({"pair": {"items": {"$ref": format!("{root}/items")}}, "own": {"$id": "urn:a", "items": {"$ref": "#"}}});
        json!({"type": "array", "items": {"anyOf": [{"$ref": root}, {"$ref": "#/$defs/pair"}, {"$ref": "#name"}]},
               "default": {"$ref": "#"}, "description": "#", "$defs": definitions})
    };
    let moved = tree("#/properties/input");
    let wrapper =
        json!({"type": "object", "properties": {"input": moved}, "required": ["input"], "$defs": moved["$defs"]});
    assert_eq!(answer_tool(tree("#")), wrapper);
    for schema in [
        json!({"$ref": "#/$defs/list", "$defs": {"list": {"type": "array"}}}),
        json!({"anyOf": [{"type": "string"}, {"enum": [1]}, {"const": 2}]}),
        json!({"anyOf": [{"type": "null"}, city_schema()]}),
        merged(city_schema(), json!({"nullable": true})),
    ] {
        assert_eq!(answer_tool(schema.clone())["properties"]["input"], schema);
    }
    assert_eq!(
        answer_tool(json!({"anyOf": [{"type": "null"}, city_schema()], "type": "object"}))["properties"],
        city_schema()["properties"]
    );
}

#[test]
fn a_strict_tool_may_have_no_arguments_and_an_object_may_be_closed_and_empty() {
    let empty = json!({"type": "object", "properties": {}, "additionalProperties": false});
    assert_eq!(strict(vec![json!({"type": "object", "properties": {}})]).0[0]["input_schema"], empty);
    assert_eq!(reduced(json!({"type": "object", "additionalProperties": false})).0, empty);
    let free_map = json!({"type": "object", "properties": {}});
    assert_eq!(reduced(free_map.clone()).0, free_map);
}

#[test]
fn nullable_is_enforced_as_a_union_with_null() {
    let none = json!({"type": "null"});
    let (string, one) = (json!({"type": "string"}), json!({"type": "integer", "enum": [1]}));
    for (property, expected) in [
        (string.clone(), json!({"type": ["string", "null"]})),
        (json!({"type": ["null", "string"]}), json!({"type": ["null", "string"]})),
        (json!({"$ref": "#/$defs/id"}), json!({"type": ["integer", "null"]})),
        (json!({"allOf": [string]}), json!({"type": ["string", "null"]})),
        (json!({"anyOf": [string, one]}), json!({"anyOf": [string, one, none]})),
        (json!({"anyOf": [string, none]}), json!({"anyOf": [string, none]})),
        (one.clone(), json!({"anyOf": [one, none]})),
        (json!({"enum": [1, null]}), json!({"enum": [1, null]})),
        (json!({"const": "a"}), json!({"anyOf": [{"type": "string", "enum": ["a"]}, none]})),
    ] {
        let expected = merged(expected, json!({"description": "(nullable: true)"}));
        assert_eq!(reduced(merged(property, json!({"nullable": true}))), (expected, true));
    }
    // The second part takes no null, so the call has to be checked.
    assert!(reduced(json!({"allOf": [{"nullable": true}, string]})).1);
}

#[test]
fn a_map_behind_a_reference_at_the_top_keeps_the_schema_of_its_values() {
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let (tools, enforced) = strict(vec![json!({"$ref": "#/$defs/map", "$defs": {"map": map}})]);
    assert_eq!((&tools[0]["input_schema"]["additionalProperties"], enforced), (&json!({"type": "string"}), false));
}

#[test]
fn an_answer_with_empty_properties_may_have_any_keys() {
    let schema = json!({"type": "object", "properties": {}});
    let format = json!({"type": "json_schema", "name": "answer", "schema": schema});
    let sent = sent(RESPONSES, json!({"tools": [], "text": {"format": format}}));
    assert_eq!(sent["output_config"].get("format"), None);
    assert_eq!(sent["tools"][0]["input_schema"], merged(schema, json!({"additionalProperties": true})));
}

#[test]
fn references_into_a_flattened_top_lead_to_a_copy_of_it() {
    let from = json!({"type": "string"});
    let to = |reference: &str| json!({"properties": {"to": {"$ref": reference}}});
    let taken = json!({"arguments1": {}});
    for (schema, target) in [
        (json!({"anyOf": [{"properties": {"from": from}}, to("#/anyOf/0/properties/from")], "$defs": taken}), &from),
        (json!({"properties": {"$from": from}, "allOf": [to("#/properties/$from")]}), &from),
        (json!({"anyOf": [from, to("#")]}), &json!({"anyOf": [from, to("#/$defs/arguments1")]})),
    ] {
        let sent = repaired(schema);
        let reference = sent["properties"]["to"]["$ref"].as_str().unwrap();
        assert_eq!(sent.pointer(&reference[1..]), Some(target), "{sent}");
    }
    let named = json!({"$anchor": "from", "required": ["to"]});
    assert_eq!(repaired(json!({"allOf": [named, to("#from")]}))["$defs"]["arguments1"]["allOf"][0], named);
    assert_eq!(repaired(json!({"allOf": [city_schema(), to("#/properties/city"), to("#")]})).get("$defs"), None);
}

#[test]
fn a_rule_on_a_respelt_key_moves_into_the_description() {
    let rule = json!({"dependentRequired": {"top": ["$skip"]}});
    let schema = repaired(merged(json!({"properties": {"top": {}, "$skip": {}}}), rule.clone()));
    assert_eq!(schema.get("dependentRequired"), None);
    assert!(schema["description"].as_str().unwrap().contains(&rule.to_string()));
}

#[test]
fn conditions_on_declared_keys_leave_a_schema_enforced() {
    let conditional = merged(city_schema(), json!({"if": {"properties": {"city": {"const": "a"}}}, "then": false}));
    assert!(reduced(conditional.clone()).1);
    assert!(strict(vec![json!({"allOf": [conditional]})]).1);
    assert!(reduced(json!({"type": "object", "anyOf": [{"properties": {"a": {"const": 1}}}]})).1);
}

#[test]
fn a_property_that_two_parts_declare_is_left_open_only_if_it_has_keys() {
    let both = |definitions| {
        let parts = ["a", "b"].map(|name| json!({"properties": {"x": {"$ref": format!("#/$defs/{name}")}}}));
        strict(vec![json!({"allOf": parts, "$defs": definitions})]).1
    };
    assert!(both(json!({"a": {"type": "string"}, "b": {"enum": ["b"]}})));
    assert!(!both(json!({"a": city_schema(), "b": holding(json!({"type": "string"}))})));
}
