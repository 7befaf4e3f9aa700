//! Calls that a model wrote as text, because its server did not recognise them.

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
}

/// The calls, if the words are calls and nothing else.
///
/// That is `{"name": …, "arguments": {…}}` or an array of such, bare, in a code fence or in `<tool_call>` tags.
pub fn bare_calls(words: &str) -> Option<Vec<WrittenCall>> {
    let mut calls = Vec::new();
    for piece in words.split("</tool_call>").map(str::trim).filter(|piece| !piece.is_empty()) {
        let json = Json::unfenced(piece.strip_prefix("<tool_call>").unwrap_or(piece))?;
        let document = Document::parse(json.as_str()).ok()?;
        for call in document.root().one_or_many() {
            calls.push(read_call(call)?);
        }
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

fn read_call(call: Node) -> Option<WrittenCall> {
    let input = ["arguments", "parameters", "input"].into_iter().find_map(|key| call.get(key))?;
    // A tool's declaration has a name and parameters too, and a description.
    let is_only_call = call.except(&["name", "type", "id"]).count() == 1 && input.is_object();
    let name = call.text_at("name").filter(|_| is_only_call)?;
    Some(WrittenCall { name: name.decode().into_owned(), input: Json::from(input).into_owned() })
}
