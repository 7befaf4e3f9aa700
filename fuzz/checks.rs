//! What must hold for any input: no panic, nothing left held, and only valid JSON written.

#[path = "../tests/core/completions.rs"]
pub mod completions;
#[path = "../tests/core/gather.rs"]
pub mod gather;
#[path = "../tests/core/oracle.rs"]
pub mod oracle;
#[path = "../tests/core/proxy.rs"]
pub mod proxy;
#[path = "../tests/core/samples.rs"]
pub mod samples;
#[path = "../tests/core/scenario.rs"]
pub mod scenario;

use proxy::{Message, Played, Proxy};
use scenario::{Dice, Scenario};
use serde_json::value::RawValue;
use toolgate::schema::{Allowance, Checked, Coverage, Follower, Strictness, Validator, reduce};

const PROSE: &str = r#"{"id":"m","content":[{"type":"text","text":"{\"city\":\"Oslo\"}"}],"stop_reason":"end_turn"}"#;

/// The upstream never calls a tool, so a forced request takes every step.
pub fn request(path: &str, body: &[u8]) {
    let proxy = Proxy::default();
    let played = proxy.play(Message::post(path, body), &[answer("application/json", PROSE.as_bytes())]);
    assert!(!played.is_reset && proxy.budgets.used() == 0);
    check_written(&played);
}

/// The reply must not depend on where the network cuts the stream.
pub fn stream(bytes: &[u8]) {
    any_stream(Proxy::default(), bytes, PROSE);
}

/// The same from a Chat upstream. What the bytes also make as a whole reply must be written as valid JSON.
pub fn completion(bytes: &[u8]) {
    const PROSE: &str = r#"{"choices":[{"message":{"content":"{\"city\":\"Oslo\"}"},"finish_reason":"stop"}]}"#;
    let proxy = completions::chat_proxy(serde_json::json!({}));
    any_stream(proxy.clone(), bytes, PROSE);
    let whole = bytes.get(2..).unwrap_or_default();
    for path in [samples::MESSAGES, samples::CHAT] {
        let asked = Message::post(path, samples::request(path, serde_json::json!({})).to_string());
        check_written(
            &proxy.play(asked, &[answer("application/json", whole.strip_prefix(b"data: ").unwrap_or(whole))]),
        );
    }
}

fn any_stream(mut proxy: Proxy, bytes: &[u8], second_reply: &str) {
    let Some((&[variant, cut], stream)) = bytes.split_first_chunk() else { return };
    let (path, history, tools, choice) = match variant % 3 {
        1 if variant > 127 => {
            ("/v1/chat/completions", "messages", r#"{"type":"function","function":{"name":"weather"}}"#, "null")
        }
        0 => ("/v1/messages", "messages", r#"{"name":"weather","input_schema":{}}"#, r#"{"type":"any"}"#),
        1 => ("/v1/chat/completions", "messages", r#"{"type":"custom","name":"weather"}"#, "null"),
        _ => ("/v1/responses", "input", r#"{"type":"custom","name":"weather"}"#, "null"),
    };
    let format = if variant % 2 == 0 { r#"{"type":"json_object"}"# } else { "null" };
    let body = format!(
        r#"{{"model":"claude-x","stream":true,"{history}":[{{"role":"user","content":"Hi"}}],"tools":[{tools}],
            "tool_choice":{choice},"response_format":{format},"text":{{"format":{format}}}}}"#
    );
    let answers = [answer("text/event-stream", stream), answer("application/json", second_reply.as_bytes())];
    let whole = proxy.play(Message::post(path, &*body), &answers);
    proxy.cuts = vec![usize::from(cut) + 1];
    assert!(proxy.play(Message::post(path, &*body), &answers).reply.body == whole.reply.body);
    check_written(&whole);
}

/// The first line is a schema, and the rest a value.
pub fn schema(input: &str) {
    let Some((schema, value)) = input.split_once('\n') else { return };
    let check = |value: &str, schema: &str| Validator::for_input(input.len()).check(value, schema, Strictness::Strict);
    let passes = |checked: &Checked| checked.faults.is_empty() && checked.mended.is_none();
    let checked = check(value, schema);
    assert!(checked.faults.len() <= toolgate::limits::FAULTS.min(checked.fault_count));
    assert_eq!(checked.faults.is_empty(), checked.fault_count == 0);
    if let Some(mended) = &checked.mended {
        assert!(passes(&check(mended.as_str(), schema)) && mended.as_str() != value, "{}", mended.as_str());
    }
    // However the value is cut, the same of it is beyond doubt, and none of that is taken back.
    let follow = |piece_bytes: usize| {
        let mut validator = Validator::for_input(input.len());
        let mut follower = Follower::new(schema, Strictness::Strict, &mut validator);
        let ends = (0..value.len()).step_by(piece_bytes).chain([value.len()]).filter_map(|end| value.get(..end));
        let checked: Vec<_> = ends.map(|so_far| follower.advance(so_far, &mut validator)).collect();
        assert!(checked.is_sorted() && checked.iter().all(|end| value.is_char_boundary(*end)));
        checked.last().copied()
    };
    assert!(follow(1) == follow(usize::MAX) || checked.coverage == Coverage::Unfinished);
    if let Some(reduced) = reduce(schema, &mut Allowance::for_input(input.len())) {
        assert!(serde_json::from_str::<&RawValue>(reduced.json.as_str()).is_ok(), "{}", reduced.json.as_str());
    }
}

/// The bytes choose a request and the model's replies. No wrong reply may end as a success.
pub fn promise(bytes: &[u8]) {
    let scenario = Scenario::new(&mut Dice(bytes));
    let wrongs = oracle::wrongs(&scenario, &scenario.play());
    assert!(wrongs.is_empty(), "{wrongs:?} in {scenario:?}");
}

fn answer(content_type: &str, body: &[u8]) -> Message {
    Message::new(&[(":status", "200"), ("content-type", content_type)], body)
}

fn check_written(played: &Played) {
    let check = |json: &str| assert!(serde_json::from_str::<&RawValue>(json).is_ok(), "{json}");
    played.sent.iter().for_each(|sent| check(sent.text()));
    if played.reply.header("content-type") != Some("text/event-stream") {
        return check(played.reply.text());
    }
    for line in played.reply.text().split(['\n', '\r']).filter(|line| !line.is_empty() && *line != "data: [DONE]") {
        match line.strip_prefix("data: ") {
            Some(json) => check(json),
            None => assert!(line.starts_with("event: ") || line.starts_with(':'), "{line}"),
        }
    }
}
