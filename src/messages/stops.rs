//! Stop sequences that are only white space. The upstream refuses them, so the text is cut here.

use crate::json::Text;

/// Each character of the text is compared with each sequence, so both are bounded.
const MOST_SEQUENCES: usize = 8;
const LONGEST_SEQUENCE: usize = 32;

/// A cutter of a reply's text at the first of some sequences.
#[derive(Default)]
pub struct Stops {
    sequences: Vec<String>,
    /// The end of the text so far, which may turn out to begin a sequence.
    held: String,
    pub has_cut: bool,
}

impl Stops {
    /// False if the sequence is past the bounds.
    pub fn add(&mut self, sequence: &str) -> bool {
        let fits = self.sequences.len() < MOST_SEQUENCES && (1..=LONGEST_SEQUENCE).contains(&sequence.len());
        self.sequences.extend(fits.then(|| sequence.into()));
        fits
    }

    pub fn is_empty(&self) -> bool {
        self.sequences.is_empty()
    }

    /// As much of the text as is known to stand before any sequence.
    pub fn push<'a>(&mut self, piece: Text<'a>) -> Text<'a> {
        if self.is_empty() {
            return piece;
        }
        if self.has_cut {
            return Text::default();
        }
        let mut text = std::mem::take(&mut self.held);
        for character in piece.decode().chars() {
            text.push(character);
            let found = self.sequences.iter().filter(|sequence| text.ends_with(*sequence)).map(String::len).max();
            if let Some(length) = found {
                text.truncate(text.len() - length);
                self.has_cut = true;
                return Text::plain(text);
            }
        }
        let begins_one =
            |at: &usize| text.get(*at..).is_some_and(|end| self.sequences.iter().any(|it| it.starts_with(end)));
        let held_from = (text.len().saturating_sub(LONGEST_SEQUENCE)..text.len()).find(begins_one);
        self.held = text.split_off(held_from.unwrap_or(text.len()));
        Text::plain(text)
    }

    /// What was held back, now that no more text follows it.
    pub fn flush(&mut self) -> Text<'static> {
        Text::plain(std::mem::take(&mut self.held))
    }
}
