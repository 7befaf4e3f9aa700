//! `json_schema` and `json_object`, in both dialects, streamed and not.

use crate::samples::*;
use serde_json::{Value, json};

/// With no schema, `json_object`.
pub fn wanting(schema: Option<Value>, more: Value) -> impl Iterator<Item = (&'static str, Value)> {
    [(CHAT, false), (CHAT, true), (RESPONSES, false), (RESPONSES, true)].into_iter().map(move |(path, stream)| {
        let fields = json!({"name": "answer", "schema": schema});
        let format = match (&schema, path) {
            (None, _) => json!({"type": "json_object"}),
            (_, CHAT) => json!({"type": "json_schema", "json_schema": fields}),
            _ => merged(json!({"type": "json_schema"}), fields),
        };
        let format =
            if path == CHAT { json!({"response_format": format}) } else { json!({"text": {"format": format}}) };
        (path, request(path, merged(merged(format, json!({"stream": stream})), more.clone())))
    })
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_schema_becomes_an_output_format_and_a_fence_is_removed() {
    for (path, asked) in wanting(Some(city_schema()), json!({"tools": null})) {
        for answer in [" {\"city\": \"```a```\"}", "```json\n{\"city\": \"```a```\"}\n```\n"] {
            let played = ask(path, &asked, &[reply(&[text(answer)])]);
            assert_eq!(parsed(&played.gathered().text), json!({"city": "```a```"}));
            let schema = merged(city_schema(), json!({"additionalProperties": false}));
            assert_eq!(played.first()["output_config"], json!({"format": {"type": "json_schema", "schema": schema}}));
        }
    }
}

#[test]
fn what_no_format_describes_is_a_tools_input_and_comes_back_as_text() {
    let tree = json!({"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}});
    let unknown_model = wanting(
        Some(json!({"type": "object", "properties": {"kids": {"const": []}}})),
        json!({"tools": null, "model": "house"}),
    );
    for (path, asked) in
        wanting(None, json!({"tools": null})).chain(wanting(Some(tree), json!({"tools": null}))).chain(unknown_model)
    {
        let answer = [
            text("So:"),
            call("json_answer", json!({"kids": []})),
            text("Done."),
            call("json_answer", json!({"kids": []})),
        ];
        let played = ask(path, &asked, &[reply(&[text("Prose.")]), reply(&answer)]);
        let got = played.gathered();
        assert_eq!((parsed(&got.text), got.calls, played.sent.len()), (json!({"kids": []}), vec![], 2));
        assert!(["stop", "completed"].contains(&&*got.finish) && played.first().get("output_config").is_none());
    }
}

#[test]
fn json_in_words_needs_no_reask() {
    for (path, asked) in wanting(None, json!({})) {
        let played = ask(path, &asked, &[reply(&[text("```json\n{\"a\": 1}\n```")])]);
        assert_eq!((&*played.gathered().text, played.sent.len()), ("{\"a\": 1}", 1));
    }
}

#[test]
fn an_answer_that_is_no_object_is_unwrapped() {
    for (path, asked) in wanting(Some(json!({"type": "array", "items": {}})), json!({})) {
        let played = ask(path, &asked, &[reply(&[call("json_answer", json!({"input": [1, "a"]}))])]);
        assert_eq!(parsed(&played.gathered().text), json!([1, "a"]));
    }
}

#[test]
fn the_clients_tools_can_be_called_first_unless_it_rules_them_out() {
    for (choice, calls) in [("auto", 1), ("required", 1), ("none", 0)] {
        for (path, asked) in wanting(None, json!({"tool_choice": choice})) {
            let played = ask(path, &asked, &[reply(&[weather_call()]), reply(&[call("json_answer", json!({}))])]);
            assert_eq!(played.gathered().calls.len(), calls);
        }
    }
}

#[test]
fn prose_ahead_of_a_call_is_marked_so_that_it_is_not_parsed() {
    for (path, asked) in wanting(Some(city_schema()), json!({})).filter(|(path, _)| *path == RESPONSES) {
        let output = ask(path, &asked, &[reply(&[text("One moment."), weather_call()])]).whole()["output"].take();
        assert_eq!(
            (&output[0]["phase"], &output[0]["content"][0]["text"]),
            (&json!("commentary"), &json!("One moment."))
        );
    }
}

#[test]
fn the_third_steps_wrapping_never_passes_for_the_answer() {
    for (path, asked) in wanting(None, json!({"tools": null})) {
        for (arguments, expected) in [(r#"{"a":1}"#, Some(r#"{"a":1}"#)), ("not JSON", None)] {
            let third = text(&json!({"tool": "json_answer", "arguments": arguments}).to_string());
            let played = ask(path, &asked, &[reply(&[text("Prose.")]), reply(&[text("Prose.")]), reply(&[third])]);
            match expected {
                Some(answer) => assert_eq!(played.gathered().text, answer),
                None => assert!(played.error_message().contains("not one JSON value")),
            }
        }
    }
}

#[test]
fn the_model_is_not_told_to_guess_an_answer_and_may_give_only_one() {
    for (path, asked) in wanting(None, json!({"tools": null})) {
        let twice = reply(&[call("json_answer", json!({"n": 1})), call("json_answer", json!({"n": 2}))]);
        let played = ask(path, &asked, &[twice]);
        assert!(played.error_message().contains("two different answers"), "{}", played.error_message());
        let first = played.first();
        assert!(!first.to_string().contains("guess") && !first["system"].to_string().contains("required"));
        assert_eq!(first["tool_choice"], json!({"type": "auto", "disable_parallel_tool_use": true}));
    }
}

#[test]
fn a_schema_beside_json_object_is_used() {
    let format = json!({"response_format": {"type": "json_object", "schema": city_schema()}});
    let played = ask(CHAT, &request(CHAT, format), &[reply(&[text("{}")]), reply(&[text(r#"{"city":"Oslo"}"#)])]);
    assert_eq!(played.gathered().text, r#"{"city":"Oslo"}"#);
}
