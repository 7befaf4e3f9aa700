//! Parameters and tools, fitted to the model.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::{Value, json};

const OLDER: &str = "claude-sonnet-4-6";

#[test]
fn the_path_and_version_are_the_upstreams_and_the_key_passes() {
    let asked = Message::post("/team/v1/chat/completions?x=1", request(CHAT, json!({})).to_string());
    let asked = asked.with("accept-encoding", "gzip").with("content-length", "9").with("authorization", "Bearer k");
    let sent = &Proxy::default().play(asked, &[whole(&reply(&[]))]).sent[0];
    let names = [":path", "anthropic-version", "accept-encoding", "authorization", "content-length"];
    let expected = [Some("/team/v1/messages?x=1"), Some("2023-06-01"), Some("identity"), Some("Bearer k"), None];
    assert_eq!(names.map(|name| sent.header(name)), expected);
}

#[test]
fn the_token_limit_has_a_roomy_default_and_the_models_cap() {
    for (more, limit) in [
        (json!({"max_tokens": null}), 64_000),
        (json!({"max_tokens": null, "model": "house-model"}), 8192),
        (json!({"max_completion_tokens": 50.0}), 50),
        (json!({"max_tokens": 1_000_000}), 128_000),
        (json!({"max_tokens": 100_000, "model": "claude-haiku-4-5-20251001"}), 64_000),
    ] {
        assert_eq!(sent(CHAT, more)["max_tokens"], limit);
    }
}

#[test]
fn sampling_goes_only_where_the_model_takes_it() {
    for (more, kept, dropped) in [
        (json!({"model": OLDER, "temperature": 1.6, "top_p": 0.9}), json!([1, null]), vec!["top_p"]),
        (json!({"model": OLDER, "temperature": 1, "top_p": 0.5}), json!([null, 0.5]), vec!["temperature"]),
        (
            json!({"model": OLDER, "temperature": 0.2, "top_p": 0.97, "reasoning_effort": "low"}),
            json!([null, 0.97]),
            vec!["temperature"],
        ),
        (json!({"model": "house-model", "temperature": 0}), json!([0, null]), vec![]),
        (json!({"temperature": 0, "top_p": 1}), json!([null, null]), vec!["temperature", "top_p"]),
    ] {
        let played = send(CHAT, more);
        assert_eq!(
            (json!([played.first()["temperature"], played.first()["top_p"]]), played.dropped()),
            (kept, dropped)
        );
    }
}

#[test]
fn effort_is_fitted_to_the_model() {
    for (model, effort, expected) in [
        (MODEL, "xhigh", json!(["adaptive", "xhigh"])),
        (MODEL, "Minimal", json!(["adaptive", "low"])),
        (MODEL, "none", json!(["between_tools", null])),
        ("claude-haiku-5-5", "none", json!(["disabled", null])),
        ("claude-opus-5-6", "none", json!([null, "low"])),
        (OLDER, "xhigh", json!(["adaptive", "high"])),
        (OLDER, "none", json!([null, null])),
        ("claude-opus-4-5", "max", json!(["enabled", "high"])),
    ] {
        let sent = sent(CHAT, json!({"model": model, "reasoning_effort": effort}));
        assert_eq!(json!([sent["thinking"]["type"], sent["output_config"]["effort"]]), expected, "{model} {effort}");
    }
    assert_eq!(send(CHAT, json!({"model": "llama", "reasoning_effort": "high"})).dropped(), ["reasoning_effort"]);
}

#[test]
fn a_blank_stop_sequence_stays_out_of_the_request() {
    let played = send(CHAT, json!({"stop": ["\n", "END"]}));
    assert_eq!((&played.first()["stop_sequences"], played.dropped()), (&json!(["END"]), vec![]));
    assert_eq!(sent(CHAT, json!({"stop": "END"}))["stop_sequences"], json!(["END"]));
}

#[test]
fn the_user_is_hashed() {
    let id = |more| sent(CHAT, more)["metadata"]["user_id"].take();
    // SHA-256 of "abc".
    assert_eq!(id(json!({"user": "abc"})), "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0");
    assert_eq!(id(json!({"safety_identifier": "abc", "user": "a@example.com"})), id(json!({"user": "abc"})));
}

#[test]
fn soft_settings_are_dropped_and_named_but_defaults_are_not() {
    let more = json!({"seed": 7, "presence_penalty": 0, "n": 1, "logprobs": false, "store": false, "audio": null, "a\r\nb: é": 1});
    let played = send(CHAT, more);
    assert_eq!((played.dropped(), played.first()), (vec!["a__b___", "seed"], sent(CHAT, json!({}))));

    let many: serde_json::Map<_, _> = (0..1000).map(|n| (format!("{n}{}", "x".repeat(200)), json!(1))).collect();
    assert!(send(CHAT, many.into()).reply.header("x-toolgate-dropped").unwrap().len() < 2200);
}

#[test]
fn what_cannot_be_honoured_or_has_the_wrong_type_is_refused_by_name() {
    let refused = json!({
        "n": 2, "logprobs": true, "top_logprobs": 1, "audio": {}, "modalities": ["text", "audio"],
        "moderation": {}, "model": 4, "messages": [], "stream": "yes", "temperature": 3, "max_tokens": 0, "tools": {},
        "reasoning_effort": "huge", "tool_choice": "sometimes", "stop": 4, "response_format": "json",
    });
    for (field, value) in refused.as_object().unwrap() {
        let played = send(CHAT, json!({field: value}));
        assert!(played.refusal().starts_with(field));
        let error = played.reply.json()["error"].take();
        assert_eq!((&error["param"], &error["type"]), (&json!(field), &json!("invalid_request_error")));
    }
}

#[test]
fn a_choice_without_tools_is_left_out_unless_it_forces() {
    for choice in ["auto", "none"] {
        assert_eq!(
            sent(CHAT, json!({"tools": [], "tool_choice": choice, "parallel_tool_calls": false})).get("tool_choice"),
            None
        );
    }
    assert!(send(CHAT, json!({"tools": [], "tool_choice": "required"})).refusal().starts_with("tool_choice"));
    assert!(send(CHAT, json!({"tool_choice": named_choice(CHAT, "nope")})).refusal().contains("`nope`"));
}

#[test]
fn parallel_calls_can_be_turned_off() {
    let choice =
        |choice: Value| sent(CHAT, json!({"parallel_tool_calls": false, "tool_choice": choice}))["tool_choice"].take();
    assert_eq!(choice(Value::Null), json!({"type": "auto", "disable_parallel_tool_use": true}));
    assert_eq!(choice(json!("none")), json!({"type": "none"}));
}

#[test]
fn odd_long_and_repeated_names_are_mapped_there_and_back() {
    let long = "n".repeat(200);
    let names = ["met.forecast", "met/forecast", "天気", &long, "twin", "twin"];
    let history = json!([{"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "met/forecast"}}]}]);
    for stream in [false, true] {
        let asked = request(
            CHAT,
            json!({"stream": stream, "messages": history, "tools": names.map(|name| tool(CHAT, name, json!({})))}),
        );
        let sent = ask(CHAT, &asked, &[reply(&[])]).first();
        let upstream: Vec<_> =
            sent["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
        assert!(
            upstream
                .iter()
                .all(|name| name.len() <= 128 && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
        );
        assert_eq!(upstream.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
        assert_eq!(sent["messages"][0]["content"][0]["name"], upstream[1]);
        assert!(sent["tools"][2]["description"].as_str().unwrap().contains("天気"));

        let calls: Vec<_> = upstream.iter().map(|name| call(name, json!({}))).collect();
        assert_eq!(ask(CHAT, &asked, &[reply(&calls)]).gathered().calls, names.map(|name| (name.into(), json!({}))));
    }
}

#[test]
fn models_are_listed_in_openais_shape_with_the_aliases() {
    let asked = Message::new(&[(":method", "GET"), (":path", "/v1/models"), (":authority", "gateway")], "");
    let list =
        json!({"data": [{"type": "model", "id": MODEL, "created_at": "1970-01-02T01:00:00+01:00"}], "has_more": false});
    let played = Proxy::with(json!({"aliases": {"gpt-4o": MODEL}})).play(asked, &[whole(&list)]);
    let entry = |id| json!({"id": id, "object": "model", "created": 86400, "owned_by": "anthropic"});
    assert_eq!(played.reply.json(), json!({"object": "list", "data": [entry(MODEL), entry("gpt-4o")]}));
    assert_eq!(played.sent[0].header(":path"), Some("/v1/models?limit=1000"));
}
