//! The inside of a JSON string, still escaped.

use super::long_string;
use jiter::Jiter;
use std::borrow::Cow;

/// A string as it stands between JSON's quotes. Most text is only copied, so it is decoded only on demand.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text<'a>(Cow<'a, str>);

impl<'a> Text<'a> {
    /// `inside` must be valid between JSON's quotes.
    pub fn escaped(inside: impl Into<Cow<'a, str>>) -> Self {
        Self(inside.into())
    }

    pub fn plain(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        if !long_string::needs_escapes(text.as_bytes()) {
            return Self(text);
        }
        if let Some(escaped) = long_string::escape(&text) {
            return Self(escaped.into());
        }
        let mut quoted = serde_json::to_string(&*text).unwrap_or_default();
        quoted.pop();
        quoted.replace_range(..quoted.len().min(1), "");
        Self(quoted.into())
    }

    /// The string that some JSON begins with, and what follows it. `None` if that is no well-formed string.
    pub fn at_start_of(json: &'a str) -> Option<(Self, &'a str)> {
        let (end, _) = long_string::end(json.as_bytes(), 0).filter(|_| json.starts_with('"'))?;
        Some((Self::escaped(json.get(1..end - 1)?), json.get(end..)?))
    }

    /// Several texts as one.
    pub fn joined(pieces: &[&Text]) -> Text<'static> {
        let mut joined = String::with_capacity(pieces.iter().map(|piece| piece.len()).sum());
        joined.extend(pieces.iter().map(|piece| piece.as_escaped()));
        Text(joined.into())
    }

    pub fn as_escaped(&self) -> &str {
        &self.0
    }

    pub fn into_escaped(self) -> Cow<'a, str> {
        self.0
    }

    pub fn into_owned(self) -> Text<'static> {
        Text(self.0.into_owned().into())
    }

    pub fn decode(&self) -> Cow<'a, str> {
        if self.has_escapes() { unescape(&self.0).into() } else { self.0.clone() }
    }

    pub fn push(&mut self, more: &Text) {
        self.0.to_mut().push_str(&more.0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_escapes(&self) -> bool {
        memchr::memchr(b'\\', self.0.as_bytes()).is_some()
    }

    /// Nothing but white space. Most text shows otherwise in its first bytes, so it is seldom decoded.
    pub fn is_blank(&self) -> bool {
        if self.0.bytes().next().is_some_and(|first| first.is_ascii_graphic() && first != b'\\') {
            return false;
        }
        let is_space = |c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c);
        let mut rest = self.0.trim_start_matches(is_space);
        while let Some(escape) = rest.strip_prefix('\\') {
            let length = match escape.bytes().next() {
                Some(b'n' | b't' | b'r' | b'f') => 1,
                Some(b'u') if super::surrogates::unit(escape).and_then(char::from_u32).is_some_and(is_space) => 5,
                _ => return false,
            };
            rest = escape.get(length..).unwrap_or_default().trim_start_matches(is_space);
        }
        rest.is_empty()
    }
}

pub(super) fn unescape(inside: &str) -> String {
    if let Some(decoded) = long_string::decode(inside) {
        return decoded;
    }
    let quoted = ["\"", inside, "\""].concat();
    let mut parser = Jiter::with_tape(quoted.as_bytes(), Vec::with_capacity(quoted.len()));
    parser.next_str().unwrap_or_default().to_owned()
}
