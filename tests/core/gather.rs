//! Reads a reply of any dialect as an SDK would, checking a stream's order on the way.

use crate::{proxy::Played, samples::merged};
use serde_json::{Value, json};

#[derive(Debug, Default, PartialEq)]
pub struct Gathered {
    pub text: String,
    pub reasoning: String,
    /// Name and arguments. Arguments that are no JSON are a string.
    pub calls: Vec<(String, Value)>,
    pub finish: String,
    pub tokens: (u64, u64),
    pub error: Option<Value>,
}

impl Played {
    pub fn events(&self) -> Vec<Value> {
        let frames = self.reply.text().split_terminator("\n\n");
        let read = |frame: &str| {
            let (name, data) = frame.split_once("data: ").unwrap();
            assert!(!data.contains('\n'), "{frame}");
            let event: Value = serde_json::from_str(data).unwrap();
            assert_eq!(name, event["type"].as_str().map_or(String::new(), |kind| format!("event: {kind}\n")));
            event
        };
        frames.filter(|frame| *frame != "data: [DONE]").map(read).collect()
    }

    /// The reply as it would be if it had not been streamed.
    pub fn whole(&self) -> Value {
        assert!(self.status() == 200 && !self.is_reset, "{}", self.reply.text());
        if !self.reply.header("content-type").unwrap().starts_with("text/event-stream") {
            return self.reply.json();
        }
        let events = self.events();
        match events[0]["type"].as_str() {
            None => join_chunks(&events),
            Some("response.created") => join_response(&events),
            Some(_) => join_message(&events),
        }
    }

    pub fn gathered(&self) -> Gathered {
        let whole = self.whole();
        let count = |keys: [&str; 2]| keys.iter().find_map(|key| whole["usage"][key].as_u64()).unwrap_or_default();
        let (choice, mut it) = (&whole["choices"][0], Gathered::default());
        it.tokens = (count(["input_tokens", "prompt_tokens"]), count(["output_tokens", "completion_tokens"]));
        it.finish = [&whole["stop_reason"], &choice["finish_reason"], &whole["status"]].map(words).concat();
        it.error = Some(whole["error"].clone()).filter(|error| !error.is_null());
        (it.text, it.reasoning) =
            (words(&choice["message"]["content"]), words(&choice["message"]["reasoning_content"]));
        let calls =
            items(&choice["message"]["tool_calls"]).iter().map(|call| call.get("function").unwrap_or(&call["custom"]));
        for part in calls.chain(items(&whole["content"])).chain(items(&whole["output"])) {
            it.text += &(words(&part["text"]) + &words(&part["content"][0]["text"]));
            it.reasoning += &(words(&part["thinking"]) + &words(&part["summary"][0]["text"]));
            if part["name"].is_string() && part["type"] != "server_tool_use" {
                it.calls.push((words(&part["name"]), part.get("arguments").map_or(part["input"].clone(), parsed)));
            }
        }
        it
    }

    /// The error that the reply is, or that its stream ends in. Such a reply never looks finished.
    pub fn error(&self) -> Value {
        if self.status() != 200 {
            return self.reply.json()["error"].take();
        }
        let got = self.gathered();
        assert!(["", "failed"].contains(&&*got.finish), "{}", self.reply.text());
        got.error.unwrap()
    }

    pub fn error_message(&self) -> String {
        words(&self.error()["message"])
    }

    pub fn block_types(&self) -> Vec<String> {
        items(&self.whole()["content"]).iter().map(|block| words(&block["type"])).collect()
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn words(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn parsed(json: &Value) -> Value {
    serde_json::from_str(&words(json)).unwrap_or(json.clone())
}

fn append(to: &mut Value, piece: &Value) {
    *to = (words(to) + &words(piece)).into();
}

fn join_message(events: &[Value]) -> Value {
    let (mut message, mut input, mut is_open) = (events[0]["message"].clone(), Value::Null, false);
    for event in events {
        let count = items(&message["content"]).len();
        match &*words(&event["type"]) {
            "content_block_start" => {
                assert_eq!((&event["index"], std::mem::replace(&mut is_open, true)), (&json!(count), false));
                message["content"].as_array_mut().unwrap().push(event["content_block"].clone());
            }
            "content_block_delta" => {
                assert_eq!((&event["index"], is_open), (&json!(count - 1), true));
                append(&mut input, &event["delta"]["partial_json"]);
                for key in ["text", "thinking", "signature"].into_iter().filter(|key| event["delta"][key].is_string()) {
                    append(&mut message["content"][count - 1][key], &event["delta"][key]);
                }
            }
            "content_block_stop" => {
                assert_eq!((&event["index"], std::mem::take(&mut is_open)), (&json!(count - 1), true));
                if !words(&input).is_empty() {
                    message["content"][count - 1]["input"] = parsed(&input.take());
                }
            }
            "message_delta" => {
                message = merged(message, merged(event["delta"].clone(), json!({"usage": event["usage"]})))
            }
            "error" => message["error"] = event["error"].clone(),
            _ => {}
        }
    }
    message
}

fn join_chunks(chunks: &[Value]) -> Value {
    let (mut whole, mut message, mut calls) = (json!({"choices": [{}]}), json!({}), Vec::<Value>::new());
    for chunk in chunks {
        (whole["usage"], whole["error"]) = (chunk["usage"].clone(), chunk["error"].clone());
        let Some(choice) = items(&chunk["choices"]).first() else { continue };
        assert_eq!(chunk["id"], chunks[0]["id"]);
        whole["choices"][0]["finish_reason"] = choice["finish_reason"].clone();
        for key in ["content", "reasoning_content", "refusal"] {
            append(&mut message[key], &choice["delta"][key]);
        }
        for key in ["reasoning_details", "annotations"].into_iter().filter(|key| choice["delta"][key].is_array()) {
            assert!(std::mem::replace(&mut message[key], choice["delta"][key].clone()).is_null());
        }
        for (key, piece) in choice["delta"]["function_call"].as_object().into_iter().flatten() {
            append(&mut message["function_call"][key], piece);
        }
        for piece in items(&choice["delta"]["tool_calls"]) {
            let (kind, field) =
                if piece["custom"].is_object() { ("custom", "input") } else { ("function", "arguments") };
            match piece["id"] {
                Value::Null => append(&mut calls.last_mut().unwrap()[kind][field], &piece[kind][field]),
                _ => calls.push(piece.clone()),
            }
            assert_eq!(piece["index"], calls.len() - 1);
        }
    }
    whole["choices"][0]["message"] = merged(message, json!({"tool_calls": calls}));
    whole
}

/// The deltas and the `done` events must agree with the response that ends the stream.
fn join_response(events: &[Value]) -> Value {
    let response = &events.last().unwrap()["response"];
    let (mut content, mut done) = (Value::Null, Vec::new());
    for (number, event) in events.iter().enumerate() {
        assert_eq!(event["sequence_number"], number);
        assert!(event.get("output_index").is_none_or(|index| *index == done.len()));
        append(&mut content, &event["delta"]);
        if event["type"] == "response.output_item.done" {
            let item = &event["item"];
            let fields = [&item["content"][0]["text"], &item["summary"][0]["text"], &item["arguments"], &item["input"]];
            assert_eq!(words(&content.take()), fields.map(words).concat());
            done.push(item.clone());
        }
    }
    assert!(response["status"] == "failed" || response["output"] == json!(done));
    response.clone()
}
