//! Gets the parser through a long string faster.
//!
//! On wasm it reads a string byte by byte, and stops at every `\n`. Most blocks of a long string hold nothing that
//! could end it or be wrong. A test that compiles to SIMD passes over those, and the parser reads all the others.

use jiter::Jiter;

const BLOCK: usize = 32;
/// What the parser is given at a time.
const WINDOW: usize = 128;

/// Where the string that opens at `quote` ends. `None` if it is short or faulty, which is for the parser to find.
pub fn end(json: &[u8], quote: usize) -> Option<usize> {
    let mut read = pass_over(json, quote)?;
    if read == quote {
        return None;
    }
    loop {
        // The parser takes the window's first byte for the opening quote, without looking at it.
        let window = json.get(read..(read + WINDOW).min(json.len()))?;
        let length = Jiter::new(window).with_allow_partial_strings().known_bytes().ok()?.len();
        read += length;
        match window.get(length + 1) {
            Some(b'"') => return Some(read + 2),
            _ if length == 0 => return None,
            _ => read = pass_over(json, read)?,
        }
    }
}

/// Faster still, for a string with no escape and no control character.
pub fn end_if_plain(json: &[u8], quote: usize) -> Option<usize> {
    let rest = json.get(quote + 1..)?;
    let (inside, after) = rest.split_at_checked(memchr::memchr2(b'"', b'\\', rest)?)?;
    let is_plain = after.starts_with(b"\"") && inside.iter().fold(u8::MAX, |least, &byte| least.min(byte)) >= b' ';
    is_plain.then_some(quote + inside.len() + 2)
}

/// `read` and the result are the position of the last byte of a whole character or escape.
fn pass_over(json: &[u8], read: usize) -> Option<usize> {
    let (earlier, later) = (json.get(read..)?, json.get(read + 1..)?);
    if earlier.first() == Some(&b'\\') {
        return Some(read);
    }
    let blocks = earlier.as_chunks::<BLOCK>().0.iter().zip(later.as_chunks::<BLOCK>().0);
    let last = read + BLOCK * blocks.take_while(|(before, block)| is_uneventful(before, block)).count();
    Some(last - usize::from(json.get(last) == Some(&b'\\')))
}

/// Only ordinary bytes and the commonest escapes. `before` holds the byte ahead of each.
fn is_uneventful(before: &[u8; BLOCK], block: &[u8; BLOCK]) -> bool {
    let matters = |(&before, &byte): (&u8, &u8)| {
        let (is_escaped, is_quote) = (before == b'\\', byte == b'"');
        let is_common_escape = is_quote | (byte == b'n') | (byte == b't') | (byte == b'r');
        (byte < b' ') | (is_escaped & !is_common_escape) | (!is_escaped & is_quote)
    };
    !before.iter().zip(block).map(matters).fold(false, |any, matters| any | matters)
}
