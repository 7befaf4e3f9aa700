//! What is mended, and what is left for the model.

use super::*;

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
        (r#"{"enum":["Été","winter","Été"]}"#, r#""ÉTÉ""#, r#""Été""#),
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
        (r#"{"type":"string"}"#, "[]", r#"[true, null, ["a"]]"#),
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

/// A schema, the values that it mends with what they become, and the values that it leaves for the model. Each value is
/// checked as the required member of an object.
fn assert_mends(schema: &str, mended: &[(&str, &str)], asked: &[&str]) {
    let schema = format!(r#"{{"properties":{{"v":{schema}}},"required":["v"]}}"#);
    let member = |value| format!(r#"{{"v": {value}, "w": 1.0}}"#);
    for strictness in [Strictness::Strict, Strictness::Loose] {
        for (value, result) in mended {
            let checked = check(&member(value), &schema, strictness);
            let expected = if value == result { Valid } else { Mended(member(result)) };
            assert_eq!(outcome(&checked), expected, "{value} under {schema}");
        }
        for value in asked {
            assert!(
                matches!(outcome(&check(&member(value), &schema, strictness)), Invalid(_)),
                "{value} under {schema}"
            );
        }
    }
}

#[test]
fn an_integer_is_delivered_as_digits() {
    assert_mends(
        r#"{"type":"integer"}"#,
        &[("9000.0", "9000"), ("-1.50e2", "-150"), ("-0.0", "0"), (r#""9000.0""#, "9000"), ("1e99", "1e99")],
        &["1.5", r#""12.000""#, r#""-1.000""#, r#""12E4""#, r#""1e+3""#, r#""1,000""#, r#""1.00000000000000000001""#],
    );
    for other in ["null", "string", "array"] {
        assert_mends(&format!(r#"{{"anyOf":[{{"type":"{other}"}},{{"type":"integer"}}]}}"#), &[("2.0", "2")], &[]);
        assert_mends(&format!(r#"{{"type":["{other}","integer"]}}"#), &[("2.0", "2")], &[]);
    }
    assert_mends(r#"{"type":["integer","number"]}"#, &[("2.0", "2.0")], &[]);
    assert_mends(r#"{"anyOf":[{"type":"integer"},{"type":"number"}]}"#, &[("2.0", "2.0")], &[]);
    assert_mends(r#"{"not":{"type":"integer"}}"#, &[], &["2.0"]);
    assert_mends(r#"{"type":"number"}"#, &[(r#""0.125""#, "0.125")], &[r#""12.000""#, r#""12E4""#]);
    assert_eq!(
        judge("2.0", r#"{"$schema":"http://json-schema.org/draft-04/schema#","type":"integer"}"#),
        Mended("2".into())
    );
}

#[test]
fn a_number_becomes_a_string_unless_that_gets_it_past_a_rule() {
    assert_mends(r#"{"type":["string","null"]}"#, &[("4", r#""4""#), ("1.10", r#""1.10""#)], &["true"]);
    assert_mends(r#"{"anyOf":[{"type":"string"},{"type":"null"}]}"#, &[("4", r#""4""#)], &[]);
    assert_mends(r#"{"enum":["1","2"]}"#, &[("2", r#""2""#)], &["3", "2.0"]);
    assert_mends(r#"{"type":"string","pattern":"^\\d{5}$"}"#, &[("12134", r#""12134""#)], &["2134"]);
    assert_mends(r#"{"type":"string","format":"date"}"#, &[], &["1700000000"]);
    assert_mends(r#"{"anyOf":[{"type":"number","minimum":0},{"type":"string"}]}"#, &[], &["-5"]);
    assert_mends(r#"{"type":["string","array"]}"#, &[], &["4"]);
}

#[test]
fn case_is_mended_only_in_plain_words() {
    assert_mends(
        r#"{"enum":["1m","mW","Mbps","mb","low","in_progress"]}"#,
        &[(r#""LOW""#, r#""low""#), (r#""IN_PROGRESS""#, r#""in_progress""#)],
        &[r#""1M""#, r#""MW""#, r#""MBps""#, r#""MB""#, r#""lOw""#, r#""in progress""#],
    );
}

#[test]
fn quoted_json_may_hold_raw_line_breaks() {
    assert_mends(
        r#"{"type":"array"}"#,
        &[(r#""[\n\"a\n\tb\\\\\",\n\"\\\"\r\"]""#, "[\n\"a\\n\\tb\\\\\",\n\"\\\"\\r\"]")],
        &[r#""[\"a\\\nb\"]""#, r#""[\"a\nb""#],
    );
}

#[test]
fn one_value_becomes_a_list_unless_it_may_be_several_or_none() {
    assert_mends(
        r#"{"type":"array","items":{"type":"string"}}"#,
        &[(r#""https://a.test/b""#, r#"["https://a.test/b"]"#), (r#""3""#, r#"["3"]"#), ("3", r#"["3"]"#)],
        &[
            r#""a, b""#,
            r#""a,b""#,
            r#""a;b""#,
            r#""a\nb""#,
            r#""ls -l""#,
            r#""['a']""#,
            r#""""#,
            r#""None""#,
            r#""null""#,
            "null",
        ],
    );
    assert_mends(
        r#"{"anyOf":[{"type":"array","items":{"type":"integer"}},{"type":"null"}]}"#,
        &[("3", "[3]"), (r#""3""#, "[3]"), (r#""null""#, "null")],
        &[r#""1,2""#],
    );
    assert_mends(r#"{"type":"array","items":{"enum":["New York"]}}"#, &[(r#""New York""#, r#"["New York"]"#)], &[]);
    assert_mends(
        r#"{"type":"array","items":{"allOf":[{"properties":{"a":{"type":"integer"}}}]}}"#,
        &[(r#"{"a":"1"}"#, r#"[{"a":1}]"#)],
        &["{}", r#"{"items":[{"a":1}]}"#, r#"{"0":{"a":1}}"#, "false"],
    );
    assert_mends(r#"{"type":"array","items":{"type":"array","items":{"type":"integer"}}}"#, &[], &["[1,2]", "1"]);
    assert_mends(r#"{"type":"array","minItems":2}"#, &[], &[r#""a""#]);
    assert_mends(r#"{"anyOf":[{"type":"array"},{"type":"integer"}]}"#, &[(r#""3""#, "3")], &[]);
    assert_mends(r#"{"anyOf":[{"type":"array"},{"type":"string","maxLength":1}]}"#, &[], &[r#""ab""#]);
    assert_eq!(judge("1", r#"{"type":"array","items":{"type":"integer"}}"#), Mended("[1]".into()));
}

#[test]
fn a_blank_optional_is_left_out_where_it_cannot_stand() {
    let properties =
        r#""properties":{"n":{"type":"integer"},"s":{"type":"string"},"d":{"format":"date"},"l":{"type":"array"}}"#;
    assert_mends(
        &format!("{{{properties}}}"),
        &[(r#"{"n":"","s":"","d":"","l":""}"#, r#"{"s":""}"#), (r#"{"d":""}"#, "{}")],
        &[r#"{"n":"null"}"#, r#"{"l":"null"}"#, r#"{"n":" "}"#],
    );
    assert_mends(&format!(r#"{{"anyOf":[{{{properties}}},{{"type":"null"}}]}}"#), &[(r#"{"d":""}"#, "{}")], &[]);
    assert_mends(&format!(r#"{{{properties},"required":["n"]}}"#), &[], &[r#"{"n":""}"#, "{}"]);
    assert_mends(
        r#"{"properties":{"a":{"allOf":[{"type":["null","integer"]},{"type":"integer"}]}}}"#,
        &[],
        &[r#"{"a":"null"}"#],
    );
    // A hint alone never makes a fault.
    for demand in [r#""required":["d"]"#, r#""minProperties":1"#] {
        assert_eq!(outcome(&check(r#"{"d":""}"#, &format!("{{{properties},{demand}}}"), Strictness::Loose)), Valid);
    }
}

#[test]
fn one_undeclared_key_around_the_arguments_is_taken_off() {
    let path = r#"{"properties":{"path":{"type":"string"}},"required":["path"]}"#;
    let optional = r#"{"properties":{"path":{"type":"string"}}}"#;
    let none = r#"{"additionalProperties":false}"#;
    for (schema, value, mended) in [
        (path, r#"{"read": { "path" : "a" }}"#, r#"{ "path" : "a" }"#),
        (path, r#"{"arguments":"{\"path\":4}"}"#, r#"{"path":"4"}"#),
        (optional, r#"{"input":{"path":"a"}}"#, r#"{"path":"a"}"#),
        (none, r#"{"input":{}}"#, "{}"),
    ] {
        assert_eq!(judge(value, schema), Mended(mended.into()), "{value} under {schema}");
    }
    let inside = r#"[{"input":{"path":"a"}}]"#;
    assert_rules(&[
        (path, "[]", r#"[{"input":{"path":"a"},"b":1}, {"input":{"path":true}}, {"a":{"b":{"path":"a"}}}]"#),
        (optional, r#"[{"meta":{"path":"a"}}, {"input":{"path":"a","b":1}}, {"input":{}}]"#, "[]"),
        (none, "[]", r#"[{"filter":{}}]"#),
        (r#"{"type":"object"}"#, inside, "[]"),
        (r#"{"properties":{"input":{"type":"object"}},"required":["path"]}"#, "[]", inside),
        (
            r##"{"anyOf":[{"$ref":"#/$defs/a"}],"required":["path"],"$defs":{"a":{"properties":{"input":{}}}}}"##,
            "[]",
            inside,
        ),
        (r#"{"$ref":"other.json","required":["path"]}"#, "[]", inside),
        (r#"{"patternProperties":{"^in":{}},"required":["path"]}"#, "[]", inside),
        (r#"{"additionalProperties":{"type":"string"}}"#, "[]", inside),
    ]);
}

#[test]
fn the_mended_places_are_named() {
    let schema = r#"{"properties":{"tags":{"type":"array"},"rows":{"items":{"type":"integer"}},"a":{"type":"object"}},"required":["tags"]}"#;
    let paths = |value| check(value, schema, Strictness::Loose).mended_paths;
    assert_eq!(paths(r#"{"tags":"a","rows":[1,2.0],"a":null}"#), ["tags", "a", "rows[1]"]);
    assert_eq!(paths(r#"{"input":{"tags":"[]"}}"#), ["input", "tags"]);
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
            let number = random.choice(["1.50", "-0", "1E+2", "12345678901234567890123"]).unwrap();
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
