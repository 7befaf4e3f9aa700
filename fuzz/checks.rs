//! What must hold for any input: no panic, nothing left held, and only valid JSON written.

#[path = "../tests/core/proxy.rs"]
pub mod proxy;

use proxy::{Message, Played, Proxy};
use serde_json::value::RawValue;
use toolgate::schema::{Allowance, Checked, Coverage, Strictness, Validator, reduce};

const PROSE: &str = r#"{"id":"m","content":[{"type":"text","text":"{\"city\":\"Oslo\"}"}],"stop_reason":"end_turn"}"#;

/// The upstream never calls a tool, so a forced request climbs the whole ladder.
pub fn request(path: &str, body: &[u8]) {
    let proxy = Proxy::default();
    let played = proxy.play(Message::post(path, body), &[answer("application/json", PROSE.as_bytes())]);
    assert!(!played.is_reset && proxy.budgets.used() == 0);
    check_written(&played);
}

/// The reply must not depend on where the network cuts the stream.
pub fn stream(bytes: &[u8]) {
    let Some((&[variant, cut], stream)) = bytes.split_first_chunk() else { return };
    let (path, history, tools, choice) = match variant % 3 {
        0 => ("/v1/messages", "messages", r#"{"name":"weather","input_schema":{}}"#, r#"{"type":"any"}"#),
        1 => ("/v1/chat/completions", "messages", r#"{"type":"custom","name":"weather"}"#, "null"),
        _ => ("/v1/responses", "input", r#"{"type":"custom","name":"weather"}"#, "null"),
    };
    let format = if variant % 2 == 0 { r#"{"type":"json_object"}"# } else { "null" };
    let body = format!(
        r#"{{"model":"claude-x","stream":true,"{history}":[{{"role":"user","content":"Hi"}}],"tools":[{tools}],
            "tool_choice":{choice},"response_format":{format},"text":{{"format":{format}}}}}"#
    );
    let answers = [answer("text/event-stream", stream), answer("application/json", PROSE.as_bytes())];
    let mut proxy = Proxy::default();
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
    // Where the upstream is said to enforce all of a schema, it must refuse what the schema does. The drafts disagree
    // on whether 1.0 is an integer, which the subset cannot express.
    let reduced = reduce(schema, &mut Allowance::for_input(input.len()));
    let exact = reduced.filter(|reduced| !reduced.loosened && !schema.contains("draft-0"));
    if let Some(exact) = exact.filter(|_| !passes(&checked)) {
        let upstream = check(value, exact.json.as_str());
        assert!(!passes(&upstream) || upstream.coverage != Coverage::Complete, "{}", exact.json.as_str());
    }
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
