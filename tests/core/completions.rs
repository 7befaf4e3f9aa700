//! A Chat upstream's answers, made from Messages replies.

use crate::{
    gather::items,
    proxy::{Message, Played, Proxy},
    samples::*,
};
use serde_json::{Value, json};

pub fn chat_proxy(mut settings: Value) -> Proxy {
    settings["upstream"]["api"] = "chat".into();
    Proxy::with(settings)
}

/// The first reply is streamed if the request asks for that.
pub fn ask_chat(path: &str, request: &Value, replies: &[Value]) -> Played {
    let mut answers: Vec<_> = replies.iter().map(|reply| whole(&completion(reply))).collect();
    if request["stream"] == true {
        answers[0] = chunk_stream(&chunks(&events(&replies[0])));
    }
    play_chat(path, request, &answers)
}

pub fn play_chat(path: &str, request: &Value, answers: &[Message]) -> Played {
    chat_proxy(json!({})).play(Message::post(path, request.to_string()), answers)
}

pub fn completion(reply: &Value) -> Value {
    let said = |key: &str| items(&reply["content"]).iter().filter_map(|block| block[key].as_str()).collect::<String>();
    let calls = items(&reply["content"]).iter().filter(|block| block["type"] == "tool_use");
    let calls: Vec<_> = calls.map(|call| tool_call(call, &call["input"].to_string())).collect();
    let message = json!({"role": "assistant", "content": said("text"), "reasoning_content": said("thinking"), "tool_calls": calls});
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(&reply["stop_reason"])});
    merged(head(), json!({"object": "chat.completion", "choices": [choice], "usage": usage()}))
}

pub fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    merged(head(), json!({"object": "chat.completion.chunk", "choices": [choice]}))
}

pub fn chunks(events: &[Value]) -> Vec<Value> {
    let (mut chunks, mut calls) = (Vec::new(), 0);
    for event in events {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let calling = |index: i32, call| json!({"tool_calls": [merged(call, json!({"index": index}))]});
        let piece = match event["type"].as_str().unwrap() {
            "message_start" => json!({"role": "assistant", "content": ""}),
            "message_delta" => {
                chunks.push(chunk(json!({}), Some(finish_reason(&delta["stop_reason"]))));
                chunks.push(merged(head(), json!({"choices": [], "usage": usage()})));
                continue;
            }
            _ if block["type"] == "tool_use" => {
                calls += 1;
                calling(calls - 1, tool_call(block, ""))
            }
            _ if delta["partial_json"].is_string() => {
                calling(calls - 1, json!({"function": {"arguments": delta["partial_json"]}}))
            }
            _ if delta["text"].is_string() => json!({"content": delta["text"]}),
            _ if delta["thinking"].is_string() => json!({"reasoning_content": delta["thinking"]}),
            _ => continue,
        };
        chunks.push(chunk(piece, None));
    }
    chunks
}

pub fn chunk_stream(chunks: &[Value]) -> Message {
    let frames: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    answer(200, "text/event-stream", frames + "data: [DONE]\n\n")
}

fn head() -> Value {
    json!({"id": "chatcmpl-1", "created": 1, "model": "served"})
}

fn usage() -> Value {
    json!({"prompt_tokens": 20, "completion_tokens": 7, "total_tokens": 27})
}

fn tool_call(call: &Value, arguments: &str) -> Value {
    json!({"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": arguments}})
}

fn finish_reason(stop_reason: &Value) -> &'static str {
    match stop_reason.as_str().unwrap() {
        "end_turn" => "stop",
        "tool_use" => "tool_calls",
        "max_tokens" => "length",
        "refusal" => "content_filter",
        _ => "error",
    }
}
