//! A re-ask corrects the faulty calls alone: valid ones stay, and each correction takes its own call's place.

use crate::{proxy::Played, samples::*};
use serde_json::{Value, json};

fn line(sku: &str, qty: impl Into<Value>) -> Value {
    call("line", json!({"sku": sku, "qty": qty.into()}))
}

/// A reply whose calls have the same ids as any other's.
fn calling(calls: &[Value]) -> Value {
    let numbered = calls.iter().zip(0..).map(|(call, n)| match call["type"] == "tool_use" {
        true => merged(call.clone(), json!({"id": format!("toolu_{n}")})),
        false => call.clone(),
    });
    reply(&numbered.collect::<Vec<_>>())
}

fn ordering(stream: bool, is_strict: bool, replies: &[Value]) -> Played {
    let properties = json!({"sku": {"type": "string"}, "qty": {"type": "integer", "maximum": 500}});
    let schema = json!({"type": "object", "properties": properties, "required": ["sku", "qty"]});
    let tools = [
        merged(tool(RESPONSES, "line", schema), json!({"strict": is_strict})),
        tool(RESPONSES, "weather", city_schema()),
    ];
    ask(RESPONSES, &request(RESPONSES, json!({"tools": tools, "tool_choice": "required", "stream": stream})), replies)
}

fn lines(played: &Played) -> String {
    let brief = |(name, arguments): (String, Value)| match arguments["sku"].as_str() {
        Some(sku) => format!("{sku}{}", arguments["qty"]),
        None => name,
    };
    played.gathered().calls.into_iter().map(brief).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_correction_takes_its_own_calls_place() {
    let first = calling(&[line("A", 1), line("B", "two"), line("C", 3), line("D", "four")]);
    for stream in [false, true] {
        for second in [
            vec![line("B", 2), line("D", 4)],
            vec![line("D", 4), line("B", 2)],
            vec![line("A", 1), line("B", 2), line("C", 3), line("D", 4)],
            // A kept call that comes back altered is neither a correction nor a new call.
            vec![line("A", 9), line("D", 4), line("B", 2), weather_call()],
        ] {
            let played = ordering(stream, true, &[first.clone(), calling(&second)]);
            assert_eq!((&*lines(&played), played.sent.len()), ("A1 B2 C3 D4", 2), "{second:?}");
        }
    }
}

#[test]
fn corrections_add_up_over_the_attempts() {
    let replies = [
        calling(&[line("A", 1), line("B", "two"), line("D", "four")]),
        calling(&[line("D", 4)]),
        reply(&[text(r#"{"sku": "B", "qty": 2}"#)]),
    ];
    for stream in [false, true] {
        assert_eq!(lines(&ordering(stream, true, &replies)), "A1 B2 D4");
    }
}

#[test]
fn a_call_that_is_never_corrected_is_an_error_or_is_reported_but_is_not_lost() {
    let first = calling(&[line("A", 1), line("B", "two"), line("C", 3)]);
    for second in
        [reply(&[text("Sorry.")]), calling(&[line("A", 1)]), calling(&[line("A", 2)]), stopped("refusal", &[])]
    {
        let replies = [first.clone(), second];
        assert_eq!(ordering(false, true, &replies).error()["code"], "tool_arguments_invalid");
        let loose = ordering(false, false, &[&replies[..], &replies[1..]].concat());
        assert_eq!((&*lines(&loose), &loose.whole()["toolgate"]["result"]), (r#"A1 B"two" C3"#, &json!("invalid")));
    }
}

#[test]
fn calls_that_look_alike_all_stay_and_one_may_be_split_in_two() {
    let big = |last| json!({"sku": "N", "qty": 1, "id": 10_000_000_000_000_000_000_u64 + last});
    let first = calling(&[call("line", big(1)), call("line", big(1)), line("X, Y", "many")]);
    let second = calling(&[line("X", 1), line("Y", 2), call("line", big(1))]);
    for stream in [false, true] {
        let played = ordering(stream, true, &[first.clone(), second.clone()]);
        assert_eq!(lines(&played), "N1 N1 X1 Y2");
        let ids = played.whole()["output"].as_array().unwrap().iter().map(|it| it["call_id"].to_string()).collect();
        assert_eq!(std::collections::BTreeSet::<String>::len(&ids), 4);
    }
}

#[test]
fn words_that_name_a_corrected_value_do_not_stand_beside_its_correction() {
    let after = |words| ordering(false, true, &[calling(&[line("A", 800), text(words)]), calling(&[line("A", 500)])]);
    assert_eq!(after("I will order 800.").gathered().text, "");
    assert_eq!(after("I will order A.").gathered().text, "I will order A.");
}

#[test]
fn the_attempt_with_the_fewest_faults_stands() {
    let asked = request(CHAT, json!({"tool_choice": "required"}));
    let schema = json!({"type": "object", "required": ["a", "b", "c"]});
    let asked = merged(asked, json!({"tools": [tool(CHAT, "t", schema)]}));
    let replies = [json!({}), json!({"a": 1, "b": 1}), json!({"a": 2})].map(|input| reply(&[call("t", input)]));
    assert_eq!(ask(CHAT, &asked, &replies).gathered().calls[0].1, json!({"a": 1, "b": 1}));
}

#[test]
fn many_faulty_calls_are_matched_within_a_bound() {
    let all = |qty: Value| calling(&(0..3000).map(|n| line(&format!("S{n}"), qty.clone())).collect::<Vec<_>>());
    let calls = ordering(false, true, &[all(json!("x")), all(json!(1))]).gathered().calls;
    assert_eq!((calls.len(), &calls[2999].1), (3000, &json!({"sku": "S2999", "qty": 1})));
}
