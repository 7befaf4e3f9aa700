//! What a re-ask tells the model, and what it changes in the request.

use crate::{
    json_output::wanting,
    proxy::{Message, Played, Proxy},
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};

/// The last thing that the model is told in the request at this position.
fn prompt(played: &Played, position: usize) -> String {
    let sent = played.sent[position].json();
    let last = |list: &Value| list.as_array().unwrap().last().unwrap().clone();
    last(&last(&sent["messages"])["content"])["text"].as_str().unwrap().into()
}

fn only_weather(mode: &str, more: Value) -> Value {
    let choice = json!({"type": "allowed_tools", "mode": mode, "tools": [named_choice(RESPONSES, "weather")]});
    request(RESPONSES, merged(json!({"tool_choice": choice}), more))
}

fn strictly_wanting(schema: Value) -> Value {
    let format = json!({"type": "json_schema", "name": "answer", "strict": true, "schema": schema});
    request(RESPONSES, json!({"tools": null, "text": {"format": format}}))
}

#[test]
fn a_model_that_keeps_calling_the_wrong_tool_is_reminded_and_then_left_without_tools() {
    let wrong = reply(&[call("Other", json!({}))]);
    let played = ask(RESPONSES, &only_weather("auto", json!({})), &[wrong.clone(), wrong, prose()]);
    let choices: Vec<_> = played.sent.iter().map(|sent| sent.json()["tool_choice"]["type"].clone()).collect();
    assert_eq!(choices, ["auto", "auto", "none"]);
    assert!(prompt(&played, 1).contains("you may call only the tool `weather`"));
    assert_eq!(prompt(&played, 2), "Answer without calling a tool.");
    assert_eq!(played.gathered().text, "Probably mild.");
}

#[test]
fn an_answer_is_corrected_in_the_way_that_it_is_to_be_given() {
    let shaped = strictly_wanting(city_schema());
    let after = |asked: &Value, first: Value| prompt(&ask(RESPONSES, asked, &[first]), 1);
    for first in [prose(), stopped("schema_enforcement_failed", &[text("{}")]), reply(&[text("{}")])] {
        let prompt = after(&shaped, first);
        assert!(prompt.contains("as one JSON value") && prompt.contains(&city_schema().to_string()), "{prompt}");
    }
    let through_a_tool = strictly_wanting(json!({"type": "object", "required": ["city"]}));
    for first in [prose(), reply(&[call("json_answer", json!({}))])] {
        let prompt = after(&through_a_tool, first);
        assert!(prompt.contains("`json_answer`") && !prompt.contains("as one JSON value"), "{prompt}");
    }
}

#[test]
fn an_error_quotes_what_was_at_fault() {
    let said = |asked: &Value, content: &[Value]| {
        let message =
            Proxy::with(json!({"forcing": {"attempts": 1}})).ask(RESPONSES, asked, &[reply(content)]).error_message();
        message.split_once("(toolgate made 1 attempt). ").unwrap().1.to_owned()
    };
    let (required, wrong) = (only_weather("required", json!({})), call("Other", json!({"a": 1})));
    assert_eq!(said(&required, &[]), "It said nothing.");
    assert_eq!(said(&required, &[text("No. "), wrong.clone()]), "It said: No.");
    assert!(said(&required, &[wrong]).starts_with("It said: Other({"));
    let answer = strictly_wanting(json!({"type": "object", "required": ["city"]}));
    assert_eq!(said(&answer, &[text("So"), call("json_answer", json!({}))]), "It said: {}");
}

#[test]
fn effort_is_lowered_only_if_thinking_used_up_the_tokens() {
    for first in [prose(), stopped("max_tokens", &[text("Well")])] {
        assert_eq!(ask(MESSAGES, &forced(json!({})), &[first]).sent[1].json().get("output_config"), None);
    }
}

#[test]
fn the_clients_own_strict_tools_stay_strict_when_the_third_steps_format_is_refused() {
    let weather = merged(tool(MESSAGES, "weather", city_schema()), json!({"strict": true}));
    let refused = error(400, "invalid_request_error", "Schema is too complex.");
    let answers = [whole(&prose()), whole(&prose()), refused, whole(&reply(&[text(r#"{"city": "Tromsø"}"#)]))];
    let played = play(MESSAGES, &forced(json!({"tools": [weather]})), &answers);
    assert_eq!((played.gathered().calls, &played.sent[3].json()["tools"][0]), (the_call(), &weather));
}

#[test]
fn only_the_upstreams_own_400_leads_to_a_request_without_schemas() {
    let refused = error(400, "invalid_request_error", "The schema is too complex.");
    let requests = |answer: Message| play(RESPONSES, &strictly_wanting(city_schema()), &[answer]).sent.len();
    assert_eq!(requests(refused.clone()), 2);
    assert_eq!(requests(Message { is_envoys: true, ..refused.clone() }), 1);
    assert_eq!(requests(Message { body: Vec::new(), ..refused }), 1);
    assert_eq!(requests(error(429, "rate_limit_error", "Slow.")), 1);
}

#[test]
fn a_refused_schema_and_a_pause_use_up_no_attempt() {
    let proxy = Proxy::with(json!({"forcing": {"attempts": 1}}));
    for (path, asked) in wanting(Some(city_schema()), json!({"tools": null})) {
        let answers = [
            error(400, "invalid_request_error", "The schema is too complex."),
            whole(&reply(&[text(r#"{"city":"Oslo"}"#)])),
        ];
        assert_eq!(proxy.play(Message::post(path, asked.to_string()), &answers).gathered().text, r#"{"city":"Oslo"}"#);
    }
    let replies = [stopped("pause_turn", &[text("Mild")]), reply(&[text(" today.")])];
    assert_eq!(
        proxy.ask(CHAT, &request(CHAT, json!({"web_search_options": {}})), &replies).gathered().text,
        "Mild today."
    );
}

#[test]
fn the_client_is_told_when_the_thinking_that_it_sees_cannot_be_replayed() {
    let is_told = |asked| ask(RESPONSES, &asked, &[reply(&[weather_call()])]).dropped().contains(&"reasoning.replay");
    assert!(is_told(only_weather("auto", json!({"model": "claude-opus-5-6"}))));
    assert!(!is_told(only_weather("auto", json!({"model": "claude-sonnet-4-6"}))));
    assert!(!is_told(only_weather("required", json!({"model": "claude-opus-5-6"}))));
}

#[test]
fn an_error_in_anthropics_shape_reaches_a_messages_client_byte_for_byte() {
    let body = r#"{ "type": "error", "error": {"type": "api_error", "message": "No."}, "request_id": "req_1" }"#;
    assert_eq!(play(MESSAGES, &forced(json!({})), &[answer(500, "application/json", body)]).reply.text(), body);
}

#[test]
fn the_third_step_keeps_the_lowered_effort_beside_its_format() {
    let played = ask(MESSAGES, &forced(json!({})), &[stopped("max_tokens", &[thinking("Hm")])]);
    let output = played.sent[2].json()["output_config"].take();
    assert_eq!((&output["effort"], &output["format"]["type"]), (&json!("low"), &json!("json_schema")));
}

#[test]
fn a_paused_turn_is_handed_back_as_it_stands() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}});
    let replies = [stopped("pause_turn", &[text("Looking."), search.clone(), text(" ")]), reply(&[text("Mild.")])];
    let played = ask(CHAT, &request(CHAT, json!({"web_search_options": {}})), &replies);
    assert_eq!(
        played.sent[1].json()["messages"][1],
        json!({"role": "assistant", "content": [text("Looking."), search]})
    );
}
