//! What OpenAI's dialects can say and Messages has no field for.

use crate::{
    conversation::Conversation,
    gather::items,
    proxy::{Message, Proxy},
    samples::*,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

/// The texts of the blocks that carry a cache mark.
fn marked(more: Value) -> Vec<String> {
    let sent = sent(CHAT, merged(json!({"tools": null}), more));
    let blocks =
        items(&sent["system"]).iter().chain(items(&sent["messages"]).iter().flat_map(|it| items(&it["content"])));
    blocks.filter(|block| block.get("cache_control").is_some()).map(|it| it["text"].as_str().unwrap().into()).collect()
}

#[test]
fn speakers_keep_their_names() {
    let said = |role, name, content| json!({"role": role, "name": name, "content": content});
    let image = json!([{"type": "image_url", "image_url": "https://example.org/a.png"}]);
    let mut messages = vec![
        said("user", "ann \"A\"", json!("A")),
        said("user", "raj", image),
        said("assistant", "judge", json!("B")),
        user("C"),
    ];
    let texts = |messages: &[Value]| {
        let turns = sent(CHAT, json!({"messages": messages}))["messages"].take();
        json!(items(&turns).iter().flat_map(|turn| items(&turn["content"])).map(|it| &it["text"]).collect::<Vec<_>>())
    };
    assert_eq!(texts(&messages), json!(["ann \"A\": A", "raj:", null, "B", "C"]));
    messages.extend([said("assistant", "critic", json!("D")), user("E")]);
    assert_eq!(texts(&messages), json!(["ann \"A\": A", "raj:", null, "judge: B", "C", "critic: D", "E"]));
}

#[test]
fn text_is_cut_at_a_blank_stop_sequence_wherever_the_pieces_end() {
    for (stop, said, expected) in [
        (json!("\n"), "one\ntwo", ("one", "stop")),
        (json!(["\n\n", "\t"]), "ab\n\nc", ("ab", "stop")),
        (json!(["\n\n", "\t"]), "é\n \n\tc", ("é\n \n", "stop")),
        (json!("\n\n"), "a\nb\n", ("a\nb\n", "length")),
    ] {
        for stream in [false, true] {
            let asked = request(CHAT, json!({"stop": stop, "stream": stream}));
            let got = ask(CHAT, &asked, &[stopped("max_tokens", &[text(said)])]).gathered();
            assert_eq!((&*got.text, &*got.finish), expected);
        }
    }
    let asked = request(
        CHAT,
        json!({"stop": "\n", "response_format": {"type": "json_schema", "json_schema": {"schema": city_schema()}}}),
    );
    let played = ask(CHAT, &asked, &[reply(&[text("{\n\"city\":\"A\"}")])]);
    assert_eq!((&*played.gathered().text, played.dropped()), ("{\n\"city\":\"A\"}", vec!["stop"]));
}

#[test]
fn a_cache_key_marks_the_shared_start_of_a_one_turn_prompt() {
    let messages = json!([{"role": "system", "content": "Rules"}, user("Hi")]);
    assert_eq!(marked(json!({"messages": messages})), [""; 0]);
    assert_eq!(marked(json!({"messages": messages, "prompt_cache_key": "k"})), ["Rules"]);
}

#[test]
fn the_latest_breakpoints_become_marks() {
    let parts = ["1", "2", "3", "4", "5"]
        .map(|words| merged(text(words), json!({"prompt_cache_breakpoint": {"mode": "explicit"}})));
    let mut messages = vec![json!({"role": "user", "content": parts}), user("Q")];
    assert_eq!(marked(json!({"messages": messages})), ["2", "3", "4", "5"]);
    messages.extend([json!({"role": "assistant", "content": "A"}), user("Next")]);
    assert_eq!(marked(json!({"messages": messages})), ["3", "4", "5", "Next"]);
    let explicit = json!({"mode": "explicit"});
    assert_eq!(marked(json!({"messages": messages, "prompt_cache_options": explicit})), ["2", "3", "4", "5"]);
    assert_eq!(marked(json!({"messages": messages[1..], "prompt_cache_options": explicit})), [""; 0]);
}

#[test]
fn prewarming_marks_the_prompt_and_answers_nothing() {
    let settings = json!({"prompt_cache_options": {"prewarm": true}, "tool_choice": "required"});
    for mut client in Conversation::everywhere(|_| settings.clone()) {
        let played = client.play(&[stopped("max_tokens", &[text("I")])]);
        let (sent, got) = (played.first(), played.gathered());
        assert!(sent["max_tokens"] == 1 && sent["messages"][0]["content"][0].get("cache_control").is_some());
        assert!(played.sent.len() == 1 && got.text.is_empty() && ["stop", "completed"].contains(&&*got.finish));
    }
}

#[test]
fn text_after_a_call_goes_ahead_of_it() {
    for mut client in Conversation::everywhere(|_| json!({})) {
        client.step(&[weather_call()]);
        client.history.insert(2, json!({"role": "assistant", "content": "On it."}));
        assert_eq!(client.replayed(), json!([[text("On it."), weather_call()]]));
    }
}

#[test]
fn of_a_repeated_key_the_last_counts() {
    let body = r#"{"model":"claude-sonnet-4-6","messages":[{"role":"user","content":"Hi"}],"max_tokens":1,"max_tokens":2,
        "stop":"A","stop":"B","temperature":0,"temperature":null}"#;
    let sent = Proxy::default().play(Message::post(CHAT, body), &[whole(&reply(&[]))]).first();
    assert_eq!(json!([sent["max_tokens"], sent["stop_sequences"], sent["temperature"]]), json!([2, ["B"], null]));
}

#[test]
fn a_rows_own_limit_beats_the_one_for_all_models() {
    let proxy = Proxy::with(json!({"default_max_tokens": 32000, "models": {"house": {"default_max_tokens": 1000}}}));
    let limit = |model| {
        let asked = request(CHAT, json!({"model": model, "max_tokens": null}));
        proxy.ask(CHAT, &asked, &[reply(&[])]).first()["max_tokens"].take()
    };
    assert_eq!([limit("house"), limit(MODEL)], [1000, 32000]);
}

#[test]
fn a_file_of_control_characters_is_no_text() {
    let with_file = |bytes: &[u8]| {
        let file = json!({"file_data": format!("data:text/plain;base64,{}", STANDARD.encode(bytes))});
        send(CHAT, json!({"messages": [{"role": "user", "content": [{"type": "file", "file": file}]}]}))
    };
    for bytes in [b"H\0i\0".to_vec(), vec![1; 1000]] {
        assert!(with_file(&bytes).refusal().contains("UTF-8 text"));
    }
    for bytes in [b"\x1b[1mA log\x1b[0m".to_vec(), vec![b'\n'; 1000]] {
        assert_eq!(with_file(&bytes).status(), 200);
    }
}
