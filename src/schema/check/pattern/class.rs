//! Sets of characters, such as `[a-z]`, `\d` and `\p{L}`.

use super::property::Property;

/// Inclusive ranges of characters.
pub type Ranges = &'static [(char, char)];

pub const DIGITS: Ranges = &[('0', '9')];
pub const WORD: Ranges = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
pub const LINE_ENDS: Ranges = &[('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')];
pub const SPACES: Ranges = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{a0}', '\u{a0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202f}', '\u{202f}'),
    ('\u{205f}', '\u{205f}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{feff}', '\u{feff}'),
];

/// One of the things that a class lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Item {
    Range(char, char),
    Ranges { ranges: Ranges, is_negated: bool },
    Property { property: Property, is_negated: bool },
}

/// The characters that one place in a pattern takes.
#[derive(PartialEq, Eq)]
pub struct Class {
    items: Vec<Item>,
    is_negated: bool,
    ignores_case: bool,
    /// The answer for each ASCII character, as a bit.
    ascii: u128,
}

impl Item {
    pub const ANY: Self = Self::Range('\0', char::MAX);

    fn contains(self, character: char) -> bool {
        match self {
            Self::Range(first, last) => (first..=last).contains(&character),
            Self::Ranges { ranges, is_negated } => {
                ranges.iter().any(|&(first, last)| (first..=last).contains(&character)) != is_negated
            }
            Self::Property { property, is_negated } => property.holds_for(character) != is_negated,
        }
    }

    fn ascii(self) -> u128 {
        let from = |first: u32| u128::MAX.checked_shl(first).unwrap_or(0);
        let between = |first: char, last: char| from(first.into()) & !from(u32::from(last) + 1);
        match self {
            Self::Range(first, last) => between(first, last),
            Self::Ranges { ranges, is_negated } => {
                let bits = ranges.iter().fold(0, |bits, &(first, last)| bits | between(first, last));
                if is_negated { !bits } else { bits }
            }
            Self::Property { .. } => {
                (0..128_u8).filter(|code| self.contains((*code).into())).fold(0, |bits, code| bits | 1 << code)
            }
        }
    }
}

impl Class {
    pub fn new(items: Vec<Item>, is_negated: bool, ignores_case: bool) -> Self {
        let mut ascii = items.iter().fold(0, |bits, item| bits | item.ascii());
        if ignores_case {
            let letters = (ascii >> b'A' | ascii >> b'a') & ((1 << 26) - 1);
            ascii |= letters << b'A' | letters << b'a';
        }
        Self { items, is_negated, ignores_case, ascii: if is_negated { !ascii } else { ascii } }
    }

    pub fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            return self.ascii >> u32::from(character) & 1 == 1;
        }
        let is_listed = |character| self.items.iter().any(|item| item.contains(character));
        (is_listed(character) || (self.ignores_case && other_cases(character).any(is_listed))) != self.is_negated
    }

    /// The steps that [`Self::contains`] takes.
    pub fn steps_for(&self, character: char) -> usize {
        const STEPS_PER_CASE: usize = 8;
        match (character.is_ascii(), self.ignores_case) {
            (true, _) => 1,
            (false, false) => 1 + self.items.len(),
            (false, true) => 4 * (STEPS_PER_CASE + self.items.len()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.items.capacity() * size_of::<Item>()
    }
}

/// A letter's other cases, where those are one character. The way through the capital leads from `ς` to `σ`.
pub fn other_cases(letter: char) -> impl Iterator<Item = char> {
    fn only(mut characters: impl Iterator<Item = char>) -> Option<char> {
        characters.next().filter(|_| characters.next().is_none())
    }
    let capital = only(letter.to_uppercase());
    let cases = [capital, only(letter.to_lowercase()), capital.and_then(|capital| only(capital.to_lowercase()))];
    cases.into_iter().flatten().filter(move |other| *other != letter)
}
