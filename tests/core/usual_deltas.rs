//! Deltas in Anthropic's own spelling are not parsed, which must change nothing. `json!` sorts keys, so no other test
//! has that spelling.

use crate::{
    proxy::{Message, Played, Proxy},
    samples::*,
};
use serde_json::{Value, json};

/// The event as Anthropic writes it.
fn as_usual(event: &Value) -> String {
    let delta = event["delta"].as_object().filter(|_| event["type"] == "content_block_delta");
    let Some((key, piece)) = delta.and_then(|delta| delta.iter().find(|(key, _)| *key != "type")) else {
        return event.to_string();
    };
    let (index, kind) = (&event["index"], &event["delta"]["type"]);
    format!(r#"{{"type":"content_block_delta","index":{index},"delta":{{"type":{kind},"{key}":{piece}}}   }}"#)
}

fn play_frames(path: &str, asked: &Value, frames: impl Iterator<Item = String>) -> Played {
    let body: String = frames.map(|data| format!("data: {data}\n\n")).collect();
    Proxy::default().play(Message::post(path, asked.to_string()), &[answer(200, "text/event-stream", body)])
}

/// The client's events, whatever their keys' order, and the log line.
fn outcome(played: &Played) -> (Vec<Value>, String) {
    let data = played.reply.text().lines().filter_map(|line| line.strip_prefix("data: "));
    (data.map(|data| serde_json::from_str(data).unwrap_or_default()).collect(), played.line())
}

#[test]
fn the_usual_spelling_gives_what_any_other_does() {
    let long_call = call("weather", json!({"city": "a \"b\"\\\n é🌦".repeat(80)}));
    let sound = events(&reply(&[thinking("Hm, \"so\"."), text("Well\n\nthen"), long_call]));
    let mut streams = vec![sound.clone(), sound[..sound.len() - 2].to_vec(), sound[3..].to_vec()];
    // A delta under another block's index, and one for a block that never began.
    for index in 0..4 {
        for position in [4, 11, 40] {
            let mut odd = sound.clone();
            odd[position]["index"] = index.into();
            streams.push(odd);
        }
    }
    let unforced = [MESSAGES, CHAT, RESPONSES].map(|path| (path, request(path, json!({"stream": true}))));
    for (path, asked) in forced_everywhere().chain(unforced) {
        for events in &streams {
            let usual = play_frames(path, &asked, events.iter().map(as_usual));
            let other = play_frames(path, &asked, events.iter().map(Value::to_string));
            assert_eq!((usual.status(), outcome(&usual)), (other.status(), outcome(&other)), "{path} {asked}");
        }
    }
}

#[test]
fn what_only_begins_as_usual_is_parsed() {
    let asked = request(CHAT, json!({"stream": true}));
    let text_after = |rest: &str| {
        let mut frames: Vec<_> = events(&reply(&[text("abc")])).iter().map(as_usual).collect();
        frames.insert(4, format!(r#"{{"type":"content_block_delta","index":{rest}"#));
        let gathered = play_frames(CHAT, &asked, frames.into_iter()).gathered();
        gathered.error.is_none().then_some(gathered.text)
    };
    let start = r#"0,"delta":{"type":"text_delta","text":"#;
    assert_eq!(text_after(&format!(r#"{start}"x","text":"y"}}}}"#)).as_deref(), Some("abcy"));
    assert_eq!(text_after(&format!(r#"{start}"\udf26"}}}}"#)).as_deref(), Some("abc\u{fffd}"));
    for broken in [r#""x"}"#, r#""x"}}}"#, r#""x\q"}}"#, "\"x\t\"}}", r#"x"}}"#] {
        assert_eq!(text_after(&format!("{start}{broken}")), None, "{broken}");
    }
    assert_eq!(text_after(&format!(r#"0{start}"x"}}}}"#)), None);
}
