//! Reads what a model wrote in the wrong place or with a slip: JSON in a fence, and calls that its server did not
//! recognise. Only what has one reading is taken.

pub mod leak;
mod markup;
mod watch;

pub use markup::ending_calls;
pub use watch::Watch;

use crate::{
    json::{Document, Json, Node},
    messages::Gathered,
};

/// A call that was read out of words. It has yet to be checked.
#[derive(Clone)]
pub struct WrittenCall {
    pub name: String,
    pub input: Json<'static>,
}

impl WrittenCall {
    /// `None` if the input is nested too deeply.
    pub fn to_block(&self, id: u64) -> Option<Gathered> {
        Gathered::build(|call| {
            call.field("type", "tool_use");
            call.field("id", format!("toolu_{id:016x}"));
            call.field("name", &self.name);
            call.field("input", &self.input);
        })
    }

    /// Reads `{"name": …, "arguments": {…}}`.
    fn read(call: Node) -> Option<Self> {
        let input = ["arguments", "parameters", "input"].into_iter().find_map(|key| call.get(key))?;
        // A tool's declaration has a name and parameters too, and a description.
        let name = call.text_at("name").filter(|_| call.except(&["name", "type", "id"]).count() == 1)?;
        Some(Self { name: name.decode().into_owned(), input: arguments(input.raw())?.into_owned() })
    }
}

/// The one JSON value that the words are, but for a leading `<think>` block and a fence around the rest. JSON amid
/// prose may be an example or a draft.
pub fn json(words: &str) -> Option<Json<'_>> {
    let words = words.trim();
    let thought = words.strip_prefix("<think>").and_then(|thinking| thinking.split_once("</think>"));
    let words = thought.map_or(words, |(_, rest)| rest.trim_start());
    let inside = words.strip_prefix("```").and_then(|opened| opened.strip_suffix("```"));
    let without_language = inside.map(|inside| inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim());
    Json::repaired(without_language.unwrap_or(words))
}

/// The object that a call's input is, or holds as a string.
pub fn arguments(input: &str) -> Option<Json<'_>> {
    let mut json = Json::repaired(input)?;
    if json.as_str().trim_ascii_start().starts_with('"') {
        json = Json::repaired(&Document::parse(json.as_str()).ok()?.root().string().ok()?)?.into_owned();
    }
    json.as_str().trim_ascii_start().starts_with('{').then_some(json)
}

/// The calls, if the words are `{"name": …, "arguments": {…}}` or an array of such, and nothing else.
pub fn bare_calls(words: &str) -> Option<Vec<WrittenCall>> {
    let json = json(words)?;
    let calls: Option<Vec<_>> =
        Document::parse(json.as_str()).ok()?.root().one_or_many().map(WrittenCall::read).collect();
    calls.filter(|calls| !calls.is_empty())
}
