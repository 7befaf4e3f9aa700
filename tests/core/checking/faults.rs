//! What the model is told about an invalid value.

use super::*;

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
fn faults_are_short_and_those_that_cannot_be_mended_come_first() {
    let Invalid(faults) = judge(r#"["1","1","1","1","1","1",true]"#, r#"{"items":{"type":"integer"}}"#) else {
        panic!()
    };
    assert_eq!(faults.len(), 7);
    assert_eq!(faults[0], "[6]: must be of type integer, not boolean");
    let schema = json!({"additionalProperties": {"enum": (0..5000).collect::<Vec<_>>()}});
    let Invalid(faults) = judge(&json!({"é".repeat(5000): -1}).to_string(), &schema.to_string()) else { panic!() };
    assert!(faults[0].chars().count() < 300, "{}", faults[0]);
}

#[test]
fn every_kind_of_fault_is_listed_and_all_are_counted() {
    let row = json!({"properties": {"name": {"maxLength": 1}, "qty": {"minimum": 1}}, "required": ["id"]});
    let mut rows = vec![json!({"id": 1, "name": "long"}); 500];
    rows.extend([json!({"id": 1, "qty": 0}), json!({})]);
    let checked = check(&json!(rows).to_string(), &json!({"items": row}).to_string(), Strictness::Strict);
    let Invalid(faults) = outcome(&checked) else { panic!() };
    assert_eq!((faults.len(), checked.fault_count), (20, 502));
    assert_eq!(faults[18..], ["[500].qty: must be at least 1", "[501].id: is required"]);
}
