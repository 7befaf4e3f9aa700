//! Seeded properties. Those of translated histories are checked against the mock, in `tests/e2e`.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use fastrand::Rng;
use serde_json::{Value, json};

fn words(rng: &mut Rng) -> String {
    let pieces = ["a", " ", "\n", "\r\n", "\"", "\\", "é", "🌦", "\u{2028}", "data: ", "\n\nevent: x", "{", "\u{1}"];
    (0..rng.usize(1..12)).map(|_| rng.choice(pieces).unwrap()).collect()
}

fn any_reply(rng: &mut Rng) -> Value {
    let block = |rng: &mut Rng| match rng.u8(..5) {
        0 => thinking(&words(rng)),
        1 => call("weather", json!({"city": "Oslo", words(rng): [words(rng), 1.5]})),
        2 => call("Other", json!({"city": "Bergen"})),
        _ => text(&words(rng)),
    };
    let content: Vec<_> = (0..rng.usize(..5)).map(|_| block(rng)).collect();
    if rng.u8(..5) == 0 { stopped("refusal", &content) } else { reply(&content) }
}

#[test]
fn a_stream_cut_into_any_pieces_gives_the_same_reply_as_the_whole_one() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let replies = [any_reply(rng), any_reply(rng), any_reply(rng)];
        for path in [MESSAGES, CHAT, RESPONSES] {
            let choice = if path == MESSAGES || rng.bool() { named_choice(path, "weather") } else { Value::Null };
            let asked = |stream| {
                request(
                    path,
                    json!({"stream": stream, "tool_choice": choice, "stream_options": {"include_usage": true}}),
                )
            };
            let mut answers = replies.each_ref().map(whole);
            answers[0] = stream(&events(&replies[0]));
            answers[0].body = answers[0].text().replace('\n', rng.choice(["\n", "\r\n", "\r"]).unwrap()).into();
            let mut proxy = Proxy::default();
            proxy.cuts = (0..5).map(|_| rng.choice([1, 2, 7, 40, 300]).unwrap()).collect();

            let streamed = proxy.play(Message::post(path, asked(true).to_string()), &answers);
            let whole = proxy.ask(path, &asked(false), &replies);
            if whole.status() == 200 {
                let (mut streamed, mut got) = (streamed.gathered(), whole.gathered());
                // A stream has shown the thinking of a turn that then came to nothing.
                if whole.sent.len() > 1 && choice.is_null() {
                    (streamed.reasoning, got.reasoning) = Default::default();
                }
                assert_eq!(streamed, got, "seed {seed}, {path}");
            } else {
                // A quoted call keeps its spacing, which differs.
                let message = whole.error_message();
                let (problem, _) = message.split_once("It said").unwrap();
                assert!(streamed.error_message().contains(problem), "seed {seed}, {path}");
            }
            assert_eq!((streamed.line(), proxy.budgets.used()), (whole.line(), 0), "seed {seed}, {path}");
        }
    }
}
