//! What a Chat upstream wants back of its own turns, and a Messages turn has no place for. It travels as the signature
//! of a thinking block, which clients keep. `docs/stored-formats.md` gives the format, which must stay readable.

use crate::json::{Document, Json, Node, Text};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

const VERSION_1: &str = "toolgate.chat1.";

/// The signature of thinking that carries nothing. Clients demand one.
const UNSIGNED: &str = "unsigned";

#[derive(Default)]
pub struct Carried {
    /// OpenRouter's `reasoning_details`.
    pub details: Vec<Json<'static>>,
    /// The `extra_content` of the call that comes next, where Gemini puts its signature.
    pub for_call: Option<Json<'static>>,
}

impl Carried {
    pub fn is_empty(&self) -> bool {
        self.details.is_empty() && self.for_call.is_none()
    }

    pub fn into_signature(self) -> Text<'static> {
        if self.is_empty() {
            return Text::escaped(UNSIGNED);
        }
        let json = Json::object(|json| {
            json.field("reasoning_details", joined(&self.details));
            json.optional("extra_content", self.for_call);
        });
        Text::escaped([VERSION_1, &URL_SAFE_NO_PAD.encode(json.as_str())].concat())
    }

    /// Adds what a signature carries, if it is one of toolgate's.
    pub fn read(&mut self, signature: &Text) -> Option<()> {
        let text = String::from_utf8(URL_SAFE_NO_PAD.decode(signature.decode().strip_prefix(VERSION_1)?).ok()?).ok()?;
        let document = Document::parse(&text).ok()?;
        let owned = |node: Node| Json::from(node).into_owned();
        self.details.extend(document.root().list("reasoning_details").ok()?.map(owned));
        self.for_call = document.root().get("extra_content").map(owned).or(self.for_call.take());
        Some(())
    }
}

/// A stream gives a detail's words in pieces, and OpenRouter takes it back only whole.
fn joined(pieces: &[Json]) -> Vec<Json<'static>> {
    let documents: Vec<_> = pieces.iter().filter_map(|piece| Document::parse(piece.as_str()).ok()).collect();
    let pieces: Vec<_> = documents.iter().map(Document::root).collect();
    let words_key = |piece: Node| match &*piece.kind() {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    };
    let goes_on = |piece: &Node, next: &Node| {
        let is_signed = piece.text_at("signature").is_some_and(|signature| !signature.is_empty());
        let is_same = |key| piece.get(key).map(Node::raw) == next.get(key).map(Node::raw);
        words_key(*piece).is_some() && is_same("type") && is_same("index") && !is_signed
    };
    let whole = |run: &[Node]| {
        let first = *run.first()?;
        let Some(key) = words_key(first).filter(|_| run.len() > 1) else { return Some(Json::from(first).into_owned()) };
        let mut words = Text::default();
        run.iter().filter_map(|piece| piece.text_at(key)).for_each(|more| words.push(&more));
        let mut changes = vec![(key, Json::of(words))];
        changes.extend(run.last()?.get("signature").map(|signature| ("signature", signature.into())));
        Some(Json::amended(Some(first), &changes))
    };
    pieces.chunk_by(goes_on).filter_map(whole).collect()
}

/// Marks a message's first call as Gemini asks of those that it has not signed, such as one that was read from text.
pub fn excuse_unsigned_call(message: &mut Json) {
    const EXCUSE: &str = r#"{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;
    let excused = Document::parse(message.as_str()).ok().and_then(|document| {
        // Through OpenRouter, the signature is among those.
        let is_signed = document.root().get("reasoning_details").is_some();
        let mut calls = document.root().get("tool_calls").filter(|_| !is_signed)?.items().ok()?;
        let first = calls.next().filter(|call| call.is_object() && call.get("extra_content").is_none())?;
        let first = Json::amended(Some(first), &[("extra_content", Json::literal(EXCUSE))]);
        let calls = Json::of([first].into_iter().chain(calls.map(Json::from)).collect::<Vec<_>>());
        Some(Json::amended(Some(document.root()), &[("tool_calls", calls)]))
    });
    if let Some(excused) = excused {
        *message = excused;
    }
}
