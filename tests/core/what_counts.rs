//! What is taken for a call or an answer when the reply is not plainly one.

use crate::{
    json_output::wanting,
    samples::*,
    steps::{forced, the_call},
};
use serde_json::{Value, json};

const WRITTEN: &str = r#"{"name": "weather", "arguments": {"city": "Tromsø"}}"#;

fn with_strict_tool(schema: Value) -> Value {
    request(RESPONSES, json!({"tools": [merged(tool(RESPONSES, "weather", schema), json!({"strict": true}))]}))
}

#[test]
fn words_that_look_like_a_call_stay_words_where_no_call_is_due() {
    let got = ask(RESPONSES, &with_strict_tool(city_schema()), &[reply(&[text(WRITTEN)])]).gathered();
    assert_eq!((got.calls, &*got.text), (vec![], WRITTEN));
    for (path, asked) in wanting(None, json!({})) {
        let got = ask(path, &asked, &[reply(&[text(WRITTEN)])]).gathered();
        assert_eq!((got.calls, &*got.text), (vec![], WRITTEN));
    }
}

#[test]
fn words_that_repeat_a_call_are_no_second_call() {
    let played = ask(MESSAGES, &forced(json!({})), &[reply(&[text(WRITTEN), weather_call()])]);
    assert_eq!(played.gathered().calls, the_call());
}

#[test]
fn a_tools_declaration_is_no_call() {
    let declaration = json!({"name": "weather", "description": "Forecasts.", "parameters": {"city": "Tromsø"}});
    assert_eq!(ask(MESSAGES, &forced(json!({})), &[reply(&[text(&declaration.to_string())])]).status(), 422);
}

#[test]
fn a_call_written_as_text_takes_the_place_of_its_words_alone() {
    let asked = forced(json!({"thinking": {"type": "enabled", "budget_tokens": 1024}}));
    assert_eq!(
        ask(MESSAGES, &asked, &[reply(&[thinking("Hm"), text(WRITTEN)])]).block_types(),
        ["thinking", "tool_use"]
    );
}

#[test]
fn words_after_a_call_are_no_more_a_json_answer_than_words_before_it() {
    for (path, asked) in wanting(Some(city_schema()), json!({"stream": false})) {
        let said = |content: &[Value]| ask(path, &asked, &[reply(content)]).whole().to_string().contains("commentary");
        let words = |content: &[Value]| (ask(path, &asked, &[reply(content)]).gathered().text, said(content));
        assert_eq!(words(&[weather_call(), text("Looking.")]), words(&[text("Looking."), weather_call()]));
    }
}

#[test]
fn the_answer_after_a_search_is_the_last_words_alone() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []});
    let (path, asked) = wanting(Some(city_schema()), json!({"web_search_options": {}})).next().unwrap();
    let played = ask(path, &asked, &[reply(&[text("Searching."), search, found, text(r#"{"city":"Oslo"}"#)])]);
    assert_eq!((&*played.gathered().text, played.sent.len()), (r#"{"city":"Oslo"}"#, 1));
}

#[test]
fn a_cut_reply_is_not_asked_again_once_a_call_or_an_answer_has_begun() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    for block in [call("weather", json!({})), search] {
        assert_eq!(ask(MESSAGES, &forced(json!({})), &[stopped("max_tokens", &[block])]).sent.len(), 1);
    }
    for (path, asked) in wanting(Some(city_schema()), json!({"stream": false})) {
        assert_eq!(ask(path, &asked, &[stopped("max_tokens", &[text("```json")])]).sent.len(), 1);
        assert_eq!(ask(path, &asked, &[stopped("max_tokens", &[text("Well")])]).sent.len(), 3);
    }
    for (path, asked) in wanting(None, json!({})) {
        let played = ask(path, &asked, &[stopped("max_tokens", &[call("json_answer", json!({"a": 1}))])]);
        assert_eq!((serde_json::from_str(&played.gathered().text).ok(), played.sent.len()), (Some(json!({"a": 1})), 1));
    }
}

#[test]
fn an_answer_tools_input_that_is_no_json_is_never_the_fallback() {
    let (path, asked) = wanting(None, json!({"stream": true})).next().unwrap();
    let mut events = events(&reply(&[call("json_answer", json!({"a": 1}))]));
    events[3]["delta"]["partial_json"] = "{{".into();
    let played = play(path, &asked, &[stream(&events), whole(&reply(&[text("Sorry.")]))]);
    assert_eq!(played.error()["code"], "json_answer_missing");
}

#[test]
fn a_strict_check_that_cannot_be_finished_is_an_error_and_a_larger_schema_earns_a_longer_one() {
    // Compiling these takes more than the least allowance, and only the last of them fails.
    let patterns = (0..10).map(|n| json!({"pattern": "a".repeat(5000 + n) + if n < 9 { "|" } else { "" }}));
    let city = json!({"allOf": patterns.collect::<Vec<_>>()});
    let message = |padding| {
        let schema = json!({"type": "object", "properties": {"city": city}, "description": "x".repeat(padding)});
        ask(RESPONSES, &with_strict_tool(schema), &[reply(&[weather_call()])]).error_message()
    };
    assert!(message(0).contains("more work than toolgate allows (toolgate made 1 attempt)"), "{}", message(0));
    assert!(message(300_000).contains("city: must match"), "{}", message(300_000));
}
