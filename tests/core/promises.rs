//! A reply that looks finished keeps its request's promises: it is checked, mended and corrected, or it is an error.

use crate::{
    gather::items,
    json_output::wanting,
    proxy::Played,
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};

const OPENAI: [(&str, bool); 4] = [(CHAT, false), (CHAT, true), (RESPONSES, false), (RESPONSES, true)];

/// The upstream cannot enforce its bound.
fn order_schema() -> Value {
    json!({"type": "object", "properties": {"qty": {"type": "integer", "maximum": 10}}, "required": ["qty"]})
}

fn strict_tool(path: &str, name: &str, schema: Value) -> Value {
    let mut tool = tool(path, name, schema);
    (if path == CHAT { &mut tool["function"] } else { &mut tool })["strict"] = true.into();
    tool
}

/// Offers a strict `order`, a strict `weather` that the upstream enforces, and a loose `Other`.
fn shop(path: &str, stream: bool) -> Value {
    let tools = [
        strict_tool(path, "order", order_schema()),
        strict_tool(path, "weather", city_schema()),
        tool(path, "Other", city_schema()),
    ];
    request(path, json!({"tools": tools, "stream": stream}))
}

fn order(qty: Value) -> Value {
    call("order", json!({"qty": qty}))
}

fn strictly(mut asked: Value) -> Value {
    let format = if asked.get("text").is_some() {
        &mut asked["text"]["format"]
    } else {
        &mut asked["response_format"]["json_schema"]
    };
    format["strict"] = true.into();
    asked
}

fn promise(played: &Played) -> String {
    played.line().split_once("promise=").unwrap().1.split(' ').next().unwrap().into()
}

#[test]
fn a_strict_call_is_corrected_with_its_faults_and_no_text_comes_twice() {
    for (path, stream) in OPENAI {
        let replies = [reply(&[text("Ordering."), order(json!(500))]), reply(&[text("Ordering."), order(json!(3))])];
        let played = ask(path, &shop(path, stream), &replies);
        let got = played.gathered();
        assert_eq!((got.calls, &*got.text), (vec![("order".into(), json!({"qty": 3}))], "Ordering."));
        let result = &played.sent[1].json()["messages"][2]["content"][0];
        assert_eq!(result["is_error"], true);
        assert!(result["content"].as_str().unwrap().contains("qty"));
        assert_eq!(promise(&played), "corrected");
    }
}

#[test]
fn a_strict_call_that_stays_invalid_is_an_error_that_names_the_field() {
    for (path, stream) in OPENAI {
        let invalid = reply(&[order(json!(500))]);
        let forced = merged(shop(path, stream), json!({"tool_choice": named_choice(path, "order")}));
        assert!(ask(path, &forced, &[reply(&[text(r#"{"qty": 500}"#)])]).error_message().contains("its schema: qty"));
        let played = ask(path, &shop(path, stream), &[invalid.clone(), invalid, reply(&[text(r#"{"qty": 500}"#)])]);
        assert!(played.error_message().contains("`order` break its schema: qty"), "{}", played.error_message());
        assert_eq!((played.sent.len(), &*promise(&played)), (3, "unmet"));
        assert_eq!(played.status(), if stream { 200 } else { 422 });
        assert!(!stream || played.gathered().calls.is_empty());
    }
}

#[test]
fn what_has_one_reading_is_mended_with_no_reask() {
    for (path, stream) in OPENAI {
        let played = ask(path, &shop(path, stream), &[reply(&[order(json!("3"))])]);
        assert_eq!(played.gathered().calls, [("order".into(), json!({"qty": 3}))]);
        assert_eq!((played.sent.len(), &*promise(&played)), (1, "mended"));
    }
}

#[test]
fn a_renamed_key_is_checked_and_mended_under_the_clients_spelling() {
    let schema =
        json!({"type": "object", "properties": {"a b": {"type": "integer", "minimum": 1}}, "required": ["a b"]});
    let asked = request(CHAT, json!({"tools": [strict_tool(CHAT, "t", schema)]}));
    let key =
        ask(CHAT, &asked, &[prose()]).first()["tools"][0]["input_schema"]["required"][0].as_str().unwrap().to_owned();
    let played = ask(CHAT, &asked, &[reply(&[call("t", json!({key: "2"}))])]);
    assert_eq!((played.gathered().calls, played.sent.len()), (vec![("t".into(), json!({"a b": 2}))], 1));
}

#[test]
fn a_call_that_is_neither_forced_nor_strict_is_mended_too() {
    for (path, stream) in OPENAI {
        let played = ask(path, &shop(path, stream), &[reply(&[call("Other", json!({"city": 1}))])]);
        assert_eq!((played.gathered().calls, played.sent.len()), (vec![("Other".into(), json!({"city": "1"}))], 1));
        assert_eq!(promise(&played), "mended");
    }
}

#[test]
fn a_forced_call_that_is_not_strict_falls_back_to_the_earliest() {
    let invalid = |city: u64| reply(&[call("weather", json!({"city": [city]}))]);
    for (path, asked) in forced_everywhere() {
        let played = ask(path, &asked, &[invalid(1), invalid(2), prose()]);
        assert_eq!(played.gathered().calls, [("weather".into(), json!({"city": [1]}))]);
        assert_eq!((played.sent.len(), &*promise(&played)), (3, "invalid"));
    }
    for second in [error(429, "rate_limit_error", "Slow."), whole(&stopped("refusal", &[]))] {
        let played = play(MESSAGES, &forced(json!({})), &[whole(&invalid(1)), second]);
        assert_eq!(played.gathered().calls, [("weather".into(), json!({"city": [1]}))]);
    }
}

#[test]
fn calls_beside_an_invalid_one_reach_the_client_once() {
    for (path, stream) in OPENAI {
        let replies = [reply(&[weather_call(), order(json!(500))]), reply(&[weather_call(), order(json!(3))])];
        let played = ask(path, &shop(path, stream), &replies);
        let names: Vec<_> = played.gathered().calls.into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["weather", "order"]);
        assert_eq!(played.sent[1].json()["messages"][2]["content"][0].get("is_error"), None);
    }
    // An output format would hold only one of them.
    let played = ask(CHAT, &shop(CHAT, false), &[reply(&[order(json!(400)), order(json!(500))])]);
    assert_eq!(played.sent[2].json().get("output_config"), None);
}

#[test]
fn an_unfinished_reply_holds_no_whole_call_that_breaks_a_strict_schema() {
    let played = ask(
        CHAT,
        &shop(CHAT, false),
        &[stopped("max_tokens", &[order(json!(500)), order(json!(2)), call("order", json!({}))])],
    );
    let got = played.gathered();
    assert_eq!((got.calls.len(), &got.calls[0].1, &*got.finish), (2, &json!({"qty": 2}), "length"));
    assert_eq!((played.sent.len(), &*promise(&played)), (1, "interrupted"));
}

#[test]
fn a_forced_reply_that_is_always_cut_is_delivered_as_cut() {
    let played = ask(MESSAGES, &forced(json!({})), &[stopped("max_tokens", &[text("Well")])]);
    assert_eq!((&*played.gathered().finish, played.sent.len()), ("max_tokens", 3));
}

#[test]
fn output_that_the_upstream_reports_as_broken_is_asked_again() {
    let replies = [stopped("schema_enforcement_failed", &[weather_call()]), reply(&[weather_call()])];
    assert_eq!(ask(CHAT, &shop(CHAT, false), &replies).gathered().calls, the_call());
    assert!(ask(CHAT, &shop(CHAT, true), &replies).error_message().contains("broke its schema"));
}

#[test]
fn none_is_enforced_and_attempts_are_not_glued_together() {
    for (path, stream) in OPENAI {
        let asked = request(path, json!({"tool_choice": "none", "stream": stream}));
        let first = reply(&[text("I will."), weather_call()]);
        let after = |second| ask(path, &asked, &[first.clone(), second]);
        let expected = if stream { "I will.\n\nI cannot." } else { "I cannot." };
        assert_eq!(after(reply(&[text("I cannot.")])).gathered().text, expected);
        assert_eq!(after(reply(&[text("I will.")])).gathered().text, "I will.");
        assert!(after(first.clone()).error_message().contains("`weather`, which tool_choice rules out"));
    }
}

#[test]
fn a_call_to_a_tool_that_was_not_offered_is_no_call() {
    for (path, choice) in [(MESSAGES, json!({"type": "any"})), (CHAT, json!("required"))] {
        let played = ask(
            path,
            &request(path, json!({"tool_choice": choice})),
            &[reply(&[call("made_up", json!({}))]), reply(&[weather_call()])],
        );
        assert_eq!(played.gathered().calls, the_call());
    }
}

#[test]
fn a_whole_valid_call_written_as_text_counts() {
    let written = r#"{"name": "weather", "arguments": {"city": "Tromsø"}}"#;
    for (path, asked) in forced_everywhere() {
        for words in [written.into(), format!("<tool_call>[{written}]</tool_call>"), format!("```json\n{written}\n```")]
        {
            let played = ask(path, &asked, &[reply(&[text(&words)])]);
            let got = played.gathered();
            assert_eq!((got.calls, &*got.text, played.sent.len()), (the_call(), "", 1));
        }
    }
    for words in [format!("Such as: ```{written}```"), written.replace("weather", "Other")] {
        assert_eq!(ask(MESSAGES, &forced(json!({})), &[reply(&[text(&words)])]).status(), 422);
    }
    // Invalid arguments count only once they have been asked for in words.
    let played = ask(MESSAGES, &forced(json!({})), &[reply(&[text(&written.replace("city", "town"))])]);
    assert_eq!((played.sent.len(), &*promise(&played)), (3, "invalid"));
}

#[test]
fn a_search_that_has_not_run_pauses_the_turn() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    for stream in [false, true] {
        let played =
            ask(MESSAGES, &forced(json!({"stream": stream})), &[reply(&[search.clone(), call("Other", json!({}))])]);
        assert_eq!((played.block_types(), &*played.gathered().finish), (vec!["server_tool_use".into()], "pause_turn"));
    }
}

#[test]
fn a_strict_answer_is_corrected_or_ends_in_an_error() {
    let replies = [reply(&[text(r#"{"qty": 500}"#)]), reply(&[text(r#"{"qty": "3"}"#)])];
    for (path, asked) in wanting(Some(order_schema()), json!({"tools": null})) {
        let (loose, strict) = (ask(path, &asked, &replies[..1]), ask(path, &strictly(asked.clone()), &replies));
        assert_eq!((&*loose.gathered().text, &*promise(&loose)), (r#"{"qty": 500}"#, "invalid"));
        assert_eq!(strict.gathered().text, r#"{"qty": 3}"#);
    }
}

#[test]
fn json_amid_prose_is_no_answer_but_a_fence_around_all_of_it_is_removed() {
    let fenced = "```json\n{\"city\":\"Oslo\"}\n```";
    for schema in [None, Some(city_schema())] {
        for (path, asked) in wanting(schema.clone(), json!({"tools": null})) {
            for words in [format!("[Note] Here:\n{fenced}"), format!("{{\"a\":1}} or rather {fenced}")] {
                assert!(ask(path, &asked, &[reply(&[text(&words)])]).error_message().contains("not one JSON value"));
            }
            assert_eq!(ask(path, &asked, &[reply(&[text(fenced)])]).gathered().text, r#"{"city":"Oslo"}"#);
            assert!(ask(path, &asked, &[reply(&[text("Which data?")])]).error_message().ends_with("Which data?"));
        }
    }
}

#[test]
fn a_cut_answer_is_delivered_as_cut() {
    for (path, asked) in wanting(Some(city_schema()), json!({})) {
        let played = ask(path, &strictly(asked), &[stopped("max_tokens", &[text("{\"ci")])]);
        let got = played.gathered();
        assert_eq!((&*got.text, played.sent.len()), ("{\"ci", 1));
        assert!(["length", "incomplete"].contains(&&*got.finish));
    }
}

#[test]
fn thinking_is_replayed_only_from_a_turn_that_was_not_edited() {
    for stream in [false, true] {
        for (qty, is_replayed) in [(json!(3), true), (json!("3"), false)] {
            for content in
                [vec![thinking("Hm"), order(qty.clone())], vec![thinking("Hm"), text("So"), order(qty.clone())]]
            {
                let mut asked = shop(RESPONSES, stream);
                let output = ask(RESPONSES, &asked, &[reply(&content)]).whole()["output"].take();
                let result = json!({"type": "function_call_output", "call_id": items(&output).last().unwrap()["call_id"], "output": "ok"});
                asked["input"].as_array_mut().unwrap().extend(items(&output).iter().cloned().chain([result]));
                assert_eq!(ask(RESPONSES, &asked, &[prose()]).sent[0].text().contains("c2ln"), is_replayed);
            }
        }
    }
}

#[test]
fn models_with_large_schemas_enforce_what_others_cannot() {
    let fields: serde_json::Map<_, _> =
        (0..17).map(|n| (format!("f{n}"), json!({"type": ["string", "null"]}))).collect();
    let tools = [strict_tool(CHAT, "form", json!({"type": "object", "properties": fields}))];
    for (model, is_enforced) in [("claude-sonnet-5-6", true), (MODEL, false)] {
        assert_eq!(
            sent(CHAT, json!({"model": model, "tools": tools}))["tools"][0].get("strict").is_some(),
            is_enforced
        );
    }
}

#[test]
fn a_correction_keeps_the_searches_that_ran_and_leaves_out_one_that_has_not() {
    let search = |id: &str| json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {"query": "q"}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "ran", "content": []});
    let first = reply(&[search("ran"), found.clone(), search("waits"), call("weather", json!({}))]);
    let played = ask(MESSAGES, &forced(json!({})), &[first, reply(&[weather_call()])]);
    let quoted = played.sent[1].json()["messages"][1]["content"].take();
    assert_eq!(quoted, json!([search("ran"), found, call("weather", json!({}))]));
    assert_eq!(played.block_types(), ["server_tool_use", "web_search_tool_result", "server_tool_use", "tool_use"]);
}

#[test]
fn a_pause_after_compaction_stands() {
    let paused = stopped("compaction", &[json!({"type": "compaction", "content": "So far."})]);
    let played = ask(MESSAGES, &forced(json!({})), &[paused]);
    assert_eq!((&*played.gathered().finish, played.sent.len()), ("compaction", 1));
}

#[test]
fn a_responses_tool_is_strict_by_default_where_openai_could_enforce_it() {
    let closed = |schema| merged(schema, json!({"additionalProperties": false}));
    let with_open_part =
        json!({"properties": {"qty": {"maximum": 10}, "at": city_schema()}, "required": ["qty", "at"]});
    for (path, schema, more, is_strict) in [
        (RESPONSES, closed(order_schema()), json!({}), true),
        (RESPONSES, closed(order_schema()), json!({"strict": false}), false),
        (RESPONSES, order_schema(), json!({}), false),
        (RESPONSES, closed(merged(order_schema(), json!({"required": []}))), json!({}), false),
        (RESPONSES, closed(with_open_part), json!({}), false),
        (CHAT, closed(order_schema()), json!({}), false),
    ] {
        let asked = request(path, json!({"tools": [merged(tool(path, "order", schema), more)]}));
        let played = ask(path, &asked, &[reply(&[order(json!(500))])]);
        assert_eq!((played.status() == 422, played.first()["tools"][0].get("strict")), (is_strict, None), "{asked}");
    }
}
