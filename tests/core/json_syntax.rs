//! Reading and escaping JSON, held to `serde_json` on seeded inputs.

use crate::{
    proxy::{Message, Proxy},
    samples::*,
};
use fastrand::Rng;
use serde_json::{Value, json};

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
    for (byte, before) in
        (0..128).flat_map(|byte| [7, 70, 127, 128, 639, 640, 700].map(|before| (char::from(byte), before)))
    {
        let letter = if before % 2 == 0 { "A" } else { " " };
        let content = format!("x{}{byte}{}", letter.repeat(before - 1), "A".repeat(1100));
        let body = format!(r#"{{"model":"m","messages":[{{"role":"user","content":"{content}"}}]}}"#);
        let played = proxy.play(Message::post(CHAT, &*body), &[whole(&reply(&[]))]);
        assert_eq!(played.sent.is_empty(), serde_json::from_str::<Value>(&body).is_err(), "{byte:?} after {before}");
    }
}

#[test]
fn a_damaged_document_is_accepted_exactly_when_another_parser_accepts_it() {
    let whole_text = r#"{"a" : [1, -2.5e3,true ,{"":null}, [ ], {}], "input":{"b":["c\n",false]},"d":"e"}"#;
    let marks =
        [",", ":", "[", "]", "{", "}", "\"", " ", "\n", "\u{c}", "\0", "0", "-", ".", "e", "null", "é", "\\", ""];
    let (proxy, mut accepted) = (Proxy::default(), 0);
    for seed in 0..10_000 {
        let (rng, mut value) = (&mut Rng::with_seed(seed), whole_text.to_owned());
        let mut places: Vec<_> = (0..rng.usize(1..3)).map(|_| rng.usize(..whole_text.len())).collect();
        places.sort_unstable();
        places.dedup();
        places
            .into_iter()
            .rev()
            .for_each(|at| value.replace_range(at..at + rng.usize(..2), rng.choice(marks).unwrap()));
        let body = format!(r#"{{"model":"m","x":{value}}}"#);
        let is_json = serde_json::from_str::<&serde_json::value::RawValue>(&body).is_ok();
        let played = proxy.play(Message::post(MESSAGES, &*body), &[whole(&reply(&[]))]);
        assert_eq!(!played.sent.is_empty(), is_json, "{body}");
        assert!(is_json || played.refusal().contains(" at line "), "{body}");
        accepted += usize::from(is_json);
    }
    assert!((500..5000).contains(&accepted), "{accepted}");
}

#[test]
fn arguments_are_escaped_exactly() {
    let pieces = ["a", "some more plain text ", "\n", "\"", "\\", "é", "🌦", "\u{1}", "\u{7f}"];
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let input = json!({"city": (0..rng.usize(..30)).map(|_| rng.choice(pieces).unwrap()).collect::<String>()});
        let played = ask(CHAT, &request(CHAT, json!({})), &[reply(&[call("weather", input.clone())])]);
        assert_eq!(played.gathered().calls, [("weather".into(), input)], "seed {seed}");
    }
}
