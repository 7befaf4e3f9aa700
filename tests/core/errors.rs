//! Every failure reaches the client in its own dialect, and a cut reply never looks complete.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::{Value, json};

fn chat_error(answer: Message) -> (u16, Value) {
    let played = play(CHAT, &request(CHAT, json!({"stream": true})), &[answer]);
    assert_eq!(played.reply.header("content-type"), Some("application/json"));
    (played.status(), played.reply.json()["error"].take())
}

#[test]
fn upstream_errors_get_the_codes_that_clients_act_on() {
    let capped = json!({"error": {"type": "rate_limit_error", "message": "Cap.", "details": {"error_code": "enforced_spend_limit_reached"}}});
    for (answer, status, kind, code) in [
        (
            error(400, "invalid_request_error", "prompt is too long: 9 > 8"),
            400,
            "invalid_request_error",
            json!("context_length_exceeded"),
        ),
        (error(400, "invalid_request_error", "Bad.\n\"Very.\""), 400, "invalid_request_error", Value::Null),
        (error(401, "authentication_error", "Who?"), 401, "authentication_error", json!("invalid_api_key")),
        (error(404, "not_found_error", "model: x"), 404, "invalid_request_error", json!("model_not_found")),
        (error(429, "rate_limit_error", "Slow."), 429, "rate_limit_error", json!("rate_limit_exceeded")),
        (answer(429, "application/json", capped.to_string()), 429, "insufficient_quota", json!("insufficient_quota")),
        (error(529, "overloaded_error", "Overloaded"), 503, "server_error", json!("server_is_overloaded")),
    ] {
        let message = answer.json()["error"]["message"].take();
        assert_eq!(
            chat_error(answer),
            (status, json!({"message": message, "type": kind, "param": null, "code": code}))
        );
    }
}

#[test]
fn an_error_that_is_not_json_keeps_its_status() {
    let compressed = answer(500, "application/json", [0x1f, 0x8b, 0xff]).with("content-encoding", "gzip");
    for (answer, status) in
        [(answer(502, "text/html", "<h1>Bad</h1>"), 502), (answer(504, "text/plain", ""), 504), (compressed, 500)]
    {
        let (got, error) = chat_error(answer);
        assert!(
            got == status
                && error["type"] == "server_error"
                && error["message"].as_str().unwrap().contains(&status.to_string())
        );
    }
}

#[test]
fn a_success_that_is_plainly_no_reply_is_a_502() {
    let compressed = whole(&reply(&[])).with("content-encoding", "gzip");
    for (path, asked) in forced_everywhere() {
        for answer in
            [answer(200, "text/html", "<h1>Log in</h1>"), answer(200, "application/json", ""), compressed.clone()]
        {
            let played = play(path, &asked, &[answer]);
            assert_eq!((played.status(), played.reply.json().get("type").is_some()), (502, path == MESSAGES));
        }
    }
}

#[test]
fn a_messages_client_gets_envoys_errors_as_json_and_the_upstreams_as_they_are() {
    let (free, page) = (request(MESSAGES, json!({})), answer(504, "text/plain", "upstream request timeout"));
    assert_eq!(play(MESSAGES, &free, std::slice::from_ref(&page)).reply.body, page.body);
    let played = play(MESSAGES, &free, &[Message { is_envoys: true, ..page }]);
    assert_eq!((played.status(), &played.reply.json()["error"]["type"]), (504, &json!("timeout_error")));
    assert!(played.line().contains("outcome=proxy_error"));

    let (_, forced) = forced_everywhere().next().unwrap();
    let refused = error(400, "invalid_request_error", "No.");
    assert_eq!(play(MESSAGES, &forced, std::slice::from_ref(&refused)).reply.body, refused.body);
}

#[test]
fn request_id_and_rate_limits_get_openais_names() {
    for answer in [whole(&reply(&[])), error(429, "rate_limit_error", "Slow."), answer(429, "text/plain", "")] {
        let answer = answer.with("request-id", "req_1").with("retry-after", "17");
        let answer = answer
            .with("anthropic-ratelimit-tokens-remaining", "5")
            .with("anthropic-ratelimit-requests-reset", "2027-01-01T00:01:02Z");
        let reply = play(CHAT, &request(CHAT, json!({})), &[answer]).reply;
        let names = ["x-request-id", "retry-after", "x-ratelimit-remaining-tokens", "x-ratelimit-reset-requests"];
        assert_eq!(names.map(|name| reply.header(name).unwrap()), ["req_1", "17", "5", "62s"]);
    }
}

#[test]
fn a_stream_that_stops_or_breaks_anywhere_ends_in_an_error() {
    let events = events(&reply(&[thinking("Hm"), text("So"), weather_call()]));
    let overloaded = stream(&[error(0, "overloaded_error", "Overloaded").json()]);
    for (path, asked) in forced_everywhere().filter(|(_, asked)| asked["stream"] == true) {
        for count in 1..events.len() - 1 {
            for tail in ["", "data: {\"type\": \"content_bl", "data: <html>\n\n", overloaded.text()] {
                let mut answer = stream(&events[..count]);
                answer.body.extend(tail.bytes());
                let played = play(path, &asked, &[answer]);
                let got = played.gathered();
                assert_eq!(got.error.unwrap()["message"] == "Overloaded", tail.contains("Overloaded"));
                assert!(["", "failed"].contains(&&*got.finish) && !played.reply.text().contains("[DONE]"));
                assert!(played.sent.len() == 1 && played.line().contains("outcome=broken"));
            }
        }
    }
}

#[test]
fn a_whole_reply_that_cannot_be_read_is_a_502() {
    for (path, asked) in forced_everywhere().filter(|(_, asked)| asked["stream"] == false) {
        for body in ["{\"content\": [", "{}", "[]", r#"{"content": [{"type": "tool_use"}], "stop_reason": "tool_use"}"#]
        {
            let played = play(path, &asked, &[answer(200, "application/json", body)]);
            assert_eq!(played.status(), 502);
            assert!(played.error_message().contains("cannot be used"));
        }
    }
}

#[test]
fn a_body_that_is_no_json_object_is_refused_with_the_cause() {
    for path in [MESSAGES, CHAT, RESPONSES] {
        for (body, cause) in [
            (&b""[..], "empty"),
            (b"{\"model\": }", "not valid JSON: expected value at line 1 column 11"),
            (b"{\"url\": \"a\"\n,}", "line 2"),
            (b"{\"url\": \"a\nb\"}", "control character"),
            (b"{} {}", "not valid JSON"),
            (b"[]", "expected an object"),
            (b"\xff\xfe{\0}\0", "not UTF-8"),
        ] {
            let played = Proxy::default().play(Message::post(path, body), &[]);
            assert!(played.refusal().contains(cause), "{}", played.refusal());
            assert_eq!(played.reply.json().get("type").is_some(), path == MESSAGES);
        }
        assert_eq!(Proxy::default().play(Message::post(path, "x").with("content-encoding", "GZIP"), &[]).status(), 415);
    }
}
