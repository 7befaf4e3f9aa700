//! Checking the reply and asking again, in every dialect, streamed and not.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use serde_json::{Value, json};

pub fn the_call() -> Vec<(String, Value)> {
    vec![("weather".into(), json!({"city": "Tromsø"}))]
}

pub fn prose() -> Value {
    reply(&[thinking("hm"), text("Probably mild.")])
}

pub fn forced(more: Value) -> Value {
    request(MESSAGES, merged(json!({"tool_choice": named_choice(MESSAGES, "weather")}), more))
}

#[test]
fn the_reply_opens_with_the_call() {
    for (path, asked) in forced_everywhere() {
        let content = [thinking("hm"), text("Let me see."), call("Other", json!({})), weather_call()];
        let played = ask(path, &asked, &[reply(&content)]);
        let got = played.gathered();
        assert_eq!((got.calls, &*got.text, &*got.reasoning, played.sent.len()), (the_call(), "", "", 1));
        assert!(played.line().contains("outcome=ok model=claude-sonnet-5-5 forced=instruct"));
    }
}

#[test]
pub fn prose_is_corrected_with_the_same_prefix_and_usage_is_the_last_attempts() {
    for (path, mut asked) in forced_everywhere() {
        if path == CHAT {
            asked["stream_options"] = json!({"include_usage": true});
        }
        let second =
            merged(reply(&[thinking("hm"), text("Fine."), weather_call()]), json!({"id": "msg_2", "model": "other"}));
        let played = ask(path, &asked, &[prose(), second]);
        let got = played.gathered();
        assert_eq!((got.calls, &*got.text, got.tokens), (the_call(), "", (20, 7)));
        assert!(!played.reply.text().contains("other") && !played.reply.text().contains("_2\""));
        assert!(
            played
                .line()
                .contains("forced=correct reasks_answered=1 reasks_failed=0 reasks_skipped=0 input=40 output=14")
        );

        let (mut first, mut reask) = (played.first(), played.sent[1].json());
        let added = reask["messages"].as_array_mut().unwrap().split_off(1);
        first.as_object_mut().unwrap().remove("stream");
        assert_eq!(reask, first);
        assert_eq!(added[0], json!({"role": "assistant", "content": [text("Probably mild.")]}));
        assert!(added[1]["role"] == "user" && added[1].to_string().contains("`weather`"));
    }
}

#[test]
fn usage_fields_that_are_not_known_are_the_last_attempts_too() {
    let usage =
        |n| json!({"usage": {"input_tokens": n, "output_tokens": n, "tier": "std", "cache_creation": {"5m": n}}});
    for stream in [false, true] {
        let played = ask(
            MESSAGES,
            &forced(json!({"stream": stream})),
            &[merged(prose(), usage(1)), merged(reply(&[weather_call()]), usage(2))],
        );
        assert_eq!(played.whole()["usage"], usage(2)["usage"]);
    }
}

#[test]
fn a_wrong_call_is_answered_upstream_and_never_delivered() {
    for (path, asked) in forced_everywhere() {
        let wrong = call("Other", json!({"city": "Oslo"}));
        let played = ask(path, &asked, &[reply(std::slice::from_ref(&wrong)), reply(&[weather_call()])]);
        assert_eq!(played.gathered().calls, the_call());
        let turns = &played.sent[1].json()["messages"];
        assert_eq!((&turns[1]["content"], &turns[2]["content"][0]["tool_use_id"]), (&json!([wrong]), &wrong["id"]));

        let never = ask(path, &asked, &[reply(&[wrong])]);
        assert!(
            never
                .error_message()
                .contains("did not call the tool `weather` (toolgate made 3 attempts). It said: Other(")
        );
    }
}

#[test]
fn the_third_step_turns_json_into_the_call() {
    for (path, mut asked) in forced_everywhere() {
        asked[if path == MESSAGES { "stop_sequences" } else { "stop" }] = json!(["}"]);
        let played = ask(path, &asked, &[prose(), prose(), reply(&[text("```json\n{\"city\": \"Tromsø\"}\n```")])]);
        let (got, third) = (played.gathered(), played.sent[2].json());
        assert_eq!((got.calls, &*got.text), (the_call(), ""));
        assert!(["tool_use", "tool_calls", "completed"].contains(&&*got.finish));
        assert_eq!((&third["tool_choice"], third.get("stop_sequences")), (&json!({"type": "none"}), None));
        assert_eq!(
            third["output_config"]["format"]["schema"],
            merged(city_schema(), json!({"additionalProperties": false}))
        );
        assert_eq!(third["tools"], played.first()["tools"]);
        assert!(played.line().contains("forced=constrain reasks_answered=2"));
    }
}

#[test]
fn the_third_step_picks_among_tools_and_quotes_what_no_format_describes() {
    let tree = json!({"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}, "required": ["kids"]});
    let tools = json!([{"type": "bash_20250124", "name": "bash"}, tool(MESSAGES, "weather", city_schema()), tool(MESSAGES, "tree", tree)]);
    let asked = forced(json!({"tools": tools, "tool_choice": {"type": "any"}}));
    let answering =
        |call: Value| ask(MESSAGES, &asked, &[prose(), prose(), reply(&[text(&json!({"call": call}).to_string())])]);

    let played = answering(json!({"tool": "tree", "arguments": r#"{"kids": [{"kids": []}]}"#}));
    assert_eq!(played.gathered().calls, [("tree".into(), json!({"kids": [{"kids": []}]}))]);
    let branches = played.sent[2].json()["output_config"]["format"]["schema"]["properties"]["call"]["anyOf"].take();
    let kinds: Vec<_> = branches.as_array().unwrap().iter().map(|it| &it["properties"]["arguments"]["type"]).collect();
    assert_eq!(kinds, ["object", "string"]);

    assert_eq!(answering(json!({"tool": "weather", "arguments": {"city": "Tromsø"}})).gathered().calls, the_call());
    for invalid in [json!({"tool": "tree", "arguments": r#"{"kids": [{}]}"#}), json!({"tool": "bash", "arguments": {}})]
    {
        assert_eq!(answering(invalid).error()["details"]["error_code"], "tool_call_missing");
    }
}

#[test]
fn no_call_is_invented_from_an_answer_of_the_wrong_shape() {
    for (path, asked) in forced_everywhere() {
        for third in ["Mild.", "{}", r#"{"city": true}"#, r#"["Oslo"]"#, r#"{"city": "Os"#] {
            let played = ask(path, &asked, &[prose(), reply(&[text("Still no.")]), reply(&[text(third)])]);
            assert!(played.error_message().ends_with(third));
            assert_eq!(played.status(), if asked["stream"] == true { 200 } else { 422 });
            assert!(played.line().contains("forced=unmet reasks_answered=2 reasks_failed=0 reasks_skipped=0 input=60"));
        }
    }
}

#[test]
fn refusals_pauses_and_cut_calls_stand() {
    for stream in [false, true] {
        for (reason, block) in [
            ("refusal", text("No.")),
            ("pause_turn", text("Wait.")),
            ("model_context_window_exceeded", text("Full")),
            ("max_tokens", weather_call()),
        ] {
            let played =
                ask(MESSAGES, &forced(json!({"stream": stream})), &[stopped(reason, &[thinking("hm"), block.clone()])]);
            assert_eq!(
                (played.sent.len(), &played.whole()["content"], &*played.gathered().finish),
                (1, &json!([block]), reason)
            );
        }
    }
    let refused_later = ask(MESSAGES, &forced(json!({})), &[prose(), stopped("refusal", &[])]);
    assert_eq!((refused_later.sent.len(), &*refused_later.gathered().finish), (2, "refusal"));
}

#[test]
fn thinking_that_used_up_the_tokens_is_turned_down() {
    let replies = [stopped("max_tokens", &[thinking("")]), reply(&[weather_call()])];
    let reask = ask(MESSAGES, &forced(json!({"output_config": {"effort": "max", "x": 1}})), &replies).sent[1].json();
    assert_eq!((&reask["output_config"], &reask["max_tokens"]), (&json!({"x": 1, "effort": "low"}), &json!(2000)));

    let manual = json!({"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 1999}});
    let reask = ask(MESSAGES, &forced(manual), &replies).sent[1].json();
    assert_eq!((&reask["thinking"]["budget_tokens"], reask.get("output_config")), (&json!(1024), None));
}

#[test]
fn an_empty_reply_is_corrected_without_an_empty_turn() {
    let history = json!([{"role": "user", "content": "Hi"}, {"role": "system", "content": "Note."}]);
    let played = ask(MESSAGES, &forced(json!({"messages": history})), &[reply(&[text(" ")]), reply(&[weather_call()])]);
    let roles: Vec<_> =
        played.sent[1].json()["messages"].as_array().unwrap().iter().map(|it| it["role"].clone()).collect();
    assert_eq!(roles, ["user", "system", "system"]);
}

#[test]
fn manual_thinking_stays_and_comes_from_the_attempt_that_called() {
    for stream in [false, true] {
        let asked = forced(json!({"stream": stream, "thinking": {"type": "enabled", "budget_tokens": 1024}}));
        let played = ask(MESSAGES, &asked, &[prose(), reply(&[thinking("second"), text("So:"), weather_call()])]);
        assert_eq!(played.whole()["content"], json!([thinking("second"), weather_call()]));
    }
}

#[test]
fn other_blocks_are_delivered_in_order_and_never_asked_again() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}});
    let (found, future) =
        (json!({"type": "web_search_tool_result", "content": []}), json!({"type": "future", "x": [1]}));
    for stream in [false, true] {
        let kept = |choice: Value, content: &[Value]| {
            let played = ask(MESSAGES, &forced(json!({"stream": stream, "tool_choice": choice})), &[reply(content)]);
            assert_eq!(played.sent.len(), 1);
            played.block_types()
        };
        let searched = [text("Looking."), search.clone(), found.clone(), thinking(""), text("Mild.")];
        assert_eq!(kept(json!({"type": "any"}), &searched), ["server_tool_use", "web_search_tool_result", "text"]);
        let named = || named_choice(MESSAGES, "weather");
        assert_eq!(
            kept(named(), &[text("A"), future.clone(), text("B"), weather_call(), text("C")]),
            ["future", "tool_use", "text"]
        );
    }
}

#[test]
fn a_single_call_is_all_that_disabled_parallel_use_allows() {
    let both = [reply(&[weather_call(), call("Other", json!({"city": "Oslo"}))])];
    let calls = |single| {
        let choice = json!({"type": "any", "disable_parallel_tool_use": single});
        ask(MESSAGES, &forced(json!({"tool_choice": choice})), &both).gathered().calls.len()
    };
    assert_eq!((calls(false), calls(true)), (2, 1));
}

#[test]
fn allowed_tools_are_kept_to_in_both_modes() {
    for (path, mut asked) in forced_everywhere().filter(|(path, _)| *path != MESSAGES) {
        for mode in ["auto", "required"] {
            let fields = json!({"mode": mode, "tools": [named_choice(path, "weather")]});
            let fields = if path == CHAT { json!({"allowed_tools": fields}) } else { fields };
            asked["tool_choice"] = merged(json!({"type": "allowed_tools"}), fields);
            let played = ask(path, &asked, &[reply(&[call("Other", json!({}))]), reply(&[weather_call()])]);
            assert_eq!((played.gathered().calls, played.first()["tools"].as_array().unwrap().len()), (the_call(), 2));
            let in_words = ask(path, &asked, &[prose(), prose()]);
            if mode == "auto" {
                assert_eq!((&*in_words.gathered().text, in_words.sent.len()), ("Probably mild.", 1));
            } else {
                assert!(in_words.error_message().contains("did not call"));
            }
        }
    }
}

#[test]
fn attempts_and_wording_are_settings() {
    for attempts in 1..=3 {
        let proxy = Proxy::with(
            json!({"forcing": {"attempts": attempts, "instruction": "Use {tools}!", "correction": "No: {tools}"}}),
        );
        let played = proxy.ask(MESSAGES, &forced(json!({})), &[prose()]);
        assert_eq!(
            (played.sent.len(), &played.first()["system"]),
            (attempts, &json!([text("Use the tool `weather`!")]))
        );
        assert!(played.sent.get(1).is_none_or(|reask| reask.text().contains("No: the tool `weather`")));
    }
}

#[test]
fn the_start_flows_at_once_and_a_valid_call_goes_as_it_closes() {
    let events = events(&reply(&[text("Let me see."), weather_call()]));
    let mut proxy = Proxy::default();
    proxy.cuts = events.iter().map(|event| stream(std::slice::from_ref(event)).body.len()).collect();
    let played = proxy.play(Message::post(MESSAGES, forced(json!({"stream": true})).to_string()), &[stream(&events)]);
    let mut before = 0;
    for (event, (delivered, _)) in events.iter().zip(&played.progress) {
        let closes_call = event["index"] == 1 && event["type"] == "content_block_stop";
        let flows = closes_call || (event["index"].is_null() && event["type"] != "message_delta");
        assert_eq!(*delivered > std::mem::replace(&mut before, *delivered), flows, "{event}");
    }
    // The request is freed as soon as the reply has ended, and only its share of the proxy's buffers is left.
    let (first, last) = (played.progress[0].1, played.progress.last().unwrap().1);
    assert_eq!((first, last), (2 * last, played.sent[0].body.len() as u64));
}

#[test]
fn pings_stand_in_for_a_long_silence() {
    let played =
        ask(MESSAGES, &forced(json!({"stream": true})), &[reply(&[thinking(&"hm ".repeat(100)), weather_call()])]);
    assert_eq!(played.events().iter().filter(|event| event["type"] == "ping").count(), 4);
}

#[test]
fn the_third_step_serves_a_property_named_input() {
    let asked = request(RESPONSES, json!({"tools": [{"type": "custom", "name": "patch"}], "tool_choice": "required"}));
    let played = ask(RESPONSES, &asked, &[prose(), prose(), reply(&[text(r#"{"input": "-a"}"#)])]);
    assert_eq!(played.gathered().calls, [("patch".into(), json!("-a"))]);
}
