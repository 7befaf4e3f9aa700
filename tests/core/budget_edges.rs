//! Each limit on memory admits what just fits, and refuses one byte more.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};
use toolgate::{exchange::Action, limits};

const MIB: u64 = 1 << 20;

/// A request that passes untouched, of exactly this size.
fn padded(bytes: usize) -> Message {
    Message::post(MESSAGES, format!("{:bytes$}", request(MESSAGES, json!({})).to_string()))
}

fn hello() -> Message {
    whole(&reply(&[text("Hello")]))
}

fn at_heap(heap_bytes: u64, message: Message) -> Message {
    Message { heap_bytes, ..message }
}

#[test]
fn the_budget_for_bodies_can_be_filled_to_the_last_byte() {
    let proxy = Proxy::with(json!({"max_buffered_bytes": 3000}));
    assert_eq!(proxy.play(padded(3000), &[hello()]).status(), 200);
    let (mut running, _) = proxy.begin(&padded(1000)).unwrap();
    running.request_body(1000, true, &padded(1000));
    assert_eq!([2000, 2001, 3000].map(|bytes| proxy.play(padded(bytes), &[hello()]).status()), [200, 503, 503]);
    let is_refused_by_length =
        |bytes: usize| proxy.begin(&padded(1).with("content-length", &bytes.to_string())).unwrap().1.hold;
    assert_eq!([2000, 2001].map(is_refused_by_length), [false, true]);
}

#[test]
fn the_budget_for_reasks_can_be_filled_to_the_last_byte() {
    let asked = forced(json!({}));
    let size = ask(MESSAGES, &asked, &[prose()]).sent[0].body.len();
    let proxy = |bytes| Proxy::with(json!({"reask": {"memory_bytes": bytes}}));
    let status = |proxy: &Proxy| proxy.ask(MESSAGES, &asked, &[prose(), reply(&[weather_call()])]).status();
    assert_eq!([size, size - 1].map(|bytes| status(&proxy(bytes))), [200, 422]);

    let (full, other) = (proxy(size), Message::post(MESSAGES, asked.to_string()));
    let (mut running, _) = full.begin(&other).unwrap();
    running.request_body(other.body.len(), true, &other);
    assert_eq!(status(&full), 503);
}

#[test]
fn a_request_is_kept_only_while_a_reask_may_follow() {
    let used = |settings: Value, asked: Value| {
        let mut proxy = Proxy::with(settings);
        proxy.cuts = vec![50];
        let played = proxy.ask(MESSAGES, &asked, &[reply(&[weather_call()])]);
        let size = played.sent[0].body.len() as u64;
        (played.progress[0].1 / size, played.progress[played.progress.len() - 2].1 / size)
    };
    let asked = forced(json!({"stream": true}));
    assert_eq!(used(json!({}), asked.clone()), (2, 2));
    assert_eq!(used(json!({"forcing": {"attempts": 1}}), asked), (1, 1));
}

#[test]
fn the_heaps_limit_follows_from_the_budgets() {
    for (kept, largest, limit) in [(100, 40, 364), (0, 1, 256), (500, 100, 960)] {
        let proxy = Proxy::with(json!({"max_request_bytes": largest * MIB, "reask": {"memory_bytes": kept * MIB}}));
        let translated = Message::post(CHAT, request(CHAT, json!({})).to_string());
        let status = |heap| proxy.play(translated.clone(), &[at_heap(heap, hello())]).status();
        assert_eq!([status(limit * MIB - 10_000), status(limit * MIB)], [200, 503]);
        let admitted = |heap| proxy.play(at_heap(heap, padded(0)), &[hello()]).status();
        let share = (limit - kept) * MIB / 2;
        assert_eq!([admitted(share), admitted(share + 1)], [200, 503]);
    }
}

#[test]
fn a_reask_needs_room_in_the_heap_to_be_written_and_to_be_read() {
    let asked = forced(json!({"system": "x".repeat(100_000)}));
    let playing = |first: u64, second: u64| {
        let answers = [(first, prose()), (second, reply(&[weather_call()]))];
        play(MESSAGES, &asked, &answers.map(|(free, reply)| at_heap(limits::HEAP_BYTES - free, whole(&reply))))
    };
    assert_eq!(playing(400_000, 10_000).gathered().calls, the_call());
    let (unwritten, unread) = (playing(200_000, 10_000), playing(400_000, 0));
    assert_eq!((unwritten.status(), unwritten.sent.len()), (503, 1));
    assert_eq!((unread.status(), unread.sent.len()), (503, 2));
}

#[test]
fn an_error_keeps_its_status_when_there_is_no_room_to_read_it() {
    let limited = at_heap(limits::HEAP_BYTES, error(429, "rate_limit_error", "Slow down."));
    let played = play(CHAT, &request(CHAT, json!({})), &[limited]);
    assert_eq!((played.status(), played.error_message().contains("Slow down.")), (429, false));
}

#[test]
fn an_upload_that_just_keeps_the_least_pace_goes_on() {
    let refusals = |pace: usize| {
        let (mut upload, _) = Proxy::default().begin(&padded(0)).unwrap();
        let is_refused = |round: &usize| {
            upload.request_body(1000 + round * pace, false, &padded(0));
            let now = Message::default().after_seconds(*round as u64 * limits::UPLOAD_SECONDS);
            matches!(upload.tick(&now).actions[..], [Action::Reply { status: 408, .. }])
        };
        (0..4).filter(is_refused).count()
    };
    assert_eq!([limits::UPLOAD_BYTES, limits::UPLOAD_BYTES - 1].map(refusals), [0, 1]);
}
