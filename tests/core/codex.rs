//! What Codex sends through Responses, and what it needs back.

use crate::{gather::items, proxy::Played, samples::*};
use serde_json::{Value, json};

fn with_input(items: &[Value]) -> Played {
    send(RESPONSES, json!({"input": items}))
}

fn tool_names(played: &Played) -> Vec<String> {
    items(&played.first()["tools"]).iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

fn failure_in_stream(error: Value) -> Value {
    let events = [events(&reply(&[]))[0].clone(), json!({"type": "error", "error": error})];
    play(RESPONSES, &request(RESPONSES, json!({"stream": true})), &[stream(&events)]).whole()["error"].take()
}

#[test]
fn a_ping_becomes_a_small_event_however_large_the_request() {
    let asked = request(RESPONSES, json!({"stream": true, "instructions": "x".repeat(9000)}));
    let mut upstream = events(&reply(&[text("Hi")]));
    upstream.insert(0, json!({"type": "ping"}));
    upstream.insert(upstream.len() - 3, json!({"type": "ping"}));
    let events = play(RESPONSES, &asked, &[stream(&upstream)]).events();
    let beats: Vec<_> = events.iter().skip(2).filter(|event| event["type"] == "response.in_progress").collect();
    assert_eq!((&events[0]["type"], beats.len()), (&json!("response.created"), 2));
    let keys = |event: &Value| {
        event["response"].as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
    };
    assert!(beats.iter().all(|beat| beat.to_string().len() < 800 && keys(beat) == keys(&events[0])));
}

#[test]
fn a_refusal_gives_its_reason_in_every_form() {
    let details = [(json!({"explanation": "Malware."}), "Malware."), (json!({"category": "cyber"}), "cyber")];
    for (details, reason) in details {
        for stream in [false, true] {
            let refused = [merged(stopped("refusal", &[]), json!({"stop_details": details}))];
            let whole = |path| ask(path, &request(path, json!({"stream": stream})), &refused).whole();
            let response = whole(RESPONSES);
            assert_eq!([&response["status"], &response["error"]["code"]], ["failed", "invalid_prompt"]);
            assert_eq!(response["usage"]["input_tokens"], 20);
            assert!(response["error"]["message"].as_str().unwrap().contains(reason));
            assert!(whole(CHAT)["choices"][0]["message"]["refusal"].as_str().unwrap().contains(reason));
        }
    }
}

#[test]
fn only_what_may_pass_has_a_code_that_codex_retries() {
    for (kind, message, code) in [
        ("overloaded_error", "Overloaded", "server_error"),
        ("api_error", "Oops", "server_error"),
        ("rate_limit_error", "Slow down", "rate_limit_exceeded"),
        ("invalid_request_error", "No", "invalid_prompt"),
        ("invalid_request_error", "prompt is too long", "context_length_exceeded"),
    ] {
        assert_eq!(
            failure_in_stream(json!({"type": kind, "message": message})),
            json!({"code": code, "message": message})
        );
    }
    let asked = request(RESPONSES, json!({"stream": true, "tool_choice": "required"}));
    let broken = ask(RESPONSES, &asked, &[reply(&[text("The prompt is too long.")])]).whole()["error"].take();
    assert_eq!(broken["code"], "invalid_prompt");
    assert!(broken["message"].as_str().unwrap().starts_with("tool_call_missing: "));
}

#[test]
fn agents_messages_and_unasked_outputs_reach_the_model() {
    let parts = ["Lint it.", "gAAAAAbc"].map(|words| json!({"type": "encrypted_content", "encrypted_content": words}));
    let played = with_input(&[
        json!({"type": "agent_message", "author": "/lead", "recipient": "/lead/lint", "content": parts}),
        json!({"type": "function_call_output", "name": "timer", "output": "Fired."}),
    ]);
    let said = ["[Message from /lead to /lead/lint]", "Lint it.", "[Result of the tool call timer]", "Fired."];
    let content = played.first()["messages"][0]["content"].take();
    assert_eq!(items(&content).iter().map(|block| &block["text"]).collect::<Vec<_>>(), said);
    assert_eq!(played.dropped(), ["input.encrypted_content"]);
}

#[test]
fn a_history_from_openai_is_resumed() {
    let screenshot = json!({"type": "computer_screenshot", "image_url": format!("data:image/png;base64,{PNG}")});
    let played = with_input(&[
        json!({"type": "compaction", "encrypted_content": "gAAAA"}),
        json!({"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": "rain"}}),
        json!({"type": "image_generation_call", "id": "ig_1", "result": PNG}),
        json!({"type": "local_shell_call", "call_id": "a", "status": "completed", "action": {"command": ["ls"]}}),
        json!({"type": "computer_call", "call_id": "b", "action": {"type": "screenshot"}}),
        json!({"type": "local_shell_call_output", "id": "a", "output": "README"}),
        json!({"type": "computer_call_output", "call_id": "b", "output": screenshot}),
    ]);
    let turns = played.first()["messages"].take();
    assert!(turns[0]["content"][0]["text"].as_str().unwrap().contains("compacted"));
    assert_eq!(
        turns[1]["content"][0],
        json!({"type": "tool_use", "id": "a", "name": "local_shell", "input": {"action": {"command": ["ls"]}}})
    );
    assert_eq!(
        [&turns[2]["content"][0]["content"], &turns[2]["content"][1]["content"][0]["type"]],
        ["README", "image"]
    );
    assert_eq!(played.dropped(), ["input.compaction", "input.image_generation_call", "input.web_search_call"]);
}

#[test]
fn the_latest_configuration_update_holds() {
    let update = |members| merged(json!({"type": "configuration_update"}), members);
    let format = json!({"type": "json_schema", "name": "a", "schema": city_schema()});
    let input = [
        user("Hi"),
        update(json!({"reasoning": {"effort": "max"}, "text": {"format": format}})),
        update(json!({"reasoning": {"effort": "low"}})),
    ];
    let output = sent(RESPONSES, json!({"input": input, "reasoning": {"effort": "high"}}))["output_config"].take();
    assert_eq!([&output["effort"], &output["format"]["type"]], ["low", "json_schema"]);

    let weather = json!({"type": "function", "name": "weather"});
    let group = json!({"type": "namespace", "name": "met", "tools": [weather]});
    let mut input = vec![user("Hi")];
    for (tools, expected) in [
        (json!({"remove": [weather], "add": [group]}), vec!["Other", "met__weather"]),
        (
            json!({"add": [{"reference": weather}], "remove": [{"type": "namespace", "name": "met"}]}),
            vec!["weather", "Other"],
        ),
        (json!({"replace": [group, {"type": "web_search"}]}), vec!["web_search", "met__weather"]),
        (json!({"replace": []}), vec![]),
    ] {
        input.push(update(json!({"tools": tools})));
        assert_eq!(tool_names(&with_input(&input)), expected);
    }
}

#[test]
fn the_clients_tool_search_loads_tools() {
    let tools =
        json!([{"type": "tool_search", "execution": "client", "description": "Finds.", "parameters": city_schema()}]);
    let loaded = json!([{"type": "namespace", "name": "met", "tools": [tool(RESPONSES, "rain", city_schema())]}]);
    for stream in [false, true] {
        let mut input = vec![user("Hi")];
        for id in ["a", "b"] {
            let asked = request(RESPONSES, json!({"tools": tools, "input": input, "stream": stream}));
            let searched = merged(call("tool_search", json!({"city": "Oslo"})), json!({"id": id}));
            let item = ask(RESPONSES, &asked, &[reply(&[searched])]).whole()["output"][0].take();
            assert_eq!(
                json!([item["type"], item["execution"], item["arguments"]]),
                json!(["tool_search_call", "client", {"city": "Oslo"}])
            );
            input.extend([
                item,
                json!({"type": "tool_search_output", "call_id": id, "execution": "client", "tools": loaded}),
            ]);
        }
        let played = send(RESPONSES, json!({"tools": tools, "input": input}));
        let turns = played.first()["messages"].take();
        assert_eq!(tool_names(&played), ["tool_search", "met__rain"]);
        assert_eq!(
            [&turns[1]["content"][0]["name"], &turns[2]["content"][0]["content"]],
            ["tool_search", "Now available: met__rain"]
        );
    }
    assert_eq!(send(RESPONSES, json!({"tools": [{"type": "tool_search"}]})).dropped(), ["tools.tool_search"]);
}

#[test]
fn a_response_has_every_member_of_the_open_responses_schema() {
    const REQUIRED: &str = "id object created_at completed_at status incomplete_details model previous_response_id \
        instructions output error tools tool_choice truncation parallel_tool_calls text top_p presence_penalty \
        frequency_penalty top_logprobs temperature reasoning usage max_output_tokens max_tool_calls store background \
        service_tier metadata safety_identifier prompt_cache_key";
    let response = send(RESPONSES, json!({"reasoning": {"effort": "low"}, "text": {"verbosity": "low"}})).whole();
    assert!(REQUIRED.split(' ').all(|key| response.get(key).is_some()));
    assert_eq!(response["reasoning"], json!({"effort": "low", "summary": null}));
    assert_eq!(response["text"], json!({"verbosity": "low", "format": {"type": "text"}}));
    assert_eq!(
        response["tools"][0],
        merged(tool(RESPONSES, "weather", city_schema()), json!({"description": null, "strict": false}))
    );
}

#[test]
fn a_call_is_complete_if_the_cut_fell_on_one_that_was_withheld() {
    for stream in [false, true] {
        let asked = request(RESPONSES, json!({"stream": stream, "tool_choice": named_choice(RESPONSES, "weather")}));
        let status = |content: &[Value]| {
            ask(RESPONSES, &asked, &[stopped("max_tokens", content)]).whole()["output"][0]["status"].take()
        };
        let other = call("Other", json!({}));
        assert_eq!(
            [status(&[weather_call(), other.clone()]), status(&[other, weather_call()])],
            ["completed", "incomplete"]
        );
    }
}

#[test]
fn a_long_namespace_of_many_tools_is_mapped_back() {
    let name = "n".repeat(2000);
    let tools: Vec<_> = (0..2000).map(|number| json!({"type": "function", "name": format!("t{number}")})).collect();
    let asked = request(RESPONSES, json!({"tools": [{"type": "namespace", "name": name, "tools": tools}]}));
    let last = tool_names(&ask(RESPONSES, &asked, &[reply(&[])])).pop().unwrap();
    let item = ask(RESPONSES, &asked, &[reply(&[call(&last, json!({}))])]).whole()["output"][0].take();
    assert_eq!([&item["namespace"], &item["name"]], [&name, "t1999"]);
}

#[test]
fn changes_to_the_tools_are_bounded() {
    let tools: Vec<_> = (0..1000).map(|number| json!({"type": "function", "name": format!("t{number}")})).collect();
    let repeated = |item: Value, times| send(RESPONSES, json!({"tools": tools, "input": vec![item; times]}));
    assert!(repeated(json!({"type": "tool_search_output", "tools": tools}), 10).refusal().contains("10000"));
    let cleared = json!({"type": "configuration_update", "tools": {"replace": []}});
    assert_eq!(repeated(cleared.clone(), 100).status(), 200);
    assert!(repeated(cleared, 101).refusal().contains("so often"));
}
