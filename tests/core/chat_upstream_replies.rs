//! What each client gets of a Chat upstream's reply.

use crate::{
    completions::*,
    every_call::unforced,
    gather::items,
    proxy::{Message, Played},
    samples::*,
    steps::prose,
};
use serde_json::{Value, json};

fn streamed(deltas: &[Value], finish_reason: Option<&str>) -> impl Iterator<Item = Played> {
    let chunks: Vec<_> =
        deltas.iter().map(|delta| chunk(delta.clone(), None)).chain([chunk(json!({}), finish_reason)]).collect();
    let streams = unforced(json!({})).filter(|(_, asked)| asked["stream"] == true);
    streams.map(move |(path, asked)| play_chat(path, &asked, &[chunk_stream(&chunks)]))
}

fn piece(index: Option<u64>, id: Option<&str>, name: Option<&str>, arguments: impl Into<Value>) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}}]})
}

#[test]
fn calls_are_told_apart_however_a_server_marks_them() {
    let (name, a, b) = (Some("weather"), r#"{"city":"A"}"#, r#"{"city":"B"}"#);
    let (start, zero, one) = (r#"{"city":"#, Some(0), Some(1));
    for deltas in [
        vec![piece(None, Some("1"), name, a), piece(None, Some("2"), name, b)],
        vec![piece(zero, Some("1"), name, a), piece(zero, Some("2"), name, b)],
        vec![piece(zero, None, name, a), piece(zero, None, name, b)],
        vec![piece(zero, Some("1"), name, a), piece(one, Some("1"), name, b)],
        vec![piece(None, None, name, json!({"city": "A"})), piece(None, Some(""), name, json!({"city": "B"}))],
        vec![piece(zero, Some("1"), name, start), piece(zero, Some("1"), name, r#""A"}"#), piece(one, None, name, b)],
        vec![piece(zero, Some("1"), name, start), piece(zero, Some("x"), None, r#""A"}"#), piece(one, None, name, b)],
        vec![
            piece(zero, Some("1"), name, "{}"),
            piece(zero, None, None, a),
            piece(one, None, name, b),
            piece(zero, None, None, " "),
        ],
        vec![piece(zero, Some("1"), Some("wea"), ""), piece(zero, None, Some("ther"), a), piece(one, None, name, b)],
        vec![
            piece(zero, Some("1"), name, start),
            piece(one, Some("2"), name, start),
            json!({"content": "\n"}),
            piece(one, None, None, r#""B"}"#),
            piece(zero, None, None, r#""A"}"#),
        ],
    ] {
        for played in streamed(&deltas, Some("stop")) {
            let got = played.gathered();
            let cities: Vec<_> =
                got.calls.iter().map(|(name, arguments)| format!("{name} {}", arguments["city"])).collect();
            assert_eq!((cities.join(" "), played.sent.len()), (r#"weather "A" weather "B""#.into(), 1), "{deltas:?}");
            assert!(["tool_use", "tool_calls", "completed"].contains(&&*got.finish) && got.text.is_empty());
        }
    }
}

#[test]
fn a_call_in_the_form_before_tools_is_checked_and_given_once() {
    let (arguments, blank) = (r#"{"city":"A"}"#, json!({"function_call": {"name": "", "arguments": ""}}));
    let older = |name: Option<&str>, arguments| json!({"function_call": {"name": name, "arguments": arguments}});
    for deltas in [
        vec![blank, older(Some("Weather"), r#"{"city":"#), older(None, r#""A"}"#)],
        vec![merged(older(Some("weather"), arguments), piece(Some(0), Some("1"), Some("weather"), arguments))],
    ] {
        for played in streamed(&deltas, Some("function_call")) {
            assert_eq!(played.gathered().calls, [("weather".into(), json!({"city": "A"}))]);
            assert!(!played.reply.text().contains(r#""function_call":"#));
        }
    }
}

#[test]
fn a_second_choice_is_never_dropped_unseen() {
    let choice = |reply: &Value| completion(reply)["choices"][0].take();
    let split = merged(completion(&prose()), json!({"choices": [choice(&prose()), choice(&reply(&[weather_call()]))]}));
    for (path, asked) in unforced(json!({})).filter(|(_, asked)| asked["stream"] != true) {
        assert!(play_chat(path, &asked, &[whole(&split)]).error_message().contains("several choices"));
    }
    for count in [json!(2), json!("2")] {
        assert!(
            play_chat(CHAT, &request(CHAT, json!({"n": count})), &[]).error_message().contains("checks one choice")
        );
    }
    let unchecked = request(CHAT, json!({"n": 2, "tools": null}));
    assert_eq!(play_chat(CHAT, &unchecked, &[whole(&split)]).reply.json(), split);
}

#[test]
fn a_stream_that_ends_early_or_for_no_known_reason_never_looks_finished() {
    for reason in [None, Some(""), Some("error"), Some("abort"), Some("insufficient_system_resource")] {
        for played in streamed(&[json!({"content": "Mild"})], reason) {
            assert!(played.error_message().contains("finish_reason") && played.line().contains("outcome=broken"));
        }
    }
    let late = [
        piece(Some(0), None, Some("weather"), r#"{"city":"A"}"#),
        piece(Some(1), None, Some("weather"), ""),
        piece(Some(0), None, None, "x"),
    ];
    assert!(streamed(&late, Some("stop")).all(|played| played.error_message().contains("goes on")));
}

#[test]
fn reasoning_comes_back_under_either_name_and_a_refusal_stays_one() {
    let parts =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"type": "text", "text": "So"}]);
    for delta in [
        json!({"reasoning": "Hm", "content": "So"}),
        json!({"reasoning": "Hm", "reasoning_content": "Hm", "content": "So"}),
        json!({"content": parts}),
    ] {
        for played in streamed(&[delta], Some("stop")) {
            assert!(
                played.gathered().text == "So" && played.reply.text().contains(r#":"Hm""#),
                "{}",
                played.reply.text()
            );
        }
    }
    for played in streamed(&[json!({"refusal": "No."})], Some("stop")) {
        assert!(played.sent.len() == 1 && !["end_turn", "completed"].contains(&&*played.gathered().finish));
        assert!(played.reply.text().contains("No."), "{}", played.reply.text());
    }
}

#[test]
fn a_chat_client_gets_every_member_that_the_upstream_gave() {
    let mut given =
        merged(completion(&reply(&[thinking("Hm"), text("So"), weather_call()])), json!({"provider": "north"}));
    given["usage"]["cost"] = 0.5.into();
    given["choices"][0]["logprobs"] = json!({"content": []});
    let message = &mut given["choices"][0]["message"];
    (message["refusal"], message["reasoning_details"]) = (Value::Null, json!([{"type": "reasoning.text"}]));
    message["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "c2ln"}});
    assert_eq!(play_chat(CHAT, &request(CHAT, json!({})), &[whole(&given)]).reply.json(), given);

    let mut call = piece(Some(0), Some("1"), Some("weather"), r#"{"city": 7}"#);
    call["tool_calls"][0]["extra_content"] = "signed".into();
    let mut chunks =
        [json!({"reasoning": "Hm"}), json!({"content": "So"}), call].map(|delta| chunk(delta, None)).to_vec();
    chunks[1]["choices"][0]["logprobs"] = "odds".into();
    chunks.push(merged(chunk(json!({}), Some("stop")), json!({"timings": "fast", "usage": {"prompt_tokens": 9}})));
    let played = play_chat(CHAT, &request(CHAT, json!({"stream": true})), &[chunk_stream(&chunks)]);
    for once in [r#""reasoning":"Hm""#, r#""logprobs":"odds""#, r#""extra_content":"signed""#, r#""timings":"fast""#] {
        assert_eq!(played.reply.text().matches(once).count(), 1, "{once} in {}", played.reply.text());
    }
    // The client did not ask for the usage, which toolgate needs all the same.
    assert!(!played.reply.text().contains("prompt_tokens") && played.line().contains("input=9"));
    assert_eq!(played.gathered().calls[0].1, json!({"city": "7"}));
}

/// The assistant's message as the upstream gets it in the turn after it gave `first`.
fn sent_back(path: &str, model: &str, first: &Value) -> Value {
    let mut asked = request(path, json!({"model": model}));
    let got = play_chat(path, &asked, &[whole(first)]).reply.json();
    if path == MESSAGES {
        let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_weather"}]});
        asked["messages"] = json!([user("Hi"), {"role": "assistant", "content": got["content"]}, result]);
    } else {
        let result = json!({"type": "function_call_output", "call_id": "toolu_weather", "output": "ok"});
        asked["input"].as_array_mut().unwrap().extend(items(&got["output"]).iter().cloned().chain([result]));
    }
    ask_chat(path, &asked, &[prose()]).first()["messages"][1].take()
}

#[test]
fn signatures_return_to_the_upstream_and_reasoning_does_where_it_is_needed() {
    let mut first = completion(&reply(&[thinking("Hm"), weather_call()]));
    let (details, signed) =
        (json!([{"type": "reasoning.encrypted", "data": "x"}]), json!({"google": {"thought_signature": "y"}}));
    first["choices"][0]["message"]["reasoning_details"] = details.clone();
    first["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signed.clone();
    for path in [MESSAGES, RESPONSES] {
        let back = sent_back(path, "gemini-3-pro", &first);
        assert_eq!((&back["reasoning_details"], &back["tool_calls"][0]["extra_content"]), (&details, &signed));
        assert_eq!(
            (back.get("reasoning_content"), &sent_back(path, "deepseek-v4", &first)["reasoning_content"]),
            (None, &json!("Hm"))
        );
    }
}

#[test]
fn the_pieces_of_a_reasoning_detail_return_as_one() {
    let piece =
        |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "text": text, "signature": signature});
    let mut first = completion(&reply(&[weather_call()]));
    first["choices"][0]["message"]["reasoning_details"] =
        json!([piece("H", None), piece("m \"", None), piece("", Some("s")), piece("So", Some("t"))]);
    assert_eq!(
        sent_back(MESSAGES, "anthropic/other", &first)["reasoning_details"],
        json!([piece("Hm \"", Some("s")), piece("So", Some("t"))])
    );
}

#[test]
fn a_stored_signature_of_version_1_opens() {
    let signature = "toolgate.chat1.eyJyZWFzb25pbmdfZGV0YWlscyI6WzFdLCJleHRyYV9jb250ZW50IjoyfQ";
    let said = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": signature}, weather_call()]});
    let back =
        ask_chat(MESSAGES, &request(MESSAGES, json!({"messages": [user("Hi"), said]})), &[prose()]).first()["messages"]
            [1]
        .take();
    assert_eq!((&back["reasoning_details"], &back["tool_calls"][0]["extra_content"]), (&json!([1]), &json!(2)));
}

#[test]
fn tokens_are_counted_in_each_apis_way() {
    let usage = json!({"prompt_tokens": 120, "prompt_tokens_details": {"cached_tokens": 100}, "completion_tokens": 7, "total_tokens": 150});
    let given = whole(&merged(completion(&prose()), json!({"usage": usage})));
    for (path, tokens) in [(MESSAGES, (20, 30)), (RESPONSES, (120, 30)), (CHAT, (120, 7))] {
        let played = play_chat(path, &request(path, json!({})), std::slice::from_ref(&given));
        assert!(
            played.gathered().tokens == tokens && played.line().contains("input=20 output=30 cache_read=100"),
            "{}",
            played.line()
        );
    }
}

#[test]
fn a_stream_that_reports_no_usage_is_charged_an_estimate() {
    let asked = request(CHAT, json!({"tools": null, "stream": true, "messages": [user(&"word ".repeat(800))]}));
    let played = play_chat(CHAT, &asked, &[chunk_stream(&[chunk(json!({"content": "Mild today."}), Some("stop"))])]);
    let report = played.report.unwrap();
    assert!(report.is_estimated && (1000..1100).contains(&report.tokens.input) && report.tokens.output > 0);
}

#[test]
fn each_error_reaches_each_client_in_its_own_shape() {
    let failing = |path, status, body: &Value| {
        play_chat(path, &request(path, json!({})), &[answer(status, "application/json", body.to_string())])
    };
    let limited =
        json!({"error": {"message": "Slow down.", "type": "requests", "code": "rate_limit_exceeded", "own": 1}});
    assert_eq!(failing(MESSAGES, 429, &limited).error()["type"], "rate_limit_error");
    assert_eq!(failing(CHAT, 429, &limited).reply.json(), limited);
    let listed = json!({"object": "error", "message": {"detail": [{"loc": ["body", "user"]}]}});
    assert!(failing(MESSAGES, 422, &listed).error_message().contains(r#"["body","user"]"#));
    for overflow in [
        json!({"error": {"message": "Too much.", "code": "context_length_exceeded"}}),
        json!({"object": "error", "message": "This model's maximum context length is 8192 tokens."}),
        json!({"error": {"code": 400, "message": "Try less.", "type": "exceed_context_size_error"}}),
    ] {
        assert!(failing(MESSAGES, 400, &overflow).error_message().starts_with("prompt is too long"));
        assert_eq!(failing(RESPONSES, 400, &overflow).error()["code"], "context_length_exceeded");
    }
    let midway = [chunk(json!({"content": "So"}), None), json!({"error": {"code": 429, "message": "Busy."}})];
    let asked = request(MESSAGES, json!({"stream": true}));
    assert_eq!(play_chat(MESSAGES, &asked, &[chunk_stream(&midway)]).error()["type"], "rate_limit_error");
}

#[test]
fn the_model_list_has_each_clients_shape() {
    let listed = json!({"object": "list", "data": [{"id": "smol", "object": "model", "context_length": 9}]});
    let get = Message::new(&[(":method", "GET"), (":path", "/v1/models"), (":authority", "a")], "");
    assert_eq!(chat_proxy(json!({})).play(get.clone(), &[whole(&listed)]).reply.json(), listed);
    let anthropics = chat_proxy(json!({"aliases": {"small": "smol"}}))
        .play(get.with("anthropic-version", "1"), &[whole(&listed)])
        .reply
        .json();
    assert_eq!([&anthropics["data"][0]["type"], &anthropics["last_id"]], ["model", "small"]);
}

#[test]
fn a_signature_outlasts_the_words_ahead_of_a_forced_call() {
    let call = piece(Some(0), Some("1"), Some("weather"), r#"{"city":"A"}"#);
    let signed = merged(call, json!({"reasoning_details": [{"data": "signed"}]}));
    let chunks = [chunk(json!({"content": "So"}), None), chunk(signed, Some("tool_calls"))];
    let asked = request(CHAT, json!({"stream": true, "tool_choice": "required"}));
    let played = play_chat(CHAT, &asked, &[chunk_stream(&chunks)]);
    assert!(played.reply.text().contains("signed") && played.gathered().text.is_empty());
}
