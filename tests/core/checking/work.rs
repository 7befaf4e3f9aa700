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
