//! Nearly all of a stream's events are deltas that Anthropic spells in one way. Knowing them by their beginning halves
//! the work on each. Any other spelling is parsed.

use crate::{
    json::Text,
    messages::{BlockKind, Delta},
};

/// `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"…"}}`, or the like.
pub struct UsualDelta<'a> {
    pub index: u64,
    /// That of the blocks which such a piece belongs to.
    pub kind: BlockKind,
    pub piece: Delta<'a>,
}

impl<'a> UsualDelta<'a> {
    pub fn read(event: &'a str) -> Option<Self> {
        let rest = event.strip_prefix(r#"{"type":"content_block_delta","index":"#)?;
        let (digits, rest) = rest.split_at_checked(rest.bytes().take_while(u8::is_ascii_digit).count())?;
        let index = digits.parse::<u32>().ok().filter(|_| digits == "0" || !digits.starts_with('0'))?.into();
        let rest = rest.strip_prefix(r#","delta":{"type":""#)?;
        let (kind, piece, rest): (_, fn(_) -> _, _) = if let Some(rest) = rest.strip_prefix(r#"text_delta","text":"#) {
            (BlockKind::Text, Delta::Text, rest)
        } else if let Some(rest) = rest.strip_prefix(r#"input_json_delta","partial_json":"#) {
            (BlockKind::Call, Delta::Input, rest)
        } else {
            (BlockKind::Thinking, Delta::Thinking, rest.strip_prefix(r#"thinking_delta","thinking":"#)?)
        };
        let (text, rest) = Text::at_start_of(rest)?;
        // Anthropic pads its events with spaces.
        let is_whole = rest.strip_prefix('}')?.trim_matches(' ') == "}";
        is_whole.then(|| Self { index, kind, piece: piece(text) })
    }
}
