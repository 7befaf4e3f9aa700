//! A random request, and a model that answers it with a random mix of good and bad replies.

use crate::{
    completions::{chunk_stream, chunks, completion},
    proxy::{Message, Played, Proxy},
    samples::*,
};
use serde_json::{Value, json};

/// A source of choices: a seeded generator's bytes, or a fuzzer's.
pub struct Dice<'a>(pub &'a [u8]);

impl Dice<'_> {
    fn below(&mut self, bound: usize) -> usize {
        let Some((first, rest)) = self.0.split_first() else { return 0 };
        self.0 = rest;
        usize::from(*first) % bound
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    Auto,
    Any,
    /// The tool `order`.
    Named,
    None,
}

#[derive(Debug)]
pub struct Scenario {
    pub path: &'static str,
    /// The upstream speaks Chat Completions.
    pub is_chat_upstream: bool,
    pub choice: Choice,
    pub is_strict: bool,
    pub is_single: bool,
    pub wants_json: bool,
    pub request: Value,
    /// The model's replies, in order.
    pub replies: Vec<Value>,
    /// The first reply's events, if it is streamed.
    pub events: Option<Vec<Value>>,
    /// That stream breaks off before its stop reason.
    pub is_broken_off: bool,
    cuts: Vec<usize>,
}

pub const TOOLS: [&str; 2] = ["order", "cancel"];

/// What both tools and the answer take. No output format can describe an open one.
fn schema(is_open: bool) -> Value {
    let qty = json!({"type": "integer", "maximum": 9});
    json!({"type": "object", "properties": {"sku": {"type": "string"}, "note": {"type": "string"}, "qty": qty},
           "required": ["sku", "note", "qty"], "additionalProperties": is_open})
}

/// The schema's rules once more, so that the filter's checker does not judge itself.
pub fn is_valid(value: &Value) -> bool {
    value["sku"].is_string() && value["note"].is_string() && value["qty"].as_u64().is_some_and(|qty| qty <= 9)
}

impl Scenario {
    pub fn new(dice: &mut Dice) -> Self {
        let path = dice.pick(&[CHAT, RESPONSES, MESSAGES]);
        let choice = dice.pick(&[Choice::Any, Choice::Named, Choice::Auto, Choice::Auto, Choice::None]);
        let (is_strict, is_single) = (dice.one_in(2), choice != Choice::None && dice.one_in(5));
        let wants_json = matches!(choice, Choice::Auto | Choice::None) && dice.one_in(2);
        let mut scenario = Self {
            path,
            is_chat_upstream: dice.one_in(3),
            choice,
            is_strict,
            is_single,
            wants_json,
            request: Value::Null,
            replies: Vec::new(),
            events: None,
            is_broken_off: false,
            cuts: (0..3).map(|_| dice.pick(&[100_000, 1000, 97, 11])).collect(),
        };
        scenario.request = scenario.random_request(dice);
        scenario.replies = (0..3).map(|_| scenario.random_reply(dice)).collect();
        if scenario.request["stream"] == true {
            let mut events = random_events(&scenario.replies[0], dice);
            scenario.is_broken_off = dice.one_in(12);
            if scenario.is_broken_off {
                events.truncate(1 + dice.below(events.len() - 2));
            }
            scenario.events = Some(events);
        }
        scenario
    }

    pub fn play(&self) -> Played {
        let as_sent = |reply: &Value| if self.is_chat_upstream { whole(&completion(reply)) } else { whole(reply) };
        let mut answers: Vec<_> = self.replies.iter().map(as_sent).collect();
        if let Some(events) = &self.events {
            answers[0] = if self.is_chat_upstream { chunk_stream(&chunks(events)) } else { stream(events) };
        }
        let api = if self.is_chat_upstream { "chat" } else { "messages" };
        let mut proxy = Proxy::with(json!({"check": "always", "upstream": {"api": api}}));
        proxy.cuts = self.cuts.clone();
        proxy.play(Message::post(self.path, self.request.to_string()), &answers)
    }

    pub fn allows(&self, tool: &str) -> bool {
        match self.choice {
            Choice::Auto | Choice::Any => TOOLS.contains(&tool),
            Choice::Named => tool == TOOLS[0],
            Choice::None => false,
        }
    }

    fn random_request(&self, dice: &mut Dice) -> Value {
        let (path, schema) = (self.path, schema(dice.one_in(2)));
        let offer = |name| {
            let mut tool = tool(path, name, schema.clone());
            (if path == CHAT { &mut tool["function"] } else { &mut tool })["strict"] = self.is_strict.into();
            tool
        };
        let model = dice.pick(&[MODEL, "house-model", "deepseek-v4-pro"]);
        let mut asked = request(path, json!({"model": model, "tools": TOOLS.map(offer), "stream": !dice.one_in(3)}));
        asked["tool_choice"] = match (self.choice, path) {
            (Choice::Named, _) => named_choice(path, TOOLS[0]),
            (Choice::Any, MESSAGES) => json!({"type": "any"}),
            (Choice::Auto, MESSAGES) => json!({"type": "auto"}),
            (Choice::None, MESSAGES) => json!({"type": "none"}),
            (Choice::Any, _) => json!("required"),
            (Choice::Auto, _) => json!("auto"),
            (Choice::None, _) => json!("none"),
        };
        match path {
            MESSAGES if self.is_single => asked["tool_choice"]["disable_parallel_tool_use"] = true.into(),
            _ if self.is_single => asked["parallel_tool_calls"] = false.into(),
            _ => {}
        }
        let format = json!({"type": "json_schema", "name": "answer", "strict": self.is_strict, "schema": schema});
        match path {
            CHAT if self.wants_json => asked["response_format"] = json!({"type": "json_schema", "json_schema": format}),
            MESSAGES if self.wants_json => {
                asked["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}})
            }
            RESPONSES if self.wants_json => asked["text"] = json!({"format": format}),
            _ => {}
        }
        if path == CHAT && dice.one_in(4) {
            asked["stop"] = json!(["\n"]);
        }
        match path {
            _ if self.is_chat_upstream => {}
            CHAT if dice.one_in(4) => asked["web_search_options"] = json!({}),
            RESPONSES if dice.one_in(4) => asked["tools"].as_array_mut().unwrap().push(json!({"type": "web_search"})),
            _ => {}
        }
        asked
    }

    fn random_reply(&self, dice: &mut Dice) -> Value {
        let mut blocks = Vec::new();
        if dice.one_in(4) {
            blocks.push(thinking("Hm."));
        }
        for position in 0..dice.pick(&[1, 1, 1, 2, 2, 3, 4, 0]) {
            let value = random_value(dice);
            let calling = |name| merged(call(name, value.clone()), json!({"id": format!("toolu_{position}")}));
            match dice.below(14) {
                0..=3 if self.wants_json => blocks.push(text(&value.to_string())),
                4 | 5 if self.wants_json => blocks.push(calling("json_answer")),
                0..=6 => blocks.push(calling(dice.pick(&["order", "order", "order", "cancel"]))),
                7 => blocks.push(calling("invented")),
                8 => blocks.push(text("Let me see.\nOne moment.")),
                9 => blocks.push(text(&format!("It would look like this: ```json\n{}\n``` Send it.", example()))),
                10 => blocks.push(text(&json!({"name": "order", "arguments": value}).to_string())),
                11 => blocks.push(text(&format!(
                    "So.\n<tool_call>{}</tool_call>",
                    json!({"name": "order", "arguments": value})
                ))),
                12 => blocks.push(calling("functions.Order")),
                _ if self.is_chat_upstream => {}
                _ => blocks.extend(search(position)),
            }
        }
        // A completion has one text, ahead of its calls.
        if self.is_chat_upstream {
            let words: String = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
            blocks.retain(|block| block["type"] != "text");
            blocks.insert(blocks.iter().take_while(|block| block["type"] == "thinking").count(), text(&words));
        }
        match dice.pick(&["", "", "", "", "", "", "", "", "max_tokens", "refusal", "schema_enforcement_failed"]) {
            "" => reply(&blocks),
            reason => stopped(reason, &blocks),
        }
    }
}

/// Few enough that a later reply often repeats or corrects an earlier one. Long notes flow before they are judged.
fn random_value(dice: &mut Dice) -> Value {
    let note = dice.pick(&[String::new(), String::new(), "Ferry \"nine\" é😀 </b>\n".repeat(30), "Quay ".repeat(130)]);
    let qty = dice.pick(&[json!(1), json!(1), json!(2), json!("3"), json!(500), json!("many")]);
    json!({"sku": dice.pick(&["A", "B", "C"]), "note": note, "qty": qty})
}

/// A valid value that the model only mentions.
fn example() -> Value {
    json!({"sku": "EXAMPLE", "note": "", "qty": 0})
}

fn search(position: usize) -> [Value; 2] {
    let id = format!("srvtoolu_{position}");
    [
        json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {"query": "q"}}),
        json!({"type": "web_search_tool_result", "tool_use_id": id, "content": []}),
    ]
}

/// The reply's events in pieces of random sizes. Some servers also put a call's input in its first event.
fn random_events(reply: &Value, dice: &mut Dice) -> Vec<Value> {
    let (mut joined, repeats_input) = (Vec::<Value>::new(), dice.one_in(8));
    let run = dice.pick(&[1, 4, 30, 1000]);
    for (position, mut event) in events(reply).into_iter().enumerate() {
        if repeats_input && event["content_block"]["type"] == "tool_use" {
            event["content_block"] = reply["content"][event["index"].as_u64().unwrap() as usize].clone();
        }
        let key = ["text", "partial_json"].into_iter().find(|key| event["delta"][key].is_string());
        match (key, joined.last_mut()) {
            (Some(key), Some(last)) if position % run != 0 && last["delta"][key].is_string() => {
                let both = [&last["delta"][key], &event["delta"][key]].map(|piece| piece.as_str().unwrap()).concat();
                last["delta"][key] = both.into();
            }
            _ => joined.push(event),
        }
    }
    joined
}
