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

/// Long strings are passed over in blocks, which must change neither where they end nor what is refused.
#[test]
fn a_string_is_accepted_exactly_when_another_parser_accepts_it() {
    let common = ["a", "some more plain text ", r"\n", r#"\""#, "é"];
    let rare = [
        r"\\",
        r"\\\\",
        r#"\\\""#,
        r"\/",
        r"\u00e9",
        r"\t\r\b",
        r"\ud83c",
        r"\udf26",
        "\\\n",
        r"\ud83c\udf26",
        "\"",
        "\\",
        r"\x",
        r"\u12",
        "\n",
        "\u{1f}",
    ];
    let (proxy, mut accepted) = (Proxy::default(), 0);
    for seed in 0..10_000 {
        let rng = &mut Rng::with_seed(seed);
        let piece = |rng: &mut Rng| if rng.u8(..20) == 0 { rng.choice(rare) } else { rng.choice(common) }.unwrap();
        let inside: String = (0..rng.usize(..70)).map(|_| piece(rng)).collect();
        let call = format!(r#"{{"id":"a","function":{{"name":"f","arguments":"{inside}"}}}}"#);
        let body = format!(
            r#"{{"model":"m","messages":[{{"role":"user","content":"x{inside}"}},{{"role":"assistant","tool_calls":[{call}]}}],"x":"{inside}"}}"#
        );
        let played = proxy.play(Message::post(CHAT, &*body), &[whole(&reply(&[]))]);
        match serde_json::from_str::<Value>(&body) {
            Ok(asked) => {
                assert_eq!(
                    played.first()["messages"][0]["content"][0]["text"],
                    asked["messages"][0]["content"],
                    "seed {seed}"
                );
                accepted += 1;
            }
            // Half of a surrogate pair is mended, not refused, so whatever goes upstream can be read.
            Err(error) if error.to_string().contains("surrogate") || error.to_string().contains("hex escape") => {
                played.sent.iter().for_each(|sent| drop(sent.json()));
            }
            Err(_) => assert!(played.refusal().contains("not valid JSON"), "seed {seed}"),
        }
    }
    assert!((2000..8000).contains(&accepted), "{accepted}");
}

#[test]
fn arguments_are_decoded_exactly() {
    let pieces = ["a", "some more plain text ", "\n", "\t", "\r", "\"", "\\", "\\\\", "é", "🌦", "\u{1}"];
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let input = json!({"a": (0..rng.usize(..30)).map(|_| rng.choice(pieces).unwrap()).collect::<String>()});
        let arguments = if rng.bool() { input.to_string() } else { format!("{input:#}").replace("  ", "\t\r") };
        let calls = [json!({"id": "a", "function": {"name": "f", "arguments": arguments}})];
        let history = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}]);
        assert_eq!(
            sent(CHAT, json!({"messages": history}))["messages"][1]["content"][0]["input"],
            input,
            "seed {seed}"
        );
    }
}

#[test]
fn no_byte_hides_in_a_long_plain_string() {
    let proxy = Proxy::default();
    for (byte, before) in (0..128).flat_map(|byte| [70, 90, 110, 127].map(|before| (char::from(byte), before))) {
        let content = format!("{}{byte}{}", "A".repeat(before), "A".repeat(200));
        let body = format!(r#"{{"model":"m","messages":[{{"role":"user","content":"{content}"}}]}}"#);
        let played = proxy.play(Message::post(CHAT, &*body), &[whole(&reply(&[]))]);
        assert_eq!(played.sent.is_empty(), serde_json::from_str::<Value>(&body).is_err(), "{byte:?} after {before}");
    }
}
