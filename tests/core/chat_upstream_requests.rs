//! What a Chat upstream receives: at first, and in a re-ask.

use crate::{
    completions::*,
    every_call::unforced,
    gather::items,
    json_output::wanting,
    proxy::{Message, Played},
    samples::*,
    steps::{prose, the_call},
};
use serde_json::{Value, json};

fn with(settings: Value, path: &str, asked: &Value) -> Played {
    chat_proxy(settings).play(Message::post(path, asked.to_string()), &[whole(&completion(&prose()))])
}

fn written_call() -> Value {
    reply(&[text(r#"{"name": "weather", "arguments": {"city": "Tromsø"}}"#)])
}

#[test]
fn the_path_takes_the_base_and_the_key_becomes_a_bearer_token() {
    let asked = Message::post("/team/v1/messages?beta=true", request(MESSAGES, json!({})).to_string());
    let asked = asked.with("x-api-key", "k").with("anthropic-version", "2023-06-01").with("x-toolgate-attempts", "2");
    let invalid = [whole(&completion(&reply(&[call("weather", json!({}))])))];
    let named = json!({"upstream": {"base_path": "v1beta/openai/"}, "reask": {"headers": ["x-api-key"]}});
    for sent in chat_proxy(named).play(asked.clone(), &invalid).sent {
        let headers = [":path", "authorization", "x-api-key", "anthropic-version", "x-toolgate-attempts"]
            .map(|name| sent.header(name));
        assert_eq!(headers, [Some("/team/v1beta/openai/chat/completions"), Some("Bearer k"), None, None, None]);
    }
    assert_eq!(
        chat_proxy(json!({})).play(asked, &invalid).sent[1].header("authorization"),
        Some("Bearer withheld-by-toolgate")
    );
}

#[test]
fn with_nothing_to_check_a_chat_clients_bodies_pass() {
    let body =
        "{\"model\" : \"m\", \"n\": 2, \"stream\": true, \"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}\n";
    let answer = chunk_stream(&chunks(&events(&prose())));
    let played = chat_proxy(json!({})).play(Message::post(CHAT, body), std::slice::from_ref(&answer));
    assert_eq!((played.sent[0].text(), &played.reply.body), (body, &answer.body));
    assert!(played.line().contains("outcome=ok") && played.line().contains("input=20 output=7"), "{}", played.line());
}

#[test]
fn a_chat_clients_request_is_edited_in_place() {
    let earlier = json!({"role": "assistant", "content": "So.", "reasoning_details": [{"type": "x"}]});
    let messages = json!([{"role": "developer", "content": "Be brief."}, user("Hi"), earlier, user("On.")]);
    let asked = request(
        CHAT,
        json!({"tool_choice": "required", "seed": 7, "temperature": 1.4, "messages": messages, "stream": true}),
    );
    let mut sent = ask_chat(CHAT, &asked, &[reply(&[weather_call()])]).first();
    assert!(sent["messages"][0]["content"].as_str().unwrap().starts_with("Be brief.\n\nA tool call is required"));
    sent["messages"][0]["content"] = "Be brief.".into();
    assert_eq!(sent, merged(asked.clone(), json!({"tool_choice": "auto", "stream_options": {"include_usage": true}})));
    assert!(with(json!({}), CHAT, &merged(asked, json!({"n": 2}))).refusal().starts_with("n: "));
}

#[test]
fn a_messages_history_arrives_whole() {
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}});
    let notes =
        json!({"type": "document", "title": "T", "source": {"type": "text", "media_type": "text/plain", "data": "D"}});
    let result =
        json!({"type": "tool_result", "tool_use_id": "toolu_weather", "is_error": true, "content": [text("R"), image]});
    let messages = json!([
        {"role": "user", "content": [notes, text("Q")]},
        {"role": "assistant", "content": [thinking("Hm"), text("A"), call("weather", json!({"input": 1}))]},
        {"role": "user", "content": [result, text("So?")]},
    ]);
    let more = json!({"model": "m", "system": [text("S1"), text("S2")], "messages": messages, "top_k": 5, "stop_sequences": ["\n"]});
    let played = with(json!({}), MESSAGES, &request(MESSAGES, more));
    let sent = played.first();
    let roles: Vec<_> = items(&sent["messages"]).iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
    assert_eq!([0, 1, 2].map(|at| &sent["messages"][at]["content"]), ["S1\n\nS2", "T\n\nD\n\nQ", "A"]);
    assert_eq!(sent["messages"][2]["tool_calls"][0]["function"]["arguments"], r#"{"input":1}"#);
    assert!(sent["messages"][3]["content"].as_str().unwrap().starts_with("[The call failed]\n\nR"));
    assert_eq!(sent["messages"][4]["content"][1]["image_url"]["url"], "data:image/png;base64,AA==");
    assert_eq!(
        (&sent["stop"], played.dropped(), sent["messages"][2].get("reasoning_content")),
        (&json!(["\n"]), vec!["top_k"], None)
    );
}

#[test]
fn a_responses_request_meets_none_of_anthropics_limits() {
    let asked = request(RESPONSES, json!({"model": "m", "temperature": 1.5, "top_p": 0.5, "max_output_tokens": null}));
    let played = with(json!({}), RESPONSES, &asked);
    let sent = played.first();
    assert_eq!((&sent["temperature"], &sent["top_p"], sent.get("max_tokens")), (&json!(1.5), &json!(0.5), None));
    assert_eq!(played.dropped(), [""; 0]);
}

#[test]
fn openais_reasoning_models_get_their_own_limit_and_an_effort() {
    let asked =
        |model| request(MESSAGES, json!({"model": model, "temperature": 0, "output_config": {"effort": "max"}}));
    for model in ["gpt-5-mini", "openai/gpt-5.2", "o3"] {
        let sent = with(json!({}), MESSAGES, &asked(model)).first();
        assert!(sent["max_completion_tokens"].is_u64() && sent["reasoning_effort"] == "high", "{sent}");
        assert!(sent.get("max_tokens").or(sent.get("temperature")).is_none());
    }
    for model in ["gpt-4o", "gpt-oss-20b", "qwen2.5:7b"] {
        let sent = with(json!({}), MESSAGES, &asked(model)).first();
        assert!(sent["max_tokens"].is_u64() && sent.get("reasoning_effort").is_none(), "{sent}");
    }
}

#[test]
fn what_the_upstream_lacks_is_refused_by_name() {
    let by_url = json!([{"role": "user", "content": [{"type": "document", "source": {"type": "url", "url": "https://example.com"}}]}]);
    for (path, asked, named) in [
        ("/v1/messages/count_tokens", request(MESSAGES, json!({})), "token counts"),
        ("/v1/responses/input_tokens", request(RESPONSES, json!({})), "token counts"),
        ("/v1/messages/batches", json!({"requests": []}), "batches"),
        (
            MESSAGES,
            request(MESSAGES, json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]})),
            "web_search",
        ),
        (MESSAGES, request(MESSAGES, json!({"messages": by_url})), "messages[0].content[0].source"),
        (RESPONSES, request(RESPONSES, json!({"tools": [{"type": "web_search"}]})), "web_search"),
    ] {
        let played = with(json!({}), path, &asked);
        assert!(played.sent.is_empty() && played.error_message().contains(named), "{}", played.reply.text());
    }
}

#[test]
fn the_steps_are_a_grammar_and_then_a_grammar_with_a_prompt() {
    for (path, asked) in forced_everywhere() {
        let played =
            ask_chat(path, &asked, &[prose(), stopped("max_tokens", &[text(r#"{"name": "wea"#)]), written_call()]);
        assert_eq!((played.gathered().calls, &*played.gathered().text), (the_call(), ""));
        let [first, second, third] = [0, 1, 2].map(|attempt| played.sent[attempt].json());
        let closed = merged(city_schema(), json!({"additionalProperties": false}));
        let call = json!({"name": {"enum": ["weather"]}, "arguments": closed});
        assert_eq!(second["response_format"]["json_schema"]["schema"]["properties"], call);
        assert_eq!(
            (&second["messages"], &second["tool_choice"], second.get("stream")),
            (&first["messages"], &json!("none"), None)
        );
        assert_eq!((&third["response_format"], items(&third["messages"]).len()), (&second["response_format"], 2));
        assert!(third["messages"][1]["content"].as_str().unwrap().contains("city (string)"));
    }
}

#[test]
fn a_grammar_holds_what_servers_enforce_and_forbids_no_valid_value() {
    let node = json!({"type": "OBJECT", "properties": {"next": {"$ref": "#/$defs/node"}}, "patternProperties": {"^x": {}}, "additionalProperties": false});
    let properties = json!({
        "pattern": {"type": "string", "pattern": "^\\d$", "format": "date-time", "maxLength": 9000, "nullable": true},
        "n": {"type": "integer", "minimum": 1, "description": "N"},
        "either": {"oneOf": [{"$ref": "#/$defs/node"}, {"$ref": "https://example.com/a"}]},
    });
    let tools =
        [tool(CHAT, "a", json!({"properties": properties, "$defs": {"node": node}})), tool(CHAT, "b", Value::Null)];
    let played = ask_chat(CHAT, &request(CHAT, json!({"tools": tools, "tool_choice": "required"})), &[prose()]);
    let schema = played.sent[1].json()["response_format"]["json_schema"]["schema"].take();
    let moved = json!({"$ref": "#/$defs/tool0/$defs/node"});
    let expected = json!({"additionalProperties": false, "properties": {
        "pattern": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "n": {"type": "integer", "minimum": 1}, "either": {"anyOf": [moved, {}]},
    }, "$defs": {"node": {"type": "object", "properties": {"next": moved}, "additionalProperties": true}}});
    assert_eq!((&schema["$defs"]["tool0"], items(&schema["anyOf"]).len()), (&expected, 2));
}

#[test]
fn words_take_the_grammars_place_where_it_would_not_help_or_is_refused() {
    let schema =
        json!({"type": "object", "properties": {"city": {"type": "string", "pattern": "^T"}}, "required": ["city"]});
    let weather = json!({"type": "function", "function": {"name": "weather", "parameters": schema, "strict": true}});
    let asked = request(CHAT, json!({"tools": [weather], "tool_choice": "required"}));
    let other = merged(call("weather", json!({"city": "Trier"})), json!({"id": "other"}));
    for (first, has_grammar) in [
        (vec![call("weather", json!({}))], true),
        (vec![call("weather", json!({"city": "Oslo"}))], false),
        (vec![other, call("weather", json!({}))], false),
    ] {
        let second = ask_chat(CHAT, &asked, &[reply(&first), reply(&[weather_call()])]).sent[1].json();
        let quotes = items(&second["messages"]).iter().any(|message| message["role"] == "tool");
        assert_eq!((second.get("response_format").is_some(), quotes), (has_grammar, !has_grammar), "{second}");
    }
    let [no, yes] = [prose(), reply(&[weather_call()])].map(|reply| whole(&completion(&reply)));
    let played = play_chat(CHAT, &asked, &[no, error(500, "server_error", "Failed to build the grammar."), yes]);
    assert!(played.sent[2].text().contains("Probably mild.") && played.sent[2].json().get("response_format").is_none());
    assert_eq!(played.gathered().calls, the_call());
}

#[test]
fn an_answer_goes_as_a_format_without_patterns_or_else_in_the_prompt() {
    let schema = json!({"type": "object", "properties": {"city": {"type": "string", "pattern": "^\\w+$"}}});
    let oslo = whole(&completion(&reply(&[text(r#"{"city": "Oslo"}"#)])));
    for (path, asked) in wanting(Some(schema), json!({"tools": null, "model": "m"})) {
        let refusal = error(400, "invalid_request_error", "This response_format type is unavailable now");
        let played = play_chat(path, &asked, &[refusal, oslo.clone()]);
        let city = &played.first()["response_format"]["json_schema"]["schema"]["properties"]["city"];
        assert_eq!(city, &json!({"type": "string", "description": " (pattern: ^\\w+$)"}));
        assert!(
            played.sent[1].json().get("response_format").is_none() && played.sent[1].text().contains("JSON Schema")
        );
        assert_eq!(played.gathered().text, r#"{"city": "Oslo"}"#);
        assert!(
            with(json!({"upstream": {"structured_outputs": false}}), path, &asked)
                .first()
                .get("response_format")
                .is_none()
        );
    }
}

#[test]
fn an_upstream_that_enforces_gets_the_choice_and_is_still_checked() {
    let enforces = json!({"upstream": {"enforces": true}});
    for (path, asked) in forced_everywhere() {
        let asked = merged(asked, json!({"model": "house-model"}));
        let played = with(enforces.clone(), path, &asked);
        assert_eq!((&played.first()["tool_choice"], played.sent.len()), (&named_choice(CHAT, "weather"), 3));
        let on_messages = crate::proxy::Proxy::with(enforces.clone()).ask(path, &asked, &[prose()]);
        assert_eq!(
            (&on_messages.first()["tool_choice"], on_messages.sent.len()),
            (&named_choice(MESSAGES, "weather"), 3)
        );
    }
}

#[test]
fn a_valid_unforced_call_goes_with_no_instruction() {
    for (path, asked) in unforced(json!({})) {
        let played = ask_chat(path, &asked, &[reply(&[thinking("Hm"), text("So"), weather_call()])]);
        let got = played.gathered();
        assert_eq!((got.calls, &*got.reasoning, &*got.text, played.told()), (the_call(), "Hm", "So", Value::Null));
        assert_eq!((items(&played.first()["messages"]).len(), played.sent.len()), (1, 1));
    }
}

#[test]
fn a_call_that_gemini_did_not_sign_goes_back_marked_so() {
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "weather", "arguments": "{}"}});
    let said = json!({"role": "assistant", "tool_calls": [call("a"), call("b")]});
    let calls_sent = |model| {
        let asked = request(CHAT, json!({"model": model, "messages": [user("Hi"), said]}));
        with(json!({}), CHAT, &asked).first()["messages"][1]["tool_calls"].take()
    };
    let mark = json!({"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}});
    assert_eq!(calls_sent("gemini-3.1-pro-preview"), json!([merged(call("a"), mark), call("b")]));
    assert_eq!(calls_sent("gpt-5"), said["tool_calls"]);
}

#[test]
fn what_a_server_refuses_is_left_out() {
    let asked = request(MESSAGES, json!({"model": "gpt-5.5", "stream": true, "output_config": {"effort": "high"}}));
    let played = with(json!({"upstream": {"stream_options": false}}), MESSAGES, &asked);
    assert_eq!((played.first().get("stream_options"), played.first().get("reasoning_effort")), (None, None));
    assert!(played.dropped().contains(&"effort"));
    let older = with(json!({}), MESSAGES, &merged(asked, json!({"model": "gpt-5.2"}))).first();
    assert_eq!((&older["stream_options"]["include_usage"], &older["reasoning_effort"]), (&json!(true), &json!("high")));
}
