//! What a re-ask quotes of the failed reply, so that the upstream takes it, and which calls are never asked for again.

use crate::{
    gather::items,
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};

fn invalid_call() -> Value {
    call("weather", json!({}))
}

fn types(turn: &Value) -> Vec<&str> {
    items(&turn["content"]).iter().map(|block| block["type"].as_str().unwrap()).collect()
}

#[test]
fn a_model_that_needs_thinking_in_every_turn_gets_it() {
    let asked = forced(json!({"model": "deepseek-v4-pro"}));
    for (first, thought) in [(vec![thinking("Hm"), invalid_call()], "Hm"), (vec![invalid_call()], " ")] {
        let quoted =
            ask(MESSAGES, &asked, &[reply(&first), reply(&[weather_call()])]).sent[1].json()["messages"][1].take();
        assert_eq!(
            (types(&quoted), &quoted["content"][0]["thinking"]),
            (vec!["thinking", "tool_use"], &json!(thought))
        );
    }
}

#[test]
fn a_compaction_is_quoted_at_every_step_and_delivered_once() {
    let summary = json!({"type": "compaction", "content": "So far."});
    let replies = [reply(&[summary, text("Hm.")]), prose(), reply(&[weather_call()])];
    let played = ask(MESSAGES, &forced(json!({})), &replies);
    assert_eq!(types(&played.sent[2].json()["messages"][1]), ["compaction", "text"]);
    assert_eq!(played.block_types(), ["compaction", "tool_use"]);
}

#[test]
fn a_waiting_search_is_not_quoted_and_reaches_the_client_once() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    let replies = [reply(&[search.clone(), invalid_call(), text("So.")]), reply(&[search, weather_call()])];
    let played = ask(MESSAGES, &forced(json!({})), &replies);
    assert_eq!(types(&played.sent[1].json()["messages"][1]), ["text", "tool_use"]);
    assert_eq!(played.block_types(), ["server_tool_use", "tool_use", "text"]);
}

#[test]
fn this_turns_system_message_is_repeated_and_a_credit_token_is_not() {
    let note = json!({"role": "system", "content": "Be brief.", "clear_at": "next_user_message"});
    let asked = forced(json!({"messages": [user("Hi"), note], "fallback_credit_token": "t"}));
    let again = ask(MESSAGES, &asked, &[prose(), reply(&[weather_call()])]).sent[1].json();
    assert_eq!((items(&again["messages"]).last(), again.get("fallback_credit_token")), (Some(&note), None));
}

#[test]
fn a_call_from_code_is_not_asked_for_again() {
    let from_code =
        merged(invalid_call(), json!({"caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}}));
    let played = ask(MESSAGES, &forced(json!({})), &[reply(&[from_code])]);
    assert_eq!((played.sent.len(), &played.whole()["toolgate"]["result"]), (1, &json!("invalid")));
}

#[test]
fn no_instruction_follows_the_results_while_code_waits_from_an_earlier_turn() {
    let code = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}});
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_weather"}]});
    let said = |content: Value| json!({"role": "assistant", "content": content});
    let first = said(json!([thinking("Hm"), code, weather_call()]));
    let messages = json!([user("Hi"), first, result, said(json!([weather_call()])), result]);
    assert_eq!(sent(MESSAGES, forced(json!({"messages": messages})))["messages"], messages);
}

#[test]
fn calls_ahead_of_a_fallback_are_void() {
    let single = json!({"tool_choice": {"type": "any", "disable_parallel_tool_use": true}});
    let (void, fallback) = (call("Other", json!({"city": "Oslo"})), json!({"type": "fallback"}));
    let played = ask(MESSAGES, &forced(single.clone()), &[reply(&[void.clone(), fallback.clone(), weather_call()])]);
    assert_eq!(played.gathered().calls, the_call());
    for stream in [false, true] {
        let asked = forced(merged(single.clone(), json!({"stream": stream})));
        let only_words =
            merged(reply(&[void.clone(), fallback.clone(), text("No.")]), json!({"stop_reason": "end_turn"}));
        let played = ask(MESSAGES, &asked, &[only_words, reply(&[weather_call()])]);
        assert_eq!((played.gathered().calls.last(), played.sent.len()), (the_call().last(), 2));
    }
}

#[test]
fn the_third_step_knows_an_argument_named_input_and_a_tool_that_cites() {
    let schema = json!({"type": "object", "properties": {"input": {"enum": ["a", "b"]}}, "required": ["input"]});
    let fetch = json!({"type": "web_fetch_20250910", "name": "web_fetch", "citations": {"enabled": true}});
    let third =
        ask(MESSAGES, &forced(json!({"tools": [tool(MESSAGES, "weather", schema), fetch]})), &[prose()]).sent[2].json();
    assert!(
        third.get("output_config").is_none() && third.to_string().contains(r#"input (one of \"a\", \"b\")"#),
        "{third}"
    );
}

#[test]
fn a_servers_report_that_it_could_not_parse_the_call_is_a_failed_attempt() {
    let groq = json!({"error": {"message": "Oh.", "type": "invalid_request_error", "code": "tool_use_failed"}});
    for unparsed in
        [error(500, "api_error", "error parsing tool call: raw='{'"), answer(400, "application/json", groq.to_string())]
    {
        for (path, asked) in forced_everywhere() {
            let played = play(path, &asked, &[unparsed.clone(), whole(&reply(&[weather_call()]))]);
            assert_eq!((played.gathered().calls, played.sent.len()), (the_call(), 2));
        }
        let always = play(MESSAGES, &forced(json!({})), std::slice::from_ref(&unparsed));
        assert_eq!((always.status(), always.sent.len()), (422, 3));
    }
}
