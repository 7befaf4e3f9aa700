//! Tool names, call ids and property keys in the alphabet that the upstream takes. A name maps the same way on every
//! turn, and one that is acceptable stays as it is.

use std::{borrow::Cow, collections::BTreeSet};
use xxhash_rust::xxh3::xxh3_64;

/// The characters and the length that one sort of name may have.
#[derive(Clone, Copy)]
pub struct Alphabet {
    longest: usize,
    takes_dots: bool,
}

pub const TOOL_NAME: Alphabet = Alphabet { longest: 128, takes_dots: false };
pub const CALL_ID: Alphabet = Alphabet { longest: 64, takes_dots: false };
pub const PROPERTY_KEY: Alphabet = Alphabet { longest: 64, takes_dots: true };

const SUFFIX_LENGTH: usize = 9;

impl Alphabet {
    pub fn accepts(self, name: &str) -> bool {
        (1..=self.longest).contains(&name.len()) && name.bytes().all(|b| self.has(b.into()))
    }

    pub fn spell(self, name: Cow<'_, str>) -> Cow<'_, str> {
        if self.accepts(&name) { name } else { self.respell(&name, 0).into() }
    }

    /// A digest of the original keeps apart names that differ only in what is replaced.
    fn respell(self, name: &str, variant: usize) -> String {
        let stem = name.chars().take(self.longest - SUFFIX_LENGTH).map(|c| if self.has(c) { c } else { '_' });
        let digest = xxh3_64(name.as_bytes()).wrapping_add(variant as u64) as u32;
        format!("{}_{digest:08x}", stem.collect::<String>())
    }

    fn has(self, c: char) -> bool {
        c.is_ascii_alphanumeric() || c == '_' || c == '-' || (c == '.' && self.takes_dots)
    }
}

/// A set of names in use, which gives out each once.
pub struct Unique {
    alphabet: Alphabet,
    /// Digests, which are cheaper to compare. A clash only respells a name without need.
    taken: BTreeSet<u64>,
    variants: usize,
}

impl Unique {
    pub fn new(alphabet: Alphabet) -> Self {
        Self { alphabet, taken: BTreeSet::new(), variants: 0 }
    }

    pub fn claim<'a>(&mut self, wanted: Cow<'a, str>) -> Cow<'a, str> {
        let mut name = self.alphabet.spell(wanted.clone());
        while !self.taken.insert(xxh3_64(name.as_bytes())) {
            self.variants += 1;
            name = self.alphabet.respell(&wanted, self.variants).into();
        }
        name
    }
}
