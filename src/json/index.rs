//! One pass of the parser over a JSON text, which checks it and records where its values lie.

use super::long_string;
use crate::limits;
use jiter::{Jiter, JiterError, Peek};

/// Where one value lies, and the key that it stands under.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub key: Span,
    pub value: Span,
    pub descendants: u32,
    /// The [`key_bit`] of each of an object's keys. Most look-ups are for a key that is absent, and this shows it.
    pub key_bits: u32,
}

/// A range of the text's bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

/// What a pass found.
#[derive(Default)]
pub(super) struct Index {
    /// Each value, followed by the values inside it.
    pub entries: Vec<Entry>,
    pub has_escaped_keys: bool,
}

/// Why a pass stopped.
pub(super) enum Halt {
    Syntax(Box<JiterError>),
    TooDeep,
    TooMany,
}

/// Which values get an entry.
#[derive(Clone, Copy)]
pub(super) enum Coverage {
    All,
    /// All but those inside a value that stands under this key.
    Except(&'static str),
    /// The text is only checked.
    Nothing,
}

/// One of 32 bits, chosen by a key's length and first byte.
#[inline]
pub(super) fn key_bit(key: &[u8]) -> u32 {
    1 << ((key.len() as u32).wrapping_mul(5).wrapping_add(key.first().copied().unwrap_or_default().into()) % 32)
}

impl Index {
    pub fn of(text: &str, coverage: Coverage) -> Result<Self, Halt> {
        let capacity = if let Coverage::Nothing = coverage { 0 } else { (16 + text.len() / 64).min(1 << 15) };
        let index = Self { entries: Vec::with_capacity(capacity), has_escaped_keys: false };
        let text = text.as_bytes();
        let mut indexer = Indexer { text, parser: Jiter::new(text), parser_start: 0, coverage, index };
        match indexer.run() {
            Ok(()) => Ok(indexer.index),
            Err(Halt::Syntax(mut error)) => {
                error.index += indexer.parser_start;
                Err(Halt::Syntax(error))
            }
            Err(halt) => Err(halt),
        }
    }
}

impl From<JiterError> for Halt {
    #[cold]
    fn from(error: JiterError) -> Self {
        Self::Syntax(error.into())
    }
}

/// A pass that is under way.
struct Indexer<'a> {
    text: &'a [u8],
    parser: Jiter<'a>,
    /// Where in `text` the parser's input begins.
    parser_start: usize,
    coverage: Coverage,
    index: Index,
}

impl Indexer<'_> {
    fn run(&mut self) -> Result<(), Halt> {
        let first = self.parser.peek()?;
        self.value(Span::default(), first, 0)?;
        Ok(self.parser.finish()?)
    }

    fn value(&mut self, key: Span, peek: Peek, depth: usize) -> Result<(), Halt> {
        let (position, start) = (self.index.entries.len(), self.offset());
        if !matches!(self.coverage, Coverage::Nothing) {
            if position >= limits::VALUES {
                return Err(Halt::TooMany);
            }
            self.index.entries.push(Entry::default());
        }
        let mut key_bits = 0;
        match peek {
            Peek::String => self.string(start)?,
            Peek::Array | Peek::Object if depth >= limits::NESTING => return Err(Halt::TooDeep),
            Peek::Array | Peek::Object => {
                let coverage = self.coverage;
                if matches!(coverage, Coverage::Except(opaque) if self.bytes(key) == opaque.as_bytes()) {
                    self.coverage = Coverage::Nothing;
                }
                if peek == Peek::Array {
                    self.items(depth + 1)?;
                } else {
                    key_bits = self.members(depth + 1)?;
                }
                self.coverage = coverage;
            }
            _ => self.parser.known_skip(peek)?,
        }
        let value = Span { start: start as u32, end: self.offset() as u32 };
        if let Some([entry, inside @ ..]) = self.index.entries.get_mut(position..) {
            *entry = Entry { key, value, descendants: inside.len() as u32, key_bits };
        }
        Ok(())
    }

    fn items(&mut self, depth: usize) -> Result<(), Halt> {
        let mut item = self.parser.known_array()?;
        while let Some(peek) = item {
            self.value(Span::default(), peek, depth)?;
            item = self.parser.array_step()?;
        }
        Ok(())
    }

    /// Returns the bits of the keys.
    fn members(&mut self, depth: usize) -> Result<u32, Halt> {
        let origin = self.text.as_ptr().addr();
        let span = |key: &[u8]| {
            let start = key.as_ptr().addr() - origin;
            Span { start: start as u32, end: (start + key.len()) as u32 }
        };
        let mut key_bits = 0;
        let mut member = self.parser.next_object_bytes()?.map(span);
        while let Some(key) = member {
            key_bits |= key_bit(self.bytes(key));
            if !matches!(self.coverage, Coverage::Nothing) {
                self.index.has_escaped_keys |= long_string::has_escape(self.text, key.start as usize..key.end as usize);
            }
            let peek = self.parser.peek()?;
            self.value(key, peek, depth)?;
            member = self.parser.next_key_bytes()?.map(span);
        }
        Ok(key_bits)
    }

    /// The parser keeps no state but its position, so a new one can go on after a string that it was spared.
    fn string(&mut self, quote: usize) -> Result<(), Halt> {
        match long_string::end(self.text, quote) {
            Some(end) => {
                self.parser = Jiter::new(self.text.get(end..).unwrap_or_default());
                self.parser_start = end;
            }
            None => self.parser.known_bytes().map(drop)?,
        }
        Ok(())
    }

    fn bytes(&self, span: Span) -> &[u8] {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    fn offset(&self) -> usize {
        self.parser_start + self.parser.current_index()
    }
}
