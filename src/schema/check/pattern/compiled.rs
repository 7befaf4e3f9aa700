//! Compiles a pattern, and each of its lookarounds, to an automaton over its symbols.

use super::syntax::{self, Symbol};
use crate::{limits, schema::Allowance};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_syntax::hir::Hir;

/// A pattern that is ready to be matched.
pub struct Compiled {
    pub whole: NFA,
    /// Each comes after those that it asks about. A lookahead is reversed, so that one pass from the end of the text
    /// finds every place where it holds.
    pub lookarounds: Vec<NFA>,
    /// What each byte in the automata stands for.
    pub symbols: Vec<Symbol>,
    pub has_backreference: bool,
    /// In characters. A longer text needs the pattern compiled again.
    pub longest_text: usize,
}

impl Compiled {
    /// For texts of up to `text_length` characters, at least. `None` if the pattern is not understood, or too large.
    pub fn new(pattern: &str, text_length: usize, allowance: &mut Allowance) -> Option<Self> {
        const STEPS_PER_BYTE: usize = 128;
        allowance.spend(STEPS_PER_BYTE * pattern.len());
        let parsed = syntax::parse(pattern, text_length)?;
        let mut room = limits::AUTOMATON_BYTES;
        let whole = automaton(&parsed.whole, false, &mut room, allowance)?;
        let mut lookarounds = Vec::new();
        for lookaround in &parsed.lookarounds {
            lookarounds.push(automaton(&lookaround.expression, lookaround.is_ahead, &mut room, allowance)?);
        }
        let syntax::Parsed { symbols, has_backreference, longest_text, .. } = parsed;
        Some(Self { whole, lookarounds, symbols, has_backreference, longest_text })
    }

    pub fn bytes(&self) -> usize {
        let automata: usize = self.lookarounds.iter().chain([&self.whole]).map(NFA::memory_usage).sum();
        automata + self.symbols.iter().map(Symbol::bytes).sum::<usize>()
    }
}

/// Takes its memory out of `room`, and pays a step for each byte of it.
fn automaton(expression: &Hir, is_reversed: bool, room: &mut usize, allowance: &mut Allowance) -> Option<NFA> {
    let config = thompson::Config::new()
        .utf8(false)
        .reverse(is_reversed)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(*room));
    let automaton = thompson::Compiler::new().configure(config).build_from_hir(expression).ok();
    let bytes = automaton.as_ref().map_or(*room, NFA::memory_usage);
    allowance.spend(bytes);
    *room = room.saturating_sub(bytes);
    automaton
}
