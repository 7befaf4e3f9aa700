//! A JSON text, and where its values lie.

use super::{
    Node,
    index::{Coverage, Entry, Halt, Index},
    surrogates,
};
use crate::{
    failure::{Failure, Result},
    limits,
};
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition};
use std::borrow::Cow;

/// A JSON text that has been checked, with an index of its values.
pub struct Document<'a> {
    pub(super) text: Cow<'a, str>,
    /// Each value, followed by the values inside it.
    pub(super) entries: Vec<Entry>,
    pub(super) has_escaped_keys: bool,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        Self::read(text.into(), Coverage::All)
    }

    /// Values under the key `opaque` are checked, but appear to be empty: only their raw text is of use.
    pub fn parse_except(text: &'a str, opaque: &'static str) -> Result<Self> {
        Self::read(text.into(), Coverage::Except(opaque))
    }

    /// The same, with a copy of its text.
    pub fn into_owned(self) -> Document<'static> {
        Document { text: self.text.into_owned().into(), entries: self.entries, has_escaped_keys: self.has_escaped_keys }
    }

    pub fn root(&self) -> Node<'_> {
        Node::root_of(self)
    }

    /// Whether halves of surrogate pairs had to be replaced.
    pub fn was_mended(&self) -> bool {
        matches!(self.text, Cow::Owned(_))
    }

    /// The most memory that a request made from this document needs. What is built from many small values can be far
    /// larger than their text.
    pub fn working_bytes(&self) -> usize {
        const BYTES_PER_VALUE: usize = 320;
        self.entries.len() * BYTES_PER_VALUE + 2 * self.text.len()
    }

    fn read(text: Cow<'a, str>, coverage: Coverage) -> Result<Self> {
        let error = match Index::of(&text, coverage) {
            Ok(Index { entries, has_escaped_keys }) => return Ok(Self { text, entries, has_escaped_keys }),
            Err(Halt::TooMany) => {
                return Err(Failure::new(413, format!("The body holds more than {} JSON values.", limits::VALUES)));
            }
            Err(Halt::TooDeep) => {
                return Err(Failure::new(
                    400,
                    format!("The body's JSON is nested more than {} levels deep.", limits::NESTING),
                ));
            }
            Err(Halt::Syntax) => syntax_error(&text).ok_or_else(|| Failure::new(400, "The body is not valid JSON."))?,
        };
        let is_lone_half = matches!(
            error.error_type,
            JiterErrorType::JsonError(
                JsonErrorType::LoneLeadingSurrogateInHexEscape | JsonErrorType::UnexpectedEndOfHexEscape
            )
        );
        if is_lone_half && matches!(text, Cow::Borrowed(_)) {
            return Self::read(surrogates::mend(&text).into(), coverage);
        }
        let position = LinePosition::find(text.as_bytes(), error.index);
        Err(Failure::new(400, format!("The body is not valid JSON: {} at {position}.", error.error_type)))
    }
}

fn syntax_error(text: &str) -> Option<JiterError> {
    let mut parser = Jiter::new(text.as_bytes());
    parser.next_skip().and_then(|()| parser.finish()).err()
}
