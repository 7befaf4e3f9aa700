//! Finds the end of a JSON string, and decodes or escapes one, many bytes at a time.
//!
//! Most of an agent's request is source code in strings. On wasm the parser reads those byte by byte, and the SIMD
//! parsers stop at every escape.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 4 * LANES;

/// Whether a string has any.
#[derive(Clone, Copy, PartialEq)]
pub enum Escapes {
    None,
    Some,
}

/// Where the string that opens at `quote` ends. `None` if it is faulty.
#[inline(always)]
pub fn end(json: &[u8], quote: usize) -> Option<(usize, Escapes)> {
    // Most strings are short and have no escape.
    let at = quote + 1;
    if let Some(bytes) = json.get(at..)?.first_chunk() {
        let length = special(u8x16::new(*bytes)).to_bitmask().trailing_zeros() as usize;
        if bytes.get(length) == Some(&b'"') {
            return Some((at + length + 1, Escapes::None));
        }
    }
    long_end(json, at)
}

/// Passes over the bytes that stand for themselves, in longer strides once the string has shown itself to be long.
#[inline(never)]
fn long_end(json: &[u8], start: usize) -> Option<(usize, Escapes)> {
    let mut at = start;
    while let Some(bytes) = json.get(at..)?.first_chunk() {
        let found = special(u8x16::new(*bytes)).to_bitmask();
        at += (found | 1 << LANES).trailing_zeros() as usize;
        if found != 0 {
            break;
        }
        if at - start == 2 * BLOCK {
            // Base64 has nothing below the quote, not even a space.
            at += plain_strides::<{ 8 * BLOCK }>(json.get(at..)?, 0, b'"');
            // Flipping one bit makes a quote 0x20, and keeps control characters below that.
            at += plain_strides::<BLOCK>(json.get(at..)?, b'"' ^ 0x20, 0x20);
        }
    }
    at += json.get(at..)?.iter().take_while(|byte| !is_special(**byte)).count();
    match json.get(at)? {
        b'"' => Some((at + 1, Escapes::None)),
        _ => Some((end_with_escapes(json, at)?, Escapes::Some)),
    }
}

/// The length of the first strides that have no backslash, and whose bytes all lie above `floor` once `flip` has been
/// applied. Only the least byte needs a test, which is far cheaper than finding the [`special`] ones.
#[inline(always)]
fn plain_strides<const STRIDE: usize>(text: &[u8], flip: u8, floor: u8) -> usize {
    let is_plain = |stride: &&[u8; STRIDE]| {
        let least = |flip| vectors(*stride).fold(u8x16::splat(u8::MAX), |least, it| least.min(it ^ u8x16::splat(flip)));
        !(equal(least(flip).max(u8x16::splat(floor)), floor) | equal(least(b'\\'), 0)).any()
    };
    STRIDE * text.as_chunks().0.iter().take_while(is_plain).count()
}

/// Goes on from `at`, which is not inside an escape. Each mask has a bit for each byte of a block.
#[inline(never)]
fn end_with_escapes(json: &[u8], mut at: usize) -> Option<usize> {
    let (mut is_first_escaped, mut pair_end) = (0, 0);
    loop {
        // The byte before the block tells whether its first is escaped, unless it is an escaped backslash itself.
        if json.get(at - 1).is_some_and(|before| u64::from(*before == b'\\') == is_first_escaped) {
            while json.get(at - 1..).and_then(<[u8]>::first_chunk).is_some_and(has_only_simple_escapes) {
                at += BLOCK;
            }
            is_first_escaped = u64::from(json.get(at - 1) == Some(&b'\\'));
        }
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

/// Whether a block, given with the byte before it, lies inside its string and has no escape but `\n`, `\t` and `\"`.
/// Most of source code does, and this takes half the work of the masks.
#[inline(always)]
fn has_only_simple_escapes(bytes: &[u8; BLOCK + 1]) -> bool {
    let ([_, block @ ..], [shifted @ .., _]) = (bytes, bytes);
    let least = vectors(block).zip(vectors(shifted)).fold(u8x16::splat(u8::MAX), |least, (bytes, before)| {
        let is_escaped = equal(before, b'\\');
        let must_be_escaped = equal(bytes, b'"') | (is_escaped & (equal(bytes, b'n') | equal(bytes, b't')));
        // A byte that is out of place becomes 0, and so is found with the control characters.
        least.min(bytes.saturating_sub(is_escaped ^ must_be_escaped))
    });
    !control(least).any()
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
    while let [_backslash, letter, after @ ..] = copy_plain(rest, &mut decoded) {
        decoded.push(match letter {
            b'"' | b'\\' => *letter,
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            _ => return None,
        });
        rest = after;
    }
    String::from_utf8(decoded).ok()
}

/// The inside of a string that stands for the text. `None` if that takes an escape other than the commonest.
pub fn escape(text: &str) -> Option<String> {
    let (mut rest, mut inside) = (text.as_bytes(), Vec::with_capacity(text.len() + text.len() / 4 + LANES));
    while let [byte, after @ ..] = copy_plain(rest, &mut inside) {
        let letter = match byte {
            b'"' | b'\\' => *byte,
            b'\n' => b'n',
            b'\t' => b't',
            b'\r' => b'r',
            _ => return None,
        };
        inside.extend_from_slice(&[b'\\', letter]);
        rest = after;
    }
    String::from_utf8(inside).ok()
}

/// Copies the bytes up to the first that is [`special`], and gives the rest.
#[inline(always)]
fn copy_plain<'a>(mut rest: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    while let Some(bytes) = rest.first_chunk::<LANES>() {
        // Copying a fixed number of bytes and cutting them back is far cheaper than copying as many as are needed.
        let plain = (special(u8x16::new(*bytes)).to_bitmask() | 1 << LANES).trailing_zeros() as usize;
        let length = out.len() + plain;
        out.extend_from_slice(bytes);
        out.truncate(length);
        rest = rest.get(plain..).unwrap_or_default();
        if plain < LANES {
            return rest;
        }
    }
    while let Some((byte, after)) = rest.split_first().filter(|(byte, _)| !is_special(**byte)) {
        out.push(*byte);
        rest = after;
    }
    rest
}

/// Whether the text has a byte that JSON must escape.
pub fn needs_escapes(text: &[u8]) -> bool {
    let (runs, rest) = text.as_chunks::<LANES>();
    runs.iter().any(|run| special(u8x16::new(*run)).any()) || rest.iter().any(|byte| is_special(*byte))
}

/// The end of the text, and then zeros, which end the scan as no string may hold them.
#[inline(never)]
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block.get_mut(..rest.len()).into_iter().for_each(|start| start.copy_from_slice(rest));
    block
}

#[inline]
fn mask(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let bits = vectors(block).map(|bytes| u64::from(test(bytes).to_bitmask()));
    bits.enumerate().fold(0, |mask, (position, bits)| mask | bits << (position * LANES))
}

#[inline]
fn vectors(block: &[u8]) -> impl Iterator<Item = u8x16> {
    block.as_chunks::<LANES>().0.iter().copied().map(u8x16::new)
}

/// The bytes that do not stand for themselves in a string.
#[inline]
fn special(bytes: u8x16) -> u8x16 {
    equal(bytes, b'"') | equal(bytes, b'\\') | control(bytes)
}

#[inline]
fn is_special(byte: u8) -> bool {
    byte < b' ' || byte == b'"' || byte == b'\\'
}

#[inline]
fn equal(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline]
fn control(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(0x1f)).simd_eq(bytes)
}
