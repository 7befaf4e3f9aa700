//! Requests and upstream answers for the tests.

use crate::proxy::{Message, Played, Proxy};
use serde_json::{Value, json};

pub const MESSAGES: &str = "/v1/messages";
pub const CHAT: &str = "/v1/chat/completions";
pub const RESPONSES: &str = "/v1/responses";
pub const MODEL: &str = "claude-sonnet-5-5";
pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAE=";

/// `base` with the members of `more`.
pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn city_schema() -> Value {
    json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]})
}

pub fn tool(path: &str, name: &str, schema: Value) -> Value {
    match path {
        CHAT => json!({"type": "function", "function": {"name": name, "parameters": schema}}),
        RESPONSES => json!({"type": "function", "name": name, "parameters": schema}),
        _ => json!({"name": name, "input_schema": schema}),
    }
}

/// One question, and the tools `weather` and `Other`.
pub fn request(path: &str, more: Value) -> Value {
    let tools = [tool(path, "weather", city_schema()), tool(path, "Other", city_schema())];
    let history = if path == RESPONSES { "input" } else { "messages" };
    let limit = if path == RESPONSES { "max_output_tokens" } else { "max_tokens" };
    merged(json!({"model": MODEL, limit: 2000, history: [{"role": "user", "content": "Hi"}], "tools": tools}), more)
}

pub fn named_choice(path: &str, name: &str) -> Value {
    match path {
        CHAT => json!({"type": "function", "function": {"name": name}}),
        RESPONSES => json!({"type": "function", "name": name}),
        _ => json!({"type": "tool", "name": name}),
    }
}

pub fn user(words: &str) -> Value {
    json!({"role": "user", "content": words})
}

pub fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

pub fn thinking(words: &str) -> Value {
    json!({"type": "thinking", "thinking": words, "signature": "c2ln"})
}

pub fn call(name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": format!("toolu_{name}"), "name": name, "input": input})
}

pub fn weather_call() -> Value {
    call("weather", json!({"city": "Tromsø"}))
}

pub fn reply(content: &[Value]) -> Value {
    let has_call = content.iter().any(|block| block["type"] == "tool_use");
    stopped(if has_call { "tool_use" } else { "end_turn" }, content)
}

pub fn stopped(reason: &str, content: &[Value]) -> Value {
    json!({"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": content,
           "stop_reason": reason, "stop_sequence": null, "usage": {"input_tokens": 20, "output_tokens": 7}})
}

pub fn answer(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Message {
    Message::new(&[(":status", &status.to_string()), ("content-type", content_type), ("content-length", "1")], body)
}

/// Indented, as that must not break a stream that it is copied into.
pub fn whole(reply: &Value) -> Message {
    answer(200, "application/json", format!("{reply:#}"))
}

pub fn error(status: u16, kind: &str, message: &str) -> Message {
    answer(
        status,
        "application/json",
        json!({"type": "error", "error": {"type": kind, "message": message}}).to_string(),
    )
}

pub fn events(reply: &Value) -> Vec<Value> {
    let usage = merged(reply["usage"].clone(), json!({"output_tokens": 1}));
    let opening = merged(reply.clone(), json!({"content": [], "stop_reason": null, "usage": usage}));
    let mut events = vec![json!({"type": "message_start", "message": opening}), json!({"type": "ping"})];
    for (index, block) in reply["content"].as_array().unwrap().iter().enumerate() {
        let (mut start, mut deltas) = (block.clone(), Vec::new());
        for key in ["text", "thinking", "signature", "input"].into_iter().filter(|key| block.get(key).is_some()) {
            let (kind, field, content) = match &block[key] {
                Value::String(content) => (key, key, content.clone()),
                input => {
                    ("input_json", "partial_json", if *input == json!({}) { "".into() } else { input.to_string() })
                }
            };
            start[key] = if key == "input" { json!({}) } else { json!("") };
            let pieces = content.chars().collect::<Vec<_>>();
            let pieces = pieces.chunks(if key == "signature" { usize::MAX } else { 3 }).map(String::from_iter);
            deltas.extend(pieces.map(|piece| json!({"type": format!("{kind}_delta"), field: piece})));
        }
        if let Some(citations) = start.get_mut("citations").map(|cited| std::mem::replace(cited, json!([]))) {
            let cite = |citation| json!({"type": "citations_delta", "citation": citation});
            deltas.splice(..0, citations.as_array().unwrap().iter().map(cite));
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta =
        json!({"stop_reason": reply["stop_reason"], "stop_sequence": null, "stop_details": reply["stop_details"]});
    let usage = json!({"input_tokens": null, "output_tokens": reply["usage"]["output_tokens"]});
    events.extend([json!({"type": "message_delta", "delta": delta, "usage": usage}), json!({"type": "message_stop"})]);
    events
}

pub fn stream(events: &[Value]) -> Message {
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    answer(200, "text/event-stream; charset=utf-8", events.iter().map(frame).collect::<String>())
}

impl Proxy {
    /// The first reply is streamed if the request asks for that.
    pub fn ask(&self, path: &str, request: &Value, replies: &[Value]) -> Played {
        let mut answers: Vec<_> = replies.iter().map(whole).collect();
        if request["stream"] == true {
            answers[0] = stream(&events(&replies[0]));
        }
        self.play(Message::post(path, request.to_string()), &answers)
    }
}

pub fn ask(path: &str, request: &Value, replies: &[Value]) -> Played {
    Proxy::default().ask(path, request, replies)
}

pub fn play(path: &str, request: &Value, answers: &[Message]) -> Played {
    Proxy::default().play(Message::post(path, request.to_string()), answers)
}

/// Sends the sample request with `more`.
pub fn send(path: &str, more: Value) -> Played {
    ask(path, &request(path, more), &[reply(&[weather_call()])])
}

/// What the upstream receives for it.
pub fn sent(path: &str, more: Value) -> Value {
    send(path, more).first()
}

/// Sends a request as it is written, for tests in which the order of keys matters: `json!` sorts them.
pub fn send_text(path: &str, request: &str) -> Played {
    Proxy::default().play(Message::post(path, request), &[whole(&reply(&[]))])
}

/// Sends a file of `tests/samples/` as its client did, without the indentation.
pub fn send_stored(path: &str, indented: &str) -> Played {
    let compact: String = indented.lines().map(|line| line.trim().replacen("\": ", "\":", 1)).collect();
    send_text(path, &compact)
}

/// Each dialect, streamed and not, with the sample request that forces `weather`.
pub fn forced_everywhere() -> impl Iterator<Item = (&'static str, Value)> {
    [MESSAGES, CHAT, RESPONSES].into_iter().flat_map(|path| {
        [false, true].map(|stream| {
            (path, request(path, json!({"stream": stream, "tool_choice": named_choice(path, "weather")})))
        })
    })
}

impl Played {
    pub fn status(&self) -> u16 {
        self.reply.header(":status").unwrap().parse().unwrap()
    }

    pub fn first(&self) -> Value {
        self.sent.first().unwrap_or_else(|| panic!("refused: {}", self.reply.text())).json()
    }

    pub fn dropped(&self) -> Vec<&str> {
        self.reply.header("x-toolgate-dropped").map_or(Vec::new(), |names| names.split(", ").collect())
    }

    /// The message of a 400 for which nothing went upstream.
    pub fn refusal(&self) -> String {
        assert_eq!((self.status(), self.sent.len()), (400, 0), "{}", self.reply.text());
        self.reply.json()["error"]["message"].as_str().unwrap().into()
    }

    pub fn line(&self) -> String {
        self.report.as_ref().unwrap().line()
    }
}
