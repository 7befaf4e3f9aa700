//! What a Chat client gets back.

use crate::{proxy::NOW, samples::*};
use serde_json::{Value, json};

fn both(more: Value) -> [Value; 2] {
    [false, true].map(|stream| {
        request(CHAT, merged(json!({"stream": stream, "stream_options": {"include_usage": true}}), more.clone()))
    })
}

#[test]
fn a_completion_has_openais_shape() {
    let usage = json!({"input_tokens": 12, "cache_creation_input_tokens": 300, "cache_read_input_tokens": 4000,
                       "output_tokens": 25, "output_tokens_details": {"thinking_tokens": 5}});
    let played = ask(
        CHAT,
        &request(CHAT, json!({"tools": [tool(CHAT, "weather", json!({}))]})),
        &[merged(reply(&[call("weather", json!({}))]), json!({"usage": usage}))],
    );
    let calls =
        json!([{"id": "toolu_weather", "type": "function", "function": {"name": "weather", "arguments": "{}"}}]);
    let message = json!({"role": "assistant", "content": null, "refusal": null, "tool_calls": calls});
    let expected = json!({"id": "chatcmpl-msg_1", "object": "chat.completion", "created": NOW, "model": MODEL,
        "choices": [{"index": 0, "message": message, "logprobs": null, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 4312, "completion_tokens": 25, "total_tokens": 4337,
                  "prompt_tokens_details": {"cached_tokens": 4000, "cache_write_tokens": 300},
                  "completion_tokens_details": {"reasoning_tokens": 5}}});
    assert_eq!((played.reply.json(), played.reply.header("content-length")), (expected, None));
}

#[test]
fn every_block_is_returned_and_thinking_stays_out_of_the_content() {
    let content = [
        thinking("Hm."),
        text("First."),
        weather_call(),
        json!({"type": "future"}),
        text(" Then."),
        call("Other", json!({})),
    ];
    for asked in both(json!({})) {
        let got = ask(CHAT, &asked, &[reply(&content)]).gathered();
        assert_eq!(
            (&*got.text, &*got.reasoning, &*got.finish, got.tokens),
            ("First. Then.", "Hm.", "tool_calls", (20, 7))
        );
        assert_eq!(got.calls, [("weather".into(), json!({"city": "Tromsø"})), ("Other".into(), json!({}))]);
    }
}

#[test]
fn stop_reasons_become_finish_reasons() {
    for asked in both(json!({})) {
        for (stop, finish) in [
            ("stop_sequence", "stop"),
            ("max_tokens", "length"),
            ("model_context_window_exceeded", "length"),
            ("pause_turn", "length"),
            ("refusal", "content_filter"),
        ] {
            assert_eq!(ask(CHAT, &asked, &[stopped(stop, &[])]).gathered().finish, finish);
        }
        let explained = merged(stopped("refusal", &[]), json!({"stop_details": {"explanation": "No."}}));
        assert_eq!(ask(CHAT, &asked, &[explained]).whole()["choices"][0]["message"]["refusal"], "No.");
        let cut = ask(CHAT, &asked, &[stopped("max_tokens", &[call("weather", json!({}))])]).gathered();
        assert_eq!((&*cut.finish, &cut.calls[0].1), ("length", &json!("")));
    }
}

#[test]
fn a_stream_opens_with_the_role_and_ends_with_done() {
    let played = ask(CHAT, &request(CHAT, json!({"stream": true})), &[reply(&[text("Hi")])]);
    let deltas: Vec<_> = played.events().iter().map(|chunk| chunk["choices"][0]["delta"].clone()).collect();
    // The first empty delta stands for the upstream's ping.
    assert_eq!(json!(deltas), json!([{"role": "assistant", "content": ""}, {}, {"content": "Hi"}, {}]));
    assert!(played.reply.text().ends_with("data: [DONE]\n\n") && !played.reply.text().contains("usage"));
}

#[test]
fn legacy_functions_get_a_function_call() {
    for asked in both(json!({"tools": null, "functions": [{"name": "weather"}], "function_call": {"name": "weather"}}))
    {
        let played = ask(CHAT, &asked, &[reply(&[call("weather", json!({}))])]);
        let choice = played.whole()["choices"][0].take();
        assert_eq!(choice["message"]["function_call"], json!({"name": "weather", "arguments": "{}"}));
        assert_eq!(
            (&choice["finish_reason"], &played.first()["tool_choice"]["disable_parallel_tool_use"]),
            (&json!("function_call"), &json!(true))
        );
    }
}

#[test]
fn a_custom_tool_gets_raw_text() {
    let grammar = json!({"type": "grammar", "grammar": {"syntax": "lark", "definition": "start: /.+/"}});
    for asked in both(json!({"tools": [{"type": "custom", "custom": {"name": "patch", "format": grammar}}]})) {
        for input in [json!({"input": "-a \"b\"\n+🌦\\"}), json!({"note": 1, "input": "late"})] {
            let played = ask(CHAT, &asked, &[reply(&[call("patch", input.clone())])]);
            assert_eq!(played.gathered().calls, [("patch".into(), input["input"].clone())]);
            assert!(played.first()["tools"][0]["description"].as_str().unwrap().contains("start: /.+/"));
        }
    }
}

#[test]
fn a_character_split_between_two_events_is_whole_again() {
    let mut answer = stream(&events(&reply(&[text("abAB.c")])));
    answer.body = answer.text().replace("abA", "ab\\ud83c").replace("B.c", "\\udf26.c").into();
    assert_eq!(play(CHAT, &request(CHAT, json!({"stream": true})), &[answer]).gathered().text, "ab🌦.c");
}

#[test]
fn calls_whose_pieces_interleave_stay_apart() {
    let mut events = events(&reply(&[weather_call(), call("Other", json!({"city": "Lima"}))]));
    let second = events.iter().position(|event| event["index"] == 1).unwrap();
    events[3..second + 2].rotate_right(2);
    let calls = play(CHAT, &request(CHAT, json!({"stream": true})), &[stream(&events)]).gathered().calls;
    assert_eq!(calls, [("weather".into(), json!({"city": "Tromsø"})), ("Other".into(), json!({"city": "Lima"}))]);
}

#[test]
fn a_whole_reply_to_a_streamed_request_is_streamed() {
    let played = play(CHAT, &request(CHAT, json!({"stream": true})), &[whole(&reply(&[text("Hi")]))]);
    assert_eq!((played.reply.header("content-type"), &*played.gathered().text), (Some("text/event-stream"), "Hi"));
}

#[test]
fn a_later_report_of_usage_replaces_the_earlier_and_keeps_the_stop_reason() {
    let mut events = events(&stopped("max_tokens", &[text("Hi")]));
    events
        .insert(events.len() - 1, json!({"type": "message_delta", "usage": {"input_tokens": 25, "output_tokens": 9}}));
    let [_, asked] = both(json!({}));
    let got = play(CHAT, &asked, &[stream(&events)]).gathered();
    assert_eq!((got.tokens, &*got.finish), ((25, 9), "length"));
}
