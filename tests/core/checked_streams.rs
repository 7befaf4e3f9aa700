//! A streamed value goes out as far as it is valid, and a correction is joined on only if it agrees with that.

use crate::{proxy::Played, samples::*};
use serde_json::{Value, json};

fn wanting(schema: &Value, model: &str) -> Value {
    let format = json!({"type": "json_schema", "json_schema": {"name": "a", "strict": true, "schema": schema}});
    request(CHAT, json!({"model": model, "tools": null, "stream": true, "response_format": format}))
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// What the client has of an answer when the upstream's stream breaks off after it.
fn sent_of(schema: &Value, answer: &str) -> String {
    let events = events(&reply(&[text(answer)]));
    play(CHAT, &wanting(schema, MODEL), &[stream(&events[..events.len() - 3])]).gathered().text
}

#[test]
fn what_goes_out_ends_at_the_first_doubt() {
    let short = json!({"type": "string", "maxLength": 3});
    let point = json!({"type": "object", "properties": {"x": {"type": "integer"}, "y": {}}, "required": ["x", "y"]});
    let schema = json!({"type": "object", "$defs": {"point": point}, "properties": {
        "free": {"type": "string"}, "short": short, "n": {"type": "integer"}, "map": {"additionalProperties": short},
        "list": {"type": "array", "items": short, "minItems": 2, "maxItems": 3}, "set": {"uniqueItems": true},
        "at": {"anyOf": [{"$ref": "#/$defs/point"}, {"type": "null"}]}, "either": {"anyOf": [point, object(json!({}))]},
        "pair": {"prefixItems": [{"type": "integer"}, short]},
    }});
    // The bar stands where the part that has gone ends.
    for answer in [
        r#"{"free": "ab\n\u00e9|"#,
        r#"{"free": "a|\ud83d"#,
        "{\"free\": \"a|\nb\", \"n\": 1,",
        r#"|{"short": "ab"#,
        r#"{"short": "ab"|, "n": 12"#,
        r#"{"n": 12|, "short": "abcd", "free": "x"#,
        r#"{"n": 1|, "stray": 2, "free": "x"#,
        r#"{"n": 1|, "n": 2, "free": "x"#,
        r#"|{"n": "1", "free": "x"#,
        r#"|{"n": 9000.0, "free": "x"#,
        r#"{"map": {"any": "a"|, "other": "abcd"}"#,
        r#"{"list": ["a"|], "free": "x"#,
        r#"{"list": ["a", "b", "c"|, "d"]"#,
        r#"|{"set": [1, 2, "#,
        r#"{"set": [1, 2]|"#,
        r#"{"at": {"x": 1|}, "free": "x"#,
        r#"{"at": {"x": 1, "y": [[], {"z": "a|"#,
        r#"|{"either": {"x": 1, "#,
        r#"{"pair": [1, "a", true|,]"#,
        r#"{"n": 1|}"#,
    ] {
        assert_eq!(sent_of(&schema, &answer.replace('|', "")), answer.split('|').next().unwrap(), "{answer}");
    }
}

fn plan() -> Value {
    let days = json!({"type": "array", "items": object(json!({"km": {"type": "integer", "maximum": 30}, "to": {}}))});
    object(json!({"title": {"type": "string"}, "days": days, "note": {"type": "string"}}))
}

const FIRST: &str = r#"{"title": "Coast", "days": [{"to": "A", "km": 9}, {"to": "B", "km": 90}], "note": "Go."}"#;

fn corrected_by(second: &Value) -> Played {
    ask(CHAT, &wanting(&plan(), MODEL), &[reply(&[text(FIRST)]), reply(&[text(&second.to_string())])])
}

#[test]
fn a_correction_that_agrees_is_joined_on_whatever_its_order_and_spacing() {
    let second =
        json!({"note": "Rest.", "title": "Coast", "days": [{"km": 9.0, "to": "A"}, {"km": 20, "to": "B"}, {}]});
    let played = corrected_by(&second);
    let joined = r#"{"title": "Coast", "days": [{"to": "A", "km": 9}, {"to": "B","km":20},{}],"note":"Rest."}"#;
    assert_eq!(played.gathered().text, joined);
    assert!(played.sent[1].text().contains(r#"including this: {\"title\": \"Coast\""#), "{}", played.sent[1].text());
}

#[test]
fn two_answers_are_never_joined() {
    let day = |to, km| json!({"to": to, "km": km});
    for second in [
        json!({"title": "Hills", "days": [day("A", 9), day("B", 20)]}),
        json!({"title": "Coast", "days": [day("A", 8), day("B", 20)]}),
        json!({"title": "Coast", "days": [day("A", 9), day("Bay", 20)]}),
        json!({"title": "Coast", "days": [day("A", 9)]}),
        json!({"days": [day("A", 9), day("B", 20)]}),
    ] {
        let played = corrected_by(&second);
        assert_eq!((&played.error()["code"], played.sent.len()), (&json!("json_answer_invalid"), 3), "{second}");
    }
}

#[test]
fn an_answer_that_travels_as_a_tools_input_streams_too() {
    let list = json!({"type": "array", "items": {"type": "integer", "maximum": 5}});
    let answer = |items: Value| reply(&[call("json_answer", json!({"input": items}))]);
    let asked = wanting(&list, "house-model");
    let events = events(&answer(json!([1, 2, 30])));
    assert_eq!(play(CHAT, &asked, &[stream(&events[..events.len() - 2])]).gathered().text, "[1,2");
    assert_eq!(ask(CHAT, &asked, &[answer(json!([1, 2, 30])), answer(json!([1, 2, 3]))]).gathered().text, "[1,2,3]");
}

#[test]
fn a_long_call_flows_and_is_mended_or_corrected_under_its_own_id() {
    let long = "é\"".repeat(200);
    let schema = object(json!({"body": {"type": "string"}, "n": {"type": "integer", "maximum": 5}}));
    let writing = |body: &str, n: Value| reply(&[call("write", json!({"body": body, "n": n}))]);
    for (path, choice) in
        [(MESSAGES, json!({"type": "any"})), (CHAT, json!("required")), (RESPONSES, json!("required"))]
    {
        let asked = request(
            path,
            json!({"tools": [tool(path, "write", schema.clone())], "tool_choice": choice, "stream": true}),
        );
        let is_begun = |body| {
            let events = events(&writing(body, json!(1)));
            play(path, &asked, &[stream(&events[..events.len() - 4])]).reply.text().contains("toolu_write")
        };
        assert!(is_begun(&long) && !is_begun(&long[..300]));
        let second = merged(call("write", json!({"n": 3, "body": long})), json!({"id": "toolu_second"}));
        for (n, attempts) in [(json!("3"), 1), (json!(9), 2)] {
            let played = ask(path, &asked, &[writing(&long, n), reply(std::slice::from_ref(&second))]);
            assert_eq!(played.gathered().calls, [("write".into(), json!({"body": long, "n": 3}))]);
            assert!(played.sent.len() == attempts && !played.reply.text().contains("toolu_second"));
        }
        // Without a promise, the first attempt stands if no other agrees with it.
        let played = ask(path, &asked, &[writing(&long, json!(9)), writing("Other.", json!(3))]);
        assert_eq!(played.gathered().calls[0].1, json!({"body": long, "n": 9}));
        assert!(played.line().contains("promise=invalid"));
    }
}

#[test]
fn a_strict_call_that_stays_invalid_is_never_done_and_nothing_follows_it() {
    let schema = object(json!({"body": {"type": "string"}, "n": {"maximum": 5}}));
    let tools =
        [merged(tool(RESPONSES, "write", schema), json!({"strict": true})), tool(RESPONSES, "weather", city_schema())];
    let asked = request(RESPONSES, json!({"tools": tools, "stream": true}));
    let played =
        ask(RESPONSES, &asked, &[reply(&[call("write", json!({"body": "a".repeat(600), "n": 9})), weather_call()])]);
    let sent = played.reply.text();
    assert!(sent.contains("toolu_write") && !sent.contains("output_item.done") && !sent.contains("toolu_weather"));
    assert!(played.error_message().contains("n: "));
}
