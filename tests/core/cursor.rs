//! What Cursor sends to Chat: Anthropic's forms, or a Responses request.

use crate::samples::*;
use serde_json::json;

#[test]
fn anthropics_tools_keep_their_schemas() {
    let typed = merged(tool(MESSAGES, "b", city_schema()), json!({"type": "custom", "eager_input_streaming": true}));
    let tools = sent(CHAT, json!({"tools": [tool(MESSAGES, "a", city_schema()), typed]}))["tools"].take();
    assert_eq!([&tools[0]["input_schema"], &tools[1]["input_schema"]], [&city_schema(); 2]);
    assert_eq!((tools[0].get("eager_input_streaming"), &tools[1]["eager_input_streaming"]), (None, &json!(true)));
}

#[test]
fn anthropics_choice_is_forced() {
    let choice = json!({"type": "tool", "name": "weather", "disable_parallel_tool_use": true});
    let asked = request(CHAT, json!({"tool_choice": choice}));
    let played = ask(CHAT, &asked, &[reply(&[text("No.")]), reply(&[weather_call()])]);
    assert_eq!(played.first()["tool_choice"], json!({"type": "auto", "disable_parallel_tool_use": true}));
    assert_eq!(played.gathered().calls.len(), 1);
}

#[test]
fn anthropics_blocks_go_upstream_as_they_are() {
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}});
    let document =
        json!({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "A"}, "title": "a"});
    let result = json!({"type": "tool_result", "tool_use_id": "toolu_weather", "content": [image],
                        "cache_control": {"type": "ephemeral"}});
    let turns = |role| {
        json!([
            {"role": "user", "content": [document]},
            {"role": "assistant", "content": [text("Checking."), weather_call()]},
            {"role": role, "content": [result, text("Go on.")]},
        ])
    };
    for role in ["user", "tool"] {
        let sent = sent(CHAT, json!({"messages": turns(role), "system": "Be brief.", "stop_sequences": ["END"]}));
        assert_eq!(
            json!([sent["messages"], sent["system"], sent["stop_sequences"]]),
            json!([turns("user"), [text("Be brief.")], ["END"]])
        );
    }
    for (role, block) in [("system", result.clone()), ("assistant", result), ("user", weather_call())] {
        let refusal = send(CHAT, json!({"messages": [{"role": role, "content": [block]}]})).refusal();
        assert!(refusal.starts_with("messages[0].content"), "{refusal}");
    }
}

#[test]
fn a_responses_request_gets_a_chat_reply() {
    let asked =
        request(RESPONSES, json!({"instructions": "Edit.", "stream": true, "stream_options": {"include_usage": true}}));
    let played = ask(CHAT, &asked, &[reply(&[weather_call()])]);
    assert_eq!(played.first(), ask(RESPONSES, &asked, &[reply(&[])]).first());
    assert_eq!(
        (&*played.gathered().finish, played.gathered().tokens, played.dropped()),
        ("tool_calls", (20, 7), vec![])
    );
}

#[test]
fn an_error_result_goes_in_a_form_that_the_upstream_takes() {
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}});
    let failed = json!([true, "The call failed."]);
    for (content, expected) in [
        (json!("No such city."), json!([true, "No such city."])),
        (json!(null), failed.clone()),
        (json!([text(" ")]), failed),
        (json!([text("See."), image]), json!([null, [text("The call failed."), text("See."), image]])),
    ] {
        let result =
            json!({"type": "tool_result", "tool_use_id": "toolu_weather", "is_error": true, "content": content});
        let turns = json!([user("Hi"), {"role": "assistant", "content": [weather_call()]}, {"role": "user", "content": [result]}]);
        let sent = &sent(CHAT, json!({"messages": turns}))["messages"][2]["content"][0];
        assert_eq!(json!([sent["is_error"], sent["content"]]), expected);
    }
}
