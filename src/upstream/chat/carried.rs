//! What a Chat upstream wants back of its own turns, and a Messages turn has no place for. It travels as the signature
//! of a thinking block, which clients keep. `docs/formats.md` gives the format, which must stay readable.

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
            json.field("reasoning_details", &self.details);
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
