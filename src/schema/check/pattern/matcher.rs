//! Runs a compiled pattern. All paths are followed at once, so each state is entered at most once for each character.
//!
//! The engines of `regex-automata` cannot be stopped part way, and have no lookaround.

use super::{
    compiled::Compiled,
    syntax::{Assertion, Symbol},
};
use crate::schema::Allowance;
use regex_automata::{
    nfa::thompson::{NFA, State, Transition},
    util::primitives::StateID,
};

/// The room that matching takes, which is kept from one text to the next.
#[derive(Default)]
pub struct Matcher {
    /// Counts the places visited in all texts, so that `entered` never needs clearing.
    clock: u64,
    /// For each state, the time on the clock when it was last entered.
    entered: Vec<u64>,
    /// The states still to be entered at the current place, and those for the place after the next character.
    here: Vec<StateID>,
    further: Vec<StateID>,
}

/// What an automaton is run over.
struct Input<'a> {
    text: &'a str,
    symbols: &'a [Symbol],
    /// For each lookaround that has been run, whether it matches at each byte offset.
    lookarounds: Vec<Vec<bool>>,
}

/// A byte offset in the text, and the character that is read next from there.
#[derive(Clone, Copy)]
struct Place {
    offset: usize,
    next: Option<char>,
}

impl Matcher {
    /// `None` if the allowance runs out.
    pub fn is_match(&mut self, pattern: &Compiled, text: &str, allowance: &mut Allowance) -> Option<bool> {
        let mut input = Input { text, symbols: &pattern.symbols, lookarounds: Vec::new() };
        for lookaround in &pattern.lookarounds {
            allowance.spend(16 + text.len());
            let mut matches = vec![false; text.len() + 1];
            self.run(lookaround, &input, Some(&mut matches), allowance)?;
            input.lookarounds.push(matches);
        }
        self.run(&pattern.whole, &input, None, allowance)
    }

    /// Says whether there is a match, or else marks in `all_matches` each offset at which one is complete.
    fn run(
        &mut self,
        automaton: &NFA,
        input: &Input,
        mut all_matches: Option<&mut [bool]>,
        allowance: &mut Allowance,
    ) -> Option<bool> {
        self.entered.resize(self.entered.len().max(automaton.states().len()), 0);
        self.here.clear();
        self.further.clear();
        let mut characters = input.text.chars();
        loop {
            let unread = characters.as_str().len();
            let place = if automaton.is_reverse() {
                Place { offset: unread, next: characters.next_back() }
            } else {
                Place { offset: input.text.len() - unread, next: characters.next() }
            };
            // A match may begin anywhere.
            self.here.push(automaton.start_anchored());
            if self.visit(automaton, input, place, allowance)? {
                let Some(all_matches) = &mut all_matches else { return Some(true) };
                *all_matches.get_mut(place.offset)? = true;
            }
            if place.next.is_none() {
                return Some(false);
            }
            std::mem::swap(&mut self.here, &mut self.further);
        }
    }

    /// Enters every state that can be reached at one place, and says whether a match is complete there.
    fn visit(&mut self, automaton: &NFA, input: &Input, place: Place, allowance: &mut Allowance) -> Option<bool> {
        self.clock += 1;
        let mut is_complete = false;
        while let Some(id) = self.here.pop() {
            allowance.spend(1);
            if allowance.is_spent() {
                return None;
            }
            if std::mem::replace(self.entered.get_mut(id.as_usize())?, self.clock) == self.clock {
                continue;
            }
            match automaton.states().get(id.as_usize())? {
                State::Match { .. } => is_complete = true,
                State::ByteRange { trans } => self.follow(&[*trans], input, place, allowance)?,
                State::Sparse(sparse) => self.follow(&sparse.transitions, input, place, allowance)?,
                State::Union { alternates } => self.here.extend(alternates),
                State::BinaryUnion { alt1, alt2 } => self.here.extend([alt1, alt2]),
                State::Fail => {}
                // No expression over symbols compiles to these.
                State::Dense(_) | State::Look { .. } | State::Capture { .. } => return None,
            }
        }
        Some(is_complete)
    }

    /// Follows each transition that has a symbol which fits the place.
    fn follow(&mut self, ways: &[Transition], input: &Input, place: Place, allowance: &mut Allowance) -> Option<()> {
        for way in ways {
            for symbol in input.symbols.get(way.start.into()..=way.end.into())? {
                match symbol {
                    Symbol::Class(class) => {
                        let Some(character) = place.next else { continue };
                        allowance.spend(class.steps_for(character));
                        self.further.extend(class.contains(character).then_some(way.next));
                    }
                    Symbol::Assertion(assertion) => {
                        allowance.spend(1);
                        self.here.extend(input.holds(*assertion, place.offset).then_some(way.next));
                    }
                }
            }
        }
        Some(())
    }
}

impl Input<'_> {
    fn holds(&self, assertion: Assertion, offset: usize) -> bool {
        match assertion {
            Assertion::Start => offset == 0,
            Assertion::End => offset == self.text.len(),
            Assertion::WordBoundary { is_negated } => {
                let is_word =
                    |at| self.text.as_bytes().get(at).is_some_and(|b: &u8| *b == b'_' || b.is_ascii_alphanumeric());
                (offset.checked_sub(1).is_some_and(is_word) != is_word(offset)) != is_negated
            }
            Assertion::Lookaround { position, is_negated } => {
                self.lookarounds.get(position).and_then(|matches| matches.get(offset)) == Some(&!is_negated)
            }
        }
    }
}
