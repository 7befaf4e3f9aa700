//! Past a limit the refusal is clear, and below it the request goes through.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::json;
use toolgate::limits;

fn with_field(path: &str, json: &str) -> Message {
    Message::post(path, request(path, json!({"x": "X"})).to_string().replace("\"X\"", json))
}

fn status(request: Message) -> u16 {
    Proxy::default().play(request, &[whole(&reply(&[]))]).status()
}

#[test]
fn a_request_past_the_size_limit_is_refused_by_its_length_or_as_it_comes() {
    let proxy = Proxy::with(json!({"max_request_bytes": 1000}));
    for path in [MESSAGES, CHAT] {
        let declared = Message::post(path, "{").with("content-length", "1001");
        for request in [declared, with_field(path, &" ".repeat(1000))] {
            let played = proxy.play(request, &[]);
            assert!(played.status() == 413 && played.reply.text().contains("max_request_bytes"));
        }
    }
}

#[test]
fn nesting_and_values_are_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for path in [MESSAGES, CHAT, RESPONSES] {
        assert_eq!(status(with_field(path, &nested(limits::NESTING - 1))), 200);
        assert_eq!(status(with_field(path, &nested(limits::NESTING))), 400);
        assert_eq!(status(with_field(path, &format!("{{\"input\": {}}}", nested(1_000_000)))), 400);
    }
    let zeros = format!("[{}0]", "0,".repeat(limits::VALUES));
    assert_eq!(status(with_field(CHAT, &zeros)), 413);
    assert_eq!(status(with_field(MESSAGES, &format!("{{\"input\": {zeros}}}"))), 200);
}

#[test]
fn an_endless_event_fails_a_translated_stream_but_passes_in_an_untouched_one() {
    let mut answer = stream(&events(&reply(&[]))[..1]);
    answer.body.extend(b"data: ".iter().chain(&vec![b'x'; limits::REPLY_BYTES + (2 << 20)]));
    let mut proxy = Proxy::default();
    proxy.cuts = vec![1 << 20];
    let played = |path| {
        proxy.play(
            Message::post(path, request(path, json!({"stream": true})).to_string()),
            std::slice::from_ref(&answer),
        )
    };
    assert!(played(CHAT).gathered().error.unwrap()["message"].as_str().unwrap().contains("larger than"));
    assert!(played(MESSAGES).reply.body == answer.body);
}

#[test]
fn a_client_cannot_name_a_series() {
    for (model, label) in
        [("x=.=y;.;\nz", "other"), ("claude-my-own", "claude-other"), ("claude-opus-5-20260101", "claude-opus-5")]
    {
        let report = send(CHAT, json!({"model": model})).report.unwrap();
        let mut names = Vec::new();
        report.count(|series, _| names.push(series.name()));
        assert_eq!(names[1], format!("model=.={label};.;kind=.=input;.;toolgate_tokens_total"));
    }
}

#[test]
fn tools_and_their_names_are_limited() {
    let offering = |count| send(CHAT, json!({"tools": vec![json!({"name": "t"}); count]})).status();
    assert_eq!((offering(limits::TOOLS), offering(limits::TOOLS + 1)), (200, 400));
    let huge = json!({"tools": [{"name": "t", "description": "x".repeat(limits::DEFINITION_BYTES)}]});
    assert!(send(CHAT, huge).refusal().starts_with("tools[0]: the tools may number"));
    let named = |length| send(CHAT, json!({"tools": [tool(CHAT, &"n".repeat(length), city_schema())]}));
    assert_eq!(named(limits::NAME_BYTES - 2).status(), 200);
    assert!(named(limits::NAME_BYTES - 1).refusal().starts_with("tools[0].function.name"));
}
