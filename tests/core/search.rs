//! Web search, in both OpenAI dialects.

use crate::{conversation::Conversation, gather::items, samples::*};
use serde_json::{Value, json};

const URL: &str = "https://example.org/a";

fn searching(path: &str) -> Value {
    match path {
        CHAT => json!({"web_search_options": {}}),
        _ => json!({"tools": [{"type": "web_search"}, tool(path, "weather", city_schema())]}),
    }
}

fn search(id: &str) -> Value {
    json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {"query": format!("about {id}")}})
}

fn found(id: &str) -> Value {
    let page = json!({"type": "web_search_result", "url": URL, "title": "A", "encrypted_content": "RU5D"});
    json!({"type": "web_search_tool_result", "tool_use_id": id, "content": [page]})
}

fn cited(words: &str) -> Value {
    let source = json!({"type": "web_search_result_location", "url": URL, "title": null, "encrypted_index": "SURY"});
    json!({"type": "text", "text": words, "citations": [source]})
}

fn types(list: &Value) -> Vec<&str> {
    items(list).iter().map(|item| item["type"].as_str().unwrap()).collect()
}

#[test]
fn options_are_mapped_from_each_spelling() {
    let place = json!({"city": "Brest", "country": "FR"});
    let location = merged(json!({"type": "approximate"}), place.clone());
    let expected = json!({"name": "web_search", "type": "web_search_20250305", "max_uses": 3,
                          "allowed_domains": ["example.org"], "user_location": location});
    let openais = json!({"type": "web_search_preview", "filters": {"allowed_domains": ["https://*.example.org/"]},
                         "user_location": location, "search_context_size": "high"});
    let played = send(RESPONSES, json!({"tools": [openais, tool(RESPONSES, "a", city_schema())], "max_tool_calls": 3}));
    assert_eq!((&played.first()["tools"][0], played.dropped()), (&expected, vec!["web_search.search_context_size"]));
    assert_eq!(sent(CHAT, json!({"tools": [expected, tool(CHAT, "a", city_schema())]}))["tools"][0], expected);

    let located = |location| sent(CHAT, json!({"web_search_options": {"user_location": location}}))["tools"][0].take();
    assert_eq!(located(json!({"type": "approximate", "approximate": place}))["user_location"], location);
    assert_eq!(located(json!({"type": "approximate", "approximate": {"city": null}})).get("user_location"), None);
}

#[test]
fn an_offline_search_is_dropped_and_other_hosted_tools_are_refused() {
    let offline = json!([{"type": "web_search", "external_web_access": false}]);
    let played = send(RESPONSES, json!({"tools": offline}));
    assert_eq!((played.first().get("tools"), played.dropped()), (None, vec!["tools.web_search"]));
    let forced = send(RESPONSES, json!({"tools": offline, "tool_choice": {"type": "web_search"}}));
    assert!(forced.refusal().starts_with("tool_choice"));
    for kind in ["file_search", "mcp", "code_interpreter", "image_generation", "shell", "web_fetch_20250910"] {
        for path in [CHAT, RESPONSES] {
            assert!(send(path, json!({"tools": [{"type": kind}]})).refusal().contains(kind));
        }
    }
}

#[test]
fn a_function_may_be_named_web_search_too() {
    let asked =
        request(RESPONSES, json!({"tools": [tool(RESPONSES, "web_search", city_schema()), {"type": "web_search"}]}));
    let tools = ask(RESPONSES, &asked, &[reply(&[])]).first()["tools"].take();
    assert_eq!([&tools[0]["name"], &tools[0]["type"]], ["web_search", "web_search_20250305"]);
    let played = ask(RESPONSES, &asked, &[reply(&[call(tools[1]["name"].as_str().unwrap(), json!({}))])]);
    assert_eq!(played.gathered().calls, [("web_search".into(), json!({}))]);
}

#[test]
fn citations_span_code_points_of_one_message() {
    let content = [text("Hm."), search("s1"), found("s1"), text("😀 \"é\" "), cited("the 14th"), text(".")];
    for mut client in Conversation::everywhere(searching) {
        let mut answer = reply(&content);
        answer["usage"]["server_tool_use"] = json!({"web_search_requests": 1});
        let whole = client.play(&[answer]).whole();
        let span = |start: usize| json!({"url": URL, "title": URL, "start_index": start, "end_index": start + 8});
        if client.path == CHAT {
            let message = &whole["choices"][0]["message"];
            assert_eq!(message["content"], "Hm.😀 \"é\" the 14th.");
            assert_eq!(message["annotations"], json!([{"type": "url_citation", "url_citation": span(9)}]));
            continue;
        }
        let output = &whole["output"];
        assert_eq!(types(output), ["message", "web_search_call", "reasoning", "message"]);
        let action = json!({"type": "search", "query": "about s1", "queries": ["about s1"], "sources": [{"type": "url", "url": URL}]});
        assert_eq!((&output[1]["action"], &output[1]["status"]), (&action, &json!("completed")));
        assert_eq!(output[3]["content"][0]["annotations"], json!([merged(json!({"type": "url_citation"}), span(6))]));
        assert_eq!(whole["tool_usage"]["web_search"]["num_requests"], 1);
    }
}

#[test]
fn each_search_has_its_events_and_its_status() {
    let error = json!({"type": "web_search_tool_result_error", "error_code": "unavailable"});
    let content =
        [search("s1"), search("s2"), found("s1"), merged(found("s2"), json!({"content": error})), cited("So")];
    let played =
        ask(RESPONSES, &request(RESPONSES, merged(searching(RESPONSES), json!({"stream": true}))), &[reply(&content)]);
    let output = played.whole()["output"].take();
    assert_eq!(
        [&output[0]["status"], &output[1]["status"], &output[1]["action"]["query"]],
        ["completed", "failed", "about s2"]
    );
    let events = json!(played.events());
    let names = types(&events).into_iter().filter(|name| name.contains("search") || name.contains("annotation"));
    let steps: Vec<_> = names.filter_map(|name| name.rsplit('.').next()).collect();
    assert_eq!(steps, ["in_progress", "searching", "completed", "in_progress", "searching", "added"]);
}

#[test]
fn a_turn_with_searches_is_replayed_block_for_block() {
    let first =
        [thinking("One"), search("s1"), found("s1"), text("It is "), cited("wet é"), thinking("Two"), weather_call()];
    for mut client in Conversation::everywhere(searching) {
        client.step(&first);
        client.step(&[search("s2"), found("s2"), text("Still "), cited("wet")]);
        client.history.push(user("And?"));
        assert_eq!(client.replayed(), json!([first, [search("s2"), found("s2"), text("Still wet")]]));
        assert_eq!(client.peek().dropped(), [""; 0]);

        client.history[0] = user("Hello");
        assert_eq!(client.replayed(), json!([[text("It is wet é"), weather_call()], [text("Still wet")]]));
    }
}

#[test]
fn a_search_beside_a_call_waits_only_while_it_can_be_answered() {
    for first in [[search("s1"), weather_call()], [weather_call(), search("s1")]] {
        for mut client in Conversation::everywhere(searching) {
            client.step(&first);
            assert_eq!(client.replayed(), json!([first]));

            let (mut interrupted, mut forced) = (client.clone(), client.clone());
            interrupted.history.push(user("Never mind."));
            forced.settings["tool_choice"] = json!("required");
            assert_eq!(
                [interrupted.replayed(), forced.replayed()],
                [json!([[weather_call()]]), json!([[weather_call()]])]
            );
            interrupted.step(&[thinking("Fine"), text("OK.")]);
            interrupted.history.push(user("Thanks."));
            assert_eq!(interrupted.replayed()[1][0], thinking("Fine"));

            let mut unsealed = client.clone();
            unsealed.history.extend([json!({"role": "assistant", "content": "Wet."}), user("And?")]);
            assert_eq!(unsealed.replayed(), json!([[weather_call()], [text("Wet.")]]));

            client.step(&[found("s1"), text("Wet.")]);
            client.history.push(user("And?"));
            assert_eq!(client.replayed(), json!([first, [found("s1"), text("Wet.")]]));
        }
    }
}

#[test]
fn a_pause_is_resumed_and_replayed_as_one_turn() {
    for mut client in Conversation::everywhere(searching) {
        let played = client.play(&[stopped("pause_turn", &[search("s1")]), reply(&[found("s1"), text("Wet.")])]);
        assert_eq!((played.sent.len(), &*played.gathered().text), (2, "Wet."));
        client.history.push(user("And?"));
        assert_eq!(client.replayed(), json!([[search("s1"), found("s1"), text("Wet.")]]));
    }
}

#[test]
fn a_search_can_be_forced() {
    let allowed = json!({"type": "allowed_tools", "mode": "required", "tools": [{"type": "web_search"}]});
    for choice in [json!({"type": "web_search_preview"}), allowed] {
        for mut client in Conversation::everywhere(|path| merged(searching(path), json!({"tool_choice": choice}))) {
            let played = client.play(&[reply(&[text("I know.")]), reply(&[search("s1"), found("s1"), text("Wet.")])]);
            assert!(played.first()["system"].to_string().contains("`web_search`"));
            assert_eq!((played.sent.len(), &*played.gathered().text), (2, "Wet."));
        }
    }
}

#[test]
fn a_json_answer_follows_a_search_and_is_checked() {
    let format = json!({"type": "json_schema", "name": "a", "strict": true, "schema": city_schema()});
    let settings = |path: &str| {
        let json = if path == CHAT { json!({"response_format": format}) } else { json!({"text": {"format": format}}) };
        merged(searching(path), json)
    };
    let searched = |answer: &[Value]| reply(&[&[text("Let me see."), search("s1"), found("s1")], answer].concat());
    let valid = [text(r#"{"city":""#), cited("Brest"), text(r#""}"#)];
    for client in Conversation::everywhere(settings) {
        for replies in [vec![searched(&valid)], vec![searched(&[text("It is Brest.")]), reply(&valid)]] {
            let played = client.clone().play(&replies);
            let (sent, whole) = (played.first(), played.whole());
            assert!(sent.get("output_config").is_none() && sent["system"].to_string().contains("city"));
            let answer = match items(&whole["output"]).last() {
                Some(message) => &message["content"][0]["text"],
                None => &whole["choices"][0]["message"]["content"],
            };
            assert_eq!((played.sent.len(), answer), (replies.len(), &json!(r#"{"city":"Brest"}"#)));
            assert!(
                items(&whole["output"])
                    .iter()
                    .rev()
                    .skip(1)
                    .all(|it| it["type"] != "message" || it["phase"] == "commentary")
            );
        }
    }
}
