//! Follows a value while it is being written, and says how much of it is beyond doubt.
//!
//! That is the text up to the end of the last value that is whole and valid where it stands, or up to the last whole
//! character of a string that has no rule on it. It never ends in a key, a comma or an opening bracket, and never
//! holds the outermost closing one. Each byte is read once, and once more if it is part of a value that is checked whole.

mod place;
mod scan;

use super::{
    Strictness, Validator,
    checker::{Checker, Rules},
    schemas::Schema,
};
use crate::{
    json::{Document, Text},
    limits,
};
use place::{Container, Place};
use scan::{Run, Skip};

/// Follows one value.
pub struct Follower(Option<KeptWalk>);

type OwnDocument = Document<'static>;

self_cell::self_cell!(
    /// A [`Walk`] together with the schema's document, which it points into.
    struct KeptWalk {
        owner: OwnDocument,
        #[not_covariant]
        dependent: Walk,
    }
);

struct Walk<'s> {
    schema: Schema<'s>,
    strictness: Strictness,
    position: Position<'s>,
}

/// How far the value has been read.
struct Position<'s> {
    at: usize,
    /// The text before this is beyond doubt.
    checked: usize,
    state: State,
    /// The arrays and objects that are open, from the outermost.
    open: Vec<Container<'s>>,
    /// Where the value that comes next, or is being read, stands.
    place: Place<'s>,
}

/// What is being read.
enum State {
    /// White space, up to this.
    Before(Expected),
    Key(Skip),
    /// A value that is checked once it is whole.
    Whole(Skip),
    /// A string that began at `start`, and flows once it is `least` bytes long.
    Flowing {
        start: usize,
        least: usize,
    },
    /// Nothing more: the rest waits for the check of the whole value.
    Doubt,
}

#[derive(Clone, Copy)]
enum Expected {
    Value,
    Key,
    Colon,
    /// The first item or key, or else the closing bracket.
    First,
    /// A comma, or else the closing bracket.
    Further,
}

impl Follower {
    pub fn new(schema: &str, strictness: Strictness, validator: &mut Validator) -> Self {
        validator.following.earn_for_value(0);
        let may_follow = !validator.following.is_spent();
        validator.following.spend_on_text(schema.len());
        let document = may_follow.then(|| Document::parse(schema).ok()).flatten();
        Self(document.map(|document| {
            KeptWalk::new(document.into_owned(), |document| {
                let (state, place) = (State::Before(Expected::Value), Place::root(document.root()));
                let position = Position { at: 0, checked: 0, state, open: Vec::new(), place };
                Walk { schema: Schema::new(document.root()), strictness, position }
            })
        }))
    }

    /// Takes all of the value's text so far, and gives the length of the part that is beyond doubt.
    pub fn advance(&mut self, text: &str, validator: &mut Validator) -> usize {
        let Some(walk) = &mut self.0 else { return 0 };
        walk.with_dependent_mut(|_, Walk { schema, strictness, position }| {
            let Validator { following, patterns, .. } = validator;
            if !matches!(position.state, State::Doubt) {
                let bytes = text.len().saturating_sub(position.unread());
                following.earn_for_value(bytes);
                patterns.allowance.earn_for_value(bytes);
            }
            let mut checker = Checker::new(schema, following, patterns, *strictness, Rules::Tidy);
            while position.step(text, &mut checker).is_some() {}
            position.checked
        })
    }
}

impl<'s> Position<'s> {
    /// Where the text that has not been looked at begins.
    fn unread(&self) -> usize {
        match &self.state {
            State::Key(skip) | State::Whole(skip) => skip.at,
            _ => self.at,
        }
    }

    /// Reads one token. `None` if more text must come first, or there is doubt.
    fn step(&mut self, text: &str, checker: &mut Checker<'s, '_>) -> Option<()> {
        let next = match &mut self.state {
            State::Doubt => return None,
            &mut State::Before(expected) => {
                self.at += text.get(self.at..)?.bytes().take_while(|byte| b" \t\r\n".contains(byte)).count();
                self.token(expected, *text.as_bytes().get(self.at)?, checker)
            }
            State::Key(skip) => {
                let end = skip.end(text)?;
                self.key(text.get(self.at..end)?, checker)
            }
            State::Whole(skip) => {
                let end = skip.end(text)?;
                self.place.takes(text.get(self.at..end)?, checker).then(|| self.end_value(end))
            }
            &mut State::Flowing { start, least } => {
                let run;
                (self.at, run) = scan::string(text, self.at);
                let is_long_enough = self.at - start >= least;
                if is_long_enough {
                    self.checked = self.at;
                }
                match run {
                    Run::Unfinished => return None,
                    Run::Closed if is_long_enough => Some(self.end_value(self.at + 1)),
                    Run::Closed => {
                        self.place.takes(text.get(start..=self.at)?, checker).then(|| self.end_value(self.at + 1))
                    }
                    Run::Malformed => None,
                }
            }
        };
        self.state = next.unwrap_or(State::Doubt);
        Some(())
    }

    /// The state after a token that begins with this byte. `None` is doubt, here and below.
    fn token(&mut self, expected: Expected, byte: u8, checker: &mut Checker<'s, '_>) -> Option<State> {
        let in_object = self.open.last().is_some_and(|container| container.is_object);
        let entry = if in_object { Expected::Key } else { Expected::Value };
        match (expected, byte) {
            (Expected::First | Expected::Further, b'}' | b']') => {
                let closed =
                    self.open.pop().filter(|closed| closed.is_object == (byte == b'}') && !self.open.is_empty())?;
                closed.is_complete(checker).then(|| self.end_value(self.at + 1))
            }
            (Expected::First, _) => Some(State::Before(entry)),
            (Expected::Further, b',') => Some(self.pass_byte(entry)),
            (Expected::Colon, b':') => Some(self.pass_byte(Expected::Value)),
            (Expected::Key, b'"') => Some(State::Key(Skip::from(self.at))),
            (Expected::Value, _) => self.value(byte, checker),
            _ => None,
        }
    }

    fn key(&mut self, json: &str, checker: &mut Checker<'s, '_>) -> Option<State> {
        self.place = self.open.last_mut()?.member(&Text::at_start_of(json)?.0.decode(), checker)?;
        self.at += json.len();
        Some(State::Before(Expected::Colon))
    }

    fn value(&mut self, first: u8, checker: &mut Checker<'s, '_>) -> Option<State> {
        if let Some(array) = self.open.last_mut().filter(|container| !container.is_object) {
            self.place = array.item(checker)?;
        }
        if matches!(first, b'{' | b'[')
            && self.open.len() < limits::SCHEMA_DEPTH
            && let Some(container) = self.place.enter(first == b'{', checker)
        {
            self.open.push(container);
            return Some(self.pass_byte(Expected::First));
        }
        self.open.last()?;
        let start = self.at;
        match (first == b'"').then(|| self.place.flows_from(checker)).flatten() {
            Some(least) => {
                self.at += 1;
                Some(State::Flowing { start, least })
            }
            None => Some(State::Whole(Skip::from(start))),
        }
    }

    fn pass_byte(&mut self, then: Expected) -> State {
        self.at += 1;
        State::Before(then)
    }

    fn end_value(&mut self, end: usize) -> State {
        (self.at, self.checked) = (end, end);
        State::Before(Expected::Further)
    }
}
