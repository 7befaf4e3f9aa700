//! The members of a response that repeat its request. The Open Responses schema demands every one.

use crate::json::{Json, Node, Object};

/// Each such member, and its value if the request has none.
const ECHOED: [(&str, &str); 13] = [
    ("instructions", "null"),
    ("max_output_tokens", "null"),
    ("max_tool_calls", "null"),
    ("metadata", "{}"),
    ("parallel_tool_calls", "true"),
    ("prompt_cache_key", "null"),
    ("reasoning", "null"),
    ("safety_identifier", "null"),
    ("temperature", "1"),
    ("text", r#"{"format":{"type":"text"}}"#),
    ("tool_choice", r#""auto""#),
    ("tools", "[]"),
    ("top_p", "1"),
];

/// The members that no request changes here. The writer has no clock for `completed_at`.
const FIXED: Json = Json::literal(concat!(
    r#"{"object":"response","store":false,"background":false,"previous_response_id":null,"completed_at":null,"#,
    r#""service_tier":"default","truncation":"disabled","frequency_penalty":0,"presence_penalty":0,"top_logprobs":0}"#
));

/// An echo is retained until the reply ends, and a stream sends it three times.
const LONGEST: usize = 1 << 20;

/// A heartbeat repeats the echo again and again, so there a longer member has its default.
const LONGEST_IN_BRIEF: usize = 128;

/// Those members, as objects.
pub struct Echo {
    /// The members that are short.
    common: Json<'static>,
    /// The others.
    long: Json<'static>,
    /// The defaults of the others.
    brief: Json<'static>,
}

/// How much of a response an event holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Full,
    Brief,
}

impl Echo {
    pub fn new(body: Node, created_at: u64) -> Self {
        let members = ECHOED.map(|(key, default)| {
            let sent = body.get(key).filter(|sent| sent.raw().len() <= LONGEST).map(completed);
            let sent = sent.filter(|sent| sent.len() <= LONGEST);
            (key, sent.unwrap_or(Json::literal(default)), Json::literal(default))
        });
        let (short, long): (Vec<_>, Vec<_>) = members.iter().partition(|(_, value, _)| value.len() <= LONGEST_IN_BRIEF);
        Self {
            common: Json::object(|common| {
                common.field("created_at", created_at);
                short.iter().for_each(|(key, value, _)| common.field(key, value));
            }),
            long: Json::object(|members| long.iter().for_each(|(key, value, _)| members.field(key, value))),
            brief: Json::object(|members| long.iter().for_each(|(key, _, default)| members.field(key, default))),
        }
    }

    pub fn write(&self, response: &mut Object, detail: Detail) {
        response.merge(&FIXED);
        response.merge(&self.common);
        response.merge(if detail == Detail::Full { &self.long } else { &self.brief });
    }
}

/// A field with the members that a request may leave out, and a response may not.
fn completed(field: Node<'_>) -> Json<'_> {
    match &*field.key() {
        "reasoning" => with_defaults(field, &[("effort", "null"), ("summary", "null")]),
        "text" => {
            let format =
                field.get("format").map_or(Json::literal(r#"{"type":"text"}"#), |format| match &*format.kind() {
                    "json_schema" => with_defaults(format, &[("description", "null"), ("strict", "false")]),
                    _ => format.into(),
                });
            Json::amended(Some(field), &[("format", format)])
        }
        "tools" => {
            let tools = field.children().map(|tool| match &*tool.kind() {
                "function" => {
                    with_defaults(tool, &[("description", "null"), ("parameters", "null"), ("strict", "false")])
                }
                _ => tool.into(),
            });
            Json::of(tools.collect::<Vec<_>>())
        }
        _ => field.into(),
    }
}

fn with_defaults<'a>(object: Node<'a>, defaults: &[(&'static str, &'static str)]) -> Json<'a> {
    let missing = defaults.iter().filter(|(key, _)| object.member(key).is_none());
    let missing: Vec<_> = missing.map(|(key, default)| (*key, Json::literal(default))).collect();
    if missing.is_empty() { object.into() } else { Json::amended(Some(object), &missing) }
}
