//! One pass over a JSON text that records where its values lie.

use super::{Node, long_string, surrogates};
use crate::{
    failure::{Failure, Result},
    limits,
};
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition, Peek};
use std::borrow::Cow;

/// A JSON text that has been checked, with an index of its values.
pub struct Document<'a> {
    pub(super) text: Cow<'a, str>,
    /// Each value, followed by the values inside it.
    pub(super) entries: Vec<Entry>,
    pub(super) has_escaped_keys: bool,
}

/// Where one value lies, and the key that it stands under.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub key: Span,
    pub value: Span,
    pub descendants: u32,
}

/// A range of the document's bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        Self::read(text.into(), None)
    }

    /// Values under the key `opaque` are checked, but appear to be empty: only their raw text is of use.
    pub fn parse_except(text: &'a str, opaque: &'static str) -> Result<Self> {
        Self::read(text.into(), Some(opaque))
    }

    pub fn root(&self) -> Node<'_> {
        Node::root_of(self)
    }

    /// Whether halves of surrogate pairs had to be replaced.
    pub fn was_mended(&self) -> bool {
        matches!(self.text, Cow::Owned(_))
    }

    /// The most memory that a request made from this document needs. What is built from many small values can be far
    /// larger than their text.
    pub fn working_bytes(&self) -> usize {
        const BYTES_PER_VALUE: usize = 320;
        self.entries.len() * BYTES_PER_VALUE + 2 * self.text.len()
    }

    fn read(text: Cow<'a, str>, opaque: Option<&'static str>) -> Result<Self> {
        let mut indexer = Indexer {
            bytes: text.as_bytes(),
            parser: Jiter::new(text.as_bytes()),
            parser_start: 0,
            entries: Vec::with_capacity((16 + text.len() / 64).min(8192)),
            has_escaped_keys: false,
            opaque: opaque.map(str::as_bytes),
        };
        let (problem, index) = match indexer.run() {
            Ok(()) => {
                let Indexer { entries, has_escaped_keys, .. } = indexer;
                return Ok(Self { text, entries, has_escaped_keys });
            }
            Err(Halt::TooMany) => {
                return Err(Failure::new(413, format!("The body holds more than {} JSON values.", limits::VALUES)));
            }
            Err(Halt::Syntax(error)) => (error.error_type, indexer.parser_start + error.index),
        };
        drop(indexer);
        match problem {
            JiterErrorType::JsonError(
                JsonErrorType::LoneLeadingSurrogateInHexEscape | JsonErrorType::UnexpectedEndOfHexEscape,
            ) if matches!(text, Cow::Borrowed(_)) => Self::read(surrogates::mend(&text).into(), opaque),
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                Err(Failure::new(400, format!("The body's JSON is nested more than {} levels deep.", limits::NESTING)))
            }
            _ => {
                let position = LinePosition::find(text.as_bytes(), index);
                Err(Failure::new(400, format!("The body is not valid JSON: {problem} at {position}.")))
            }
        }
    }
}

struct Indexer<'a> {
    bytes: &'a [u8],
    parser: Jiter<'a>,
    /// Where in `bytes` the parser's input begins.
    parser_start: usize,
    entries: Vec<Entry>,
    has_escaped_keys: bool,
    opaque: Option<&'static [u8]>,
}

enum Halt {
    Syntax(JiterError),
    TooMany,
}

impl From<JiterError> for Halt {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

impl Indexer<'_> {
    fn run(&mut self) -> std::result::Result<(), Halt> {
        let first = self.parser.peek()?;
        self.value(Span::default(), first, 0)?;
        Ok(self.parser.finish()?)
    }

    fn value(&mut self, key: Span, peek: Peek, depth: usize) -> std::result::Result<(), Halt> {
        let (index, start) = (self.entries.len(), self.position());
        if index >= limits::VALUES {
            return Err(Halt::TooMany);
        }
        let name = self.bytes.get(key.start as usize..key.end as usize).unwrap_or_default();
        self.has_escaped_keys |= name.iter().fold(false, |found, &b| found | (b == b'\\'));
        self.entries.push(Entry::default());
        match peek {
            Peek::String => self.string(name, start)?,
            Peek::Array | Peek::Object if Some(name) != self.opaque => self.container(peek, depth + 1)?,
            _ => self.parser.known_skip(peek)?,
        }
        let value = Span { start: start as u32, end: self.position() as u32 };
        let descendants = (self.entries.len() - index - 1) as u32;
        if let Some(entry) = self.entries.get_mut(index) {
            *entry = Entry { key, value, descendants };
        }
        Ok(())
    }

    fn container(&mut self, peek: Peek, depth: usize) -> std::result::Result<(), Halt> {
        if depth > limits::NESTING {
            let error_type = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);
            return Err(JiterError { error_type, index: 0 }.into());
        }
        if peek == Peek::Array {
            let mut item = self.parser.known_array()?;
            while let Some(peek) = item {
                self.value(Span::default(), peek, depth)?;
                item = self.parser.array_step()?;
            }
            return Ok(());
        }
        let origin = self.bytes.as_ptr().addr();
        let span = |key: &[u8]| {
            let start = key.as_ptr().addr() - origin;
            Span { start: start as u32, end: (start + key.len()) as u32 }
        };
        let mut member = self.parser.next_object_bytes()?.map(span);
        while let Some(key) = member {
            let peek = self.parser.peek()?;
            self.value(key, peek, depth)?;
            member = self.parser.next_key_bytes()?.map(span);
        }
        Ok(())
    }

    fn string(&mut self, key: &[u8], quote: usize) -> std::result::Result<(), Halt> {
        let is_likely_base64 = matches!(key, b"data" | b"url" | b"image_url" | b"file_data");
        let end = is_likely_base64.then(|| long_string::end_if_plain(self.bytes, quote)).flatten();
        match end.or_else(|| long_string::end(self.bytes, quote)) {
            Some(end) => {
                (self.parser, self.parser_start) = (Jiter::new(self.bytes.get(end..).unwrap_or_default()), end)
            }
            None => self.parser.known_bytes().map(drop)?,
        }
        Ok(())
    }

    fn position(&self) -> usize {
        self.parser_start + self.parser.current_index()
    }
}
