//! The bounds on work, and what is still checked past them.

use super::*;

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

/// Rules that any string keeps, and that are too many to apply to a long one.
fn costly_rules() -> Value {
    json!({"allOf": vec![json!({"minLength": 1}); 2000]})
}

#[test]
fn types_required_keys_and_enums_are_checked_after_the_work_has_run_out() {
    let properties =
        json!({"a": costly_rules(), "age": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "k": {"enum": [1]}});
    let schema = json!({"properties": properties, "required": ["age"]}).to_string();
    let mut validator = Validator::for_input(schema.len());
    for (mut value, expected) in [
        (json!({"age": 1}), Valid),
        (json!({"age": "old"}), invalid("age: must be of type integer or null, not string")),
        (json!({"age": 1, "k": 2}), invalid("k: must be one of [1]")),
        (json!({}), invalid("age: is required")),
    ] {
        value["a"] = "a".repeat(100_000).into();
        let checked = validator.check(&value.to_string(), &schema, Strictness::Strict);
        assert_eq!((outcome(&checked), checked.coverage), (expected, Coverage::Unfinished));
    }
    let later = validator.check(r#"{"age":1}"#, &schema, Strictness::Strict);
    assert_eq!((outcome(&later), later.coverage), (Valid, Coverage::Complete));
}

#[test]
fn costly_patterns_leave_the_other_rules_their_allowance() {
    let patterns: Vec<_> = (0..40).map(|n| json!({"pattern": format!("b{{{}}}|", 20_000 + n)})).collect();
    let schema = json!({"prefixItems": [{"allOf": patterns}, {"minimum": 1}]}).to_string();
    assert_eq!(judge_within(r#"["a",1]"#, &schema), (Valid, true));
    assert_eq!(judge_within(r#"["a",0]"#, &schema).0, invalid("[1]: must be at least 1"));
}

#[test]
fn the_last_of_many_calls_is_checked_like_the_first() {
    let name = |most| json!({"pattern": format!(r"^[\p{{L}}\p{{N}} .'-]{{1,{most}}}$")});
    let schema = json!({"properties": {"a": name(100), "b": name(255), "c": name(5000)}}).to_string();
    let mut validator = Validator::for_input(schema.len());
    for _ in 0..3000 {
        let checked = validator.check(r#"{"a":"Ann","b":"José","c":"café"}"#, &schema, Strictness::Strict);
        assert_eq!((checked.fault_count, checked.coverage), (0, Coverage::Complete));
    }
    assert_eq!(validator.check(r#"{"c":"?"}"#, &schema, Strictness::Strict).fault_count, 1);
}

#[test]
fn a_wide_union_of_constants_is_checked_over_many_rows() {
    let constants: Vec<_> = (0..1000).map(|n| json!({"const": format!("code{n}"), "title": "A code"})).collect();
    let schema = json!({"items": {"properties": {"code": {"oneOf": constants}}}}).to_string();
    let mut rows: Vec<_> = (0..800).map(|n| json!({"code": format!("code{}", 999 - n)})).collect();
    assert_eq!(judge(&json!(rows).to_string(), &schema), Valid);
    rows.push(json!({"code": "other"}));
    let Invalid(faults) = judge(&json!(rows).to_string(), &schema) else { panic!() };
    assert!(faults[0].starts_with("[800].code: must match one of"), "{faults:?}");
}

#[test]
fn a_value_past_the_depth_limit_is_unfinished() {
    assert_eq!(judge_within("1", r##"{"$ref":"#"}"##), (Valid, true));
}
