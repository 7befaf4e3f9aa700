//! Whole requests, replies and streams in each dialect, byte for byte.
//!
//! After a change that is meant to show, `UPDATE_EXPECT=1 make test-core` rewrites `tests/snapshots/`.

use crate::{
    proxy::{Message, Played},
    samples::*,
};
use serde_json::{Value, json};

const DIALECTS: [(&str, &str); 3] = [("messages", MESSAGES), ("chat", CHAT), ("responses", RESPONSES)];

/// Plays the request in every dialect, whole and streamed, and compares all that was sent with the named file.
fn snapshot(name: &str, more: impl Fn(&str) -> Value, replies: &[Value]) {
    for (dialect, path) in DIALECTS {
        let mut transcript = String::new();
        for is_streamed in [false, true] {
            let asked = request(path, merged(more(path), json!({"stream": is_streamed})));
            let compact = |reply: &Value| answer(200, "application/json", reply.to_string());
            let mut answers: Vec<Message> = replies.iter().map(compact).collect();
            if is_streamed {
                answers[0] = stream(&events(&replies[0]));
            }
            transcript += &describe(&play(path, &asked, &answers));
        }
        let file = format!("{}/tests/snapshots/{name}-{dialect}.txt", env!("CARGO_MANIFEST_DIR"));
        expect_test::expect_file![file].assert_eq(&transcript);
    }
}

fn describe(played: &Played) -> String {
    let sent: String = played.sent.iter().map(|sent| format!("--- to the upstream\n{}\n", sent.text())).collect();
    format!("{sent}--- to the client, status {}\n{}\n", played.status(), played.reply.text())
}

#[test]
fn a_reply_with_thinking_text_and_two_calls() {
    let content = [thinking("Hm"), text("\"So\"\n"), weather_call(), call("Other", json!({}))];
    snapshot("unforced", |_| json!({}), &[reply(&content)]);
}

#[test]
fn a_forced_call_that_takes_all_three_steps() {
    let replies = [reply(&[text("No")]), reply(&[call("Other", json!({}))]), reply(&[weather_call()])];
    snapshot("forced", |path| json!({"tool_choice": named_choice(path, "weather")}), &replies);
}

#[test]
fn a_reply_that_is_cut() {
    snapshot("cut", |_| json!({"tools": null}), &[stopped("max_tokens", &[text("Onc")])]);
}
