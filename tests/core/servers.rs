//! Replies as other servers than Anthropic's give them. What has one clear meaning is read, and a cut never looks whole.

use crate::{
    proxy::{Message, Played, Proxy},
    samples::*,
    steps::{forced, the_call},
};
use serde_json::{Value, json};

fn start(index: u64, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn delta(index: u64, key: &str, piece: &str) -> Value {
    let kind = if key == "partial_json" { "input_json" } else { key };
    json!({"type": "content_block_delta", "index": index, "delta": {"type": format!("{kind}_delta"), key: piece}})
}

fn stop(index: u64) -> Value {
    json!({"type": "content_block_stop", "index": index})
}

/// These block events, between the start and the end of a message.
fn framed(blocks: &[Value]) -> Vec<Value> {
    let empty = events(&reply(&[]));
    [&empty[..1], blocks, &empty[2..]].concat()
}

fn chat(events: &[Value]) -> Played {
    play(CHAT, &request(CHAT, json!({"stream": true, "stream_options": {"include_usage": true}})), &[stream(events)])
}

#[test]
fn null_content_is_an_empty_reply() {
    let empty = merged(reply(&[]), json!({"content": null}));
    assert_eq!(ask(CHAT, &request(CHAT, json!({})), std::slice::from_ref(&empty)).gathered().finish, "stop");
    assert_eq!(
        ask(MESSAGES, &forced(json!({})), &[empty.clone(), empty, reply(&[weather_call()])]).gathered().calls,
        the_call()
    );
}

#[test]
fn a_stop_reason_may_be_missing_or_openais_but_a_cut_stays_a_cut() {
    for (reason, finish) in [
        (Value::Null, "stop"),
        (json!("stop"), "stop"),
        (json!("length"), "length"),
        (json!("content_filter"), "content_filter"),
    ] {
        for stream in [false, true] {
            let answer = merged(reply(&[text("So")]), json!({"stop_reason": reason}));
            assert_eq!(ask(CHAT, &request(CHAT, json!({"stream": stream})), &[answer]).gathered().finish, finish);
        }
    }
    let mut unfinished = events(&merged(reply(&[text("So")]), json!({"stop_reason": null})));
    unfinished.retain(|event| event["type"] != "content_block_stop");
    assert!(chat(&unfinished).error_message().contains("before its stop reason"));
}

#[test]
fn blocks_that_overlap_stream_as_they_come() {
    let blocks = [
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, "thinking", "Hm"),
        start(1, text("")),
        delta(1, "text", "So"),
        start(2, json!({"type": "tool_use", "id": "a", "name": "weather"})),
        delta(2, "partial_json", r#"{"city":"Tromsø"}"#),
        delta(1, "text", " there"),
        delta(0, "signature", ""),
        stop(0),
        stop(1),
        stop(2),
    ];
    let got = chat(&framed(&blocks)).gathered();
    assert_eq!((&*got.reasoning, &*got.text, got.calls), ("Hm", "So there", the_call()));
    assert!(chat(&framed(&blocks)[..7]).reply.text().contains("So"));
}

#[test]
fn a_block_may_begin_twice_or_not_at_all() {
    let restarted = [
        start(0, text("")),
        delta(0, "text", "A"),
        start(0, thinking("")),
        delta(0, "thinking", "Hm"),
        delta(0, "text", "B"),
        stop(0),
    ];
    assert_eq!(chat(&framed(&restarted)).gathered().text, "AB");
    let mut unopened = framed(&[delta(0, "text", "A"), stop(0)]);
    unopened.insert(0, unopened[0].clone());
    assert_eq!(chat(&unopened).gathered().text, "A");
    assert!(chat(&framed(&[delta(0, "partial_json", "{}")])).error_message().contains("no open call"));
    unopened.insert(3, unopened[0].clone());
    assert!(chat(&unopened).error_message().contains("out of order"));
}

#[test]
fn each_call_gets_an_id_of_its_own_and_an_object_for_its_input() {
    let quoted = merged(weather_call(), json!({"input": r#"{"city": "Tromsø"}"#}));
    let answer = reply(&[weather_call(), quoted, merged(weather_call(), json!({"id": null}))]);
    let message = ask(MESSAGES, &forced(json!({})), std::slice::from_ref(&answer)).whole();
    let ids: std::collections::BTreeSet<_> = (0..3).map(|at| message["content"][at]["id"].as_str().unwrap()).collect();
    assert_eq!((ids.len(), &message["content"][1]["input"]), (3, &json!({"city": "Tromsø"})));
    assert_eq!(
        ask(CHAT, &request(CHAT, json!({})), &[answer]).gathered().calls,
        [the_call(), the_call(), the_call()].concat()
    );
}

#[test]
fn zeros_at_the_end_do_not_erase_the_input_count() {
    let with_usage = |usage| {
        let mut events = framed(&[]);
        events[1]["usage"] = usage;
        chat(&events).gathered().tokens
    };
    assert_eq!(with_usage(json!({"input_tokens": 0, "output_tokens": 7})), (20, 7));
    assert_eq!(with_usage(json!({"input_tokens": 0, "cache_read_input_tokens": 30, "output_tokens": 7})), (30, 7));
}

#[test]
fn the_client_gets_the_framing_that_it_asked_for() {
    let answer = reply(&[thinking("Hm"), weather_call()]);
    for (path, asked) in forced_everywhere() {
        let is_streamed = asked["stream"] == true;
        let played = play(path, &asked, &[if is_streamed { whole(&answer) } else { stream(&events(&answer)) }]);
        assert_eq!(played.gathered().calls, the_call());
        assert_eq!(played.reply.header("content-type") == Some("text/event-stream"), is_streamed);
    }
}

#[test]
fn a_forced_call_stops_with_tool_use() {
    assert_eq!(
        ask(MESSAGES, &forced(json!({})), &[stopped("end_turn", &[weather_call()])]).gathered().finish,
        "tool_use"
    );
}

#[test]
fn each_clouds_errors_reach_each_client_in_its_own_shape() {
    let google = json!({"error": {"code": 429, "message": "Slow.", "status": "RESOURCE_EXHAUSTED"}});
    for body in [
        json!([google]),
        google,
        json!({"Message": "Slow."}),
        json!({"error": {"code": "RateLimitReached", "message": "Slow."}}),
    ] {
        for path in [MESSAGES, CHAT] {
            let played = play(path, &request(path, json!({})), &[answer(429, "application/json", body.to_string())]);
            assert_eq!(
                (played.status(), &*played.error_message(), &played.error()["type"]),
                (429, "Slow.", &json!("rate_limit_error"))
            );
        }
    }
    let under_200 = Message { body: error(0, "overloaded_error", "Busy.").body, ..whole(&json!({})) };
    assert_eq!(
        Proxy::default().play(Message::post(CHAT, request(CHAT, json!({})).to_string()), &[under_200]).status(),
        503
    );
}

#[test]
fn a_reply_that_the_upstream_gave_up_on_is_an_error() {
    for (path, stream) in [(CHAT, false), (CHAT, true), (RESPONSES, false), (RESPONSES, true)] {
        let played = ask(
            path,
            &request(path, json!({"stream": stream, "tools": null})),
            &[stopped("schema_enforcement_failed", &[])],
        );
        assert_eq!(played.status(), if stream { 200 } else { 502 });
        assert!(played.reply.text().contains("broke its schema"), "{}", played.reply.text());
    }
}

#[test]
fn a_streamed_call_has_one_input_however_the_server_spreads_it() {
    let opening = |input| start(0, call("weather", input));
    let input = |piece| delta(0, "partial_json", piece);
    let whole = r#"{"city":"Paris"}"#;
    for blocks in [
        vec![opening(json!({"city": "Paris"})), input(whole), stop(0)],
        vec![opening(json!({"city": "Paris"})), input(" "), stop(0)],
        vec![opening(json!({})), input("{}"), input(whole), stop(0)],
        vec![opening(json!({})), stop(0), input(whole)],
        vec![opening(json!({})), input(r#"{"city":"#), stop(0), input(r#""Paris"}"#), stop(0)],
    ] {
        let got = chat(&framed(&blocks)).gathered();
        assert_eq!((got.calls, got.error), (vec![("weather".into(), json!({"city": "Paris"}))], None), "{blocks:?}");
    }
    assert_eq!(chat(&framed(&[opening(json!({})), input(" "), stop(0)])).gathered().calls[0].1, json!({}));
}

#[test]
fn text_inside_a_call_is_no_part_of_its_arguments() {
    let blocks = [
        start(0, call("weather", json!({}))),
        delta(0, "partial_json", r#"{"city":"Pa"#),
        delta(0, "text", "Hm."),
        delta(0, "partial_json", r#"ris"}"#),
        stop(0),
    ];
    let got = play(MESSAGES, &forced(json!({"stream": true})), &[stream(&framed(&blocks))]).gathered();
    assert_eq!((got.calls, &*got.text), (vec![("weather".into(), json!({"city": "Paris"}))], "Hm."));
}
