//! What is wrong with a value, and the words for it.

use crate::{
    json::Node,
    schema::resolve::types::{Type, Types},
};
use std::fmt::{self, Display, Formatter};

/// One thing that is wrong with a value, in words that a model can act on, such as `items[2].qty: must be at least 1`.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    path: String,
    words: String,
}

/// A broken rule. Most are never reported, so the words come later.
#[derive(Clone, Copy)]
pub enum Problem<'a> {
    /// With the types that would do.
    WrongType(Types),
    /// With the value of `const`.
    NotTheConstant(Node<'a>),
    /// With the value of `enum`.
    NotListed(Node<'a>),
    /// With the name in `required`, or with draft 3's property.
    Missing(Node<'a>),
    /// The schema is `false`, as for a property that is not among those listed.
    NotAllowed,
    NullForOptional,
    BlankForOptional,
    /// With the bound and the schema of `contains`.
    TooFewMatch(usize, Node<'a>),
    TooManyMatch(usize, Node<'a>),
    /// A keyword's value, between the words that go before and after it.
    Rule(&'static str, Node<'a>, &'static str),
    Plain(&'static str),
}

impl<'a> Problem<'a> {
    /// Words that tell this kind of problem from others, and the rule that is broken if the problem names it.
    pub fn kind_and_rule(self) -> ([&'static str; 2], Option<Node<'a>>) {
        match self {
            Self::WrongType(_) => (["type", ""], None),
            Self::NotTheConstant(rule) => (["const", ""], Some(rule)),
            Self::NotListed(rule) => (["enum", ""], Some(rule)),
            Self::Missing(name) => (["required", ""], Some(name)),
            Self::NotAllowed => (["false", ""], None),
            Self::NullForOptional => (["null", ""], None),
            Self::BlankForOptional => (["blank", ""], None),
            Self::TooFewMatch(_, rule) => (["minContains", ""], Some(rule)),
            Self::TooManyMatch(_, rule) => (["maxContains", ""], Some(rule)),
            Self::Rule(before, rule, after) => ([before, after], Some(rule)),
            Self::Plain(words) => ([words, ""], None),
        }
    }
}

impl Fault {
    pub(super) fn not_json() -> Self {
        Self { path: shown_path(""), words: "must be valid JSON".into() }
    }

    pub(super) fn new(value: Node, problem: Problem) -> Self {
        let path = match problem {
            Problem::Missing(name) => value.path_to(&name.as_text().map_or_else(|| name.key(), |name| name.decode())),
            _ => value.path(),
        };
        let words = match problem {
            Problem::WrongType(wanted) => {
                let names: Vec<_> = wanted.iter().map(Type::name).collect();
                format!("must be of type {}, not {}", names.join(" or "), Type::of(value).name())
            }
            Problem::NotTheConstant(constant) => format!("must be {}", quoted(constant)),
            Problem::NotListed(list) => format!("must be one of {}", quoted(list)),
            Problem::Missing(_) => "is required".into(),
            Problem::NotAllowed => "is not allowed".into(),
            Problem::NullForOptional => "must not be null; leave it out instead".into(),
            Problem::BlankForOptional => "must not be empty; leave it out instead".into(),
            Problem::TooFewMatch(least, wanted) => {
                format!("at least {least} of its items must match {}", quoted(wanted))
            }
            Problem::TooManyMatch(most, wanted) => format!("at most {most} of its items may match {}", quoted(wanted)),
            Problem::Rule(before, rule, after) => format!("{before} {}{after}", quoted(rule)),
            Problem::Plain(words) => words.into(),
        };
        Self { path: shown_path(&path), words }
    }
}

impl Display for Fault {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.path, self.words)
    }
}

/// A path as the model and the client are told it.
pub fn shown_path(path: &str) -> String {
    if path.is_empty() { "(top level)".into() } else { shortened(path, 200) }
}

/// The start of a part of the schema, on one line.
fn quoted(rule: Node) -> String {
    let start = shortened(rule.raw(), 2000);
    shortened(&start.split(['\n', '\r']).map(str::trim_ascii).collect::<String>(), 200)
}

fn shortened(text: &str, characters: usize) -> String {
    let cut = text.char_indices().nth(characters).and_then(|(end, _)| text.get(..end));
    cut.map_or_else(|| text.into(), |start| format!("{start}…"))
}
