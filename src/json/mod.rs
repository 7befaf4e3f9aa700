//! JSON that is read once and copied as bytes.
//!
//! A [`Document`] notes where each value lies, so that text, schemas and images go out exactly as they
//! came in, with key order and big numbers intact, and so that an error can name the field at fault.

mod document;
mod index;
mod long_string;
mod node;
mod repair;
pub mod surrogates;
mod text;
mod value;
mod write;

pub use document::Document;
pub use node::Node;
pub use repair::repair;
pub use text::Text;
pub use value::Json;
pub use write::{Array, Encode, Object, array, object};

use crate::failure::{Failure, Result};

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text of a body, without its byte-order mark.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    let text = simdutf8::basic::from_utf8(bytes).map_err(|_| Failure::new(400, "The body is not UTF-8 text."))?;
    Ok(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))
}
