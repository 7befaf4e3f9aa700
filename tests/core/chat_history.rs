//! Histories that OpenAI accepts and the upstream would refuse.

use crate::{
    gather::items,
    proxy::{Message, Proxy},
    samples::*,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

fn say(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

fn calling(calls: &[(&str, &str)]) -> Value {
    let call = |(id, arguments): &(&str, &str)| json!({"id": id, "type": "function", "function": {"name": "weather", "arguments": arguments}});
    json!({"role": "assistant", "content": "", "tool_calls": calls.iter().map(call).collect::<Vec<_>>()})
}

fn result(id: &str, content: impl Into<Value>) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content.into()})
}

fn translated(model: &str, history: &[Value]) -> Value {
    let asked = request(CHAT, json!({"model": model, "messages": history}));
    Proxy::with(json!({"prompt_caching": false})).ask(CHAT, &asked, &[reply(&[text("Hi")])]).first()
}

/// Each turn as `role: block | block`.
fn outline(model: &str, history: &[Value]) -> Vec<String> {
    let block = |block: &Value| match block["type"].as_str().unwrap() {
        "text" => block["text"].as_str().unwrap().replace('\n', " "),
        "tool_use" => format!("{}({})", block["id"].as_str().unwrap(), block["input"]),
        _ => format!("{}={}", block["tool_use_id"].as_str().unwrap(), block["content"].as_str().unwrap_or_default()),
    };
    let turn = |turn: &Value| {
        format!(
            "{}: {}",
            turn["role"].as_str().unwrap(),
            items(&turn["content"]).iter().map(block).collect::<Vec<_>>().join(" | ")
        )
    };
    items(&translated(model, history)["messages"]).iter().map(turn).collect()
}

fn part(part: Value) -> Value {
    translated(MODEL, &[say("user", json!([part]))])["messages"][0]["content"][0].take()
}

#[test]
fn blank_text_makes_no_block_and_no_turn() {
    let parts = json!([{"type": "text", "text": ""}, {"type": "text", "text": null}, {"type": "text", "text": "\nA"}]);
    let history = [
        say("system", " "),
        say("user", parts),
        say("assistant", Value::Null),
        say("assistant", "\u{a0}\n\u{1f}\u{b}"),
        say("user", "B"),
    ];
    assert_eq!(outline(MODEL, &history), ["user:  A | B"]);
    assert_eq!(translated(MODEL, &history).get("system"), None);
}

#[test]
fn leading_system_and_developer_messages_form_the_system_prompt() {
    let history = [say("system", "A"), say("Developer", json!([text("B"), text("C")])), say("user", "Hi")];
    assert_eq!(translated(MODEL, &history)["system"], json!([text("A"), text("B"), text("C")]));
}

#[test]
fn a_later_system_message_stays_in_its_place() {
    let history = [
        say("user", "A"),
        say("system", "B"),
        say("assistant", "C"),
        say("system", "D"),
        say("user", "E"),
        say("system", "F"),
    ];
    assert_eq!(
        outline(MODEL, &history),
        ["user: A", "system: B", "assistant: C", "user: [System message] D | E", "system: F"]
    );
    let as_text = ["user: A | [System message] B", "assistant: C", "user: [System message] D | E | [System message] F"];
    assert_eq!(outline("claude-sonnet-5", &history), as_text);
}

#[test]
fn results_lead_one_user_turn_in_the_order_of_their_calls() {
    let history = [
        say("user", "Hi"),
        calling(&[("a", "{}"), ("b", "{}")]),
        result("b", "2"),
        say("user", "Hurry"),
        result("a", ""),
    ];
    assert_eq!(outline(MODEL, &history)[2], "user: a= | b=2 | Hurry");
}

#[test]
fn a_missing_result_is_said_to_be_missing() {
    let history = [say("user", "Hi"), calling(&[("a", "{}"), ("b", "{}")]), result("a", "1")];
    assert_eq!(outline(MODEL, &history)[2], "user: a=1 | b=No result was recorded for this call.");
}

#[test]
fn orphaned_and_repeated_results_are_kept_as_text() {
    let history = [result("gone", "1"), calling(&[("a", "{}")]), result("a", "2"), result("a", "3")];
    let expected =
        ["user: [Result of the tool call gone] | 1", "assistant: a({})", "user: a=2 | [Result of the tool call a] | 3"];
    assert_eq!(outline(MODEL, &history), expected);
}

#[test]
fn odd_long_and_repeated_ids_become_distinct_and_keep_their_results() {
    let long = "x".repeat(1500);
    let ids = ["fn.a:1", "fn:a.1", "", &long, "same", "same"];
    let results = ids.iter().enumerate().map(|(at, id)| result(id, at.to_string()));
    let turn: Vec<_> = [calling(&ids.map(|id| (id, "{}")))].into_iter().chain(results).collect();
    let sent = translated(MODEL, &[&[say("user", "Hi")], &turn[..], &turn[..]].concat());
    let mut seen = std::collections::BTreeSet::new();
    for (calls, results) in
        [(1, 2), (3, 4)].map(|(a, b)| (&sent["messages"][a]["content"], &sent["messages"][b]["content"]))
    {
        for (at, call) in items(calls).iter().enumerate() {
            let id = call["id"].as_str().unwrap();
            assert!(seen.insert(id) && (1..=64).contains(&id.len()) && !id.contains(['.', ':']), "{id}");
            assert_eq!((&results[at]["tool_use_id"], &results[at]["content"]), (&call["id"], &json!(at.to_string())));
        }
    }
    assert_eq!(seen.len(), 12);
}

#[test]
fn arguments_that_were_encoded_again_go_as_the_object_that_they_hold() {
    let encoded = |text: &str| json!(text).to_string();
    let (twice, words) = (encoded(r#"{"city": "Å\"s"}"#), encoded("Oslo"));
    for (arguments, input) in [
        (twice.clone(), json!({"city": "Å\"s"})),
        (encoded(&twice), json!({"city": "Å\"s"})),
        (encoded(""), json!({})),
        (words.clone(), json!({"arguments": words})),
        (encoded("{\"cut"), json!({"arguments": encoded("{\"cut")})),
    ] {
        let item = json!({"type": "function_call", "call_id": "a", "name": "weather", "arguments": arguments});
        let from_chat = translated(MODEL, &[say("user", "Hi"), calling(&[("a", &arguments)])]);
        for sent in [from_chat, sent(RESPONSES, json!({"input": [user("Hi"), item]}))] {
            assert_eq!(sent["messages"][1]["content"][0]["input"], input);
        }
    }
}

#[test]
fn broken_arguments_are_kept_inside_an_object() {
    let calls = calling(&[("a", " "), ("b", r#"{"city": "Os"#), ("c", "[1]"), ("d", r#"{"z": 1, "a": "\ud83d"}"#)]);
    let expected =
        r#"assistant: a({}) | b({"arguments":"{\"city\": \"Os"}) | c({"arguments":"[1]"}) | d({"a":"�","z":1})"#;
    let history = [say("user", "Hi"), calls];
    assert_eq!(outline(MODEL, &history)[1], expected);
    assert!(send(CHAT, json!({"messages": history})).sent[0].text().contains(r#"{"z": 1, "a": "#));
}

#[test]
fn the_user_has_the_last_word() {
    assert_eq!(
        outline(MODEL, &[say("user", "A"), say("assistant", "B ")]),
        ["user: A", "assistant: B ", "user: Continue."]
    );
    assert_eq!(outline(MODEL, &[say("system", "Write a poem.")]), ["user: Continue."]);
}

#[test]
fn legacy_function_messages_pair_up_by_name() {
    let call = json!({"role": "assistant", "function_call": {"name": "weather", "arguments": "{}"}});
    let history = [say("user", "Hi"), call, json!({"role": "function", "name": "weather", "content": "4C"})];
    assert_eq!(outline(MODEL, &history)[1..], ["assistant: weather({})", "user: weather=4C"]);
}

#[test]
fn half_a_surrogate_pair_is_replaced_and_a_whole_one_kept() {
    let body =
        r#"{"model": "m", "messages": [{"role": "user", "content": "\ud83c\udf28 \uD83D \\ud83d \udf28\ud83d"}]}"#;
    let played = Proxy::default().play(Message::post(CHAT, body), &[whole(&reply(&[]))]);
    assert_eq!(played.first()["messages"][0]["content"][0]["text"], "🌨 � \\ud83d ��");
}

#[test]
fn an_images_type_comes_from_its_bytes() {
    let image = |url: String| part(json!({"type": "image_url", "image_url": {"url": url}}))["source"].take();
    let expected = json!({"type": "base64", "media_type": "image/png", "data": PNG});
    assert_eq!(image(format!("data:image/jpg;base64,{PNG}")), expected);
    assert_eq!(image(format!("DATA:;charset=x;BASE64,{}\r\n{}", &PNG[..8], &PNG[8..])), expected);
    assert_eq!(image("HTTPS://example.com/a.png".into()), json!({"type": "url", "url": "HTTPS://example.com/a.png"}));
}

#[test]
fn a_tool_result_may_hold_an_image() {
    let content =
        json!([text("radar"), {"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{PNG}")}}]);
    let sent = translated(MODEL, &[say("user", "Hi"), calling(&[("a", "{}")]), result("a", content)]);
    let inside = &sent["messages"][2]["content"][0]["content"];
    assert_eq!((&inside[0], &inside[1]["source"]["data"]), (&text("radar"), &json!(PNG)));
}

#[test]
fn files_become_documents() {
    let file = |data: String| part(json!({"type": "file", "file": {"filename": "a", "file_data": data}}));
    let pdf = STANDARD.encode("%PDF-1.4 and so on");
    let expected = json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": pdf}, "title": "a"});
    assert_eq!((file(format!("data:application/pdf;base64,{pdf}")), file(pdf)), (expected.clone(), expected));
    assert_eq!(file(format!("data:text/csv;base64,{}", STANDARD.encode("a,\"b\"\n")))["source"]["data"], "a,\"b\"\n");
}

#[test]
fn content_that_cannot_be_carried_is_refused_by_name() {
    for (part, named) in [
        (json!({"type": "input_audio", "input_audio": {}}), "content[0].type: the upstream takes no audio"),
        (json!({"type": "file", "file": {"file_id": "file-1"}}), "content[0].file.file_id"),
        (
            json!({"type": "image_url", "image_url": {"url": "data:image/bmp;base64,Qk0AAAAAAAAAAAAAAAAA"}}),
            "image_url.url: expected a PNG",
        ),
        (json!({"type": "video_url"}), "\"video_url\" is not supported"),
        (json!({"type": "text", "content": "Hi"}), "content[0].text: this field is required"),
    ] {
        let refusal = send(CHAT, json!({"messages": [say("user", json!([part]))]})).refusal();
        assert!(refusal.starts_with("messages[0].") && refusal.contains(named), "{refusal}");
    }
}

fn marks(more: Value) -> Vec<String> {
    fn find(value: &Value, path: &str, found: &mut Vec<String>) {
        found.extend(value.get("cache_control").map(|_| path.into()));
        value.as_object().into_iter().flatten().for_each(|(key, inner)| find(inner, &format!("{path}/{key}"), found));
        items(value).iter().enumerate().for_each(|(at, inner)| find(inner, &format!("{path}/{at}"), found));
    }
    let mut found = Vec::new();
    find(&sent(CHAT, more), "", &mut found);
    found
}

#[test]
fn a_prompt_that_will_recur_gets_cache_marks() {
    let history = [
        say("system", "S"),
        say("user", "A"),
        say("assistant", "B"),
        say("user", "C"),
        calling(&[("a", "{}")]),
        result("a", "1"),
    ];
    let all = ["/messages/2/content/0", "/messages/4/content/0", "/system/0", "/tools/1"];
    assert_eq!(marks(json!({"messages": history})), all);
    assert_eq!(marks(json!({"messages": history, "tool_choice": "required"})), all);
    assert_eq!(marks(json!({})), ["/messages/0/content/0", "/tools/1"]);
}

#[test]
fn a_one_off_prompt_gets_none() {
    for more in [json!({"tools": null}), json!({"tool_choice": "required"}), json!({"model": "house-model"})] {
        assert_eq!(marks(more), [""; 0]);
    }
}

#[test]
fn the_clients_own_marks_are_kept_and_none_is_added() {
    let mark = json!({"cache_control": {"type": "ephemeral", "ttl": "1h"}});
    assert_eq!(marks(mark.clone()), [""]);
    assert_eq!(
        marks(json!({"messages": [merged(say("user", "A"), mark.clone()), say("user", "B")]})),
        ["/messages/0/content/0"]
    );
    let history = [say("user", "A"), calling(&[("a", "{}")]), result("a", json!([merged(text("1"), mark)]))];
    assert_eq!(marks(json!({"messages": history})), ["/messages/2/content/0"]);
}
