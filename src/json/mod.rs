//! JSON that is read once and copied as bytes.
//!
//! `jiter` parses. A [`Document`] notes where each value lies, so that text, schemas and images go out exactly as they
//! came in, with key order and big numbers intact, and so that an error can name the field at fault.

mod document;
mod emit;
mod long_string;
mod node;
pub mod surrogates;
mod text;

pub use document::Document;
pub use emit::{Encode, Member, Out, Raw, amended, exact};
pub(crate) use emit::{emit, json, piece};
pub use node::Node;
pub use text::Text;

use crate::failure::{Failure, Result};
use jiter::Jiter;
use std::borrow::Cow;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text of a body, without its byte-order mark.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    let text = simdutf8::basic::from_utf8(bytes).map_err(|_| Failure::new(400, "The body is not UTF-8 text."))?;
    Ok(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))
}

/// `text` if it is one JSON object, which makes it safe to embed.
pub fn as_object(text: Cow<'_, str>) -> std::result::Result<Cow<'_, str>, Cow<'_, str>> {
    if !text.trim_ascii_start().starts_with('{') {
        return Err(text);
    }
    if is_value(&text) {
        return Ok(text);
    }
    let mended = surrogates::mend(&text);
    if is_value(&mended) { Ok(mended.into()) } else { Err(text) }
}

/// The JSON value that a model's answer consists of, with or without a code fence around it.
pub fn unfenced(answer: &str) -> Option<&str> {
    if is_value(answer) {
        return Some(answer.trim());
    }
    let (_, opened) = answer.split_once("```")?;
    let (inside, _) = opened.rsplit_once("```")?;
    let inside = inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim();
    is_value(inside).then_some(inside)
}

fn is_value(text: &str) -> bool {
    let mut parser = Jiter::new(text.as_bytes());
    parser.next_skip().is_ok() && parser.finish().is_ok()
}
