//! Finds where a text's call markup may begin, while the text is still growing.

use super::markup;

/// Four spaces begin a block of code.
const CODE_INDENT: usize = 4;

/// Reads a text once, piece by piece. Markup counts at the start of a line or a sentence, and outside code.
#[derive(Default)]
pub struct Watch {
    is_in_fence: bool,
    place: Place,
}

/// What has come last.
#[derive(Clone, Copy)]
enum Place {
    /// The start of a line, and this many spaces.
    Indent(usize),
    /// Then this many backticks or tildes.
    Fence(usize),
    SentenceEnd,
    Sentence,
    Code,
}

impl Default for Place {
    fn default() -> Self {
        Self::Indent(0)
    }
}

impl Watch {
    /// How much of this text is sure to be no markup. Give it the rest again, with what has come since.
    pub fn plain_length(&mut self, text: &str) -> usize {
        for (at, character) in text.char_indices() {
            if character == '<' && !self.is_in_fence && matches!(self.place, Place::Indent(_) | Place::SentenceEnd) {
                let rest = text.get(at..).unwrap_or_default();
                if markup::openers().any(|opener| rest.starts_with(opener) || opener.starts_with(rest)) {
                    return at;
                }
            }
            self.place = self.after(character);
        }
        text.len()
    }

    fn after(&mut self, character: char) -> Place {
        match (self.place, character) {
            (_, '\n') => Place::Indent(0),
            (Place::Code, _) => Place::Code,
            (Place::Indent(spaces), ' ') if spaces + 1 < CODE_INDENT => Place::Indent(spaces + 1),
            (Place::Indent(_), ' ' | '\t' | '>') => Place::Code,
            (Place::Indent(_), '`' | '~') => Place::Fence(1),
            (Place::Fence(1), '`' | '~') => Place::Fence(2),
            (Place::Fence(_), '`' | '~') => {
                self.is_in_fence = !self.is_in_fence;
                Place::Code
            }
            (_, '.' | '!' | '?' | '。' | '！' | '？') | (Place::SentenceEnd, ' ') => Place::SentenceEnd,
            _ => Place::Sentence,
        }
    }
}
