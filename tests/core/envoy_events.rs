//! The ways in which Envoy can hand over the same request and reply: in pieces, with trailers, early, late or broken.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
    steps::{forced, prose},
};
use serde_json::{Value, json};
use toolgate::{
    exchange::{Action, Exchange, Step},
    limits,
};

fn post(path: &str, more: Value) -> Message {
    Message::post(path, request(path, more).to_string())
}

/// An exchange whose request has gone upstream.
fn waiting(request: &Message) -> Exchange {
    let (mut exchange, _) = Proxy::default().begin(request).unwrap();
    exchange.request_body(request.body.len(), true, request);
    exchange
}

fn new_body(step: &Step) -> Option<&str> {
    step.actions.iter().find_map(|action| match action {
        Action::ReplaceBody { body, .. } => Some(body.as_str()),
        _ => None,
    })
}

fn own_status(step: &Step) -> Option<u16> {
    step.actions.iter().find_map(|action| match action {
        Action::Reply { status, .. } => Some(*status),
        _ => None,
    })
}

fn has_callout(step: &Step) -> bool {
    step.actions.iter().any(|action| matches!(action, Action::Call(_)))
}

fn passes(step: &Step) -> bool {
    !step.hold && step.actions.is_empty()
}

fn line(exchange: Exchange) -> String {
    exchange.close(&Message::default()).0.line()
}

#[test]
fn a_request_that_ends_in_trailers_is_translated_all_the_same() {
    let asked = post(CHAT, json!({}));
    let (mut exchange, _) = Proxy::default().begin(&asked).unwrap();
    assert!(exchange.request_body(asked.body.len(), false, &asked).hold);
    assert!(exchange.is_receiving());
    let step = exchange.request_trailers(&asked);
    assert_eq!(new_body(&step), Some(send(CHAT, json!({})).sent[0].text()));
    assert!(!exchange.is_receiving());
    assert!(passes(&exchange.request_trailers(&asked)));
}

#[test]
fn nothing_of_a_refused_request_goes_upstream() {
    let asked = post(CHAT, json!({}));
    let (mut exchange, _) = Proxy::with(json!({"max_request_bytes": 100})).begin(&asked).unwrap();
    assert_eq!(own_status(&exchange.request_body(101, false, &asked)), Some(413));
    assert!(exchange.request_body(200, true, &asked).hold);
    assert!(exchange.request_trailers(&asked).hold);
    assert!(line(exchange).contains("outcome=refused"));
}

#[test]
fn a_whole_reply_may_come_in_pieces() {
    let mut proxy = Proxy::default();
    proxy.cuts = vec![50];
    for path in [MESSAGES, CHAT] {
        let played = proxy.ask(path, &request(path, json!({})), &[reply(&[text("Hello")])]);
        assert_eq!(played.gathered().text, "Hello");
        assert!(played.line().contains("outcome=ok") && played.line().contains("input=20 output=7"));
    }
    let played = proxy.play(post(CHAT, json!({})), &[error(429, "rate_limit_error", "Slow down.")]);
    assert_eq!(played.error_message(), "Slow down.");
}

#[test]
fn a_reply_that_ends_in_trailers_is_translated_or_counted_all_the_same() {
    let answer = whole(&reply(&[text("Hello")]));
    for path in [MESSAGES, CHAT] {
        let mut exchange = waiting(&post(path, json!({})));
        exchange.reply_headers(false, &answer);
        assert_eq!(exchange.reply_body(answer.body.len(), false, &answer).hold, path == CHAT);
        let step = exchange.reply_trailers(&answer);
        assert_eq!(new_body(&step).is_some_and(|body| body.contains("chat.completion")), path == CHAT);
        assert!(passes(&exchange.reply_trailers(&answer)));
        assert!(line(exchange).contains("input=20 output=7"));
    }
}

#[test]
fn trailers_after_half_a_stream_reset_it() {
    let half = stream(&events(&reply(&[text("Hello")]))[..4]);
    let mut exchange = waiting(&post(CHAT, json!({"stream": true})));
    exchange.reply_headers(false, &half);
    exchange.reply_body(half.body.len(), false, &half);
    assert!(matches!(exchange.reply_trailers(&half).actions[..], [Action::Reset]));
    let line = line(exchange);
    assert!(line.contains("outcome=broken") && line.contains("input=20"), "{line}");
}

#[test]
fn a_reask_waits_for_the_end_of_the_first_reply_and_goes_once() {
    let answer = stream(&events(&prose()));
    let mut exchange = waiting(&Message::post(MESSAGES, forced(json!({"stream": true})).to_string()));
    exchange.reply_headers(false, &answer);
    let callouts =
        [false, true, true].map(|is_last| has_callout(&exchange.reply_body(answer.body.len(), is_last, &answer)));
    assert_eq!(callouts, [false, true, false]);
}

#[test]
fn a_reply_that_comes_before_the_request_is_whole_is_an_error() {
    let begin = |path| Proxy::default().begin(&post(path, json!({}))).unwrap().0;
    assert_eq!(own_status(&begin(CHAT).reply_headers(false, &whole(&reply(&[])))), Some(502));
    let refusal = answer(413, "text/plain", "Too large.");
    assert_eq!(own_status(&begin(CHAT).reply_headers(true, &refusal)), Some(413));
    for path in [MESSAGES, CHAT] {
        let mut exchange = begin(path);
        exchange.reply_headers(false, &refusal);
        let step = exchange.reply_body(refusal.body.len(), true, &refusal);
        assert_eq!(new_body(&step).is_some_and(|body| body.contains("Too large.")), path == CHAT);
    }
}

#[test]
fn a_reply_that_envoy_breaks_off_is_not_blamed_on_the_client() {
    let timed_out = Message { is_envoys: true, ..Message::default() };
    let asked = post(CHAT, json!({}));
    assert!(waiting(&asked).close(&timed_out).0.line().contains("outcome=broken"));
    assert!(line(waiting(&asked)).contains("outcome=client_left"));
    let (mut finished, answer) = (waiting(&asked), whole(&reply(&[text("Hi")])));
    finished.reply_headers(false, &answer);
    finished.reply_body(answer.body.len(), true, &answer);
    assert!(finished.close(&timed_out).0.line().contains("outcome=ok"));
}

#[test]
fn a_forced_request_that_is_left_before_its_reply_counts_as_interrupted() {
    assert!(line(waiting(&Message::post(MESSAGES, forced(json!({})).to_string()))).contains("forced=interrupted"));
}

#[test]
fn a_whole_reply_is_held_up_to_the_limit_and_no_further() {
    for (answer, status) in [(whole(&reply(&[])), Some(502)), (error(500, "api_error", "Broken."), None)] {
        let mut exchange = waiting(&post(CHAT, json!({})));
        exchange.reply_headers(false, &answer);
        let step = exchange.reply_body(limits::REPLY_BYTES, false, &answer);
        assert!(step.hold && step.actions.is_empty());
        let step = exchange.reply_body(limits::REPLY_BYTES + 1, false, &answer);
        assert_eq!((own_status(&step), new_body(&step).is_some()), (status, status.is_none()));
    }
}

#[test]
fn a_client_that_leaves_while_the_model_works_is_charged_an_estimate_of_its_input() {
    let asked = Message::post(MESSAGES, forced(json!({"messages": [user(&"word ".repeat(800))]})).to_string());
    let charged = |exchange: Exchange| {
        let (report, _) = exchange.close(&Message::default());
        (report.tokens.input / 100, report.is_estimated)
    };
    assert_eq!(charged(waiting(&asked)), (11, true));
    let (mut reasking, answer) = (waiting(&asked), whole(&merged(prose(), json!({"usage": {"input_tokens": 900}}))));
    reasking.reply_headers(false, &answer);
    assert!(has_callout(&reasking.reply_body(answer.body.len(), true, &answer)));
    assert_eq!(charged(reasking), (20, true));
    assert_eq!(charged(waiting(&post("/v1/messages/count_tokens", json!({})))), (0, false));
}

#[test]
fn an_error_that_came_too_late_for_its_status_names_the_missing_filter() {
    let warnings = |sent_status: &str| {
        let asked = Message::post(MESSAGES, forced(json!({})).to_string()).with("x-toolgate-attempts", "1");
        let (mut exchange, answer) = (waiting(&asked), whole(&prose()));
        exchange.reply_headers(false, &answer);
        assert_eq!(own_status(&exchange.reply_body(answer.body.len(), true, &answer)), Some(422));
        let (_, actions) = exchange.close(&Message::default().with(":status", sent_status));
        actions.iter().filter(|action| matches!(action, Action::Warn(line) if line.contains("hold-json"))).count()
    };
    assert_eq!([warnings("200"), warnings("422")], [1, 0]);
}

#[test]
fn envoys_refusal_of_a_key_or_a_budget_is_no_error_of_the_proxys() {
    for (status, outcome) in [(401, "refused"), (429, "refused"), (503, "proxy_error")] {
        let played = Proxy::default()
            .play(post(CHAT, json!({})), &[Message { is_envoys: true, ..answer(status, "text/plain", "No.") }]);
        assert!(played.line().contains(&format!("outcome={outcome}")));
    }
}
