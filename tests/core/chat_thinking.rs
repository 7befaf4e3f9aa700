//! Thinking through Chat: how it is asked for, and how it comes back.

use crate::{conversation::Conversation, gather::items, proxy::Proxy, samples::*};
use serde_json::{Value, json};

fn chats() -> impl Iterator<Item = Conversation> {
    Conversation::everywhere(|_| json!({})).into_iter().filter(|client| client.path == CHAT)
}

#[test]
fn each_spelling_is_fitted_to_the_model() {
    let (adaptive, budget) = (
        json!({"type": "adaptive", "display": "summarized"}),
        |tokens| json!({"type": "enabled", "budget_tokens": tokens}),
    );
    for (model, more, expected) in [
        ("claude-opus-4-8", json!({"reasoning": {"effort": "high"}}), json!([adaptive, "high"])),
        ("claude-opus-4-8", json!({"reasoning": {"enabled": true}}), json!([adaptive, null])),
        (
            "claude-opus-4-8",
            json!({"reasoning": {"effort": "low", "exclude": true}}),
            json!([{"type": "adaptive"}, "low"]),
        ),
        ("claude-opus-4-8", json!({"thinking": budget(3000)}), json!([adaptive, "medium"])),
        (
            "claude-haiku-5-5",
            json!({"reasoning": {"enabled": false, "effort": null}}),
            json!([{"type": "disabled"}, null]),
        ),
        (MODEL, json!({"thinking": {"type": "disabled"}}), json!([{"type": "between_tools"}, null])),
        ("claude-haiku-4-5", json!({"reasoning_effort": "high", "max_tokens": null}), json!([budget(16384), null])),
        ("claude-haiku-4-5", json!({"reasoning_effort": "high", "max_tokens": 4000}), json!([budget(2000), null])),
        ("claude-haiku-4-5", json!({"reasoning_effort": "high", "max_tokens": 1024}), json!([null, null])),
        ("claude-haiku-4-5", json!({"reasoning": {"max_tokens": 9000}}), json!([budget(1999), null])),
        ("claude-haiku-4-5", json!({"thinking": budget(10)}), json!([budget(1024), null])),
        (
            "claude-haiku-4-5",
            json!({"thinking": {"type": "adaptive"}, "max_tokens": null}),
            json!([budget(8192), null]),
        ),
    ] {
        let sent = sent(CHAT, merged(more.clone(), json!({"model": model})));
        assert_eq!(json!([sent["thinking"], sent["output_config"]["effort"]]), expected, "{model} {more}");
    }
}

/// The `thinking` and the effort that the upstream gets, which must be the same whichever member comes first.
fn fitted_in_either_order(model: &str, around: &str, [one, other]: [&str; 2]) -> Value {
    let [forward, backward] = [[one, other], [other, one]].map(|members| {
        let members = around.replace('…', &members.join(","));
        let sent = send_text(CHAT, &format!(r#"{{"model":"{model}","messages":[{}],{members}}}"#, user("Hi"))).first();
        json!([sent["thinking"], sent["output_config"]["effort"]])
    });
    assert_eq!(forward, backward, "{one} {other}");
    forward
}

#[test]
fn off_wins_in_any_field_and_any_order() {
    let fitted = |around, members| fitted_in_either_order("claude-opus-5", around, members);
    let off = json!([{"type": "disabled"}, null]);
    for members in [
        [r#""enabled":false"#, r#""effort":"high""#],
        [r#""enabled":false"#, r#""max_tokens":4000"#],
        [r#""effort":"none""#, r#""enabled":true"#],
    ] {
        assert_eq!(fitted(r#""reasoning":{…}"#, members), off);
    }
    for members in [
        [r#""thinking":{"type":"disabled"}"#, r#""reasoning_effort":"high""#],
        [r#""reasoning":{"enabled":false}"#, r#""reasoning_effort":"high""#],
        [r#""reasoning_effort":"none""#, r#""reasoning":{"effort":"high"}"#],
        [r#""reasoning_effort":"none""#, r#""thinking":{"type":"adaptive"}"#],
    ] {
        assert_eq!(fitted("…", members), off);
    }
}

#[test]
fn the_lower_effort_the_smaller_budget_and_hiding_win_in_any_order() {
    let efforts = [r#""reasoning_effort":"low""#, r#""reasoning":{"effort":"max"}"#];
    assert_eq!(fitted_in_either_order(MODEL, "…", efforts)[1], "low");
    for thinking in [r#""thinking":{"type":"enabled","budget_tokens":5000}"#, r#""thinking":{"type":"adaptive"}"#] {
        let budgets = [r#""reasoning":{"max_tokens":3000}"#, thinking];
        assert_eq!(fitted_in_either_order("claude-haiku-4-5", "…", budgets)[0]["budget_tokens"], 3000);
    }
    let displays = [r#""exclude":true"#, r#""summary":"auto""#];
    assert_eq!(
        fitted_in_either_order(MODEL, r#""reasoning":{"enabled":true,…}"#, displays)[0],
        json!({"type": "adaptive"})
    );
}

#[test]
fn a_later_update_turns_thinking_back_on() {
    let input = [user("Hi"), json!({"type": "configuration_update", "reasoning": {"effort": "high"}})];
    let sent = sent(RESPONSES, json!({"input": input, "reasoning": {"effort": "none"}}));
    assert_eq!([&sent["thinking"]["type"], &sent["output_config"]["effort"]], ["adaptive", "high"]);
}

#[test]
fn an_unknown_way_of_showing_thinking_is_dropped() {
    for path in [CHAT, RESPONSES] {
        let played = send(path, json!({"thinking": {"type": "adaptive", "display": "updates"}}));
        assert_eq!(played.first(), sent(path, json!({"thinking": {"type": "adaptive"}})));
        assert_eq!(played.dropped(), ["thinking.display"]);
    }
}

#[test]
fn a_wish_that_cannot_be_met_is_named() {
    for (model, effort, limit) in [("claude-opus-5-6", "none", 9), ("llama", "none", 9), ("claude-haiku-4-5", "low", 9)]
    {
        let played = send(CHAT, json!({"model": model, "reasoning_effort": effort, "max_tokens": limit}));
        assert_eq!(played.dropped(), ["reasoning_effort"]);
    }
    assert_eq!(send(CHAT, json!({"thinking": true, "reasoning": "high"})).dropped(), ["reasoning", "thinking"]);
}

#[test]
fn a_rows_default_effort_yields_to_the_clients() {
    let proxy = Proxy::with(json!({"models": {MODEL: {"default_effort": "low"}}}));
    let effort = |more| proxy.ask(CHAT, &request(CHAT, more), &[reply(&[])]).first()["output_config"]["effort"].take();
    assert_eq!([effort(json!({})), effort(json!({"reasoning_effort": "max"}))], ["low", "max"]);
}

#[test]
fn excluded_thinking_is_sealed_but_not_shown() {
    let played =
        ask(CHAT, &request(CHAT, json!({"reasoning": {"exclude": true}})), &[reply(&[thinking("Hm"), text("So.")])]);
    let details = played.whole()["choices"][0]["message"]["reasoning_details"].take();
    assert_eq!((&*played.gathered().reasoning, &details[0]["type"]), ("", &json!("reasoning.encrypted")));
}

#[test]
fn a_flattened_turn_comes_back_in_its_order() {
    let redacted = json!({"type": "redacted_thinking", "data": "c2ln"});
    let other = call("Other", json!({}));
    let first =
        [thinking("One"), redacted, text("A é"), text(" \"B\""), thinking(""), weather_call(), thinking("Two"), other];
    let second = [thinking("Three"), text("Done.")];
    for mut client in chats() {
        client.step(&first);
        client.step(&second);
        client.history.push(user("And?"));
        assert_eq!((client.replayed(), client.peek().dropped()), (json!([first, second]), vec![]));
    }
}

#[test]
fn arguments_may_be_written_anew_but_not_changed() {
    let content = [call("weather", json!({"city": "Tromsø", "days": 1.0})), thinking("One"), call("Other", json!({}))];
    for mut client in chats() {
        client.step(&content);
        let mut blocks_with = |arguments: &str| {
            client.history[1]["tool_calls"][0]["function"]["arguments"] = json!(arguments);
            items(&client.replayed()[0]).len()
        };
        assert_eq!(blocks_with(r#"{ "days": 1, "city": "Troms\u00f8" }"#), 3);
        assert_eq!(blocks_with(r#"{"city":"Tromsø","days":2}"#), 2);
        assert_eq!(blocks_with(r#"{"days":"Tromsø","city":1}"#), 2);
    }
}

#[test]
fn any_other_change_takes_out_all_of_a_turns_thinking() {
    let edits: [fn(&mut Vec<Value>); 5] = [
        |history| history[0] = user("Hello"),
        |history| history[1]["content"] = json!("So!"),
        |history| history[1]["content"] = json!("é"),
        |history| drop(history[1]["reasoning_details"].as_array_mut().unwrap().remove(0)),
        |history| {
            history[1]["reasoning_details"] = json!([{"type": "reasoning.text", "text": "Hm", "signature": "c2ln"}])
        },
    ];
    for mut client in chats() {
        client.step(&[thinking("One"), text("So."), thinking("Two"), weather_call()]);
        for edit in edits {
            let mut edited = client.clone();
            edit(&mut edited.history);
            let played = edited.peek();
            assert!(!played.sent[0].text().contains("c2ln") && played.dropped().contains(&"reasoning_details"));
        }
    }
}

#[test]
fn thinking_from_a_corrected_turn_is_not_replayed() {
    let schema =
        json!({"type": "object", "properties": {"city": {"type": "string", "minLength": 2}}, "required": ["city"]});
    for mut client in chats() {
        client.settings["tools"] =
            json!([{"type": "function", "function": {"name": "weather", "strict": true, "parameters": schema}}]);
        client.play(&[
            reply(&[thinking("One"), call("weather", json!({"city": "T"}))]),
            reply(&[thinking("Two"), weather_call()]),
        ]);
        assert!(!client.replayed().to_string().contains("c2ln"));
    }
}

/// Clients store `reasoning_details`, so this sample must go on working as it is.
#[test]
fn a_stored_conversation_of_format_v2_replays_its_thinking_and_its_search() {
    let turn =
        send_stored(CHAT, include_str!("../samples/reasoning-details-v2.json")).first()["messages"][1]["content"]
            .take();
    let types: Vec<_> = items(&turn).iter().map(|block| block["type"].as_str().unwrap()).collect();
    assert_eq!(types.join(" "), "thinking server_tool_use web_search_tool_result text text tool_use thinking tool_use");
    assert_eq!([&turn[4]["text"], &turn[4]["citations"][0]["encrypted_index"]], ["wet é", "SURY"]);
}

#[test]
fn thinking_after_text_of_any_length_replays() {
    // XXH3 treats each of these lengths in another way, and a reply's digest is taken piece by piece.
    for length in [1, 3, 8, 16, 128, 240, 241, 256, 1024, 1025, 5000] {
        let words = "a".repeat(length);
        let escaped = format!("\"é\n😀{words}");
        let content =
            [text(&words), thinking("One"), weather_call(), text(&escaped), thinking("Two"), call("Other", json!({}))];
        for mut client in Conversation::everywhere(|_| json!({})) {
            client.step(&content);
            assert_eq!(client.replayed(), json!([content]), "{length}");
        }
    }
}
