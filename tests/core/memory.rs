//! The budgets and the heap: new requests are refused under pressure, and running ones go on.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::{Value, json};
use toolgate::exchange::Action;

const MIB: u64 = 1 << 20;

fn chat(padding: usize) -> Message {
    Message::post(CHAT, request(CHAT, json!({"stream": true, "x": "x".repeat(padding)})).to_string())
}

fn hello() -> Message {
    stream(&events(&reply(&[text("Hello")])))
}

#[test]
fn a_body_counts_until_its_stream_ends() {
    let (proxy, request) = (Proxy::with(json!({"max_buffered_bytes": 2000})), chat(1000));
    let (mut running, _) = proxy.begin(&request).unwrap();
    running.request_body(request.body.len(), true, &request);
    running.reply_headers(false, &hello());
    for refused in [request.clone(), request.clone().with("content-length", "1500")] {
        let played = proxy.play(refused, &[]);
        assert_eq!((played.status(), played.reply.header("retry-after")), (503, Some("1")));
    }
    drop(running);
    assert_eq!((proxy.play(request, &[hello()]).status(), proxy.budgets.used()), (200, 0));
}

#[test]
fn a_request_that_can_never_fit_gets_a_413_that_names_the_limit() {
    let refusal = |settings, request| {
        let played = Proxy::with(settings).play(request, &[]);
        assert_eq!(played.status(), 413);
        played.error_message()
    };
    assert!(refusal(json!({"max_buffered_bytes": 1000}), chat(1000)).contains("max_buffered_bytes"));
    let growing = Message::post(CHAT, request(CHAT, json!({"tools": vec![json!({"name": "t"}); 40]})).to_string());
    assert!(refusal(json!({"max_buffered_bytes": 1000}), growing).contains("translated body"));
    let values = Message::post(CHAT, request(CHAT, json!({"x": vec![0; 900_000]})).to_string());
    assert!(
        refusal(json!({"max_request_bytes": 4 * MIB, "reask": {"memory_bytes": 0}}), values).contains("working memory")
    );
}

#[test]
fn a_batch_may_be_twice_the_size_of_a_message() {
    let batch = |bytes: usize| {
        let request = Message::post("/v1/messages/batches", format!("{{\"requests\":[]}}{}", " ".repeat(bytes - 15)));
        Proxy::with(json!({"max_request_bytes": 500})).play(request, &[whole(&json!({}))]).status()
    };
    assert_eq!((batch(1000), batch(1001)), (200, 413));
}

#[test]
fn new_requests_are_refused_long_before_running_ones_lack_room() {
    // The heap's limit is 960 MiB, of which 256 are for kept requests.
    let with_heap = |admitted: u64, running: u64| {
        Proxy::default().play(
            Message { heap_bytes: admitted * MIB, ..chat(0) },
            &[Message { heap_bytes: running * MIB, ..hello() }],
        )
    };
    assert_eq!(with_heap(353, 0).status(), 503);
    assert_eq!(with_heap(352, 959).gathered().text, "Hello");
    assert!(with_heap(0, 960).error_message().contains("Try again"));
}

#[test]
fn a_streams_text_needs_room_only_where_it_is_kept() {
    // There is room for a chunk, but not for the reply.
    let finishes = |path, block: Value| {
        let mut proxy = Proxy::default();
        proxy.cuts = vec![1000];
        let asked = Message::post(path, request(path, json!({"stream": true, "tools": null})).to_string());
        let answer = Message { heap_bytes: 960 * MIB - 20_000, ..stream(&events(&reply(&[block]))) };
        proxy.play(asked, &[answer]).line().contains("outcome=ok")
    };
    let words = "word ".repeat(2000);
    assert!(finishes(CHAT, text(&words)));
    assert!(!finishes(CHAT, thinking(&words)));
    assert!(!finishes(RESPONSES, text(&words)));
}

#[test]
fn an_untouched_reply_passes_whatever_the_heap_holds() {
    let asked = Message::post(MESSAGES, request(MESSAGES, json!({"stream": true})).to_string());
    let played = Proxy::default().play(asked, &[Message { heap_bytes: 960 * MIB, ..hello() }]);
    assert_eq!((played.reply.text(), played.report.as_ref().unwrap().tokens.input), (hello().text(), 0));
}

#[test]
fn a_large_event_in_an_untouched_stream_is_passed_over_and_the_usage_still_counted() {
    let page = json!({"type": "web_fetch_tool_result", "content": "A".repeat(3 << 20)});
    let mut proxy = Proxy::default();
    proxy.cuts = vec![100_000];
    let played = proxy.ask(MESSAGES, &request(MESSAGES, json!({"stream": true})), &[reply(&[page, text("So")])]);
    assert!(played.line().contains("outcome=ok") && played.line().contains("input=20 output=7"));
}

#[test]
fn an_upload_that_stalls_gives_its_share_back() {
    let (proxy, request) = (Proxy::default(), chat(0));
    let (mut upload, _) = proxy.begin(&request).unwrap();
    let mut at = |seconds, size| {
        upload.request_body(size, false, &request);
        upload.tick(&Message::default().after_seconds(seconds)).actions
    };
    for (seconds, size) in [(0, 1000), (29, 1001), (40, 20_000), (69, 20_001)] {
        assert!(at(seconds, size).is_empty());
    }
    assert!(matches!(at(70, 20_002)[..], [Action::Reply { status: 408, .. }]));
    assert_eq!(proxy.budgets.used(), 0);
}
