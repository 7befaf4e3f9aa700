//! The parts of a request's target.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::borrow::Cow;

/// All but the characters of ordinary model ids, so that a client's text cannot leave its segment of a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');

/// The same, but for the further characters of ids such as `meta/llama3:8b`.
const ESCAPED_IN_WORD: &AsciiSet = &ESCAPED.remove(b'/').remove(b':');

/// The path, and the query with its question mark.
pub fn split(target: &str) -> (&str, &str) {
    target.find('?').and_then(|end| target.split_at_checked(end)).unwrap_or((target, ""))
}

pub fn encode_segment(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ESCAPED).into()
}

pub fn encode_word(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ESCAPED_IN_WORD).into()
}

pub fn decode_segment(segment: &str) -> Cow<'_, str> {
    percent_decode_str(segment).decode_utf8_lossy()
}
