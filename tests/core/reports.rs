//! What operators are told of a request: the log line, the counters and the filter state.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
    steps::{forced, prose},
};
use serde_json::{Value, json};
use toolgate::{config::Config, exchange::Action};

#[test]
fn the_line_and_the_counters_tell_what_happened() {
    let usage = json!({"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 4, "server_tool_use": {"web_search_requests": 5}});
    let first = merged(prose(), json!({"usage": usage}));
    let played = play(MESSAGES, &forced(json!({})), &[whole(&first), error(529, "overloaded_error", "Busy.")]);
    assert_eq!(
        played.line(),
        "dialect=messages outcome=broken model=claude-sonnet-5-5 forced=unmet reasks_answered=0 reasks_failed=1 \
         reasks_skipped=0 input=1 output=2 cache_read=3 cache_write=4 promise=unmet reask_status=529 searches=5 \
         estimated=0 upstream=default model_id=claude-sonnet-5-5 error=server_is_overloaded tool=weather cost_microdollars=-"
    );
    let mut counters = Vec::new();
    played.report.unwrap().count(|series, amount| counters.push(format!("{} {amount}", series.name())));
    for counter in [
        "result=.=unmet;.;toolgate_promises_total 1",
        "status=.=529;.;toolgate_reask_failures_total 1",
        "model=.=claude-sonnet-5-5;.;toolgate_searches_total 5",
    ] {
        assert!(counters.contains(&counter.into()), "{counters:?}");
    }
}

#[test]
fn listed_fields_are_published_once_when_the_reply_ends() {
    let proxy = Proxy::with(json!({"filter_state": ["total", "Output", "first_token_ms", "reask_status"]}));
    for (path, asked) in forced_everywhere().chain([(MESSAGES, request(MESSAGES, json!({})))]) {
        let answer = reply(&[weather_call()]);
        let answer = if asked["stream"] == true { stream(&events(&answer)) } else { whole(&answer) };
        let played = proxy.play(Message::post(path, asked.to_string()), &[answer.after_seconds(2)]);
        let states: Vec<_> = played.states.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(states, ["total=27", "output=7", "first_token_ms=2000", "reask_status=-"]);
    }
    assert_eq!(proxy.play(Message::post(CHAT, "x"), &[]).states.len(), 3);
    assert!(Config::parse(br#"{"filter_state": ["cost"]}"#).err().unwrap().contains("first_token_ms"));
}

#[test]
fn the_output_of_a_stream_that_is_left_is_estimated_and_published() {
    let events = events(&reply(&[text(&"abc".repeat(40))]));
    for path in [MESSAGES, CHAT] {
        let asked = Message::post(path, request(path, json!({"stream": true})).to_string());
        let (mut exchange, _) = Proxy::with(json!({"filter_state": ["output"]})).begin(&asked).unwrap();
        let seen = stream(&events[..events.len() - 2]);
        exchange.request_body(asked.body.len(), true, &asked);
        exchange.reply_headers(false, &seen);
        exchange.reply_body(seen.body.len(), false, &seen);
        let (report, published) = exchange.close(&seen);
        assert_eq!((report.tokens.input, report.tokens.output, report.is_estimated), (20, 40, true));
        assert!(matches!(&published[..], [Action::SetState("output", value)] if value == "40"));
    }
}

/// A call whose usage is 20 and 7 tokens at the top level, and has these iterations.
fn call_with_iterations(iterations: &[(&str, u64, u64)]) -> Value {
    let entry = |(kind, input, output): &(&str, u64, u64)| json!({"type": kind, "input_tokens": input, "output_tokens": output});
    let mut answer = reply(&[weather_call()]);
    answer["usage"]["iterations"] = iterations.iter().map(entry).collect();
    answer
}

#[test]
fn iterations_are_billed_but_the_client_sees_the_top_level() {
    for (iterations, billed) in [
        (vec![], (20, 7)),
        (vec![("message", 15, 3), ("message", 5, 4)], (20, 7)),
        (vec![("message", 15, 3), ("advisor_message", 1000, 100), ("message", 5, 4)], (1020, 107)),
        (vec![("compaction", 1000, 100)], (1020, 107)),
        (vec![("message", 30, 2), ("fallback_message", 20, 7)], (50, 9)),
    ] {
        let answer = call_with_iterations(&iterations);
        let unforced = [false, true].map(|stream| (MESSAGES, request(MESSAGES, json!({"stream": stream}))));
        for (path, mut asked) in forced_everywhere().chain(unforced) {
            if path == CHAT {
                asked["stream_options"] = json!({"include_usage": true});
            }
            let mut events = events(&reply(&[weather_call()]));
            events.iter_mut().rfind(|event| event["type"] == "message_delta").unwrap()["usage"] =
                answer["usage"].clone();
            let played = play(path, &asked, &[if asked["stream"] == true { stream(&events) } else { whole(&answer) }]);
            let tokens = played.report.as_ref().unwrap().tokens;
            assert_eq!(((tokens.input, tokens.output), played.gathered().tokens), (billed, (20, 7)), "{path}");
        }
    }
}

#[test]
fn a_reasks_iterations_are_billed_too() {
    let last = call_with_iterations(&[("message", 30, 2), ("fallback_message", 20, 7)]);
    let tokens = ask(MESSAGES, &forced(json!({})), &[prose(), prose(), last]).report.unwrap().tokens;
    assert_eq!((tokens.input, tokens.output), (20 + 20 + 50, 7 + 7 + 9));
}
