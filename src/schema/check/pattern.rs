//! Matches `pattern` and `patternProperties` without backtracking.
//!
//! `regex-automata` compiles each pattern to an automaton. That is run here, since the crate's own engines cannot be
//! stopped part way, and paying for their worst case in advance would leave ordinary patterns unchecked.

use super::ecma::{self, Alphabet, Lookahead};
use crate::{limits, schema::Allowance};
use regex_automata::{
    nfa::thompson::{self, NFA, State, WhichCaptures},
    util::primitives::StateID,
};
use std::{borrow::Cow, collections::BTreeMap};

/// The patterns that one check has compiled.
#[derive(Default)]
pub struct Patterns {
    /// By the alphabet of the text, and by pattern. `None` stands for one that cannot be compiled.
    compiled: BTreeMap<Alphabet, BTreeMap<String, Option<Automaton>>>,
    bytes: usize,
}

impl Patterns {
    /// Whether the pattern matches anywhere in the text. `None` if that cannot be told.
    pub fn is_match(&mut self, pattern: &str, text: &str, allowance: &mut Allowance) -> Option<bool> {
        let mut rest = Cow::Borrowed(pattern);
        while let Some(lookahead) = Lookahead::leading(&rest) {
            allowance.spend(32 + rest.len());
            if self.search(&lookahead.condition, text, allowance)? != lookahead.must_match {
                return Some(false);
            }
            rest = lookahead.rest.into();
        }
        self.search(&rest, text, allowance)
    }

    fn search(&mut self, pattern: &str, text: &str, allowance: &mut Allowance) -> Option<bool> {
        allowance.spend_on_text(32 + pattern.len() + text.len());
        if pattern.len() > limits::PATTERN_BYTES || allowance.is_spent() {
            return None;
        }
        if self.bytes > limits::AUTOMATON_BYTES {
            *self = Self::default();
        }
        let alphabet = if text.is_ascii() { Alphabet::Ascii } else { Alphabet::Unicode };
        let compiled = self.compiled.entry(alphabet).or_default();
        if let Some(automaton) = compiled.get_mut(pattern) {
            return automaton.as_mut()?.is_match(text.as_bytes(), allowance);
        }
        // A pattern that names other characters needs the whole alphabet, even for text that has none.
        let mut automaton = Automaton::compile(pattern, alphabet, allowance);
        if automaton.is_none() && alphabet == Alphabet::Ascii {
            automaton = Automaton::compile(pattern, Alphabet::Unicode, allowance);
        }
        self.bytes += automaton.as_ref().map_or(0, |automaton| automaton.nfa.memory_usage());
        compiled.entry(pattern.into()).or_insert(automaton).as_mut()?.is_match(text.as_bytes(), allowance)
    }
}

/// A compiled pattern, with the room that running it takes.
struct Automaton {
    nfa: NFA,
    /// For each state, the value of `clock` when it was last entered.
    entered: Vec<u64>,
    /// Counts the positions visited in all texts, so that `entered` never needs clearing.
    clock: u64,
}

impl Automaton {
    fn compile(pattern: &str, alphabet: Alphabet, allowance: &mut Allowance) -> Option<Self> {
        // Building a class takes time with the square of its ranges, and one Unicode property has hundreds.
        let ranges = pattern.len() + 1000 * (pattern.matches(r"\p").count() + pattern.matches(r"\P").count()).min(4);
        allowance.spend(500 + pattern.len() * (32 + ranges / 24));
        let syntax = regex_syntax::ParserBuilder::new()
            .unicode(alphabet == Alphabet::Unicode)
            .utf8(false)
            .nest_limit(limits::PATTERN_DEPTH)
            .build()
            .parse(&ecma::translate(pattern, alphabet)?)
            .ok()?;
        let config =
            thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(limits::AUTOMATON_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&syntax).ok();
        // For characters beyond ASCII the compiler first sets up a large table.
        let table_bytes = if alphabet == Alphabet::Unicode { 16 << 10 } else { 0 };
        allowance.spend((table_bytes + nfa.as_ref().map_or(limits::AUTOMATON_BYTES, NFA::memory_usage)) / 2);
        nfa.map(|nfa| Self { entered: vec![0; nfa.states().len()], nfa, clock: 0 })
    }

    /// Follows all paths at once, so each state is entered at most once for each byte.
    fn is_match(&mut self, text: &[u8], allowance: &mut Allowance) -> Option<bool> {
        let mut current = vec![self.nfa.start_unanchored()];
        let mut next: Vec<StateID> = Vec::new();
        for position in 0..=text.len() {
            self.clock += 1;
            let byte = text.get(position).copied();
            while let Some(id) = current.pop() {
                allowance.spend(1);
                if std::mem::replace(self.entered.get_mut(id.as_usize())?, self.clock) == self.clock {
                    continue;
                }
                match self.nfa.states().get(id.as_usize())? {
                    State::Match { .. } => return Some(true),
                    State::ByteRange { trans } => {
                        next.extend(byte.filter(|byte| trans.matches_byte(*byte)).map(|_| trans.next));
                    }
                    State::Sparse(transitions) => next.extend(byte.and_then(|byte| transitions.matches_byte(byte))),
                    State::Dense(transitions) => next.extend(byte.and_then(|byte| transitions.matches_byte(byte))),
                    State::Look { look, next: then } => {
                        current.extend(self.nfa.look_matcher().matches(*look, text, position).then_some(*then));
                    }
                    State::Union { alternates } => current.extend(alternates),
                    State::BinaryUnion { alt1, alt2 } => current.extend([alt1, alt2]),
                    State::Capture { next: then, .. } => current.push(*then),
                    State::Fail => {}
                }
            }
            if next.is_empty() {
                break;
            }
            if allowance.is_spent() {
                return None;
            }
            std::mem::swap(&mut current, &mut next);
        }
        Some(false)
    }
}
