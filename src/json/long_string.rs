//! Finds the end of a JSON string, and decodes one, many bytes at a time.
//!
//! Most of an agent's request is source code in strings. On wasm the parser reads those byte by byte, and the SIMD
//! parsers stop at every escape. This takes only what is plainly well-formed, and leaves all else, and so every error,
//! to the parser.

use std::ops::Range;
use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 4 * LANES;

/// Where the string that opens at `quote` ends. `None` if it is faulty.
#[inline]
pub fn end(json: &[u8], quote: usize) -> Option<usize> {
    // Most strings are short and have no escape.
    let mut at = quote + 1;
    let found = json.get(at..)?.first_chunk().map_or(0, |bytes| special(u8x16::new(*bytes)).to_bitmask());
    if found != 0 && json.get(at + found.trailing_zeros() as usize) == Some(&b'"') {
        return Some(at + found.trailing_zeros() as usize + 1);
    }
    // Nor has base64, however long it is.
    while let Some(block) = json.get(at..).and_then(<[u8]>::first_chunk::<BLOCK>)
        && is_plain(block)
    {
        at += BLOCK;
    }
    end_with_escapes(json, at)
}

/// Whether no byte is [`special`], at half the cost of finding which. Flipping one bit makes a quote 0x20 and keeps
/// control characters below that, so only the least byte needs a test.
#[inline]
fn is_plain(block: &[u8; BLOCK]) -> bool {
    let least = |flip: u8| vectors(block).fold(u8x16::splat(u8::MAX), |least, it| least.min(it ^ u8x16::splat(flip)));
    let quote_or_control = least(b'"' ^ 0x20);
    !(equal(quote_or_control.max(u8x16::splat(0x20)), 0x20) | equal(least(b'\\'), 0)).any()
}

/// Goes on from `at`, which is not inside an escape. Each mask has a bit for each byte of a block.
#[inline(never)]
fn end_with_escapes(json: &[u8], mut at: usize) -> Option<usize> {
    let (mut is_first_escaped, mut pair_end) = (0, 0);
    loop {
        let last_block;
        let rest = json.get(at..).unwrap_or_default();
        let block = match rest.first_chunk() {
            Some(block) => block,
            None => {
                last_block = padded(rest);
                &last_block
            }
        };
        let backslashes = mask(block, |bytes| equal(bytes, b'\\'));
        let escaped = escaped_bytes(backslashes, &mut is_first_escaped);
        let stops = mask(block, |bytes| equal(bytes, b'"') | control(bytes));
        let common = backslashes | mask(block, |bytes| equal(bytes, b'"') | equal(bytes, b'n') | equal(bytes, b't'));
        let length = (stops & !escaped).trailing_zeros();
        let mut uncommon = escaped & !common;
        while uncommon != 0 && uncommon.trailing_zeros() < length {
            let letter = at + uncommon.trailing_zeros() as usize;
            if letter >= pair_end {
                pair_end = letter + uncommon_escape_length(json.get(letter..)?)?;
            }
            uncommon &= uncommon - 1;
        }
        if let Some(stop) = block.get(length as usize) {
            return (*stop == b'"').then_some(at + length as usize + 1);
        }
        at += BLOCK;
    }
}

/// The bytes that follow a backslash which is not itself escaped. `carry` is 1 if the block's first byte does, and
/// becomes the same for the next block.
///
/// In a run of backslashes every second one escapes, counting from the run's first. Subtracting the run from a pattern
/// of alternate bits borrows through it, which flips the pattern if the run begins at an odd position.
fn escaped_bytes(backslashes: u64, carry: &mut u64) -> u64 {
    const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    let candidates = backslashes & !*carry;
    let codes = ((candidates << 1) | ODD).wrapping_sub(candidates) ^ ODD;
    let escaped = codes ^ (backslashes | *carry);
    *carry = (codes & backslashes) >> 63;
    escaped
}

/// The length of an escape from its letter on. Both halves of a surrogate pair count as one.
fn uncommon_escape_length(escape: &[u8]) -> Option<usize> {
    let unit =
        |digits: &[u8]| digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?));
    match escape.first()? {
        b'r' | b'b' | b'f' | b'/' => Some(1),
        b'u' => match unit(escape.get(1..5)?)? {
            0xd800..0xdc00 => (0xdc00..0xe000).contains(&unit(escape.get(5..11)?.strip_prefix(b"\\u")?)?).then_some(11),
            0xdc00..0xe000 => None,
            _ => Some(5),
        },
        _ => None,
    }
}

/// The text that the inside of a well-formed string stands for. `None` if it has an escape other than the commonest.
pub fn decode(inside: &str) -> Option<String> {
    let (mut rest, mut decoded) = (inside.as_bytes(), Vec::with_capacity(inside.len() + LANES));
    while let Some(first) = rest.first() {
        // Copying a fixed number of bytes and cutting them back is far cheaper than copying as many as are needed.
        let plain = match rest.first_chunk::<LANES>() {
            Some(bytes) => {
                let plain = (equal(u8x16::new(*bytes), b'\\').to_bitmask() | 1 << LANES).trailing_zeros() as usize;
                decoded.extend_from_slice(bytes);
                decoded.truncate(decoded.len() - LANES + plain);
                plain
            }
            None if *first == b'\\' => 0,
            None => {
                decoded.push(*first);
                1
            }
        };
        rest = rest.get(plain..)?;
        if let [b'\\', letter, after @ ..] = rest {
            decoded.push(match letter {
                b'"' | b'\\' => *letter,
                b'n' => b'\n',
                b't' => b'\t',
                b'r' => b'\r',
                _ => return None,
            });
            rest = after;
        } else if plain == 0 {
            return None;
        }
    }
    String::from_utf8(decoded).ok()
}

/// Whether this part of the text, which is most likely a short key, has a backslash.
#[inline]
pub fn has_escape(json: &[u8], part: Range<usize>) -> bool {
    match json.get(part.start..).and_then(<[u8]>::first_chunk).filter(|_| part.len() <= LANES) {
        Some(bytes) => (equal(u8x16::new(*bytes), b'\\').to_bitmask().trailing_zeros() as usize) < part.len(),
        None => json.get(part).is_some_and(|bytes| bytes.contains(&b'\\')),
    }
}

/// The end of the text, and then zeros, which end the scan as no string may hold them.
#[cold]
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block.iter_mut().zip(rest).for_each(|(slot, byte)| *slot = *byte);
    block
}

#[inline]
fn mask(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let bits = vectors(block).map(|bytes| u64::from(test(bytes).to_bitmask()));
    bits.enumerate().fold(0, |mask, (position, bits)| mask | bits << (position * LANES))
}

#[inline]
fn vectors(block: &[u8; BLOCK]) -> impl Iterator<Item = u8x16> {
    block.as_chunks::<LANES>().0.iter().copied().map(u8x16::new)
}

/// The bytes that do not stand for themselves in a string.
#[inline]
fn special(bytes: u8x16) -> u8x16 {
    equal(bytes, b'"') | equal(bytes, b'\\') | control(bytes)
}

#[inline]
fn equal(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline]
fn control(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(0x1f)).simd_eq(bytes)
}
