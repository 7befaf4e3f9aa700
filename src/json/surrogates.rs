//! Halves of UTF-16 pairs, which programs leave behind when they cut text, and which the upstream refuses.

const ESCAPE_BYTES: usize = 6;

/// `json` with U+FFFD for each half that stands alone.
pub fn mend(json: &str) -> String {
    let (mut mended, mut copied) = (String::with_capacity(json.len()), 0);
    for (at, _) in lone_halves(json) {
        mended.extend([json.get(copied..at).unwrap_or_default(), "\\ufffd"]);
        copied = at + ESCAPE_BYTES;
    }
    mended + json.get(copied..).unwrap_or_default()
}

/// Joins a pair that a stream has split between two events. A first half that ends a string is taken out into
/// `carried`, and goes ahead of the second half that opens a string of the next event.
pub fn rejoin(json: &str, carried: &mut String) -> String {
    let (mut joined, mut copied) = (String::with_capacity(json.len() + ESCAPE_BYTES), 0);
    for (at, half) in lone_halves(json) {
        let (before, after) = (json.get(copied..at).unwrap_or_default(), json.get(at + ESCAPE_BYTES..));
        if is_second(half) && before.ends_with('"') {
            joined.extend([before, &std::mem::take(carried)]);
            copied = at;
        } else if !is_second(half) && after.is_some_and(|after| after.starts_with('"')) {
            joined.push_str(before);
            *carried = format!("\\u{half:x}");
            copied = at + ESCAPE_BYTES;
        }
    }
    joined + json.get(copied..).unwrap_or_default()
}

/// The code unit of an escape, given from its `u` on.
pub(super) fn unit(escape: &str) -> Option<u32> {
    u32::from_str_radix(escape.strip_prefix('u')?.get(..4)?, 16).ok()
}

fn lone_halves(json: &str) -> impl Iterator<Item = (usize, u32)> {
    let unit_at = |at: usize| unit(json.get(at..)?.strip_prefix('\\')?);
    let mut next = 0;
    memchr::memchr_iter(b'\\', json.as_bytes()).filter_map(move |at| {
        if at < next {
            return None;
        }
        next = at + 2;
        let half = unit_at(at).filter(|unit| (0xd800..0xe000).contains(unit))?;
        if !is_second(half) && unit_at(at + ESCAPE_BYTES).is_some_and(is_second) {
            next = at + 2 * ESCAPE_BYTES;
            return None;
        }
        Some((at, half))
    })
}

fn is_second(half: u32) -> bool {
    (0xdc00..0xe000).contains(&half)
}
