//! Which blocks of a checked stream reach the client as they come, and which wait for the verdict.

use crate::{json_output::wanting, samples::*, steps::forced};
use serde_json::{Value, json};

/// All that the client has been sent when the upstream's stream breaks off after these blocks.
fn sent_live(path: &str, asked: &Value, content: &[Value]) -> String {
    let events = events(&reply(content));
    play(path, asked, &[stream(&events[..events.len() - 2])]).reply.text().into()
}

/// A streamed Chat request for a JSON answer, which an output format shapes if there is a schema.
fn wanting_json(schema: Option<Value>, more: Value) -> Value {
    wanting(schema, more).find(|(path, asked)| *path == CHAT && asked["stream"] == true).unwrap().1
}

fn search() -> Value {
    json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}})
}

fn found() -> Value {
    json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []})
}

#[test]
fn text_streams_as_a_json_answer_only_if_nothing_else_can_be_the_answer() {
    let shaped = wanting_json(Some(city_schema()), json!({}));
    let is_live = |asked: &Value, content: &[Value]| sent_live(CHAT, asked, content).contains('§');
    let begun = || text(r#"{"city": "§"#);
    assert!(is_live(&shaped, &[begun()]));
    assert!(is_live(&shaped, &[text(r#"    {"city": "§"#)]));
    assert!(is_live(&wanting_json(None, json!({})), &[begun()]));
    assert!(!is_live(&shaped, &[text("So§")]));
    assert!(!is_live(&shaped, &[text("So"), begun()]));
    assert!(!is_live(&shaped, &[weather_call(), begun()]));
    assert!(!is_live(&wanting_json(Some(city_schema()), json!({"web_search_options": {}})), &[begun()]));
}

#[test]
fn thinking_streams_unless_it_would_overtake_held_text() {
    let asked = wanting_json(Some(city_schema()), json!({"reasoning_effort": "high"}));
    assert!(sent_live(CHAT, &asked, &[thinking("§")]).contains('§'));
    assert!(!sent_live(CHAT, &asked, &[text("So"), thinking("§")]).contains("\"§\""));
}

#[test]
fn once_an_allowed_call_has_begun_the_rest_streams() {
    let asked = forced(json!({"stream": true}));
    assert!(sent_live(MESSAGES, &asked, &[weather_call(), search(), found(), text("§")]).contains('§'));
    assert!(!sent_live(MESSAGES, &asked, &[search(), found(), text("§")]).contains('§'));
    let any = forced(json!({"stream": true, "tool_choice": {"type": "any"}}));
    assert!(sent_live(MESSAGES, &any, &[search(), found(), text("§")]).contains('§'));
}

#[test]
fn a_reply_that_has_lost_its_only_call_does_not_stop_for_tool_use() {
    for stream in [false, true] {
        let content = [search(), found(), text("Mild."), call("Other", json!({}))];
        let tools = [json!({"type": "web_search_20250305", "name": "web_search"}), tool(MESSAGES, "Other", json!({}))];
        let asked =
            forced(json!({"tools": tools, "tool_choice": named_choice(MESSAGES, "web_search"), "stream": stream}));
        assert_eq!(ask(MESSAGES, &asked, &[reply(&content)]).gathered().finish, "end_turn");
    }
}

#[test]
fn a_cut_reply_has_met_the_choice_if_its_call_had_begun() {
    let played = ask(MESSAGES, &forced(json!({})), &[stopped("max_tokens", &[weather_call()])]);
    assert!(played.line().contains("forced=instruct"), "{}", played.line());
}

#[test]
fn words_that_streamed_in_the_first_attempt_do_not_come_again_with_the_third() {
    let asked = request(CHAT, json!({"tool_choice": "none", "stream": true}));
    let wrong = reply(&[text("I will."), weather_call()]);
    assert_eq!(ask(CHAT, &asked, &[wrong.clone(), wrong, reply(&[text("I will.")])]).gathered().text, "I will.");
}

#[test]
fn the_rest_of_a_paused_turn_waits_for_its_verdict() {
    let weather = merged(tool(RESPONSES, "weather", city_schema()), json!({"strict": true}));
    let asked = request(RESPONSES, json!({"tools": [{"type": "web_search"}, weather], "stream": true}));
    let replies = [
        stopped("pause_turn", &[search(), found()]),
        reply(&[text("Trying 0.5 and 7."), call("weather", json!({"city": [7], "radius": 0.5}))]),
        reply(&[text("Right."), weather_call()]),
    ];
    assert_eq!(ask(RESPONSES, &asked, &replies).gathered().text, "");
}
