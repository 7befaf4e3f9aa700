//! Reads a pattern in the syntax of ECMA-262, which JSON Schema uses, and in the few spellings of Python's that
//! pydantic's schemas carry. `regex-syntax` reads another dialect, which has no lookaround.
//!
//! Whatever is not understood leaves the pattern unchecked, so that nothing is ever matched under a wrong meaning.

use super::{
    class::{self, Class, Item},
    property::Property,
};
use crate::limits;
use regex_syntax::hir::{Hir, Repetition};
use std::str::Chars;

/// A pattern that has been read. Each byte in its expressions is a position in `symbols`.
pub struct Parsed {
    pub whole: Hir,
    pub symbols: Vec<Symbol>,
    /// Each comes after those that are inside it.
    pub lookarounds: Vec<Lookaround>,
    /// A backreference is read as any text. The pattern then matches too much, so only a mismatch is certain.
    pub has_backreference: bool,
    /// The least of the upper counts that were left out. The expressions hold for texts of up to so many characters.
    pub longest_text: usize,
}

/// One character, or one place between two.
#[derive(PartialEq, Eq)]
pub enum Symbol {
    Class(Class),
    Assertion(Assertion),
}

impl Symbol {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Class(class) => size_of::<Self>() + class.bytes(),
            Self::Assertion(_) => size_of::<Self>(),
        }
    }
}

/// A condition on a place between two characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assertion {
    Start,
    End,
    WordBoundary {
        is_negated: bool,
    },
    /// With its position in the list.
    Lookaround {
        position: usize,
        is_negated: bool,
    },
}

/// What must follow or precede a place.
pub struct Lookaround {
    pub expression: Hir,
    pub is_ahead: bool,
}

/// Reads a pattern for texts of up to `text_length` characters, at least.
pub fn parse(pattern: &str, text_length: usize) -> Option<Parsed> {
    let parsed = Parsed {
        whole: Hir::empty(),
        symbols: Vec::new(),
        lookarounds: Vec::new(),
        has_backreference: false,
        longest_text: usize::MAX,
    };
    let mut parser = Parser { rest: pattern.chars(), scope: Scope::default(), text_length, parsed };
    let whole = parser.alternatives().filter(|_| parser.rest.as_str().is_empty())?;
    Some(Parsed { whole, ..parser.parsed })
}

/// A reading that is under way. Its methods give `None` for what they do not understand, and past a limit.
struct Parser<'a> {
    rest: Chars<'a>,
    scope: Scope,
    text_length: usize,
    parsed: Parsed,
}

/// What holds until the end of the current group.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: usize,
    ignores_case: bool,
    dot_takes_line_ends: bool,
    is_in_negated_lookaround: bool,
}

/// What a character or an escape stands for.
enum Atom {
    Literal(char),
    Set(Item),
}

impl<'a> Parser<'a> {
    fn alternatives(&mut self) -> Option<Hir> {
        let mut alternatives = vec![self.sequence()?];
        while self.take("|") {
            alternatives.push(self.sequence()?);
        }
        Some(Hir::alternation(alternatives))
    }

    fn sequence(&mut self) -> Option<Hir> {
        let mut terms = Vec::new();
        while self.rest.as_str().starts_with(|next| next != '|' && next != ')') {
            let term = self.term()?;
            terms.push(self.repeated(term)?);
        }
        Some(Hir::concat(terms))
    }

    fn term(&mut self) -> Option<Hir> {
        if self.is_at_count() {
            return None;
        }
        match self.rest.next()? {
            '^' => self.assertion(Assertion::Start),
            '$' => self.assertion(Assertion::End),
            '\\' if self.take("A") => self.assertion(Assertion::Start),
            '\\' if self.take("Z") || self.take("z") => self.assertion(Assertion::End),
            '\\' if self.take("b") => self.assertion(Assertion::WordBoundary { is_negated: false }),
            '\\' if self.take("B") => self.assertion(Assertion::WordBoundary { is_negated: true }),
            '\\' if self.take("k<") => self.until('>').and_then(|_| self.backreference()),
            '\\' if self.rest.as_str().starts_with(|next| ('1'..='9').contains(&next)) => {
                self.rest = self.rest.as_str().trim_start_matches(|next: char| next.is_ascii_digit()).chars();
                self.backreference()
            }
            '\\' => self.escape().and_then(|atom| self.one_of(vec![atom], false)),
            '.' if self.scope.dot_takes_line_ends => self.any_character(),
            '.' => self.one_of(vec![Atom::Set(Item::Ranges { ranges: class::LINE_ENDS, is_negated: true })], false),
            '[' => self.class(),
            '(' => self.group(),
            '*' | '+' | '?' => None,
            literal => self.one_of(vec![Atom::Literal(literal)], false),
        }
    }

    /// The term with the count that follows it, if one does.
    fn repeated(&mut self, term: Hir) -> Option<Hir> {
        let (least, most) = if self.take("*") {
            (0, None)
        } else if self.take("+") {
            (1, None)
        } else if self.take("?") {
            (0, Some(1))
        } else if self.is_at_count() {
            self.count()?
        } else {
            return Some(term);
        };
        // A lazy repeat matches the same texts.
        self.take("?");
        Some(repeat(term, least, most.filter(|most| self.needs_count(*most as usize))))
    }

    /// A large upper count that the text cannot reach is left out, so that `{1,5000}` needs no more states than `+`.
    fn needs_count(&mut self, most: usize) -> bool {
        const SMALL: usize = 32;
        let is_needed = most <= SMALL || most < self.text_length;
        if !is_needed {
            self.parsed.longest_text = self.parsed.longest_text.min(most);
        }
        is_needed
    }

    /// A brace that begins no count is a literal.
    fn is_at_count(&self) -> bool {
        self.rest.as_str().strip_prefix('{').is_some_and(|rest| {
            !rest.starts_with('}') && rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with('}')
        })
    }

    /// Dialects disagree on `{,5}`, so it is not understood.
    fn count(&mut self) -> Option<(u32, Option<u32>)> {
        let count = self.until('}')?.strip_prefix('{')?;
        let (least, most) = count.split_once(',').unwrap_or((count, count));
        let least = least.parse().ok()?;
        if most.is_empty() {
            return Some((least, None));
        }
        most.parse().ok().filter(|most| *most >= least).map(|most| (least, Some(most)))
    }

    /// What follows a `(`.
    fn group(&mut self) -> Option<Hir> {
        let outer = self.scope;
        let openings = [("?=", true, false), ("?!", true, true), ("?<=", false, false), ("?<!", false, true)];
        let lookaround = openings.into_iter().find(|(opening, ..)| self.take(opening));
        if let Some((_, _, is_negated)) = lookaround {
            self.scope.is_in_negated_lookaround |= is_negated;
        } else if self.take("?<") || self.take("?P<") {
            self.until('>').filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))?;
        } else if self.take("?") && self.flags()? == ')' {
            return Some(Hir::empty());
        }
        self.scope.depth += 1;
        if self.scope.depth > limits::PATTERN_DEPTH {
            return None;
        }
        let term = self.alternatives().filter(|_| self.take(")"))?;
        self.scope = outer;
        let Some((_, is_ahead, is_negated)) = lookaround else { return Some(term) };
        let position = self.parsed.lookarounds.len();
        self.parsed.lookarounds.push(Lookaround { expression: term, is_ahead });
        self.assertion(Assertion::Lookaround { position, is_negated })
    }

    /// Sets the flags of `(?i)` or `(?i:`, and returns the character that ends them.
    fn flags(&mut self) -> Option<char> {
        loop {
            match self.rest.next()? {
                'i' => self.scope.ignores_case = true,
                's' => self.scope.dot_takes_line_ends = true,
                end @ (')' | ':') => return Some(end),
                _ => return None,
            }
        }
    }

    /// Under a negation, matching too much would make the whole pattern match too little.
    fn backreference(&mut self) -> Option<Hir> {
        self.parsed.has_backreference = true;
        let any_text = repeat(self.any_character()?, 0, None);
        (!self.scope.is_in_negated_lookaround).then_some(any_text)
    }

    /// What follows a `[`.
    fn class(&mut self) -> Option<Hir> {
        if self.take("^]") {
            return self.any_character();
        }
        let is_negated = self.take("^");
        let mut atoms = Vec::new();
        while atoms.is_empty() || !self.take("]") {
            let first = self.class_atom()?;
            if self.rest.as_str().starts_with("-]") || !self.take("-") {
                atoms.push(first);
                continue;
            }
            match (first, self.class_atom()?) {
                (Atom::Literal(first), Atom::Literal(last)) => {
                    atoms.push((first <= last).then_some(Atom::Set(Item::Range(first, last)))?);
                }
                // Beside a set, as in `[\w-.]`, a hyphen is itself.
                (first, last) => atoms.extend([first, Atom::Literal('-'), last]),
            }
        }
        self.one_of(atoms, is_negated)
    }

    fn class_atom(&mut self) -> Option<Atom> {
        let is_posix_name =
            |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '^').starts_with(":]");
        match self.rest.next()? {
            // Dialects disagree on `[]` and on `[[:alpha:]]`.
            ']' => None,
            '[' if self.rest.as_str().strip_prefix(':').is_some_and(is_posix_name) => None,
            '\\' if self.take("b") => Some(Atom::Literal('\u{8}')),
            '\\' => self.escape(),
            literal => Some(Atom::Literal(literal)),
        }
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Option<Atom> {
        let letter = self.rest.next()?;
        let is_negated = letter.is_ascii_uppercase();
        Some(match letter {
            'd' | 'D' => Atom::Set(Item::Ranges { ranges: class::DIGITS, is_negated }),
            'w' | 'W' => Atom::Set(Item::Ranges { ranges: class::WORD, is_negated }),
            's' | 'S' => Atom::Set(Item::Ranges { ranges: class::SPACES, is_negated }),
            'p' | 'P' if self.take("{") => {
                Atom::Set(Item::Property { property: Property::named(self.until('}')?)?, is_negated })
            }
            't' => Atom::Literal('\t'),
            'n' => Atom::Literal('\n'),
            'v' => Atom::Literal('\u{b}'),
            'f' => Atom::Literal('\u{c}'),
            'r' => Atom::Literal('\r'),
            '0' if !self.rest.as_str().starts_with(|c: char| c.is_ascii_digit()) => Atom::Literal('\0'),
            'c' => Atom::Literal(char::from(self.rest.next().filter(char::is_ascii_alphabetic)? as u8 % 32)),
            'x' => Atom::Literal(char::from_u32(self.hex(2)?.into())?),
            'u' => Atom::Literal(self.code_point()?),
            other if other.is_ascii_alphanumeric() => return None,
            other => Atom::Literal(other),
        })
    }

    /// What follows `\u`.
    fn code_point(&mut self) -> Option<char> {
        if self.take("{") {
            return char::from_u32(u32::from_str_radix(self.until('}')?, 16).ok()?);
        }
        let first = self.hex(4)?;
        char::from_u32(first.into()).or_else(|| {
            let second = if self.take(r"\u") { self.hex(4)? } else { return None };
            char::decode_utf16([first, second]).next()?.ok()
        })
    }

    fn hex(&mut self, digits: usize) -> Option<u16> {
        (0..digits).try_fold(0, |number, _| Some(number * 16 + self.rest.next()?.to_digit(16)? as u16))
    }

    fn any_character(&mut self) -> Option<Hir> {
        self.one_of(vec![Atom::Set(Item::ANY)], false)
    }

    fn one_of(&mut self, atoms: Vec<Atom>, is_negated: bool) -> Option<Hir> {
        let ignores_case = self.scope.ignores_case;
        let mut items = Vec::new();
        for atom in atoms {
            match atom {
                Atom::Set(item) => items.push(item),
                Atom::Literal(literal) => {
                    let cases = class::other_cases(literal).filter(|_| ignores_case).chain([literal]);
                    items.extend(cases.map(|case| Item::Range(case, case)));
                }
            }
        }
        self.symbol(Symbol::Class(Class::new(items, is_negated, ignores_case)))
    }

    fn assertion(&mut self, assertion: Assertion) -> Option<Hir> {
        self.symbol(Symbol::Assertion(assertion))
    }

    /// The byte that stands for a symbol. `None` if all 256 are taken.
    fn symbol(&mut self, symbol: Symbol) -> Option<Hir> {
        let symbols = &mut self.parsed.symbols;
        let position = symbols.iter().position(|known| *known == symbol).unwrap_or(symbols.len());
        if position == symbols.len() {
            symbols.push(symbol);
        }
        Some(Hir::literal([u8::try_from(position).ok()?]))
    }

    /// Passes over `prefix`, if it comes next.
    fn take(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.as_str().strip_prefix(prefix) else { return false };
        self.rest = rest.chars();
        true
    }

    /// Passes over the next `end`, and returns what came before it.
    fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, rest) = self.rest.as_str().split_once(end)?;
        self.rest = rest.chars();
        Some(before)
    }
}

fn repeat(term: Hir, least: u32, most: Option<u32>) -> Hir {
    Hir::repetition(Repetition { min: least, max: most, greedy: true, sub: term.into() })
}
