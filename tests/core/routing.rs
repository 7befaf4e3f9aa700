//! Several upstreams: which one a request is fitted to, and what Envoy is told.

use crate::{
    completions::completion,
    proxy::{Message, Played, Proxy},
    samples::*,
    steps::prose,
};
use serde_json::{Value, json};
use toolgate::config::Config;

fn company(more: Value) -> Proxy {
    let upstreams = json!({
        "aws": {"models": ["global.*", "claude-haiku-*"], "model_ids": {"Claude-Haiku-5-5": "global.anthropic.claude-haiku-5-5"}},
        "google": {"models": ["claude-haiku-4-5", "*-opus-*-5"], "vertex": {"project": "p", "location": "eu"}},
        "local": {"api": "chat", "base_path": "/api", "enforces": true, "models": "Qwen*", "reask": {"authority": "vllm"}},
    });
    Proxy::with(merged(
        json!({"upstreams": upstreams, "aliases": {"fast": "qwen3", "cheap": "claude-haiku-5-5"}}),
        more,
    ))
}

fn ask_for(proxy: &Proxy, path: &str, model: &str) -> Played {
    proxy.ask(path, &request(path, json!({"model": model})), &[reply(&[weather_call()])])
}

#[test]
fn a_model_goes_to_the_upstream_with_the_closest_pattern() {
    let vertex = |model| format!("/v1/projects/p/locations/eu/publishers/anthropic/models/{model}:rawPredict");
    for (model, upstream, id, path) in [
        (MODEL, "default", Some(MODEL), None),
        ("my-qwen", "default", Some("my-qwen"), None),
        ("FAST", "local", Some("qwen3"), Some("/api/chat/completions".into())),
        (" qWEN3", "local", Some(" qWEN3"), Some("/api/chat/completions".into())),
        ("cheap", "aws", Some("global.anthropic.claude-haiku-5-5"), Some(MESSAGES.into())),
        ("claude-haiku-5-5", "aws", Some("global.anthropic.claude-haiku-5-5"), Some(MESSAGES.into())),
        ("claude-haiku-4-5", "google", None, Some(vertex("claude-haiku-4-5"))),
        ("claude-opus-5-5", "google", None, Some(vertex("claude-opus-5-5"))),
        ("claude-opus-5", "default", Some("claude-opus-5"), None),
    ] {
        for client in [MESSAGES, CHAT, RESPONSES] {
            let played = ask_for(&company(json!({})), client, model);
            let went = (played.routed_by.as_deref(), played.state("path"));
            assert_eq!(went, (Some(upstream), path.as_deref()), "{model}");
            assert_eq!(played.first()["model"].as_str(), id);
        }
    }
}

#[test]
fn a_model_that_none_or_two_claim_goes_nowhere() {
    let closed = company(json!({"upstream": {"models": ["claude-sonnet-*", "*-3-8"]}}));
    for (model, status) in [("qwn3", 404), ("", 404), ("global.x-opus-4-5x", 200), ("qwen-3-8", 400)] {
        let played = ask_for(&closed, CHAT, model);
        assert_eq!((played.status(), played.sent.len()), (status, usize::from(status == 200)), "{model}");
    }
    assert_eq!(ask_for(&closed, CHAT, "qwn3").reply.json()["error"]["code"], "model_not_found");
    assert_eq!(ask_for(&company(json!({})), MESSAGES, " ").status(), 404);
}

#[test]
fn what_only_the_default_upstream_takes_is_refused_for_others_models() {
    let proxy = company(json!({}));
    for (model, is_refused) in [(MODEL, false), ("fast", true)] {
        let entries = [MODEL, model].map(|model| json!({"params": request(MESSAGES, json!({"model": model}))}));
        let batch = proxy.ask("/v1/messages/batches", &json!({"requests": entries}), &[reply(&[])]);
        let path = format!("/v1/projects/p/locations/eu/publishers/anthropic/models/{model}:rawPredict");
        let vertex = proxy.ask(&path, &request(MESSAGES, json!({"model": null})), &[reply(&[])]);
        assert_eq!((batch.sent.is_empty(), vertex.sent.is_empty()), (is_refused, is_refused));
    }
}

#[test]
fn each_upstream_has_its_own_settings() {
    let proxy = company(json!({"upstream": {"api": "chat"}}));
    let choice_sent = |model: &str| {
        let asked = request(CHAT, json!({"model": model, "tool_choice": "required"}));
        proxy.ask(CHAT, &asked, &[completion(&reply(&[weather_call()]))]).first()["tool_choice"].clone()
    };
    assert_eq!([choice_sent("qwen3"), choice_sent("llama")], ["required", "auto"]);
}

#[test]
fn a_reask_goes_where_its_first_attempt_went_without_the_default_upstreams_key() {
    let asked = request(MESSAGES, json!({"model": "fast", "tool_choice": {"type": "any"}})).to_string();
    let asked = Message::post("/team/v1/messages?key=secret", asked).with("x-toolgate-upstream", "aws");
    let answers = [prose(), reply(&[weather_call()])].map(|reply| whole(&completion(&reply)));
    let direct =
        company(json!({"reask": {"authority": "cloud", "headers": "x-api-key"}})).play(asked.clone(), &answers);
    let headers = [":path", ":authority", "x-api-key", "x-toolgate-upstream"].map(|name| direct.sent[1].header(name));
    assert_eq!(headers, [Some("/api/chat/completions"), Some("vllm"), None, None]);

    let through = company(json!({"reask": {"cluster": "reask"}})).play(asked, &answers);
    let named: Vec<_> = through.sent.iter().map(|sent| sent.header("x-toolgate-upstream")).collect();
    assert_eq!(named, [None, Some("local")]);
}

#[test]
fn embeddings_are_routed_by_their_model_too() {
    for path in ["/embeddings", "/team/v1/embeddings"] {
        let played = company(json!({})).ask(path, &json!({"model": "fast", "input": [1, 2]}), &[json!({})]);
        assert_eq!((played.routed_by.as_deref(), played.state("path")), (Some("local"), Some("/api/embeddings")));
        assert_eq!(played.first(), json!({"model": "qwen3", "input": [1, 2]}));
    }
}

#[test]
fn a_page_of_the_model_list_keeps_its_last_id() {
    let page = json!({"data": [{"type": "model", "id": "a"}], "has_more": true, "last_id": "a"});
    let asked = Message::new(&[(":method", "GET"), (":path", "/v1/models?limit=1"), ("anthropic-version", "1")], "");
    let listed = company(json!({})).play(asked, &[whole(&page)]).reply.json();
    assert_eq!(listed, merged(page, json!({"first_id": "a"})));
}

#[test]
fn a_mistake_in_the_upstreams_is_named() {
    for (upstreams, named) in [
        (json!({"a": {"api": "chat"}}), "upstreams.a: expected `models`"),
        (json!({"a": null}), "upstreams.a: expected an object"),
        (json!({"a": {"models": "x*"}, "b": {"models": "X*"}}), "upstreams.b: the upstream `a` claims `x*` too"),
        (json!({"default": {"models": "x"}}), "another upstream has this name"),
        (json!({"a b": {"models": "x"}}), "an upstream's name"),
        (json!({"-": {"models": "x"}}), "an upstream's name"),
        (json!({"a": {"models": "x", "base_path": "/api"}}), "upstreams.a.base_path: this needs `api: chat`"),
    ] {
        let problem = Config::parse(json!({"upstreams": upstreams}).to_string().as_bytes()).err().unwrap();
        assert!(problem.contains(named), "{problem}");
    }
}
