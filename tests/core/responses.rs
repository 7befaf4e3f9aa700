//! What is particular to the Responses API.

use crate::{gather::items, samples::*};
use serde_json::{Value, json};

fn output_for(call_id: &str) -> Value {
    json!({"type": "function_call_output", "call_id": call_id, "output": "4C"})
}

/// The input after one step of a tool loop in which the model answered with `content`.
fn next_input(stream: bool, input: &[Value], content: &[Value]) -> Vec<Value> {
    let response =
        ask(RESPONSES, &request(RESPONSES, json!({"input": input, "stream": stream})), &[reply(content)]).whole();
    let calls = items(&response["output"]).iter().filter_map(|item| item["call_id"].as_str());
    [input, items(&response["output"]), &calls.map(output_for).collect::<Vec<_>>()].concat()
}

fn thinking_sent(more: Value) -> usize {
    sent(RESPONSES, more).to_string().matches("c2ln").count()
}

#[test]
fn a_stream_has_the_full_sequence_of_events() {
    let played = ask(
        RESPONSES,
        &request(RESPONSES, json!({"stream": true})),
        &[reply(&[thinking("Hm"), text("Hi"), call("weather", json!({"city":""}))])],
    );
    let names: Vec<_> =
        played.events().iter().map(|event| event["type"].as_str().unwrap().replace("response.", "")).collect();
    let expected = "created in_progress in_progress \
        output_item.added reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done \
        reasoning_summary_part.done output_item.done \
        output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done \
        output_item.added function_call_arguments.delta function_call_arguments.done output_item.done completed";
    assert_eq!(names.join(" "), expected);
}

#[test]
fn instructions_and_leading_developer_items_form_the_system_prompt() {
    let input =
        json!([{"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "B"}]}, user("Hi")]);
    let sent = sent(RESPONSES, json!({"instructions": "A", "input": input, "tools": null}));
    assert_eq!(
        (&sent["system"], &sent["messages"][0]["content"]),
        (&json!([text("A"), text("B")]), &json!([text("Hi")]))
    );
}

#[test]
fn a_cut_call_is_incomplete_and_a_refused_one_is_withheld() {
    for stream in [false, true] {
        let answered = |stop| {
            ask(
                RESPONSES,
                &request(RESPONSES, json!({"stream": stream})),
                &[stopped(stop, &[text("A"), weather_call()])],
            )
            .whole()
        };
        let cut = answered("max_tokens");
        let statuses = [
            &cut["status"],
            &cut["incomplete_details"]["reason"],
            &cut["output"][0]["status"],
            &cut["output"][1]["status"],
        ];
        assert_eq!(statuses, ["incomplete", "max_output_tokens", "completed", "incomplete"]);
        let refused = answered("refusal");
        assert_eq!((&refused["error"]["code"], items(&refused["output"]).len()), (&json!("invalid_prompt"), 1));
    }
}

#[test]
fn namespaced_and_custom_tools_are_mapped_there_and_back() {
    let inner = json!([tool(RESPONSES, "weather", city_schema()), {"type": "custom", "name": "patch"}]);
    let tools =
        json!([tool(RESPONSES, "met__weather", city_schema()), {"type": "web_search", "external_web_access": false}]);
    let input = json!([
        {"type": "additional_tools", "tools": [{"type": "namespace", "name": "met", "description": "Forecasts.", "tools": inner}]},
        user("Hi"),
        {"type": "function_call", "call_id": "a", "name": "weather", "namespace": "met", "arguments": "{}"},
        {"type": "custom_tool_call", "call_id": "b", "name": "patch", "namespace": "met", "input": "old"},
    ]);
    for stream in [false, true] {
        let asked = request(RESPONSES, json!({"tools": tools, "input": input, "stream": stream}));
        let sent = ask(RESPONSES, &asked, &[reply(&[])]).first();
        let names: Vec<_> = items(&sent["tools"]).iter().map(|tool| tool["name"].as_str().unwrap()).collect();
        let earlier = &sent["messages"][1]["content"];
        assert_eq!(
            [&earlier[0]["name"], &earlier[1]["name"], &earlier[1]["input"]["input"]],
            [names[1], names[2], "old"]
        );
        assert!(sent["tools"][1]["description"].as_str().unwrap().contains("Forecasts."));

        let played = ask(
            RESPONSES,
            &asked,
            &[reply(&names.iter().map(|name| call(name, json!({"input": "new"}))).collect::<Vec<_>>())],
        );
        let named: Vec<_> = items(&played.whole()["output"])
            .iter()
            .map(|it| json!([it["type"], it["namespace"], it["name"]]))
            .collect();
        let expected = json!([
            ["function_call", null, "met__weather"],
            ["function_call", "met", "weather"],
            ["custom_tool_call", "met", "patch"]
        ]);
        assert_eq!(
            (json!(named), &played.gathered().calls[2].1, played.dropped()),
            (expected, &json!("new"), vec!["tools.web_search"])
        );
    }
}

#[test]
fn a_custom_tools_text_streams_live() {
    let asked = request(RESPONSES, json!({"stream": true, "tools": [{"type": "custom", "name": "patch"}]}));
    let played = ask(RESPONSES, &asked, &[reply(&[call("patch", json!({"input": "one\ntwo\n\"three\"".repeat(40)}))])]);
    assert!(
        played.events().iter().filter(|event| event["type"] == "response.custom_tool_call_input.delta").count() > 4
    );
}

#[test]
fn state_is_refused_with_what_to_do_instead() {
    let reference = |id| json!({"type": "item_reference", "id": id});
    let call = json!({"type": "function_call", "call_id": "a", "name": "weather", "arguments": "{}"});
    for (more, named) in [
        (json!({"previous_response_id": "resp_1"}), "previous_response_id: toolgate stores nothing. Send the whole"),
        (json!({"conversation": "conv_1"}), "conversation:"),
        (json!({"prompt": {"id": "p"}}), "prompt:"),
        (json!({"background": true}), "background:"),
        (json!({"input": []}), "input: this field is required"),
        (json!({"tool_choice": {"type": "file_search"}}), "tool_choice.type"),
        (json!({"input": [{"type": "compaction_trigger"}]}), "input[0].type"),
        (json!({"input": [user("Hi"), reference("msg_1"), user("And?"), call]}), "input[1]: this item_reference"),
        (json!({"input": [user("Hi"), {"id": "msg_1"}]}), "store: false"),
        (json!({"input": [user("Hi"), reference("fc_1"), call]}), "store: false"),
    ] {
        assert!(send(RESPONSES, more).refusal().contains(named), "{named}");
    }
    let played =
        send(RESPONSES, json!({"input": [user("Hi"), reference("rs_1"), reference("msg_1"), call, output_for("a")]}));
    assert_eq!(played.dropped(), ["input.item_reference"]);
}

#[test]
fn a_summary_is_asked_for_without_turning_thinking_on() {
    let thinking =
        |model| sent(RESPONSES, json!({"model": model, "reasoning": {"summary": "auto"}}))["thinking"].take();
    assert_eq!(
        (thinking(MODEL), thinking("claude-sonnet-4-6")),
        (json!({"type": "adaptive", "display": "summarized"}), Value::Null)
    );
}

#[test]
fn thinking_survives_a_tool_loop_block_for_block() {
    let redacted = json!({"type": "redacted_thinking", "data": "c2ln"});
    let first = [thinking("One é"), redacted, thinking(""), text("So \"then\"."), thinking("Two"), weather_call()];
    for stream in [false, true] {
        let input = next_input(
            stream,
            &next_input(stream, &[user("Hi")], &first),
            &[thinking("Three"), call("Other", json!({}))],
        );
        let turns = sent(RESPONSES, json!({"input": input}))["messages"].take();
        assert_eq!((&turns[1]["content"], &turns[3]["content"][0]), (&json!(first), &thinking("Three")));
    }
}

#[test]
fn thinking_is_left_out_once_its_prefix_has_changed() {
    let input = next_input(true, &[user("Hi")], &[thinking("One"), text("So."), thinking("Two"), weather_call()]);
    let input = next_input(true, &input, &[thinking("Three"), call("Other", json!({}))]);
    assert_eq!(thinking_sent(json!({"input": input, "tool_choice": "required", "max_output_tokens": 5})), 3);
    assert_eq!(thinking_sent(json!({"input": input, "instructions": "You are another agent."})), 0);
    assert_eq!(thinking_sent(json!({"input": input, "tools": [tool(RESPONSES, "weather", city_schema())]})), 0);

    let edited = |edit: fn(&mut Vec<Value>)| {
        let mut input = input.clone();
        edit(&mut input);
        thinking_sent(json!({"input": input}))
    };
    assert_eq!(edited(|input| input[0] = user("Hello")), 0);
    assert_eq!(edited(|input| drop(input.remove(1))), 0);
    assert_eq!(edited(|input| input[2]["content"][0]["text"] = json!("Edited.")), 0);
    assert_eq!(edited(|input| input[5]["output"] = json!("5C")), 2);
    assert_eq!(edited(|input| input[6]["encrypted_content"] = json!("gAAAA from elsewhere")), 2);
    assert_eq!(edited(|input| input.truncate(7)), 2);
}

/// Clients store `encrypted_content`, so this sample must go on working as it is.
#[test]
fn a_stored_conversation_of_format_v1_replays_its_thinking() {
    let played = send_stored(RESPONSES, include_str!("../samples/encrypted-content-v1.json"));
    assert_eq!(
        played.first()["messages"][1]["content"],
        json!([thinking("One"), text("So."), thinking("Two"), weather_call()])
    );
}

#[test]
fn a_choice_may_allow_a_whole_namespace() {
    let tools = json!([tool(RESPONSES, "Other", city_schema()), {"type": "namespace", "name": "met", "tools": [tool(RESPONSES, "a", city_schema())]}]);
    let choice = json!({"type": "allowed_tools", "mode": "required", "tools": [{"type": "namespace", "name": "met"}]});
    let asked = request(RESPONSES, json!({"tools": tools, "tool_choice": choice}));
    let played = ask(RESPONSES, &asked, &[reply(&[call("Other", json!({})), call("met__a", json!({}))])]);
    assert_eq!(played.gathered().calls, [("a".into(), json!({}))]);
}

#[test]
fn instructions_are_echoed_unless_they_are_huge() {
    let echoed =
        |instructions: &str| send(RESPONSES, json!({"instructions": instructions})).whole()["instructions"].take();
    assert_eq!((echoed("Be brief."), echoed(&"x".repeat(2 << 20))), (json!("Be brief."), Value::Null));
}
