//! What a request cost, and the causes that the log names.

use crate::{
    proxy::{Message, Played, Proxy},
    samples::*,
    steps::{forced, prose},
};
use serde_json::{Value, json};
use toolgate::config::Config;

fn priced(more: Value) -> Proxy {
    let models = json!({
        MODEL: {"prices": {"input": 3, "output": "15", "cache_read": "0.3", "cache_write": 3.75}},
        "us.anthropic.claude-sonnet-5-5": {"prices": {"input": 100, "output": 0}},
        "gpt-5": {"prices": {"input": 1, "output": 10}},
        "kimi-k3": {"prices": {"input": 1, "output": 10}},
    });
    Proxy::with(merged(json!({"models": models}), more))
}

fn field(played: &Played, name: &str) -> String {
    let line = played.line();
    let values: Vec<_> = line.split(' ').filter_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).collect();
    assert_eq!(values.len(), 1, "{line}");
    values[0].into()
}

#[test]
fn only_a_model_with_prices_of_its_own_has_a_cost() {
    let usage = json!({"input_tokens": 10, "output_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 2});
    for (model, cost) in [
        (MODEL, "1838"),
        ("eu.anthropic.Claude-Sonnet-5-5-20260101-v1:0", "1838"),
        ("us.anthropic.claude-sonnet-5-5", "101200"),
        ("openai/gpt-5-latest", "2012"),
        ("gpt-5-mini", "-"),
        ("gpt-5.1", "-"),
        ("kimi-k4", "-"),
        ("claude-opus-5-5", "-"),
    ] {
        for (path, asked) in forced_everywhere() {
            let answer = merged(reply(&[weather_call()]), json!({"usage": usage}));
            let played = priced(json!({})).ask(path, &merged(asked, json!({"model": model})), &[answer]);
            assert_eq!(field(&played, "cost_microdollars"), cost, "{model}");
        }
    }
}

#[test]
fn reasks_errors_and_clients_that_leave_have_a_cost() {
    const ONE_REPLY: u64 = 20 * 3 + 7 * 15;
    let (proxy, asked) = (priced(json!({})), forced(json!({})));
    let cost =
        |answers: &[Message]| proxy.play(Message::post(MESSAGES, asked.to_string()), answers).report.unwrap().cost();
    assert_eq!(cost(&[whole(&prose())]), Some(3 * ONE_REPLY));
    assert_eq!(cost(&[whole(&prose()), error(429, "rate_limit_error", "Wait.")]), Some(ONE_REPLY));
    assert_eq!(cost(&[error(400, "invalid_request_error", "No.")]), Some(0));

    let asked = Message::post(MESSAGES, asked.to_string());
    let (mut exchange, _) = proxy.begin(&asked).unwrap();
    exchange.request_body(asked.body.len(), true, &asked);
    let (report, _) = exchange.close(&Message::default());
    assert!(report.tokens.input > 50 && report.cost() == Some(3 * report.tokens.input));
}

#[test]
fn a_reply_from_a_second_upstream_is_priced_there() {
    let upstreams = json!({"aws": {"models": [], "model_ids": {MODEL: "us.anthropic.claude-sonnet-5-5"}}});
    let from = |upstream: &str, reply: &Value| whole(reply).with("x-toolgate-upstream", upstream);
    let answers = [from("aws", &prose()), from("unknown", &reply(&[weather_call()]))];
    let played =
        priced(json!({"upstreams": upstreams})).play(Message::post(MESSAGES, forced(json!({})).to_string()), &answers);
    let fields = ["upstream", "model_id", "cost_microdollars"].map(|name| field(&played, name));
    assert_eq!(fields, ["aws", "us.anthropic.claude-sonnet-5-5", "2165"]);
}

#[test]
fn the_log_names_the_first_tool_that_was_mended_or_failed() {
    let (mendable, invalid) = (call("Other", json!({"city": 7})), call("weather", json!({})));
    for (first, tool) in [
        (vec![weather_call()], "-"),
        (vec![weather_call(), mendable.clone(), invalid.clone()], "Other"),
        (vec![invalid, mendable], "weather"),
        (vec![call("a b=c\n", json!({}))], "a%20b%3Dc%0A"),
        (vec![text("Which of the two?")], "-"),
    ] {
        let asked = request(CHAT, json!({"tool_choice": "required"}));
        assert_eq!(field(&ask(CHAT, &asked, &[reply(&first), reply(&[weather_call()])]), "tool"), tool);
    }
}

#[test]
fn the_log_names_the_error_in_every_dialect() {
    let mut broken = events(&reply(&[text("Hi")]))[..3].to_vec();
    broken.push(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}));
    for (answer, code) in [
        (stream(&events(&reply(&[text("Hi")]))), "-"),
        (stream(&broken), "server_is_overloaded"),
        (error(400, "invalid_request_error", "prompt is too long"), "context_length_exceeded"),
        (error(400, "odd one\n", "No."), "odd%20one%0A"),
        (answer(502, "text/html", "<html>"), "api_error"),
    ] {
        for path in [MESSAGES, CHAT, RESPONSES] {
            let played = play(path, &request(path, json!({"stream": true})), std::slice::from_ref(&answer));
            assert_eq!(field(&played, "error"), code, "{path}");
        }
    }
    assert_eq!(field(&Proxy::default().play(Message::post(CHAT, "x"), &[]), "error"), "invalid_request_error");
}

#[test]
fn a_clients_model_stays_text_and_is_no_label() {
    let played = send(MESSAGES, json!({"model": format!("x outcome=ok\n\"é{}", "y".repeat(5000))}));
    assert_eq!(field(&played, "model_id"), format!("x%20outcome%3Dok%0A%22%C3%A9{}", "y".repeat(185)));
    played.report.unwrap().count(|series, _| assert!(!series.name().contains("yy")));
}

#[test]
fn only_streams_count_in_the_time_to_the_first_token() {
    let proxy = Proxy::with(json!({"filter_state": "first_token_ms"}));
    for (path, asked) in forced_everywhere() {
        let (answer, is_streamed) = (reply(&[weather_call()]), asked["stream"] == true);
        let answer = if is_streamed { stream(&events(&answer)) } else { whole(&answer) };
        let played = proxy.play(Message::post(path, asked.to_string()), &[answer.after_seconds(2)]);
        let mut recorded = None;
        played.report.unwrap().count(|series, value| recorded = recorded.or(series.is_histogram().then_some(value)));
        assert_eq!(recorded, is_streamed.then_some(2000));
    }
}

#[test]
fn a_mistake_in_prices_is_named() {
    for prices in
        [json!({"input": 3}), json!({"input": "$3", "output": 1}), json!({"input": -1, "output": "NaN"}), json!(3)]
    {
        let problem = Config::parse(json!({"models": {"m": {"prices": prices}}}).to_string().as_bytes()).err().unwrap();
        assert!(problem.starts_with("models.m.prices"), "{problem}");
    }
}
