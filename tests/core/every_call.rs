//! Calls that are neither forced nor strict take the same path as the others, and a request can ask for less.

use crate::{
    proxy::{Message, Played, Proxy},
    samples::*,
    steps::{prose, the_call},
};
use serde_json::{Value, json};

/// An agent's ordinary request, in each dialect, streamed and not.
pub fn unforced(more: Value) -> impl Iterator<Item = (&'static str, Value)> {
    let asked =
        move |path, stream| request(path, merged(json!({"model": "house-model", "stream": stream}), more.clone()));
    [MESSAGES, CHAT, RESPONSES]
        .into_iter()
        .flat_map(move |path| [false, true].map(|stream| (path, asked(path, stream))))
}

impl Played {
    /// The member `toolgate`, wherever the dialect has it.
    pub fn told(&self) -> Value {
        let is_stream = self.reply.header("content-type").unwrap().starts_with("text/event-stream");
        let holders = if is_stream { self.events() } else { vec![self.reply.json()] };
        let found = holders.iter().find_map(|it| it.get("toolgate").or(it["response"].get("toolgate")));
        found.cloned().unwrap_or_default()
    }
}

fn invalid() -> Value {
    reply(&[call("weather", json!({}))])
}

#[test]
fn a_valid_call_keeps_its_bytes_and_its_thinking_and_has_no_report() {
    let spaced = r#"{ "city" : "Troms\u00f8", "n": 1.50 }"#;
    let mut events = events(&reply(&[thinking("Hm"), text("So"), call("weather", json!({}))]));
    let delta = json!({"type": "input_json_delta", "partial_json": spaced});
    events.insert(events.len() - 3, json!({"type": "content_block_delta", "index": 2, "delta": delta}));
    for (path, asked) in unforced(json!({})) {
        let played = play(path, &asked, &[stream(&events)]);
        let got = played.gathered();
        assert_eq!((&*got.reasoning, &*got.text, played.sent.len(), played.told()), ("Hm", "So", 1, Value::Null));
        assert!(played.reply.text().contains(spaced) || played.reply.text().contains(&json!(spaced).to_string()));
        assert!(path != MESSAGES || played.sent[0].body == asked.to_string().into_bytes());
    }
}

#[test]
fn an_invalid_call_gets_one_reask_and_then_stands_as_invalid() {
    for (path, asked) in unforced(json!({})) {
        for first in [invalid(), reply(&[call("forecast", json!({"city": "Tromsø"}))])] {
            let corrected = ask(path, &asked, &[first.clone(), reply(&[weather_call()])]);
            assert_eq!((corrected.gathered().calls, &corrected.told()["result"]), (the_call(), &json!("corrected")));
            let standing = ask(path, &asked, std::slice::from_ref(&first));
            assert_eq!(standing.gathered().calls[0].1, first["content"][0]["input"]);
            assert_eq!((standing.sent.len(), &standing.told()["result"]), (2, &json!("invalid")));
        }
        let failing =
            ask(path, &asked, &[invalid(), json!({"error": {"type": "overloaded_error", "message": "Busy."}})]);
        assert_eq!((failing.gathered().calls.len(), &failing.told()["result"]), (1, &json!("invalid")));
    }
}

#[test]
fn words_take_the_place_only_of_a_call_that_could_never_run() {
    for (path, asked) in unforced(json!({})) {
        let after = |first| ask(path, &asked, &[first, reply(&[text("I cannot.")])]).gathered();
        assert_eq!(after(reply(&[call("forecast", json!({}))])).text, "I cannot.");
        assert_eq!(after(invalid()).calls.len(), 1);
    }
}

#[test]
fn a_client_that_allows_one_call_gets_the_first() {
    let single =
        json!({"parallel_tool_calls": false, "tool_choice": {"type": "auto", "disable_parallel_tool_use": true}});
    for (path, asked) in unforced(single) {
        let calls = [call("forecast", json!({})), weather_call(), call("Other", json!({"city": "Oslo"}))];
        let played = ask(path, &asked, &[reply(&calls)]);
        assert_eq!((played.gathered().calls, played.sent.len()), (the_call(), 1));
        assert_eq!(played.told()["attempts"][0]["mended"], json!(["forecast: left out", "Other: left out"]));
    }
}

#[test]
fn an_empty_turn_is_asked_again_unless_it_follows_a_result_or_met_a_stop() {
    for (path, asked) in unforced(json!({})) {
        for empty in [reply(&[]), reply(&[thinking("Hm"), text(" ")])] {
            assert_eq!(ask(path, &asked, &[empty.clone(), prose()]).gathered().text.trim(), "Probably mild.");
            assert_eq!(ask(path, &asked, &[empty]).told()["result"], "invalid");
        }
        assert_eq!(ask(path, &asked, &[stopped("stop_sequence", &[])]).sent.len(), 1);
    }
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_weather"}]});
    let messages = json!([user("Hi"), {"role": "assistant", "content": [weather_call()]}, result]);
    for (path, asked) in unforced(json!({"messages": messages})).filter(|(path, _)| *path != RESPONSES) {
        assert_eq!(ask(path, &asked, &[reply(&[])]).sent.len(), 1);
    }
}

#[test]
fn a_messages_clients_own_strict_format_and_none_are_promises() {
    let strict = json!({"tools": [merged(tool(MESSAGES, "weather", city_schema()), json!({"strict": true}))]});
    let format = json!({"type": "json_schema", "schema": city_schema()});
    for (more, answer, code) in [
        (strict, invalid(), "tool_arguments_invalid"),
        (json!({"output_config": {"format": format}}), prose(), "json_answer_missing"),
        (json!({"output_format": format}), reply(&[text("{}")]), "json_answer_invalid"),
        (json!({"tool_choice": {"type": "none"}}), reply(&[weather_call()]), "tool_call_not_allowed"),
    ] {
        for (path, asked) in unforced(more).filter(|(path, _)| *path == MESSAGES) {
            assert_eq!(ask(path, &asked, std::slice::from_ref(&answer)).error()["details"]["error_code"], code);
        }
    }
}

#[test]
fn thinking_that_would_not_replay_is_left_out() {
    let asked = request(MESSAGES, json!({"model": "house-model"}));
    let mended = call("weather", json!({"city": 1}));
    assert_eq!(ask(MESSAGES, &asked, &[reply(&[thinking("A"), mended, thinking("B")])]).gathered().reasoning, "A");
    assert_eq!(ask(MESSAGES, &asked, &[reply(&[]), prose()]).block_types(), ["text"]);
}

#[test]
fn a_request_whose_history_is_held_upstream_is_not_asked_again() {
    let asked = request(MESSAGES, json!({"model": "house-model", "thread": {"type": "create"}}));
    let played = ask(MESSAGES, &asked, &[invalid()]);
    assert_eq!((played.sent.len(), &played.told()["result"]), (1, &json!("invalid")));
}

#[test]
fn the_setting_says_which_requests_are_checked_and_a_header_can_only_ask_for_less() {
    let attempts = |setting: &str, header: &str, path, more: Value| {
        let asked = Message::post(path, request(path, more).to_string()).with("x-toolgate-check", header);
        Proxy::with(json!({"check": setting})).play(asked, &[whole(&invalid())]).sent.len()
    };
    for (setting, header, expected) in [
        ("always", "", [2, 2, 2, 3]),
        ("calls", "", [1, 2, 2, 3]),
        ("promises", "", [1, 1, 1, 3]),
        ("always", " Calls", [1, 2, 2, 3]),
        ("promises", "always", [1, 1, 1, 3]),
        ("always", "off", [1, 1, 1, 1]),
    ] {
        let requests = [
            (MESSAGES, json!({})),
            (MESSAGES, json!({"model": "claude-sonnet-4-0"})),
            (CHAT, json!({})),
            (CHAT, json!({"tool_choice": "required"})),
        ];
        assert_eq!(requests.map(|(path, more)| attempts(setting, header, path, more)), expected, "{setting}, {header}");
    }
}

#[test]
fn a_header_lowers_the_attempts_and_a_bad_one_is_named() {
    let with = |name, value| {
        let asked = request(CHAT, json!({"tool_choice": "required"})).to_string();
        Proxy::with(json!({"forcing": {"attempts": 2}}))
            .play(Message::post(CHAT, asked).with(name, value), &[whole(&prose())])
    };
    assert_eq!(["1", "9"].map(|most| with("x-toolgate-attempts", most).sent.len()), [1, 2]);
    for (name, value) in [("x-toolgate-attempts", "0"), ("x-toolgate-attempts", "two"), ("x-toolgate-check", "no")] {
        assert!(with(name, value).refusal().starts_with(name));
    }
}

#[test]
fn with_checks_off_the_request_is_still_rewritten_and_the_reply_goes_as_it_comes() {
    let off = |path, asked: &Value, answer: &Value| {
        Proxy::default().play(Message::post(path, asked.to_string()).with("x-toolgate-check", "off"), &[whole(answer)])
    };
    for (path, asked) in forced_everywhere() {
        let played = off(path, &asked, &reply(&[thinking("Hm"), text("So"), call("Other", json!({"city": 1}))]));
        let got = played.gathered();
        assert_eq!((&*got.reasoning, &*got.text, &got.calls[0].1), ("", "So", &json!({"city": 1})));
        assert!(played.first()["tool_choice"]["type"] == "auto" && played.line().contains("promise=-"));
    }
    let asked = request(CHAT, json!({"response_format": {"type": "json_object"}, "tools": null}));
    let played = off(CHAT, &asked, &prose());
    assert!(played.first().get("tools").is_none() && played.first()["system"].to_string().contains("JSON"));
    assert_eq!(played.gathered().text, "Probably mild.");
}

#[test]
fn without_room_for_a_reask_a_request_with_no_promise_goes_on_with_one_attempt() {
    let asked = request(CHAT, json!({}));
    let bytes = ask(CHAT, &asked, &[prose()]).sent[0].body.len();
    let proxy = Proxy::with(json!({"reask": {"memory_bytes": 2 * bytes - 1}}));
    let played = proxy.ask(CHAT, &asked, &[invalid()]);
    assert_eq!((played.status(), played.sent.len(), &played.told()["result"]), (200, 1, &json!("invalid")));
    assert_eq!(proxy.ask(CHAT, &merged(asked, json!({"tool_choice": "required"})), &[invalid()]).sent.len(), 3);
}

#[test]
fn the_report_has_each_attempt_and_an_error_has_the_last_output() {
    let costing = |reply, tokens| merged(reply, json!({"usage": {"input_tokens": tokens, "output_tokens": 3}}));
    for (path, asked) in forced_everywhere() {
        let replies = [costing(invalid(), 600), costing(reply(&[call("weather", json!({"city": 7}))]), 650)];
        let usage = |tokens| json!({"input_tokens": tokens, "output_tokens": 3});
        let attempts =
            json!([{"faults": ["city: is required"], "usage": usage(600)}, {"mended": ["city"], "usage": usage(650)}]);
        assert_eq!(ask(path, &asked, &replies).told(), json!({"result": "corrected", "attempts": attempts}));

        let told =
            ask(path, &asked, &[reply(&[text(&"é".repeat(if asked["stream"] == true { 900 } else { 40_000 }))])])
                .told();
        let output = told["attempts"][2]["output"][0]["text"].as_str().unwrap();
        assert!(told["result"] == "unmet" && told["attempts"][1].get("output").is_none());
        assert!(output.len() == 1800 || (65_000..=64 << 10).contains(&output.len()), "{}", output.len());
    }
}

#[test]
fn a_rule_that_was_not_checked_is_reported() {
    let schema = json!({"type": "object", "properties": {"city": {"$ref": "https://example.com/city"}}});
    let played =
        ask(CHAT, &request(CHAT, json!({"tools": [tool(CHAT, "weather", schema)]})), &[reply(&[weather_call()])]);
    assert!(played.told()["result"] == "unchecked" && played.line().contains("promise=unchecked"));
}

#[test]
fn long_words_that_have_streamed_are_not_kept_and_may_still_end_in_markup() {
    let words = "Quay. ".repeat(5000) + "\n";
    let first = reply(&[text(&format!("{words}<function=weather>\n</function>"))]);
    let played = ask(CHAT, &request(CHAT, json!({"stream": true})), &[first, reply(&[weather_call()])]);
    assert_eq!((played.gathered().text, played.gathered().calls), (words, the_call()));
    assert!(played.sent[1].body.len() < 20_000 && played.sent[1].text().contains("[…]"));
}

#[test]
fn no_choice_goes_upstream_without_tools() {
    let format = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": city_schema()}});
    let sent = sent(CHAT, json!({"tools": null, "parallel_tool_calls": false, "response_format": format}));
    assert_eq!(sent.get("tool_choice"), None);
}
