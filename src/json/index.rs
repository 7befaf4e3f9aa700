//! One pass over a JSON text, which checks it and records where its values lie.
//!
//! It follows only the punctuation. Strings are [`long_string`]'s, and numbers and literals are `jiter`'s, as are the
//! words for any fault. `jiter`'s own walk takes three times as long on wasm, where it reads each key byte by byte.

use super::long_string::{self, Escapes};
use crate::limits;
use jiter::Jiter;

/// Where one value lies, and the key that it stands under.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub key: Span,
    pub value: Span,
    pub descendants: u32,
    /// The number of an array's items, or of an object's members.
    pub width: u32,
    /// The [`key_bit`] of each of an object's keys. Most look-ups are for a key that is absent, and this shows it.
    pub key_bits: u32,
    /// The value's first byte, which tells its type.
    pub first_byte: u8,
    /// Whether it is a string with an escape.
    pub has_escapes: bool,
}

/// A range of the text's bytes.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

/// What a pass found.
pub(super) struct Index {
    /// Each value, followed by the values inside it.
    pub entries: Vec<Entry>,
    pub has_escaped_keys: bool,
}

/// Why a pass stopped.
#[derive(Clone, Copy)]
pub(super) enum Halt {
    Syntax,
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

/// One of 32 bits, chosen by a key's length and the byte after its opening quote.
#[inline]
pub(super) fn key_bit(length: usize, first_byte: u8) -> u32 {
    1 << ((length as u32).wrapping_mul(5).wrapping_add(first_byte.into()) % 32)
}

impl Entry {
    pub const NONE: Self = Self {
        key: Span::NONE,
        value: Span::NONE,
        descendants: 0,
        width: 0,
        key_bits: 0,
        first_byte: 0,
        has_escapes: false,
    };
}

impl Span {
    const NONE: Self = Self { start: 0, end: 0 };

    #[inline]
    fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn of(self, text: &[u8]) -> &[u8] {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }

    /// Whether this part of the text is `key`. Most keys fit two words that overlap; on wasm, `==` loops over bytes.
    #[inline(always)]
    pub fn holds(self, text: &[u8], key: &[u8]) -> bool {
        fn ends<const N: usize>(bytes: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
            bytes.first_chunk().zip(bytes.last_chunk())
        }
        if (self.end - self.start) as usize != key.len() {
            return false;
        }
        let Some(own) = text.get(self.start as usize..).and_then(|rest| rest.get(..key.len())) else { return false };
        match key.len() {
            4..8 => ends::<4>(own) == ends(key),
            8..=16 => ends::<8>(own) == ends(key),
            2..4 => ends::<2>(own) == ends(key),
            _ => own == key,
        }
    }
}

impl Index {
    pub fn of(text: &str, coverage: Coverage) -> Result<Self, Halt> {
        let (opaque_key, capacity) = match coverage {
            Coverage::Nothing => (None, 0),
            Coverage::All => (None, (16 + text.len() / 64).min(1 << 15)),
            Coverage::Except(key) => (Some(key.as_bytes()), (16 + text.len() / 64).min(1 << 15)),
        };
        let index = Self { entries: Vec::with_capacity(capacity), has_escaped_keys: false };
        let mut indexer = Indexer { text: text.as_bytes(), opaque_key, index, halt: Halt::Syntax };
        let end = match coverage {
            Coverage::Nothing => indexer.whole::<false>(),
            Coverage::All | Coverage::Except(_) => indexer.whole::<true>(),
        };
        end.map(|()| indexer.index).ok_or(indexer.halt)
    }
}

/// A pass that is under way. Its methods take the position at which something begins, and give the one after it, or
/// `None` if the pass must stop. They make entries if `RECORDS` is set.
struct Indexer<'a> {
    text: &'a [u8],
    opaque_key: Option<&'static [u8]>,
    index: Index,
    /// Why it stopped, if it has.
    halt: Halt,
}

impl Indexer<'_> {
    fn whole<const RECORDS: bool>(&mut self) -> Option<()> {
        let (start, first_byte) = token(self.text, 0)?;
        let end = self.value::<RECORDS>(Span::NONE, start, first_byte, 0)?;
        token(self.text, end).is_none().then_some(())
    }

    #[inline(always)]
    fn value<const RECORDS: bool>(&mut self, key: Span, start: usize, first_byte: u8, depth: usize) -> Option<usize> {
        let (end, escapes) = match first_byte {
            b'"' => long_string::end(self.text, start)?,
            b'{' | b'[' => return self.container::<RECORDS>(key, start, first_byte, depth),
            _ => (scalar_end(self.text, start)?, Escapes::None),
        };
        if RECORDS {
            let has_escapes = escapes == Escapes::Some;
            self.record(Entry { key, value: Span::new(start, end), first_byte, has_escapes, ..Entry::NONE })?;
        }
        Some(end)
    }

    #[inline(never)]
    fn container<const RECORDS: bool>(&mut self, key: Span, start: usize, opening: u8, depth: usize) -> Option<usize> {
        let (text, position) = (self.text, self.index.entries.len());
        if depth >= limits::NESTING {
            return self.stop(Halt::TooDeep);
        }
        if RECORDS {
            self.record(Entry { key, first_byte: opening, ..Entry::NONE })?;
        }
        let (mut width, mut key_bits) = (0, 0);
        let closing = if opening == b'{' { b'}' } else { b']' };
        let (mut at, mut byte) = token(text, start + 1)?;
        if RECORDS && self.opaque_key.is_some_and(|opaque| key.holds(text, opaque)) {
            at = self.container::<false>(key, start, opening, depth)? - 1;
        } else if byte != closing {
            loop {
                let mut key = Span::NONE;
                if opening == b'{' {
                    (byte == b'"').then_some(())?;
                    let (end, escapes) = long_string::end(text, at)?;
                    if RECORDS {
                        key = Span::new(at + 1, end - 1);
                        key_bits |= key_bit(end - at - 2, *text.get(at + 1)?);
                        if escapes == Escapes::Some {
                            self.index.has_escaped_keys = true;
                        }
                    }
                    (at, byte) = token(text, end)?;
                    (byte == b':').then_some(())?;
                    (at, byte) = token(text, at + 1)?;
                }
                width += 1;
                (at, byte) = token(text, self.value::<RECORDS>(key, at, byte, depth + 1)?)?;
                match byte {
                    b',' => (at, byte) = token(text, at + 1)?,
                    _ if byte == closing => break,
                    _ => return None,
                }
            }
        }
        if RECORDS && let Some([entry, inside @ ..]) = self.index.entries.get_mut(position..) {
            (entry.value, entry.descendants) = (Span::new(start, at + 1), inside.len() as u32);
            (entry.width, entry.key_bits) = (width, key_bits);
        }
        Some(at + 1)
    }

    #[inline(always)]
    fn record(&mut self, entry: Entry) -> Option<()> {
        if self.index.entries.len() >= limits::VALUES {
            return self.stop(Halt::TooMany);
        }
        self.index.entries.push(entry);
        Some(())
    }

    #[cold]
    fn stop<T>(&mut self, halt: Halt) -> Option<T> {
        self.halt = halt;
        None
    }
}

/// The first byte from `at` on that is no white space, with its position.
#[inline(always)]
fn token(text: &[u8], at: usize) -> Option<(usize, u8)> {
    let byte = *text.get(at)?;
    if byte > b' ' {
        return Some((at, byte));
    }
    let at = white_space_end(text, at);
    Some((at, *text.get(at)?))
}

#[inline(always)]
fn white_space_end(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = text.get(at) {
        at += 1;
    }
    at
}

/// Where a number, `true`, `false` or `null` ends.
#[inline(never)]
fn scalar_end(text: &[u8], start: usize) -> Option<usize> {
    let mut parser = Jiter::new(text.get(start..)?);
    let peek = parser.peek().ok()?;
    parser.known_skip(peek).ok()?;
    Some(start + parser.current_index())
}
