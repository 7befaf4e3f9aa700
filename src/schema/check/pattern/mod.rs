//! Matches `pattern` and `patternProperties` without backtracking, and pays for each step.
//!
//! [`syntax`] reads a pattern as an expression over symbols: one byte for each different class or assertion in it.
//! `regex-automata` compiles that, and [`matcher`] runs the automaton. So `\p{L}` is one transition, where an automaton
//! over UTF-8 has hundreds of states for it.

mod class;
mod compiled;
mod matcher;
mod property;
mod syntax;

use super::verdict::Verdict;
use crate::{limits, schema::Allowance};
use compiled::Compiled;
use matcher::Matcher;
use std::collections::BTreeMap;

/// The patterns of one request. They have an allowance of their own, so that they cannot keep other rules from being
/// checked.
pub struct Patterns {
    pub allowance: Allowance,
    /// `None` stands for a pattern that is not understood, or too large.
    compiled: BTreeMap<String, Option<Compiled>>,
    /// About how much memory `compiled` takes.
    bytes: usize,
    matcher: Matcher,
}

impl Patterns {
    pub fn new(allowance: Allowance) -> Self {
        Self { allowance, compiled: BTreeMap::new(), bytes: 0, matcher: Matcher::default() }
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn is_match(&mut self, pattern: &str, text: &str) -> Verdict {
        if pattern.len() > limits::PATTERN_BYTES {
            return Verdict::Unknown;
        }
        if self.allowance.is_spent() {
            return Verdict::Unfinished;
        }
        self.allowance.spend_on_text(32 + pattern.len() + text.len());
        let length = text.chars().count();
        match self.compiled.get(pattern) {
            Some(Some(compiled)) if length > compiled.longest_text => self.compile(pattern, usize::MAX),
            Some(_) => {}
            None => self.compile(pattern, length),
        }
        let Some(Some(compiled)) = self.compiled.get(pattern) else { return Verdict::Unknown };
        match self.matcher.is_match(compiled, text, &mut self.allowance) {
            Some(true) if compiled.has_backreference => Verdict::Unknown,
            Some(is_match) => is_match.into(),
            None => Verdict::Unfinished,
        }
    }

    fn compile(&mut self, pattern: &str, text_length: usize) {
        if self.bytes > limits::KEPT_PATTERN_BYTES {
            self.compiled.clear();
            self.bytes = 0;
        }
        let compiled = Compiled::new(pattern, text_length, &mut self.allowance);
        self.bytes += size_of_val(&compiled) + pattern.len() + compiled.as_ref().map_or(0, Compiled::bytes);
        self.compiled.insert(pattern.into(), compiled);
    }
}
