//! A client of either OpenAI dialect that keeps each reply as it came, and answers its calls.

use crate::{gather::items, proxy::Played, samples::*};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Conversation {
    pub path: &'static str,
    /// The request's other fields.
    pub settings: Value,
    pub history: Vec<Value>,
}

impl Conversation {
    /// One in each dialect, streamed and not.
    pub fn everywhere(settings: impl Fn(&str) -> Value) -> Vec<Self> {
        let forms = [(CHAT, false), (CHAT, true), (RESPONSES, false), (RESPONSES, true)];
        let begin = |(path, stream)| {
            let settings = merged(json!({"stream": stream}), settings(path));
            Self { path, settings, history: vec![user("Hi")] }
        };
        forms.map(begin).into()
    }

    pub fn request(&self) -> Value {
        let key = if self.path == CHAT { "messages" } else { "input" };
        request(self.path, merged(json!({key: self.history}), self.settings.clone()))
    }

    /// Plays a turn in which the upstream gives these replies.
    pub fn play(&mut self, replies: &[Value]) -> Played {
        let played = ask(self.path, &self.request(), replies);
        let whole = played.whole();
        if self.path == CHAT {
            let message = merged(whole["choices"][0]["message"].clone(), json!({"role": "assistant"}));
            let result = |call: &Value| json!({"role": "tool", "tool_call_id": call["id"], "content": "4C"});
            let results: Vec<_> = items(&message["tool_calls"]).iter().map(result).collect();
            self.history.extend([message].into_iter().chain(results));
        } else {
            let result = |id| json!({"type": "function_call_output", "call_id": id, "output": "4C"});
            let results = items(&whole["output"]).iter().filter_map(|item| item.get("call_id")).map(result);
            self.history.extend(items(&whole["output"]).iter().cloned().chain(results));
        }
        played
    }

    pub fn step(&mut self, content: &[Value]) -> Played {
        self.play(&[reply(content)])
    }

    /// The next request, which is not added to the history.
    pub fn peek(&self) -> Played {
        self.clone().step(&[weather_call()])
    }

    /// The content of the assistant's turns in that request upstream.
    pub fn replayed(&self) -> Value {
        let sent = self.peek().first();
        let turns = items(&sent["messages"]).iter().filter(|turn| turn["role"] == "assistant");
        turns.map(|turn| turn["content"].clone()).collect()
    }
}
