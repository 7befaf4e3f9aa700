//! What a Messages client's request becomes.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::{Value, json};

fn any() -> Value {
    json!({"tool_choice": {"type": "any"}})
}

fn after_thinking(model: &str) -> Value {
    let result = json!({"type": "tool_result", "tool_use_id": "toolu_weather", "content": "4C"});
    json!({"model": model, "system": "Be brief.", "tool_choice": named_choice(MESSAGES, "Other"), "messages": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [thinking(""), weather_call()]},
        {"role": "user", "content": [result]}]})
}

#[test]
fn unforced_bodies_pass_byte_for_byte() {
    for choice in
        ["", r#""tool_choice": null,"#, r#""tool_choice": {"type": "auto"},"#, r#""tool_choice":{"type":"none"},"#]
    {
        let body = format!("{{\r\n {choice} \"model\" : \"{MODEL}\", \"x\": [1.0, \"\\ud83d\"] }}\n");
        let answer = stream(&events(&reply(&[thinking("hm"), text("Hello")])));
        let played = Proxy::default().play(Message::post(MESSAGES, &*body), std::slice::from_ref(&answer));
        assert_eq!(played.sent[0].text(), body);
        assert_eq!((&played.reply.body, &played.reply.headers), (&answer.body, &answer.headers));
        assert!(played.line().contains("input=20 output=7 cache_read=0 cache_write=0"));
    }
}

#[test]
fn other_paths_methods_and_hosts_are_untouched() {
    let proxy = Proxy::with(json!({"hosts": ["API.example.com", "*.llm.test", "gateway:8080"]}));
    let at = |host| Message::post("/team/v1/messages?beta=true", "{}").with(":authority", host);
    for host in ["api.example.com", "Api.Example.com.:80", "eu.llm.test", "gateway:8080"] {
        assert!(proxy.begin(&at(host)).is_some(), "{host}");
    }
    let served = at("api.example.com");
    let versioned = served.clone().with(":method", "GET").with(":path", "/v1/models").with("anthropic-version", "1");
    let others = [served.clone().with(":method", "GET"), served.with(":path", "/v1/files?x=/v1/messages"), versioned];
    for request in others.into_iter().chain(["example.com", "llm.test", "gateway"].map(at)) {
        assert!(proxy.begin(&request).is_none(), "{:?}", request.headers);
    }
}

#[test]
fn a_forced_choice_becomes_auto_and_an_instruction_after_the_clients_system() {
    let system = json!([{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]);
    let choice = json!({"type": "TOOL", "name": "Other", "disable_parallel_tool_use": true, "future": 1});
    let sent = sent(MESSAGES, json!({"system": system, "tool_choice": choice}));
    assert_eq!(sent["tool_choice"], json!({"type": "auto", "disable_parallel_tool_use": true, "future": 1}));
    assert_eq!(sent["system"][0], system[0]);
    assert!(sent["system"][1]["text"].as_str().unwrap().contains("`Other`"));
}

#[test]
fn tools_and_unknown_fields_keep_their_bytes() {
    let tools = r#"[ {"name":"a","input_schema":{"z":1e400,"a":123456789012345678901234567890}}, {"type":"computer_toolset"} ]"#;
    let body = format!(
        r#"{{"model":"m","future":{{"b":1.0,"a":"\u00e9"}},"tools":{tools},"tool\u005fchoice":{{"type":"tool","name":"hidden"}},
            "messages":[{{"role":"user","content":"Hi","extra":1}}]}}"#
    );
    let played = Proxy::default().play(Message::post(MESSAGES, body), &[whole(&reply(&[call("hidden", json!({}))]))]);
    for piece in [tools, r#"{"b":1.0,"a":"\u00e9"}"#, r#""extra":1"#, r#""tool_choice":{"type":"auto"}"#] {
        assert!(played.sent[0].text().contains(piece), "{piece}");
    }
    assert!(!played.sent[0].text().contains("u005f"));
}

#[test]
fn a_choice_that_cannot_be_met_is_refused() {
    for (more, named) in [
        (json!({"tool_choice": {"type": "tool", "name": "Weather"}}), "`Weather`"),
        (json!({"tool_choice": {"type": "any"}, "tools": []}), "tool_choice"),
        (json!({"tool_choice": {"type": "tool"}}), "tool_choice.name"),
        (json!({"tool_choice": "any"}), "tool_choice"),
        (json!({"tool_choice": {"type": "any"}, "max_tokens": 0}), "max_tokens"),
        (json!({"tool_choice": {"type": "any"}, "messages": [{"role": "user", "content": 4}]}), "messages[0].content"),
    ] {
        let played = send(MESSAGES, more);
        assert!(played.refusal().contains(named), "{}", played.refusal());
        assert_eq!(played.reply.json()["type"], "error");
    }
}

#[test]
fn tools_that_the_request_does_not_list_may_be_forced() {
    let added = json!([{"role": "user", "content": "Hi"}, {"role": "system", "content": [{"type": "tool_addition"}]}]);
    for more in [json!({"mcp_servers": [{"name": "m"}]}), json!({"messages": added})] {
        let sent = sent(MESSAGES, merged(more, json!({"tools": [], "tool_choice": named_choice(MESSAGES, "weather")})));
        assert_eq!(sent["tool_choice"]["type"], "auto");
    }
}

#[test]
fn the_instruction_never_changes_what_precedes_bound_thinking() {
    for (model, place) in [
        ("claude-opus-5-6", "system message"),
        ("claude-opus-9", "system message"),
        ("claude-opus-5-7", "system message"),
        ("us.anthropic.claude-opus-4-8-20260101-v1:0", "system message"),
        ("house-model", "user turn"),
        ("claude-sonnet-5", "system"),
        ("anthropic/Claude-Sonnet-4.6", "system"),
    ] {
        let asked = after_thinking(model);
        let sent = sent(MESSAGES, asked.clone());
        let places = [
            ("system", &sent["system"][1]),
            ("system message", &sent["messages"][3]["content"][0]),
            ("user turn", &sent["messages"][2]["content"][1]),
        ];
        let found: Vec<_> =
            places.iter().filter(|(_, block)| block.to_string().contains("`Other`")).map(|it| it.0).collect();
        assert_eq!(found, [place], "{model}");
        assert_eq!(sent["messages"][1], asked["messages"][1]);
        assert_eq!(sent["system"] == asked["system"], place != "system");
    }
}

#[test]
fn a_top_level_cache_mark_moves_only_when_the_instruction_would_take_it() {
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    for model in ["claude-opus-5-6", "house-model"] {
        let sent = sent(MESSAGES, merged(after_thinking(model), json!({"cache_control": mark})));
        assert_eq!((sent.get("cache_control"), &sent["messages"][2]["content"][0]["cache_control"]), (None, &mark));
        assert_eq!(sent.to_string().matches("cache_control").count(), 1);
    }
    let played =
        ask(MESSAGES, &request(MESSAGES, merged(any(), json!({"cache_control": mark}))), &[reply(&[text("No.")])]);
    assert_eq!(played.first()["cache_control"], mark);
    let reask = played.sent[1].json();
    assert_eq!((reask.get("cache_control"), &reask["messages"][0]["content"][0]["cache_control"]), (None, &mark));
}

#[test]
fn a_paused_server_tool_resumes_with_no_instruction_and_no_reask() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    let history = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": [search]}]);
    let asked = request(MESSAGES, merged(any(), json!({"messages": history})));
    let played = ask(MESSAGES, &asked, &[reply(&[text("Mild.")])]);
    assert_eq!(played.first(), merged(asked, json!({"tool_choice": {"type": "auto"}})));
    assert_eq!((played.sent.len(), &*played.gathered().text), (1, "Mild."));
}

#[test]
fn nothing_joins_the_results_while_a_server_call_is_open() {
    let mut asked = after_thinking("house-model");
    let running = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}});
    asked["messages"][1]["content"].as_array_mut().unwrap().insert(1, running);
    assert_eq!(sent(MESSAGES, asked.clone())["messages"], asked["messages"]);
}

#[test]
fn the_upstream_keeps_no_rewritten_history() {
    let sent = sent(MESSAGES, merged(any(), json!({"thread": {"type": "create"}, "resumption": {"enabled": true}})));
    assert_eq!((sent.get("thread"), sent.get("resumption")), (None, None));

    let thread = json!({"type": "continue", "previous_message_id": "msg_0"});
    let played = send(MESSAGES, merged(any(), json!({"thread": thread, "tools": null})));
    assert_eq!((played.status(), played.sent.len()), (404, 0));
    assert_eq!(played.reply.json()["error"]["details"]["error_code"], "thread_not_found");
}

#[test]
fn token_counts_and_batches_get_the_same_rewrite() {
    let (forced, free) = (request(MESSAGES, any()), request(MESSAGES, json!({})));
    let rewritten = sent(MESSAGES, any());
    let played = ask("/v1/messages/count_tokens", &forced, &[json!({"input_tokens": 9})]);
    assert_eq!((played.first(), played.reply.json()), (rewritten.clone(), json!({"input_tokens": 9})));

    let batch =
        |first: &Value| json!({"requests": [{"custom_id": "a", "params": first}, {"custom_id": "b", "params": free}]});
    let send = |first| ask("/v1/messages/batches", &batch(first), &[json!({"id": "msgbatch_1"})]);
    assert_eq!(send(&forced).first(), batch(&rewritten));
    assert_eq!(send(&free).sent[0].text(), batch(&free).to_string());
    let unmeetable = merged(forced.clone(), json!({"tools": []}));
    assert!(send(&unmeetable).refusal().starts_with("requests[0].params: tool_choice"));
}

#[test]
fn when_unsupported_leaves_it_to_models_that_force_natively() {
    let proxy = Proxy::with(json!({"forcing": {"rewrite": "when_unsupported"}}));
    let choice_sent =
        |path, more| proxy.ask(path, &request(path, more), &[reply(&[weather_call()])]).first()["tool_choice"].take();
    let older = merged(any(), json!({"model": "claude-sonnet-4-6"}));
    assert_eq!(choice_sent(MESSAGES, older.clone()), json!({"type": "any"}));
    assert_eq!(choice_sent(MESSAGES, any()), json!({"type": "auto"}));
    let manual = json!({"thinking": {"type": "enabled", "budget_tokens": 1024}});
    assert_eq!(choice_sent(MESSAGES, merged(older, manual)), json!({"type": "auto"}));
    let named = json!({"model": "claude-sonnet-4-6", "tool_choice": named_choice(CHAT, "weather")});
    assert_eq!(choice_sent(CHAT, named), json!({"type": "tool", "name": "weather"}));
}

#[test]
fn an_alias_applies_once_in_every_dialect() {
    let proxy = Proxy::with(json!({"aliases": {"GPT-4o": "claude-opus-5-6", "claude-opus-5-6": "never"}}));
    for (path, forced) in forced_everywhere() {
        for asked in [request(path, json!({})), forced] {
            let played = proxy.ask(path, &merged(asked, json!({"model": "gpt-4o"})), &[reply(&[text("No.")])]);
            assert!(played.sent.iter().all(|sent| sent.json()["model"] == "claude-opus-5-6"));
            assert!(played.line().contains("model=claude-opus-5-6 "));
        }
    }
}

#[test]
fn a_byte_order_mark_is_removed() {
    for path in [MESSAGES, CHAT, RESPONSES] {
        let body = format!("\u{feff}{}", request(path, json!({})));
        let played = Proxy::default().play(Message::post(path, body), &[whole(&reply(&[text("Hi")]))]);
        assert_eq!(played.first(), sent(path, json!({})));
    }
}

#[test]
fn a_role_is_read_whatever_its_case_and_spacing() {
    for (path, mut asked) in forced_everywhere() {
        let clean = ask(path, &asked, &[reply(&[weather_call()])]).first();
        asked[if path == RESPONSES { "input" } else { "messages" }][0]["role"] = json!(" User ");
        assert_eq!(ask(path, &asked, &[reply(&[weather_call()])]).first(), clean);
    }
}

#[test]
fn empty_content_that_a_cache_mark_passes_stays_as_sent() {
    let mut asked = merged(after_thinking("claude-opus-5-6"), json!({"cache_control": {"type": "ephemeral"}}));
    let setting = json!({"role": "system", "content": [], "output_config": {"effort": "low"}});
    asked["messages"].as_array_mut().unwrap().push(setting.clone());
    assert_eq!(sent(MESSAGES, asked)["messages"][3], setting);
}
