//! Finds where strings and values end in JSON that is still growing. `jiter` cannot take up where it left off.

/// A search for the end of one value, which is parsed only then.
pub struct Skip {
    pub at: usize,
    depth: usize,
    is_in_string: bool,
}

/// Why a run of a string's characters ends.
pub enum Run {
    /// More text must come.
    Unfinished,
    /// Its closing quote follows.
    Closed,
    Malformed,
}

impl Skip {
    pub fn from(start: usize) -> Self {
        Self { at: start, depth: 0, is_in_string: false }
    }

    /// `None` until the text shows it.
    pub fn end(&mut self, text: &str) -> Option<usize> {
        loop {
            let byte = *text.as_bytes().get(self.at)?;
            let closes = match (self.is_in_string, byte) {
                (true, b'\\') => {
                    self.at += 1;
                    false
                }
                (_, b'"') => {
                    self.is_in_string = !self.is_in_string;
                    !self.is_in_string
                }
                (false, b',' | b'}' | b']' | b' ' | b'\t' | b'\r' | b'\n') if self.depth == 0 => return Some(self.at),
                (false, b'{' | b'[') => {
                    self.depth += 1;
                    false
                }
                (false, b'}' | b']') => {
                    self.depth -= 1;
                    true
                }
                _ => false,
            };
            self.at += 1;
            if closes && self.depth == 0 {
                return Some(self.at);
            }
        }
    }
}

/// Reads a string's whole characters from `at`, and says where they end. A surrogate pair is one character.
pub fn string(text: &str, mut at: usize) -> (usize, Run) {
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    loop {
        at += match text.as_bytes().get(at..).unwrap_or_default() {
            [] | [b'\\'] => return (at, Run::Unfinished),
            [b'"', ..] => return (at, Run::Closed),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] => {
                let is_pair = matches!(rest, [b'd' | b'D', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..]);
                match (rest.get(..4), rest.get(4..10)) {
                    (Some(unit), _) if !is_pair && is_hex(unit) => 6,
                    (Some(high), Some([b'\\', b'u', low @ ..])) if is_hex(high) && is_hex(low) => 12,
                    (None, _) => return (at, Run::Unfinished),
                    (_, None) if is_pair => return (at, Run::Unfinished),
                    _ => return (at, Run::Malformed),
                }
            }
            [b'\\' | ..b' ', ..] => return (at, Run::Malformed),
            _ => 1,
        };
    }
}
