//! Respells a pattern from ECMA-262, which JSON Schema uses, in the syntax of Rust's regex crates.
//!
//! The two differ in what `\d`, `\w`, `\s` and `.` match, and in what needs escaping. Whatever is not understood here
//! leaves the pattern unchecked, so that nothing is ever matched under a wrong meaning.

use std::str::Chars;

/// The characters that the text to be matched is made of. Patterns for ASCII compile to a fraction of the size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alphabet {
    Ascii,
    Unicode,
}

/// `None` for lookaround, backreferences and other dialects' syntax.
pub fn translate(pattern: &str, alphabet: Alphabet) -> Option<String> {
    let mut translator = Translator { rest: pattern.chars(), alphabet, out: String::new() };
    while let Some(next) = translator.rest.next() {
        translator.term(next)?;
    }
    Some(translator.out)
}

/// A lookahead at the very start of a pattern, as in `^(?!admin)\w+$`. That is where schemas have nearly all of theirs,
/// and there it is only a second pattern for the same text.
pub struct Lookahead {
    pub condition: String,
    /// False for `(?!`.
    pub must_match: bool,
    /// The pattern without the lookahead.
    pub rest: String,
}

impl Lookahead {
    pub fn leading(pattern: &str) -> Option<Self> {
        let (sign, after) = pattern.strip_prefix("^(?")?.split_at_checked(1)?;
        let must_match = match sign {
            "=" => true,
            "!" => false,
            _ => return None,
        };
        let (condition, rest) = after.split_at_checked(position_outside_groups(after, b')')?)?;
        let rest = rest.strip_prefix(')')?;
        // The lookahead must hold for the whole of the rest, and not be optional.
        if position_outside_groups(rest, b'|').is_some() || rest.starts_with(['?', '*', '+', '{']) {
            return None;
        }
        Some(Self { condition: format!("^(?:{condition})"), must_match, rest: format!("^{rest}") })
    }
}

/// Where `wanted` first stands unescaped, outside all classes and groups.
fn position_outside_groups(pattern: &str, wanted: u8) -> Option<usize> {
    let mut bytes = pattern.bytes().enumerate();
    let (mut depth, mut is_in_class) = (0, false);
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' | b']' => is_in_class = byte == b'[',
            _ if is_in_class => {}
            _ if byte == wanted && depth == 0 => return Some(position),
            b'(' => depth += 1,
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A pattern's translation that is under way.
struct Translator<'a> {
    rest: Chars<'a>,
    alphabet: Alphabet,
    out: String,
}

/// What a character or an escape stands for.
enum Atom {
    Literal(char),
    /// Several characters, already translated.
    Set(String),
}

impl Translator<'_> {
    fn term(&mut self, first: char) -> Option<()> {
        match first {
            '\\' if self.take("b") => self.out.push_str(r"(?-u:\b)"),
            '\\' if self.take("B") => self.out.push_str(r"(?-u:\B)"),
            // Python's anchors, which pydantic's schemas carry.
            '\\' if self.take("A") => self.out.push('^'),
            '\\' if self.take("Z") || self.take("z") => self.out.push('$'),
            '\\' => {
                let atom = self.escape()?;
                self.push(atom);
            }
            '.' if self.alphabet == Alphabet::Ascii => self.out.push_str(r"[^\n\r]"),
            '.' => self.out.push_str(r"[^\n\r\u2028\u2029]"),
            '[' => self.class()?,
            '(' => self.group()?,
            '{' => self.brace()?,
            '^' | '$' | '|' | ')' | '*' | '+' | '?' => self.out.push(first),
            literal => self.push(Atom::Literal(literal)),
        }
        Some(())
    }

    fn group(&mut self) -> Option<()> {
        if self.take("?i)") {
            self.out.push_str("(?i)");
            return Some(());
        }
        if self.take("?<") || self.take("?P<") {
            self.until('>').filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))?;
        } else if !self.take("?:") && self.take("?") {
            return None;
        }
        self.out.push_str("(?:");
        Some(())
    }

    /// A brace that begins no count is a literal.
    fn brace(&mut self) -> Option<()> {
        let rest = self.rest.as_str();
        let is_count = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with('}');
        if !is_count || rest.starts_with('}') {
            self.push(Atom::Literal('{'));
            return Some(());
        }
        // Dialects disagree on `{,5}`.
        let count = self.until('}').filter(|count| !count.starts_with(','))?;
        self.out.extend(["{", &count, "}"]);
        Some(())
    }

    fn class(&mut self) -> Option<()> {
        if self.take("^]") {
            self.out.push_str("(?s:.)");
            return Some(());
        }
        let opening = if self.take("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            let from = self.class_atom()?;
            let is_literal = matches!(from, Atom::Literal(_));
            self.push(from);
            if !self.rest.as_str().starts_with("-]") && self.take("-") {
                let to = self.class_atom()?;
                // Beside a set, as in `[\w-.]`, a hyphen is itself.
                self.out.push_str(if is_literal && matches!(to, Atom::Literal(_)) { "-" } else { r"\-" });
                self.push(to);
            }
            if self.take("]") {
                self.out.push(']');
                return Some(());
            }
        }
    }

    fn class_atom(&mut self) -> Option<Atom> {
        match self.rest.next()? {
            // Dialects disagree on `[]` and on `[[:alpha:]]`.
            ']' => None,
            '[' if self.rest.as_str().strip_prefix(':').is_some_and(|rest| rest.contains(":]")) => None,
            '\\' if self.take("b") => Some(Atom::Literal('\u{8}')),
            '\\' => self.escape(),
            literal => Some(Atom::Literal(literal)),
        }
    }

    fn escape(&mut self) -> Option<Atom> {
        let spaces = match self.alphabet {
            Alphabet::Ascii => r"\t-\r\x20",
            Alphabet::Unicode => r"\t-\r\x20\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF",
        };
        let letter = self.rest.next()?;
        let set = |inside: &str| Atom::Set(format!("[{}{inside}]", if letter.is_lowercase() { "" } else { "^" }));
        Some(match letter {
            'd' | 'D' => set("0-9"),
            'w' | 'W' => set("0-9A-Za-z_"),
            's' | 'S' => set(spaces),
            'p' | 'P' if self.take("{") => set(&format!(r"\p{{{}}}", self.until('}')?)),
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
            return char::from_u32(u32::from_str_radix(&self.until('}')?, 16).ok()?);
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

    fn push(&mut self, atom: Atom) {
        match atom {
            Atom::Literal(literal) => regex_syntax::escape_into(literal.encode_utf8(&mut [0; 4]), &mut self.out),
            Atom::Set(set) => self.out.push_str(&set),
        }
    }

    /// Passes over `prefix`, if it comes next.
    fn take(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.as_str().strip_prefix(prefix) else { return false };
        self.rest = rest.chars();
        true
    }

    /// Passes over the next `end`, and returns what came before it.
    fn until(&mut self, end: char) -> Option<String> {
        let (before, rest) = self.rest.as_str().split_once(end)?;
        self.rest = rest.chars();
        Some(before.into())
    }
}
