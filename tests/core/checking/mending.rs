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
