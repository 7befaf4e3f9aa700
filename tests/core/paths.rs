//! Which paths are served, and where they lead: stray base URLs, single models, token counts and Vertex.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};
use toolgate::config::Config;

const VERTEX: &str = "/v1/projects/123456789012/locations/eu/publishers/anthropic/models";

fn vertex() -> Proxy {
    Proxy::with(
        json!({"upstream": {"vertex": {"project": 123456789012_u64, "location": "eu"}}, "aliases": {"house": "claude-haiku-4-5@20251001"}}),
    )
}

fn get(path: &str) -> Message {
    Message::post(path, "").with(":method", "GET")
}

#[test]
fn a_base_url_may_lack_its_version_or_have_a_stray_slash() {
    for (path, upstream) in [
        ("/chat/completions", "/v1/messages"),
        ("/team/v1/chat/completions/?a=1", "/team/v1/messages?a=1"),
        ("/v1//chat/completions", "/v1/messages"),
        ("/v1beta/openai/chat/completions", "/v1beta/openai/chat/completions"),
    ] {
        let played = ask(path, &request(CHAT, json!({})), &[prose()]);
        assert_eq!(played.sent[0].header(":path"), Some(upstream));
    }
    assert_eq!(ask("/responses", &request(RESPONSES, json!({})), &[prose()]).gathered().finish, "completed");
}

#[test]
fn under_a_prefix_the_version_may_be_lacking_only_on_a_host_that_was_named() {
    let asked = Message::new(&[(":method", "POST"), (":path", "/team/chat/completions"), (":authority", "llm")], "");
    assert!(Proxy::default().begin(&asked).is_none());
    assert!(Proxy::with(json!({"hosts": ["llm"]})).begin(&asked).is_some());
}

#[test]
fn one_model_is_looked_up_by_its_alias() {
    let model = json!({"type": "model", "id": MODEL, "created_at": "2027-01-01T00:00:00Z"});
    let played = Proxy::with(json!({"aliases": {"a/b": MODEL}})).play(get("/models/a%2Fb"), &[whole(&model)]);
    assert_eq!(played.sent[0].header(":path"), Some("/v1/models/claude-sonnet-5-5"));
    assert_eq!(played.sent[0].header("anthropic-version"), Some("2023-06-01"));
    assert_eq!(
        played.reply.json(),
        json!({"id": MODEL, "object": "model", "created": 1_798_761_600, "owned_by": "anthropic"})
    );
    assert!(Proxy::default().begin(&get("/v1/models/x").with("anthropic-version", "2023-06-01")).is_none());
}

#[test]
fn input_tokens_are_counted_by_the_upstream() {
    let asked = request(RESPONSES, json!({"tool_choice": "required", "user": "u"}));
    let played = ask("/v1/responses/input_tokens", &asked, &[json!({"input_tokens": 9})]);
    assert_eq!(played.sent[0].header(":path"), Some("/v1/messages/count_tokens"));
    let fields: Vec<_> = played.first().as_object().unwrap().keys().cloned().collect();
    assert_eq!(fields, ["messages", "model", "system", "tool_choice", "tools"]);
    assert_eq!(played.reply.json(), json!({"object": "response.input_tokens", "input_tokens": 9}));
}

#[test]
fn embeddings_pass_as_they_are_and_a_messages_upstreams_404_is_explained() {
    let asked = Message::post("/v1/embeddings", "not even JSON").with("accept-encoding", "gzip");
    let own = answer(404, "application/json", r#"{"error": {"message": "No such model.", "param": null}}"#);
    for elsewhere in [whole(&json!({"data": []})), answer(500, "text/plain", "Oops"), own] {
        let played = Proxy::default().play(asked.clone(), std::slice::from_ref(&elsewhere));
        assert_eq!((&played.sent[0].headers, &played.sent[0].body), (&asked.headers, &asked.body));
        assert_eq!(played.reply.body, elsewhere.body);
    }
    for missing in [error(404, "not_found_error", "Not found"), answer(404, "text/plain", "")] {
        assert_eq!(Proxy::default().play(asked.clone(), &[missing]).error()["code"], "unsupported_endpoint");
    }
}

#[test]
fn on_vertex_the_model_moves_into_the_path_of_every_attempt() {
    for (path, asked) in forced_everywhere() {
        let played =
            vertex().ask(path, &merged(asked.clone(), json!({"model": "house"})), &[prose(), reply(&[weather_call()])]);
        let method = if asked["stream"] == true { "streamRawPredict" } else { "rawPredict" };
        assert_eq!(played.states, [("path", format!("{VERTEX}/claude-haiku-4-5@20251001:{method}"))]);
        assert_eq!(played.sent[1].header(":path").unwrap(), format!("{VERTEX}/claude-haiku-4-5@20251001:rawPredict"));
        for sent in played.sent.iter().map(Message::json) {
            assert_eq!((sent.get("model"), &sent["anthropic_version"]), (None, &json!("vertex-2023-10-16")));
        }
        assert_eq!(played.gathered().calls, the_call());
    }
}

#[test]
fn on_vertex_a_models_name_cannot_leave_its_segment() {
    let asked = request(MESSAGES, json!({"model": "../x?y#z \r\n"}));
    let played = vertex()
        .play(Message::post(MESSAGES, asked.to_string()).with("anthropic-version", "2026-10-21"), &[whole(&prose())]);
    assert_eq!(played.states[0].1, format!("{VERTEX}/..%2Fx%3Fy%23z%20%0D%0A:rawPredict"));
    let expected: Value = merged(asked, json!({"anthropic_version": "2026-10-21"}));
    assert_eq!(merged(played.first(), json!({"model": expected["model"]})), expected);
    assert!(Config::parse(br#"{"upstream": {"vertex": {"project": "p"}}}"#).err().unwrap().contains("a location"));
}

#[test]
fn on_vertex_a_count_keeps_its_model_in_the_body() {
    for (path, dialect) in [("/v1/messages/count_tokens", MESSAGES), ("/v1/responses/input_tokens", RESPONSES)] {
        let played = vertex().ask(path, &request(dialect, json!({})), &[json!({"input_tokens": 9})]);
        assert_eq!(
            (&played.states[0].1, &played.first()["model"]),
            (&format!("{VERTEX}/count-tokens:rawPredict"), &json!(MODEL))
        );
    }
}

#[test]
fn a_client_of_the_vertex_sdk_is_forced_in_place() {
    let mut asked = forced(json!({"stream": true, "anthropic_version": "vertex-2023-10-16"}));
    asked.as_object_mut().unwrap().remove("model");
    for proxy in [Proxy::default(), vertex()] {
        let played =
            proxy.ask(&format!("{VERTEX}/{MODEL}:streamRawPredict"), &asked, &[prose(), reply(&[weather_call()])]);
        assert_eq!((played.gathered().calls, played.states.len()), (the_call(), 0));
        assert_eq!(played.sent[1].header(":path").unwrap(), format!("{VERTEX}/{MODEL}:rawPredict"));
        assert!(played.line().contains(MODEL));
        let counted = proxy.ask(&format!("{VERTEX}/count-tokens:rawPredict"), &forced(json!({})), &[json!({})]);
        assert_eq!(counted.first()["tool_choice"]["type"], "auto");
    }
}

#[test]
fn one_setting_turns_off_structured_outputs_for_the_whole_upstream() {
    let proxy = Proxy::with(json!({"upstream": {"structured_outputs": false}}));
    for model in [MODEL, "claude-next"] {
        let played = proxy.ask(MESSAGES, &forced(json!({"model": model})), &[prose()]);
        assert_eq!(played.sent[2].json().get("output_config"), None);
    }
}

#[test]
fn a_wildcard_host_may_have_a_port() {
    let proxy = Proxy::with(json!({"hosts": ["*.llm.test:8080"]}));
    let serves = |host| proxy.begin(&Message::post(CHAT, "{}").with(":authority", host)).is_some();
    assert_eq!((serves("a.llm.test:8080"), serves("a.llm.test:9090")), (true, false));
}

#[test]
fn on_vertex_every_attempt_of_an_openai_client_names_the_search_beta() {
    const SEARCH: &str = "web-search-2025-03-05";
    let betas = |proxy: Proxy, path, own: &str| {
        let asked = request(path, json!({"tool_choice": named_choice(path, "weather")}));
        let asked = Message::post(path, asked.to_string()).with("anthropic-beta", own);
        let played = proxy.play(asked, &[whole(&reply(&[text("No.")])), whole(&reply(&[weather_call()]))]);
        played.sent.iter().map(|sent| sent.header("anthropic-beta").unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(betas(vertex(), CHAT, ""), [SEARCH; 2]);
    assert_eq!(betas(vertex(), RESPONSES, &format!("{SEARCH}, own")), vec![format!("own,{SEARCH}"); 2]);
    assert_eq!(betas(vertex(), MESSAGES, "own"), ["own"; 2]);
    assert_eq!(betas(Proxy::default(), CHAT, "own"), ["own"; 2]);
}

#[test]
fn other_apis_paths_and_replies_are_not_touched() {
    let get = |path| Message::new(&[(":method", "GET"), (":path", path), (":authority", "a")], "");
    for request in
        [get("/api/cars/models"), get("/static/models/logo.glb"), Message::post("/api/surveys/7/responses", "{}")]
    {
        assert!(Proxy::default().begin(&request).is_none());
    }
    for (path, content_type, body) in [
        ("/api/v1/models", "application/json", r#"{"data": [{"id": "T", "wheels": 4}]}"#),
        ("/api/v1/models", "application/json", r#"{"data": []}"#),
        ("/api/v1/models/T", "application/json", r#"{"id": "T", "wheels": 4}"#),
        ("/v1/models/logo.glb", "model/gltf-binary", "glTF"),
    ] {
        let played = Proxy::default().play(get(path), &[answer(200, content_type, body)]);
        assert_eq!((played.reply.text(), played.reply.header("content-type")), (body, Some(content_type)));
    }
}
