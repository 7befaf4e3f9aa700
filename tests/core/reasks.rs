//! Where a re-ask goes, what it carries, and what the client gets when it fails.

use crate::{
    proxy::{Message, Played, Proxy},
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};

fn first_answer(asked: &Value, reply: &Value) -> Message {
    if asked["stream"] == true { stream(&events(reply)) } else { whole(reply) }
}

fn carried(settings: Value, key: &str) -> (Played, String) {
    let asked =
        Message::post("/team/v1/chat/completions?x=1", request(CHAT, json!({"tool_choice": "required"})).to_string());
    let headers = [
        ("cookie", "c"),
        ("anthropic-beta", "b"),
        ("traceparent", "t"),
        ("x-tenant", "a"),
        ("te", "trailers"),
        ("x-envoy-internal", "true"),
        ("authorization", key),
    ];
    let asked = headers.iter().fold(asked, |asked, (name, value)| asked.with(name, value));
    let played = Proxy::with(settings).play(asked, &[whole(&prose())]);
    let own = ["accept-encoding", "anthropic-version", "content-type", ":method", ":path", ":authority"];
    let mut names: Vec<_> =
        played.sent[1].headers.iter().map(|(name, _)| name.clone()).filter(|name| !own.contains(&&**name)).collect();
    names.sort();
    (played, names.join(" "))
}

#[test]
fn a_direct_reask_carries_no_credential_but_anthropics_own_to_its_own_host_unless_it_is_named() {
    for (certified_as, key, is_carried) in [
        (Some("api.anthropic.com"), "Bearer sk-ant-1", true),
        (Some("api.anthropic.com"), "Bearer corp", false),
        (Some("api.notanthropic.com"), "Bearer sk-ant-1", false),
        (None, "Bearer sk-ant-1", false),
    ] {
        let asked = Message::post(MESSAGES, forced(json!({})).to_string()).with("authorization", key);
        let played = Proxy::default().play(asked, &[Message { certified_as, ..whole(&prose()) }]);
        assert_eq!([1, 2].map(|attempt| played.sent[attempt].header("authorization")), [is_carried.then_some(key); 2]);
    }
    let (played, names) = carried(json!({}), "Bearer sk-ant-1");
    assert_eq!(names, "anthropic-beta traceparent");
    assert_eq!(played.callouts[0].0, "routed");
    assert_eq!(played.sent[1].header(":path"), Some("/team/v1/messages?x=1"));
    assert_eq!(played.sent[1].header("anthropic-version"), Some("2023-06-01"));
    let named = json!({"reask": {"headers": ["Authorization", "x-tenant"]}});
    assert_eq!(carried(named, "Bearer corp").1, "anthropic-beta authorization traceparent x-tenant");
}

#[test]
fn a_reask_through_the_route_carries_all_end_to_end_headers() {
    let settings = json!({"reask": {"cluster": "c", "authority": "api.example.com", "timeout_seconds": 9}});
    let (played, names) = carried(settings, "Bearer corp");
    assert_eq!(names, "anthropic-beta authorization cookie traceparent x-api-key x-tenant");
    assert_eq!((&*played.callouts[0].0, played.callouts[0].1.as_secs()), ("c", 9));
    assert_eq!(played.sent[1].header(":authority"), Some("api.example.com"));
}

#[test]
fn a_failed_reask_is_that_failure() {
    let limited = error(429, "rate_limit_error", "Slow down.").with("retry-after", "7");
    let garbage = answer(200, "application/json", "{\"content\": [");
    for (path, asked) in forced_everywhere() {
        for (failure, status, words, logged) in [
            (limited.clone(), 429, "Slow down.", "429"),
            (garbage.clone(), 502, "cannot be used", "200"),
            (answer(302, "text/html", "Moved"), 502, "status 302", "302"),
            (Message::default(), 502, "no answer", "none"),
            (error(401, "authentication_error", "Who?"), 401, "reask.headers", "401"),
        ] {
            let played = play(path, &asked, &[first_answer(&asked, &prose()), failure]);
            assert!(played.error_message().contains(words), "{}", played.error_message());
            assert!(played.line().contains("forced=unmet reasks_answered=0 reasks_failed=1"));
            assert!(played.line().contains(&format!("promise=unmet reask_status={logged}")));
            assert!(played.warnings[0].contains(logged));
            if asked["stream"] == false {
                assert_eq!(played.status(), status);
                assert_eq!(played.reply.header("retry-after"), (status == 429).then_some("7"));
            }
        }
    }
}

#[test]
fn a_reask_that_meets_a_closed_connection_is_sent_once_more() {
    let lost = answer(503, "text/plain", "upstream connect error or disconnect/reset before headers. reset reason: x");
    let after = |failures: &[Message]| {
        play(
            MESSAGES,
            &forced(json!({})),
            &[&[whole(&prose())], failures, &[whole(&reply(&[weather_call()]))]].concat(),
        )
    };
    let played = after(std::slice::from_ref(&lost));
    assert_eq!((played.gathered().calls, &played.sent[1].body), (the_call(), &played.sent[2].body));
    assert_eq!(after(&[lost.clone(), lost.clone()]).status(), 503);
    assert_eq!(after(&[lost.after_seconds(2)]).status(), 503);
}

#[test]
fn a_request_that_could_not_be_kept_fails_for_good_or_for_now() {
    let settings = |bytes| Proxy::with(json!({"reask": {"memory_bytes": bytes}}));
    let played = settings(100).ask(MESSAGES, &forced(json!({})), &[prose()]);
    assert_eq!((played.sent.len(), played.status()), (1, 422));
    assert!(played.line().contains("forced=unmet reasks_answered=0 reasks_failed=0 reasks_skipped=1"));

    let (proxy, asked) = (settings(1000), Message::post(MESSAGES, forced(json!({})).to_string()));
    let (mut other, _) = proxy.begin(&asked).unwrap();
    other.request_body(asked.body.len(), true, &asked);
    assert_eq!(proxy.play(asked.clone(), &[whole(&prose())]).status(), 503);
    assert_eq!(proxy.play(asked, &[whole(&reply(&[weather_call()]))]).gathered().calls, the_call());
}

#[test]
fn a_reask_stays_counted_until_it_returns_although_its_client_has_left() {
    let (proxy, asked, answer) =
        (Proxy::default(), Message::post(MESSAGES, forced(json!({})).to_string()), whole(&prose()));
    let (mut exchange, _) = proxy.begin(&asked).unwrap();
    exchange.request_body(asked.body.len(), true, &asked);
    exchange.reply_headers(false, &answer);
    let callout = exchange.reply_body(answer.body.len(), true, &answer);
    let line = exchange.close(&answer).0.line();
    assert!(line.contains("outcome=client_left model=claude-sonnet-5-5 forced=interrupted"));
    assert!(proxy.budgets.used() > asked.body.len() as u64);
    drop(callout);
    assert_eq!(proxy.budgets.used(), 0);
}

fn with_strict_tool(path: &str, stream: bool) -> Value {
    let mut weather = tool(path, "weather", city_schema());
    (if path == CHAT { &mut weather["function"] } else { &mut weather })["strict"] = true.into();
    request(path, json!({"tools": [weather], "stream": stream}))
}

#[test]
fn a_refused_schema_is_left_out_and_the_promise_still_holds() {
    let refused = error(400, "invalid_request_error", "The compiled grammar is too large.");
    for (path, stream) in [(CHAT, false), (CHAT, true), (RESPONSES, false), (RESPONSES, true)] {
        let invalid = whole(&reply(&[call("weather", json!({"city": true}))]));
        let answers = [refused.clone(), invalid.clone(), invalid, whole(&reply(&[text(r#"{"city": "Tromsø"}"#)]))];
        let played = play(path, &with_strict_tool(path, stream), &answers);
        assert_eq!(played.gathered().calls, the_call());
        assert_eq!(played.first()["tools"][0]["strict"], true);
        for later in &played.sent[1..] {
            assert_eq!((later.json()["tools"][0].get("strict"), later.json().get("output_config")), (None, None));
        }
        assert!(played.line().contains("outcome=ok"));
    }
    for (path, asked) in crate::json_output::wanting(Some(city_schema()), json!({"tools": null})) {
        let played = play(path, &asked, &[refused.clone(), whole(&reply(&[text(r#"{"city":"Oslo"}"#)]))]);
        assert_eq!(played.gathered().text, r#"{"city":"Oslo"}"#);
        assert!(played.sent[1].json()["system"].to_string().contains("city"));
    }
}

#[test]
fn a_400_stands_unless_a_request_without_schemas_fares_better() {
    let first = error(400, "invalid_request_error", "Invalid schema.");
    for stream in [false, true] {
        let after = |second| play(CHAT, &with_strict_tool(CHAT, stream), &[first.clone(), second]);
        for second in [
            error(400, "invalid_request_error", "Other."),
            error(401, "authentication_error", "Who?"),
            Message::default(),
        ] {
            let played = after(second);
            assert_eq!((played.status(), &*played.error_message(), played.sent.len()), (400, "Invalid schema.", 2));
        }
        for other in ["prompt is too long", "messages.1: `tool_use` ids must match the schema"] {
            let played = play(CHAT, &with_strict_tool(CHAT, stream), &[error(400, "invalid_request_error", other)]);
            assert_eq!((played.status(), &*played.error_message(), played.sent.len()), (400, other, 1));
            assert!(played.warnings.is_empty() && played.line().contains("reasks_failed=0"));
        }
        assert_eq!(after(error(429, "rate_limit_error", "Slow.")).status(), 429);
    }
    assert_eq!(play(CHAT, &request(CHAT, json!({"tool_choice": "required"})), &[first]).sent.len(), 1);
}

#[test]
fn the_third_step_goes_without_a_format_where_none_is_taken() {
    let replies = [prose(), prose(), reply(&[text(r#"{"city": "Tromsø"}"#)])];
    let cited = json!({"type": "document", "source": {}, "citations": {"enabled": true}});
    for more in [json!({"model": "house"}), json!({"messages": [{"role": "user", "content": [cited]}]})] {
        let played = ask(MESSAGES, &forced(more), &replies);
        assert_eq!((played.gathered().calls, played.sent[2].json().get("output_config")), (the_call(), None));
        assert!(played.sent[2].json()["messages"].to_string().contains("city"));
    }
    let mut answers = replies.each_ref().map(whole).to_vec();
    answers.insert(2, error(400, "invalid_request_error", "Schema is too complex."));
    let played = play(MESSAGES, &forced(json!({})), &answers);
    assert_eq!((played.gathered().calls, played.sent[3].json().get("output_config")), (the_call(), None));
}

#[test]
fn a_toolsets_call_is_quoted_under_its_toolset() {
    let click = merged(call("click", json!({})), json!({"toolset_name": "computer"}));
    let turns = ask(MESSAGES, &forced(json!({})), &[reply(&[click])]).sent[1].json()["messages"].take();
    assert_eq!(turns[1]["content"][0]["toolset_name"], "computer");
    assert_eq!(turns[2]["content"][0]["toolset_name"], "computer");
}

#[test]
fn all_reasks_share_one_deadline() {
    let timeouts = |second_answer_at| {
        let answers = [whole(&prose()).after_seconds(50), whole(&prose()).after_seconds(second_answer_at)];
        let played = play(MESSAGES, &forced(json!({})), &answers);
        played.callouts.iter().map(|callout| callout.1.as_secs()).collect::<Vec<_>>()
    };
    assert_eq!(timeouts(150), [280, 180]);
    assert_eq!(timeouts(330), [280]);
}

#[test]
fn without_a_format_the_third_step_names_the_arguments_and_takes_no_echo_of_the_schema() {
    let optional = json!({"type": "object", "properties": {"unit": {"enum": ["c", "f"]}}});
    let tools = [tool(MESSAGES, "weather", city_schema()), tool(MESSAGES, "Other", optional.clone())];
    let third = |choice, words: Value| {
        let asked = forced(json!({"model": "house", "tools": tools, "tool_choice": choice}));
        ask(MESSAGES, &asked, &[prose(), prose(), reply(&[text(&words.to_string())])])
    };
    let played = third(json!({"type": "any"}), json!({"name": "weather", "arguments": {"city": "Tromsø"}}));
    assert_eq!(played.gathered().calls, the_call());
    let prompt = played.sent[2].json()["messages"][2]["content"][0]["text"].take();
    let listed = "`weather`. Its required arguments are: city (string).\n`Other`. Its arguments are: unit (one of \"c\", \"f\").";
    assert!(prompt.as_str().unwrap().contains(listed), "{prompt}");
    assert_eq!(third(named_choice(MESSAGES, "Other"), optional).status(), 422);
}
