//! What each keyword takes and refuses.

use super::*;

#[test]
fn types_and_listed_values_are_compared_by_meaning() {
    assert_rules(&[
        ("true", "[1, null]", "[]"),
        ("false", "[]", "[1, null]"),
        (r#"{"type":"integer"}"#, "[7, -0, 1e300]", r#"[7.5, 1e-3, 1.00000000000000000001, "x", true]"#),
        (r#"{"type":["string","null"]}"#, r#"["", null]"#, "[false, [], {}]"),
        (r#"{"type":["boolean","array","object"]}"#, "[true, false, [], {}]", "[null, 1]"),
        (r#"{"const":null}"#, "[null]", "[0, false]"),
        (r#"{"const":true}"#, "[true]", "[1, false]"),
        (r#"{"const":9007199254740993}"#, "[9007199254740993, 9007199254740993.0]", "[9007199254740992]"),
        (r#"{"enum":["é",10]}"#, r#"["\u00e9", 1e1, 10.0]"#, r#"["e", 1, -10, 100]"#),
        (
            r#"{"const":{"a":[1,2],"b":{}}}"#,
            r#"[{"b":{},"a":[1.0,2]}]"#,
            r#"[{"a":[2,1],"b":{}}, {"a":[1],"b":{}}, {"a":[1,2,3],"b":{}}, {"a":[1,2]}, {"a":[1,2],"c":{}}]"#,
        ),
    ]);
}

#[test]
fn numbers_are_exact() {
    assert_rules(&[
        (r#"{"minimum":-2.5,"maximum":100}"#, r#"[-2.5, -2, 0, 99.9, 1e2, "x"]"#, "[-2.51, -30, 100.01, 1e400]"),
        (r#"{"exclusiveMinimum":0,"exclusiveMaximum":0.1}"#, "[1e-400, 1e-99999999999, 0.09]", "[0, -0.0, 0.10, -1]"),
        (r#"{"maximum":18446744073709551615}"#, "[18446744073709551615]", "[18446744073709551616, 1e99999999999]"),
        (r#"{"multipleOf":0.01}"#, "[0.07, 19.99, -3, 0, 1e300]", "[0.075, 1e-3]"),
        (r#"{"multipleOf":250}"#, "[0, 500, 1e3, 123456789012345678901234567890250]", "[25, 100, 260, 2.5]"),
        (r#"{"multipleOf":3}"#, "[3e200, 111]", "[1e200, 112]"),
    ]);
}

#[test]
fn strings_are_measured_in_code_points() {
    assert_rules(&[(
        r#"{"minLength":2,"maxLength":3.0}"#,
        r#"["ab", "😀😀😀", "\ud83d\ude00\n", 5]"#,
        r#"["😀", "\u00e9", "abcd"]"#,
    )]);
}

#[test]
fn arrays_are_checked() {
    assert_rules(&[
        (r#"{"minItems":1,"maxItems":2}"#, r#"[[1], [1,2], "abc"]"#, "[[], [1,2,3]]"),
        (r#"{"prefixItems":[{"const":1}],"items":{"const":2}}"#, "[[], [1], [1,2,2]]", "[[2], [1,1]]"),
        (r#"{"contains":{"const":1}}"#, "[[2,1]]", "[[], [2]]"),
        (r#"{"contains":{"const":1},"minContains":2,"maxContains":3}"#, "[[1,2,1], [1,1,1]]", "[[1,2], [1,1,1,1]]"),
        (
            r#"{"uniqueItems":true}"#,
            r#"[[1,"1",true,-1,10,[1],{"a":1},{"b":1}], [[1,2],[2,1]]]"#,
            r#"[[1,1.0], [0,-0], ["é","\u00e9"], [null,null], [{"a":1,"b":[2]},{"b":[2],"a":1}]]"#,
        ),
        (r#"{"uniqueItems":false}"#, "[[1,1]]", "[]"),
        (
            r#"{"allOf":[{"prefixItems":[true]}],"contains":{"const":5},"unevaluatedItems":{"const":0}}"#,
            "[[9,5,0]]",
            "[[9,5,9]]",
        ),
        (r#"{"unevaluatedProperties":false}"#, "[[1]]", r#"[{"a":1}]"#),
        (r#"{"unevaluatedItems":false}"#, r#"[{"a":1}]"#, "[[1]]"),
    ]);
}

#[test]
fn objects_are_checked() {
    assert_rules(&[
        (r#"{"required":["é"]}"#, r#"[{"\u00e9":null}, []]"#, r#"[{}, {"e":1}]"#),
        (r#"{"properties":{"a":{"const":1}}}"#, r#"[{}, {"a":1,"b":2}]"#, r#"[{"a":2}, {"a":2,"a":1}, {"a":1,"a":2}]"#),
        (r#"{"minProperties":2,"maxProperties":2}"#, r#"[{"a":1,"b":1}]"#, r#"[{"a":1,"a":1}, {"a":1,"b":1,"c":1}]"#),
        (
            r#"{"properties":{"a":true},"patternProperties":{"^x":{"const":1}},"additionalProperties":{"const":2}}"#,
            r#"[{"a":0,"x1":1,"b":2}]"#,
            r#"[{"x1":2}, {"b":1}]"#,
        ),
        (r#"{"propertyNames":{"maxLength":1}}"#, r#"[{"\u00e9":1}]"#, r#"[{"ab":1}]"#),
        (r#"{"dependentRequired":{"a":["b"]}}"#, r#"[{"c":1}, {"a":1,"b":1}]"#, r#"[{"a":1}]"#),
        (r#"{"dependentSchemas":{"a":{"maxProperties":1}}}"#, r#"[{"a":1}, {"b":1,"c":1}]"#, r#"[{"a":1,"b":1}]"#),
        (
            r#"{"anyOf":[{"properties":{"a":{"const":1}}},{"properties":{"b":true}}],"unevaluatedProperties":false}"#,
            r#"[{"a":1,"b":1}]"#,
            r#"[{"a":2,"b":1}, {"c":1}]"#,
        ),
        (
            r##"{"$ref":"#/$defs/a","$defs":{"a":{"unevaluatedProperties":{"const":1}}},"unevaluatedProperties":false}"##,
            r#"[{"a":1}]"#,
            r#"[{"a":2}]"#,
        ),
    ]);
}

#[test]
fn schemas_combine() {
    assert_rules(&[
        (r#"{"allOf":[{"minimum":1},{"maximum":2}]}"#, "[1, 2]", "[0, 3]"),
        (r#"{"anyOf":[{"maximum":1},{"maximum":2}]}"#, "[1, 2]", "[3]"),
        (r#"{"oneOf":[{"maximum":1},{"maximum":2}]}"#, "[2]", "[1, 3]"),
        (r#"{"not":{"const":1}}"#, "[2]", "[1]"),
        (r#"{"not":true}"#, "[]", "[1]"),
        (r#"{"if":{"minimum":10},"then":{"multipleOf":10},"else":{"const":1}}"#, "[1, 20]", "[2, 15]"),
        (
            r#"{"oneOf":[{"properties":{"k":{"const":1},"v":{"const":1}}},{"properties":{"k":{"enum":[2]}}},{"required":["z"]}]}"#,
            r#"[{"k":1}, {"k":2}, {"k":3,"z":1}, {"v":2}]"#,
            r#"[{"k":3}, {}, {"k":1,"v":2}, {"k":2,"z":1}]"#,
        ),
    ]);
}

#[test]
fn references_are_followed_by_pointer_anchor_and_id() {
    for schema in [
        r##"{"$ref":"#/$defs/Page%3CUser%3E","$defs":{"Page<User>":{"const":1}}}"##,
        r##"{"$ref":"#/$defs/a%20b","$defs":{"a%20b":{"const":1}}}"##,
        r##"{"$ref":"#/$defs/a~1b~0/1","$defs":{"a/b~":[false,{"const":1}]}}"##,
        r##"{"$ref":"#one","$defs":{"a":{"$anchor":"one","const":1}},"examples":[{"$anchor":"one"}]}"##,
        r##"{"$ref":"#one","definitions":{"a":{"id":"#one","const":1}}}"##,
        r##"{"$ref":"urn:one","$defs":{"a":{"$id":"urn:one","const":1}}}"##,
        r##"{"$id":"https://x.test/a/b","$ref":"../c/./d#/$defs/e","$defs":{"a":{"$id":"/c/d","$defs":{"e":{"const":1}}}}}"##,
        r##"{"$id":"https://x.test/a/","$ref":"//x.test/a/b/c","$defs":{"a":{"$id":"b/","not":false,"$defs":{"c":{"$id":"c","const":1}}}}}"##,
        r##"{"allOf":[{"$id":"in","$ref":"#/$defs/a","$defs":{"a":{"const":1}}}],"$defs":{"a":false}}"##,
        r##"{"$defs":{"in":{"$id":"in","$defs":{"a":false}},"a":{"const":1}},"$ref":"#/$defs/a"}"##,
        r##"{"allOf":[{"$id":"in","$ref":"#/$defs/a"}],"$defs":{"a":{"const":1}}}"##,
        r##"{"$dynamicRef":"#t","$defs":{"a":{"$dynamicAnchor":"t","const":1}}}"##,
        r##"{"$ref":"in","$defs":{"a":{"$dynamicAnchor":"t","const":1},
            "in":{"$id":"in","$dynamicRef":"#t","$defs":{"a":{"$dynamicAnchor":"t"}}}}}"##,
        r##"{"$ref":"in","$defs":{"in":{"$id":"in","$dynamicRef":"#t","$defs":{"a":{"$dynamicAnchor":"t","const":1}}}}}"##,
        r##"{"$ref":"in#t","$defs":{"a":{"$dynamicAnchor":"t"},"in":{"$id":"in","$dynamicAnchor":"t","const":1}}}"##,
    ] {
        assert_rules(&[(schema, "[1]", "[2]")]);
    }
    assert_rules(&[
        (r##"{"type":"array","items":{"$ref":"#"}}"##, "[[[],[[]]]]", "[[[],[[1]]]]"),
        (
            r##"{"$recursiveAnchor":true,"maxItems":1,"$ref":"in",
                "$defs":{"in":{"$id":"in","$recursiveAnchor":true,"items":{"$recursiveRef":"#"}}}}"##,
            "[[[1]]]",
            "[[[1,2]]]",
        ),
    ]);
}

#[test]
fn older_spellings_count() {
    assert_rules(&[
        (r#"{"minimum":0,"exclusiveMinimum":true,"maximum":2,"exclusiveMaximum":true}"#, "[1]", "[0, 2]"),
        (r#"{"minimum":0,"exclusiveMinimum":false,"maximum":2,"exclusiveMaximum":false}"#, "[0, 2]", "[3]"),
        (r#"{"items":[{"const":1}],"additionalItems":false}"#, "[[1]]", "[[2], [1,1]]"),
        (r#"{"items":{"const":1},"additionalItems":false}"#, "[[1,1]]", "[[2]]"),
        (
            r#"{"dependencies":{"a":["b"],"c":"b","d":{"required":["b"]}}}"#,
            r#"[{"a":1,"b":1}]"#,
            r#"[{"a":1}, {"c":1}, {"d":1}]"#,
        ),
        (r#"{"properties":{"a":{"required" : true},"b":{"required":false}}}"#, r#"[{"a":1}]"#, r#"[{"b":1}]"#),
        (r#"{"type":"STRING","nullable":true,"minLength":"1","format":null}"#, r#"["a", null]"#, r#"[true, ""]"#),
        (r#"{"type":"string","nullable":false}"#, "[]", "[null]"),
    ]);
}

#[test]
fn a_named_draft_decides_where_the_drafts_disagree() {
    let drafts = [3, 4, 6, 7, 2020];
    for (rules, value, valid_under) in [
        (json!({"$ref": "#/definitions/a", "maximum": 0, "definitions": {"a": {}}}), "1", 3..=7),
        (json!({"type": "integer"}), "1e30", 6..=2020),
        (json!({"const": 2}), "1", 3..=4),
        (json!({"allOf": [{"$ref": "#a"}], "definitions": {"a": {"id": "#a", "maximum": 0}}}), "1", 6..=2020),
        (json!({"contains": false}), "[1]", 3..=4),
        (json!({"propertyNames": false}), r#"{"a":1}"#, 3..=4),
        (json!({"if": true, "then": false}), "1", 3..=6),
        (json!({"dependentRequired": {"a": ["b"]}}), r#"{"a":1}"#, 3..=7),
        (json!({"unevaluatedItems": false}), "[1]", 3..=7),
        (json!({"contains": true, "minContains": 2}), "[1]", 3..=7),
        (json!({"extends": {"maximum": 0}}), "1", 4..=2020),
        (json!({"divisibleBy": 2}), "1", 4..=2020),
        (json!({"format": "time"}), r#""09:30:00""#, 3..=3),
    ] {
        for draft in drafts {
            let mut schema = rules.clone();
            schema["$schema"] = match draft {
                2020 => json!("https://json-schema.org/draft/2020-12/schema"),
                _ => json!(format!("http://json-schema.org/draft-0{draft}/schema#")),
            };
            assert_eq!(judge(value, &schema.to_string()) == Valid, valid_under.contains(&draft), "{schema}");
        }
    }
}

#[test]
fn what_cannot_be_checked_fails_no_value_wherever_it_stands() {
    let mut rules = vec![
        json!({"$ref": "https://example.com/a.json"}),
        json!({"$ref": "#/$defs/missing"}),
        json!({"format": "isbn"}),
        json!({"type": "money"}),
        json!({"type": []}),
        json!({"enum": "a"}),
        json!({"minLength": -1}),
        json!({"anyOf": []}),
        json!({"oneOf": {"a": false}}),
        json!({"not": 1}),
    ];
    let patterns = [
        r"(a)\1?",
        r"(?!(b)\1)",
        r"\p{Extended_Pictographic}",
        "(?m)^b",
        "[[:digit:]]",
        "[]b]",
        "b{,2}c",
        r"\01",
        "(",
        &"b".repeat(9000),
        &"(".repeat(4000),
        &('一'..).take(257).collect::<String>(),
    ];
    rules.extend(patterns.map(|pattern| json!({"pattern": pattern})));
    for rule in rules {
        for schema in [
            rule.clone(),
            json!({"not": rule}),
            json!({"oneOf": [rule, true]}),
            json!({"oneOf": [rule, false]}),
            json!({"if": rule, "then": false}),
            json!({"if": rule, "else": false}),
        ] {
            assert_eq!(judge(r#""a""#, &schema.to_string()), Valid, "{schema}");
        }
        assert_eq!(check(r#""a""#, &rule.to_string(), Strictness::Strict).coverage, Coverage::UnknownRule, "{rule}");
        let beside = json!({"allOf": [rule, {"maxLength": 0}]}).to_string();
        assert_eq!(judge(r#""a""#, &beside), invalid("(top level): must be at most 0 characters long"));
    }
    assert_rules(&[
        (r#"{"$ref":"other.json","unevaluatedProperties":false}"#, r#"[{"a":1}]"#, "[]"),
        (r#"{"patternProperties":{"(a)\\1":false},"additionalProperties":false}"#, r#"[{"a":1}]"#, "[]"),
        (r#"{"contains":{"format":"isbn"},"maxContains":1}"#, r#"[["a","b"]]"#, "[[]]"),
        (r#"{"pattern":"(b{999}){999}"}"#, r#"["a"]"#, "[]"),
        (r#"{"multipleOf":0}"#, "[1]", "[]"),
        (r#"{"required":"a","prefixItems":{"a":false},"patternProperties":[false]}"#, r#"[{"b":1}, [1]]"#, "[]"),
    ]);
}

/// An object whose keys follow `properties` is checked in one walk.
#[test]
fn the_order_of_keys_changes_no_verdict() {
    let closed = r#""additionalProperties":false,"properties":{"a":{"minimum":1},"b":{},"c":{"const":1}}"#;
    assert_rules(&[
        (
            &format!(r#"{{{closed},"required":["c"]}}"#),
            r#"[{"c":1},{"a":1,"c":1},{"c":1,"a":1},{"a":1,"b":0,"\u0063":1}]"#,
            r#"[{},{"a":1,"b":1},{"a":0,"c":1},{"b":0,"c":2},{"c":1,"d":1},{"c":1,"c":2},{"c":1,"a":0}]"#,
        ),
        (&format!(r#"{{{closed},"required":["a","z"]}}"#), "[]", r#"[{"a":1},{"a":1,"b":1,"c":1}]"#),
        (&format!(r#"{{"required":["a"],{closed},"required":["b"]}}"#), r#"[{"a":1,"b":1}]"#, r#"[{"a":1},{"b":1}]"#),
        (r#"{"properties":{"a":{"const":1},"a":{"const":2}}}"#, r#"[{"a":2}]"#, r#"[{"a":1}]"#),
        (
            r#"{"properties":{"a":{}},"patternProperties":{"^a":false},"additionalProperties":false}"#,
            "[{}]",
            r#"[{"a":1}]"#,
        ),
        (
            r#"{"properties":{"a":{"required":true},"b":{}},"unevaluatedProperties":false}"#,
            r#"[{"a":1}]"#,
            r#"[{"b":1}]"#,
        ),
    ]);
}
