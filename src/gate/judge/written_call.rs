//! Calls that a model wrote as text, because its server did not recognise them.

use crate::json::{Document, Json, Node};

/// The name and the input of each call, if the words are calls and nothing else.
///
/// That is `{"name": …, "arguments": {…}}` or an array of such, bare, in a code fence or in `<tool_call>` tags.
pub fn read(words: &str) -> Option<Vec<(String, Json<'static>)>> {
    let mut calls = Vec::new();
    for piece in words.split("</tool_call>").map(str::trim).filter(|piece| !piece.is_empty()) {
        let piece = piece.strip_prefix("<tool_call>").unwrap_or(piece).trim();
        let is_fenced = piece.starts_with("```") && piece.ends_with("```");
        let json = Json::unfenced(piece).filter(|json| is_fenced || json.len() == piece.len())?;
        let document = Document::parse(json.as_str()).ok()?;
        for call in document.root().one_or_many() {
            calls.push(read_call(call)?);
        }
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

fn read_call(call: Node) -> Option<(String, Json<'static>)> {
    let input = ["arguments", "parameters", "input"].into_iter().find_map(|key| call.get(key))?;
    // A tool's declaration has a name and parameters too, and a description.
    let is_only_call = call.except(&["name", "type", "id"]).count() == 1 && input.is_object();
    let name = call.text_at("name").filter(|_| is_only_call)?;
    Some((name.decode().into_owned(), Json::from(input).into_owned()))
}
