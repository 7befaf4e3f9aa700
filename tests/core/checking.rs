//! What counts as valid under a schema, what is mended, and what the model is told.

use serde_json::{Map, Value, json};
use toolgate::schema::{Coverage, Strictness, Validator};

#[derive(Debug, PartialEq)]
enum Outcome {
    Valid,
    Mended(String),
    Invalid(Vec<String>),
}
use Outcome::*;

/// Also says whether the allowance ran out.
fn judge_within(value: &str, schema: &str) -> (Outcome, bool) {
    let checked = Validator::for_input(value.len() + schema.len()).check(value, schema, Strictness::Strict);
    let outcome = match checked.mended {
        Some(json) => Mended(json.into_string()),
        None if checked.faults.is_empty() => Valid,
        None => Invalid(checked.faults.iter().map(ToString::to_string).collect()),
    };
    (outcome, checked.coverage == Coverage::Unfinished)
}

fn judge(value: &str, schema: &str) -> Outcome {
    let (outcome, is_spent) = judge_within(value, schema);
    assert!(!is_spent, "the allowance ran out");
    outcome
}

fn invalid(fault: &str) -> Outcome {
    Invalid(vec![fault.into()])
}

/// A schema, and JSON arrays of the values that it takes and of those that it refuses. They are text, so that each
/// number and escape keeps its spelling.
fn assert_rules(rows: &[(&str, &str, &str)]) {
    let items = |list: &str| -> Vec<String> {
        let items: Vec<&serde_json::value::RawValue> = serde_json::from_str(list).unwrap();
        items.iter().map(|item| item.get().into()).collect()
    };
    for (schema, taken, refused) in rows {
        serde_json::from_str::<&serde_json::value::RawValue>(schema).unwrap();
        for value in items(taken) {
            assert_eq!(judge(&value, schema), Valid, "{value} under {schema}");
        }
        for value in items(refused) {
            assert!(matches!(judge(&value, schema), Invalid(_)), "{value} under {schema}");
        }
    }
}

#[test]
fn types_and_listed_values_are_compared_by_meaning() {
    assert_rules(&[
        ("true", "[1, null]", "[]"),
        ("false", "[]", "[1, null]"),
        (
            r#"{"type":"integer"}"#,
            "[7, -0, 7.0, 1e3, 250e-1, 0.0]",
            r#"[7.5, 1e-3, 1.00000000000000000001, "x", true]"#,
        ),
        (r#"{"type":["string","null"]}"#, r#"["", null]"#, "[0, false, [], {}]"),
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
fn patterns_mean_what_they_do_in_javascript() {
    for (pattern, taken, refused) in [
        ("b+", &["abba"][..], &["", "a"][..]),
        (r"^\d\w\s$", &["1_ ", "1a\u{a0}", "1Z\r"], &["١a ", "1é ", "1a \n", "1aa"]),
        (r"^\D\W\S$", &["a-b", "١éé"], &["1-b", "aab", "a- "]),
        ("^.$", &["é", "😀", "a"], &["\n", "\r", "\u{2028}"]),
        ("^[^]$", &["\n", "é"], &["ab"]),
        (r"^[\w-.]+$", &["a-b.c"], &["a,b"]),
        (r"^[+-\d]+$", &["+-1"], &["."]),
        ("^[a-c[&&~-]+$", &["b[&~-"], &["d"]),
        ("^[^a-c]$", &["d", "é"], &["b"]),
        (r"^[\b][:x]$", &["\u{8}:"], &["b:"]),
        (r"^\p{L}\P{L}\p{Script=Greek}$", &["é1λ"], &["11λ", "ééλ", "a1a"]),
        (r"^\u00e9\u{1F600}\uD83D\uDE00\x41\cJ\0\/$", &["é😀😀A\n\0/"], &["e"]),
        (r"^\t\n\v\f\r$", &["\t\n\u{b}\u{c}\r"], &["tnvfr"]),
        ("^{a}x{2,3}y{}$", &["{a}xxy{}"], &["{a}xy{}", "{a}xxxxy{}"]),
        (r"\bcat\B", &["a cats"], &["a cat", "bobcats"]),
        (r"^(?<the_year>\d{4})(?:-(?P<m>a|b|c))?$", &["2025", "2025-c"], &["25"]),
        (r"(?i)\Ayes\Z", &["YES"], &["yes!", "eyes"]),
        (r"\Ano\z", &["no"], &["not"]),
        (r"^(?!\.)(?=.*[0-9)])(?!.*(\.\.|\)))([a-z.]|\d)+$", &["a.b1"], &[".a1", "ab", "a..1", "a1!"]),
        (r"^[\s\S]{1,300}$", &["é"], &["", &"é".repeat(301)]),
    ] {
        let rule = (json!({"pattern": pattern}).to_string(), json!(taken).to_string(), json!(refused).to_string());
        assert_rules(&[(&rule.0, &rule.1, &rule.2)]);
    }
}

#[test]
fn formats_are_checked() {
    let long_label = "a".repeat(64);
    let long_name = ["a"; 128].join(".");
    for (format, taken, refused) in [
        ("date", &["2024-02-29"][..], &["2025-02-29", "2025-13-01", "2025-1-01", "2025-01-01-01", "+025-01-01"][..]),
        (
            "time",
            &["09:30:00Z", "23:59:59.5+05:30", "23:59:60z", "15:59:60-08:00", "05:29:60+05:30"],
            &[
                "09:30:00",
                "24:00:00Z",
                "09:60:00Z",
                "12:00:60Z",
                "23:59:61Z",
                "09:30:00.Z",
                "09:30:00+24:00",
                "09:30:00+01:60",
            ],
        ),
        (
            "date-time",
            &["2025-01-31T09:30:00Z", "2025-01-31t09:30:00-01:00"],
            &["2025-01-31", "2025-01-32T09:30:00Z", "2025-01-31T09:30"],
        ),
        (
            "duration",
            &["P1Y2M3DT4H5M6S", "PT0.5S", "P2W", "P1D"],
            &["P", "P1DT", "PT1D", "P1H", "P1HT1S", "P1D2Y", "1D", "P1W1D"],
        ),
        (
            "email",
            &["a.b+c@example.com", "\"a b\"@example.com", "a@[10.0.0.1]", "a@[IPv6:::1]", "zoë@bücher.example"],
            &["a", "@example.com", "a..b@example.com", "a b@example.com", "a@", "a@exa mple.com", "a@[10.0.0]"],
        ),
        (
            "hostname",
            &["a-1.example.com", "example.com."],
            &["", "-a.com", "a_b.com", "a..com", "é.com", &long_label, &long_name],
        ),
        ("ipv4", &["10.0.0.1"], &["10.0.0.256", "10.0.0"]),
        ("ipv6", &["::1"], &["::g", "10.0.0.1"]),
        (
            "uuid",
            &["123e4567-E89B-12d3-a456-426614174000"],
            &["123e4567e89b12d3a456426614174000", "z23e4567-e89b-12d3-a456-426614174000"],
        ),
        ("uri", &["https://example.com/a?b", "git+ssh:a"], &["example.com", "/a:b", "1a:b", "https://example.com/a b"]),
    ] {
        let rule = (json!({"format": format}).to_string(), json!(taken).to_string(), json!(refused).to_string());
        assert_rules(&[(&rule.0, &rule.1, &rule.2)]);
    }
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
        (r#"{"type":"STRING","nullable":true,"minLength":"1","format":null}"#, r#"["a", null]"#, r#"[1, ""]"#),
        (r#"{"type":"string","nullable":false}"#, "[]", "[null]"),
    ]);
}

#[test]
fn a_named_draft_decides_where_the_drafts_disagree() {
    let drafts = [3, 4, 6, 7, 2020];
    for (rules, value, valid_under) in [
        (json!({"$ref": "#/definitions/a", "maximum": 0, "definitions": {"a": {}}}), "1", 3..=7),
        (json!({"type": "integer"}), "1.0", 6..=2020),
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
        json!({"type": "any"}),
        json!({"type": []}),
        json!({"enum": "a"}),
        json!({"minLength": -1}),
        json!({"anyOf": []}),
        json!({"oneOf": {"a": false}}),
        json!({"not": 1}),
    ];
    let patterns = [
        r"(b)\1",
        "b(?=c)",
        "(?<=b)c>",
        "^(?=b)c|d",
        "^(?=b)?c",
        "[[:digit:]]",
        "[]b]",
        "b{,2}c",
        r"\01",
        "(",
        &"b".repeat(9000),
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

#[test]
fn a_fault_names_its_path_and_what_would_be_right() {
    for (rule, value, fault) in [
        (r#"{"type":["integer","null"]}"#, r#""x""#, ": must be of type integer or null, not string"),
        (r#"{"anyOf":[{"type":"integer"},{"type":"null"}]}"#, "[]", ": must be of type integer or null, not array"),
        ("{\"enum\":[\n  \"C\",\n  \"F\"\n]}", r#""K""#, r#": must be one of ["C","F"]"#),
        (r#"{"anyOf":[{"type":"null"},{"enum":["C"]}]}"#, r#""K""#, r#": must be one of ["C"]"#),
        (r#"{"anyOf":[false,{"const":1}]}"#, "3", ": must be 1"),
        (r#"{"anyOf":[{"const":1},{"const":2}]}"#, "3", r#": must match one of [{"const":1},{"const":2}]"#),
        (r#"{"anyOf":[{"const":1},{"minimum":5}]}"#, "3", ": must be at least 5"),
        (r#"{"exclusiveMaximum":3}"#, "3", ": must be less than 3"),
        (r#"{"format":"date"}"#, r#""today""#, ": must be a date, such as 2025-01-31"),
        (r#"{"required":["qty"]}"#, "{}", ".qty: is required"),
        (r#"{"additionalProperties":false}"#, r#"{"a b":1}"#, r#"["a b"]: is not allowed"#),
        (r#"{"additionalProperties":false}"#, r#"{"":1}"#, r#"[""]: is not allowed"#),
        (r#"{"uniqueItems":true}"#, "[1,2,1]", "[2]: repeats an earlier item"),
        (r#"{"allOf":[{"minimum":5},{"minimum":5}]}"#, "3", ": must be at least 5"),
        (
            r#"{"properties":{"a":{"type":"string"}},"required":["a"]}"#,
            r#"{"a":null}"#,
            ".a: must be of type string, not null",
        ),
    ] {
        let schema = format!(r#"{{"properties":{{"lines":{{"prefixItems":[true,{rule}]}}}}}}"#);
        assert_eq!(judge(&format!(r#"{{"lines":[0,{value}]}}"#), &schema), invalid(&format!("lines[1]{fault}")));
    }
    assert_eq!(judge("{", "{}"), invalid("(top level): must be valid JSON"));
}

#[test]
fn a_union_reports_the_branch_that_was_meant() {
    for tag in [|name| json!({"const": name}), |name| json!({"enum": [name]})] {
        let pet = |name, required: &[&str]| json!({"properties": {"kind": tag(name)}, "required": required});
        for others in [1, 5] {
            let mut branches = vec![pet("dog", &[]); others];
            branches.push(pet("cat", &["lives", "name"]));
            let faults = judge(r#"{"kind":"cat"}"#, &json!({"anyOf": branches}).to_string());
            assert_eq!(faults, Invalid(vec!["lives: is required".into(), "name: is required".into()]));
        }
    }
    // A wrong type or value deeper inside is a detail, and no sign that another branch was meant.
    for (rule, fault) in [
        (json!({"type": "array"}), "a: must be of type array, not object"),
        (json!({"enum": [1, 2]}), "a: must be one of [1,2]"),
        (json!({"properties": {"b": {"const": 1}}}), "a.b: must be 1"),
        (json!({"properties": {"b": {"enum": [1]}}}), "a.b: must be one of [1]"),
    ] {
        let schema = json!({"anyOf": [{"required": ["x", "y"]}, {"properties": {"a": rule}}]});
        assert_eq!(judge(r#"{"a":{"b":2}}"#, &schema.to_string()), invalid(fault));
    }
    let untagged = r#"{"anyOf":[{"required":["a","b"]},{"required":["c"]},{"required":["d","e"]}]}"#;
    assert_eq!(judge("{}", untagged), invalid("c: is required"));
}

#[test]
fn faults_are_few_and_short_and_those_that_cannot_be_mended_come_first() {
    let Invalid(faults) = judge(r#"["1","1","1","1","1","1",true]"#, r#"{"items":{"type":"integer"}}"#) else {
        panic!()
    };
    assert_eq!(faults.len(), 5);
    assert_eq!(faults[0], "[6]: must be of type integer, not boolean");
    let schema = json!({"additionalProperties": {"enum": (0..5000).collect::<Vec<_>>()}});
    let Invalid(faults) = judge(&json!({"é".repeat(5000): -1}).to_string(), &schema.to_string()) else { panic!() };
    assert!(faults[0].chars().count() < 300, "{}", faults[0]);
}

#[test]
fn what_has_one_reading_is_mended_and_the_rest_keeps_its_bytes() {
    let optional = r#"{"properties":{"a":{"type":"string"},"b":{"type":"string"},"n":{"type":"null"}}}"#;
    let pets = r#"{"oneOf":[{"properties":{"k":{"const":"ant"}}},{"properties":{"k":{"const":"bee"}}},
        {"properties":{"k":{"const":"cat"},"lives":{"type":"integer"}}}]}"#;
    for (schema, value, mended) in [
        (r#"{"items":{"type":["number","boolean"]}}"#, r#"[ 1.50, "2.50" ,"false" ]"#, "[ 1.50, 2.50 ,false ]"),
        (r#"{"type":"array","items":{"type":"integer"}}"#, r#"" [\"1\", 2]""#, "[1, 2]"),
        (r#"{"anyOf":[{"type":"integer"},{"type":"null"}]}"#, r#""3""#, "3"),
        (r#"{"anyOf":[{"type":"integer"},{"type":"number"}]}"#, r#""3""#, "3"),
        (r#"{"allOf":[{"type":"integer"},{"enum":[3]}]}"#, r#""3""#, "3"),
        (r#"{"enum":["Été","winter","Été"]}"#, r#""éTÉ""#, r#""Été""#),
        (pets, r#"{"k":"cat","lives":"9"}"#, r#"{"k":"cat","lives":9}"#),
        (pets, r#"{"k":"CAT","lives":"9"}"#, r#"{"k":"cat","lives":9}"#),
        (r#"{"properties":{"a":{"type":"string"}},"maxProperties":1}"#, r#"{"a":null,"b":1}"#, r#"{"b":1}"#),
        (optional, r#"{ "a" : null }"#, "{  }"),
        (optional, r#"{"a":null, "b":null, "n":null}"#, r#"{"n":null}"#),
        (optional, r#"{"x":"\u00e9" , "a":null, "\u0062":null}"#, r#"{"x":"\u00e9" }"#),
    ] {
        assert_eq!(judge(value, schema), Mended(mended.into()), "{value} under {schema}");
    }
}

#[test]
fn nothing_is_guessed() {
    assert_rules(&[
        (r#"{"type":"integer","minimum":1}"#, "[]", r#"["007", "3.5", "three", "", "true", "0", true]"#),
        (r#"{"type":["string","integer"]}"#, r#"["3"]"#, "[]"),
        (r#"{"type":"string"}"#, "[]", "[3]"),
        (r#"{"enum":["ab","AB"]}"#, "[]", r#"["Ab", " ab"]"#),
        (r#"{"anyOf":[{"const":"ab"},{"const":"AB"}]}"#, "[]", r#"["Ab"]"#),
        (r#"{"allOf":[{"enum":["ab"]},{"enum":["AB"]}]}"#, "[]", r#"["Ab"]"#),
        (r#"{"items":{"type":"string"}}"#, "[]", "[[null]]"),
        (r#"{"properties":{"a":{"type":"string"}},"minProperties":1}"#, "[]", r#"[{"a":null}]"#),
        (
            r#"{"anyOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"type":"integer"}}}]}"#,
            "[]",
            r#"[{"a":"1","b":"2"}]"#,
        ),
    ]);
}

/// Sixty levels that each refer to the next twice.
fn doubling(keyword: &str, last: Value) -> Value {
    let next = |level: usize| json!({"$ref": format!("#/$defs/{}", level + 1)});
    let mut levels: Map<_, _> = (0..60).map(|n| (n.to_string(), json!({keyword: [next(n), next(n)]}))).collect();
    levels.insert("60".into(), last);
    json!({"$ref": "#/$defs/0", "$defs": levels})
}

#[test]
fn costly_shapes_are_checked_to_the_end_within_the_allowance() {
    let names = |prefix: &str| (0..5000).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>();
    let object = |keys: Vec<String>, value: Value| Value::from_iter(keys.into_iter().map(|key| (key, value.clone())));
    let and = |list: Vec<String>, last: &str| json!([list, vec![last.into()]].concat());
    let node =
        |operator| json!({"properties": {"left": {"$ref": "#"}, "op": {"enum": [operator, "?"]}}, "type": "object"});
    let chain = (0..60).fold(json!(true), |left, _| json!({"left": left, "op": "?"}));
    let kind = |n| json!({"properties": {"id": {"minimum": 0}, "kind": {"const": n}}, "required": ["id", "kind"]});
    let kinds = json!({"$defs": (0..60).map(kind).collect::<Vec<_>>(),
        "items": {"oneOf": (0..60).map(|n| json!({"$ref": format!("#/$defs/{n}")})).collect::<Vec<_>>()}});
    for (schema, value, fault) in [
        (doubling("allOf", json!({"minimum": 2})), json!(1), "must be at least 2"),
        (doubling("anyOf", json!({"maxLength": 1})), json!("a".repeat(5000)), "must be at most 1"),
        (doubling("anyOf", json!({"minimum": 2})), json!(1), "must be at least 2"),
        (json!({"anyOf": [node("+"), node("-"), node("*"), {"type": "number"}]}), chain, "left.left"),
        (json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}], "minimum": 2}), json!(1), "must be at least 2"),
        (json!({"pattern": "^(a+)+$"}), json!("a".repeat(20_000) + "!"), "must match the pattern"),
        (json!({"uniqueItems": true}), and(names("v"), "v7"), "[5000]: repeats"),
        (json!({"items": {"enum": names("v")}}), and(names("v"), "w"), "[5000]: must be one of"),
        (json!({"items": {"pattern": r"^v\d+$"}}), and(names("v"), "w"), "[5000]: must match"),
        (
            json!({"properties": object(names("p"), json!({"const": 1})), "required": and(names("p"), "q")}),
            object(names("p"), json!(1)),
            "q: is required",
        ),
        (kinds, (0..=2000).map(|n| json!({"id": 1999 - n, "kind": n % 60})).collect(), "[2000].id: must be at least 0"),
    ] {
        let Invalid(faults) = judge(&value.to_string(), &schema.to_string()) else { panic!("no {fault}") };
        assert!(faults.concat().contains(fault), "{faults:?}");
    }
}

/// Long patterns, which every string matches. Each takes a good part of the least allowance to compile.
fn costly_rule(patterns: usize) -> Value {
    json!({"allOf": (0..patterns).map(|n| json!({"pattern": "a".repeat(5000 + n) + "|"})).collect::<Vec<_>>()})
}

#[test]
fn when_the_allowance_runs_out_a_fault_already_found_stands_and_nothing_else_fails() {
    let schema = json!({"items": {"if": {"type": "object"}, "then": {"propertyNames": costly_rule(9)}, "else": {"type": "integer"}}});
    let judge = |value| judge_within(value, &schema.to_string());
    assert_eq!(judge(r#"[{"a":1},true]"#), (Valid, true));
    assert_eq!(judge(r#"["1",{"a":1}]"#), (invalid("[0]: must be of type integer, not string"), true));
}

#[test]
fn one_allowance_bounds_many_checks_and_grows_with_the_input_up_to_a_ceiling() {
    let schema = json!({"not": costly_rule(1)}).to_string();
    let checked = |bytes| {
        let mut validator = Validator::for_input(bytes);
        (0..100).take_while(|_| validator.check(r#""a""#, &schema, Strictness::Strict).fault_count > 0).count()
    };
    let counts = [0, 500_000, usize::MAX].map(checked);
    assert!(matches!(counts, [3..=5, 9..=13, 20..=30]), "{counts:?}");
}

/// A random schema, a value that is valid under it, and that value as a careless model might write it.
struct Sample {
    schema: Value,
    valid: String,
    careless: String,
}

fn sample(random: &mut fastrand::Rng, depth: u32) -> Sample {
    let leaf = |schema, valid: &str, careless: &str| Sample { schema, valid: valid.into(), careless: careless.into() };
    let mut sample = match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => {
            let number = random.choice(["1.50", "-0", "1E2", "12345678901234567890123"]).unwrap();
            leaf(json!({"type": "number"}), number, number)
        }
        1 => leaf(json!({"type": "boolean"}), "false", "false"),
        2 => {
            let text = random.choice([r#""3""#, r#""null""#, r#""\u00e9\/""#, r#""[1]""#]).unwrap();
            return leaf(json!({"type": "string"}), text, text);
        }
        3 => {
            return leaf(
                json!({"enum": ["Low", "High"]}),
                r#""High""#,
                random.choice([r#""HIGH""#, r#""High""#]).unwrap(),
            );
        }
        4 => {
            let inner = sample(random, depth - 1);
            return Sample { schema: json!({"anyOf": [{"const": 404}, inner.schema]}), ..inner };
        }
        5 => {
            let Sample { schema, valid, careless } = sample(random, depth - 1);
            leaf(
                json!({"type": "array", "items": schema}),
                &format!("[{valid} ,\n{valid}]"),
                &format!("[{careless} ,\n{valid}]"),
            )
        }
        _ => {
            let (mut properties, mut valid, mut careless) = (Map::new(), Vec::new(), Vec::new());
            for key in ["a", "b", "c"] {
                let inner = sample(random, depth - 1);
                if random.bool() {
                    valid.push(format!(r#""{key}": {}"#, inner.valid));
                    careless.push(format!(r#""{key}": {}"#, inner.careless));
                } else if random.bool() {
                    careless.push(format!(r#""{key}": null"#));
                }
                properties.insert(key.into(), inner.schema);
            }
            let object = |members: Vec<String>| format!("{{{}}}", members.join(", "));
            leaf(json!({"type": "object", "properties": properties}), &object(valid), &object(careless))
        }
    };
    if random.u8(..4) == 0 {
        sample.careless = json!(sample.careless).to_string();
    }
    sample
}

#[test]
fn what_is_mended_is_valid_and_what_was_valid_keeps_its_bytes() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut mended = 0;
    for _ in 0..1500 {
        let Sample { schema, valid, careless } = sample(&mut random, 3);
        let schema = schema.to_string();
        assert_eq!(judge(&valid, &schema), Valid, "{valid} under {schema}");
        if careless != valid {
            assert_eq!(judge(&careless, &schema), Mended(valid), "{careless} under {schema}");
            mended += 1;
        }
    }
    assert!(mended > 400, "{mended}");
}

#[test]
fn reading_a_long_string_is_paid_for_each_time() {
    let is_spent = |rules| {
        judge_within(
            &json!("a".repeat(100_000)).to_string(),
            &json!({"allOf": vec![json!({"minLength": 1}); rules]}).to_string(),
        )
        .1
    };
    assert_eq!([100, 400].map(is_spent), [false, true]);
}

#[test]
fn patterns_are_paid_for_by_their_compiled_size() {
    let schema =
        json!({"allOf": (0..40).map(|n| json!({"pattern": format!("b{{{}}}|", 20_000 + n)})).collect::<Vec<_>>()});
    assert_eq!(judge_within(r#""a""#, &schema.to_string()), (Valid, true));
}
