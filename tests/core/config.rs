//! Settings as people write them, and as Envoy hands them over.

use crate::{proxy::Proxy, samples::*};
use serde_json::json;
use toolgate::config::Config;

#[test]
fn none_at_all_is_valid() {
    for settings in ["", " \r\n", "null", "{}", "\u{feff}{\"hosts\": null, \"forcing\": {\"attempts\": null}}"] {
        assert!(Config::parse(settings.as_bytes()).is_ok(), "{settings}");
    }
}

#[test]
fn numbers_may_be_floats_or_strings_and_words_any_case() {
    let proxy = Proxy::with(
        json!({"Forcing": {"attempts": 2.0, "rewrite": "Always"}, "default_max_tokens": "77", "max_buffered_bytes": "4294967296"}),
    );
    let played = proxy.ask(
        CHAT,
        &request(CHAT, json!({"tool_choice": "required", "max_tokens": null})),
        &[reply(&[text("No.")])],
    );
    assert_eq!((played.sent.len(), &played.first()["max_tokens"]), (2, &json!(77)));
}

#[test]
fn a_mistake_is_named() {
    for (settings, named) in [
        (
            r#"{"forcing": {"atempts": 2}}"#,
            "forcing.atempts: no such setting. Valid ones: rewrite, attempts, instruction, correction.",
        ),
        (r#"{"host": null}"#, "host: no such setting. Valid ones: hosts, "),
        (r#"{"forcing": {"attempts": 4}}"#, "forcing.attempts: expected a whole number from 1 to 3."),
        (r#"{"forcing": {"attempts": 1.5}}"#, "forcing.attempts"),
        (
            r#"{"forcing": {"rewrite": "never"}}"#,
            "forcing.rewrite: \"never\" is not supported. Valid values: always, when_unsupported.",
        ),
        (r#"{"forcing": {"instruction": "Call it."}}"#, "forcing.instruction: expected text that holds {tools}"),
        (r#"{"hosts": ["https://api.anthropic.com"]}"#, "hosts[0]: expected a host name"),
        (r#"{"hosts": []}"#, "hosts:"),
        (r#"{"hosts": "a", "Hosts": "b"}"#, "hosts: this is set twice."),
        (r#"{"reask": {"timeout_seconds": 300}}"#, "reask.timeout_seconds"),
        (r#"{"aliases": {"gpt-4o": 5}}"#, "aliases.gpt-4o: expected a string."),
        (r#"{"models": {"m": {"like": "claude-sonet-5"}}}"#, "models.m.like"),
        (r#"{"models": {"m": {"like": "kimi-k9"}}}"#, "models.m.like"),
        (r#"{"models": {"m": {"efforts": ["hi"]}}}"#, "models.m.efforts[0]"),
        ("hosts: [a]", "The configuration is not valid JSON"),
    ] {
        let problem = Config::parse(settings.as_bytes()).err().unwrap();
        assert!(problem.starts_with(named), "{problem}");
    }
}

#[test]
fn a_model_row_needs_no_rebuild() {
    let proxy = Proxy::with(json!({"models": {
        "house-2.1": {"like": "claude-sonnet-4-6", "max_output_tokens": 900},
        "claude-sonnet-5-5": {"sampling": true, "thinking": "on_request"},
    }}));
    let asked = |model| request(CHAT, json!({"model": model, "temperature": 0.5}));
    let house = proxy.ask(CHAT, &asked("vendor/house-2.1-20270101"), &[reply(&[])]);
    assert!(house.first()["max_tokens"] == 900 && house.line().contains("model=house-2-1 "));
    assert_eq!(proxy.ask(CHAT, &asked(MODEL), &[reply(&[])]).first()["temperature"], 0.5);
}
