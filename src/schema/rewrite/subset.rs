//! What the upstream's output formats and strict tools take, besides types, properties, items and listed values.

use crate::json::Node;

const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// The largest count in a pattern's `{n,m}`. Anthropic refuses "large" ones without saying where they begin.
const LARGEST_REPEAT: u32 = 99;

/// Whether the upstream enforces this keyword with this value.
pub fn enforces(key: &str, value: Node) -> bool {
    let text = || value.as_text().map(|text| text.decode());
    match key {
        "format" => text().is_some_and(|format| FORMATS.contains(&&*format)),
        "pattern" => text().is_some_and(|pattern| is_simple(&pattern)),
        "minItems" => matches!(value.raw(), "0" | "1"),
        _ => false,
    }
}

/// Whether a pattern has only what the upstream is known to take: literals, classes, plain groups, alternatives,
/// anchors, `*`, `+`, `?`, and small counts of one character.
fn is_simple(pattern: &str) -> bool {
    let is_refused_escape = |pair: &[u8]| matches!(pair, [b'\\', b'1'..=b'9' | b'b' | b'B' | b'k' | b'p']);
    if pattern.as_bytes().windows(2).any(is_refused_escape) {
        return false;
    }
    let mut rest = pattern.chars();
    let (mut is_in_class, mut follows_group) = (false, false);
    while let Some(next) = rest.next() {
        let is_allowed = match next {
            '\\' => {
                rest.next().is_some_and(|escaped| !escaped.is_ascii_alphanumeric() || "dDwWsSnrtfvux".contains(escaped))
            }
            '[' | ']' => {
                is_in_class = next == '[';
                true
            }
            '(' if !is_in_class => !rest.as_str().starts_with('?') || rest.as_str().starts_with("?:"),
            '{' if !is_in_class => is_small_count(rest.as_str(), follows_group),
            _ => true,
        };
        if !is_allowed {
            return false;
        }
        follows_group = next == ')';
    }
    true
}

/// `rest` follows a `{`. A range on a group is refused even if it is small.
fn is_small_count(rest: &str, follows_group: bool) -> bool {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let Some(count) = rest.strip_suffix(after).filter(|_| after.starts_with('}')) else { return true };
    let is_small = |bound: &str| bound.is_empty() || bound.parse().is_ok_and(|bound: u32| bound <= LARGEST_REPEAT);
    count.split(',').all(is_small) && !(follows_group && count.contains(','))
}
