//! What is wrong with a value, and the words for it.

use crate::{
    json::Node,
    schema::resolve::{
        members::{address, encloses},
        types::{Type, Types},
    },
};
use std::fmt::{self, Display, Formatter};

/// One thing that is wrong with a value, in words that a model can act on, such as `items[2].qty: must be at least 1`.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    /// Empty for the value as a whole.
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
    /// With the bound and the schema of `contains`.
    TooFewMatch(usize, Node<'a>),
    TooManyMatch(usize, Node<'a>),
    /// A keyword's value, between the words that go before and after it.
    Rule(&'static str, Node<'a>, &'static str),
    Plain(&'static str),
}

impl Fault {
    pub(super) fn not_json() -> Self {
        Self { path: String::new(), words: "must be valid JSON".into() }
    }

    pub(super) fn new(root: Node, value: Node, problem: Problem) -> Self {
        let mut path = path(root, value);
        let words = match problem {
            Problem::WrongType(wanted) => {
                let names: Vec<_> = wanted.iter().map(Type::name).collect();
                format!("must be of type {}, not {}", names.join(" or "), Type::of(value).name())
            }
            Problem::NotTheConstant(constant) => format!("must be {}", quoted(constant)),
            Problem::NotListed(list) => format!("must be one of {}", quoted(list)),
            Problem::Missing(name) => {
                push_key(&mut path, &name.as_text().map_or_else(|| name.key(), |name| name.decode()));
                "is required".into()
            }
            Problem::NotAllowed => "is not allowed".into(),
            Problem::NullForOptional => "must not be null; leave it out instead".into(),
            Problem::TooFewMatch(least, wanted) => {
                format!("at least {least} of its items must match {}", quoted(wanted))
            }
            Problem::TooManyMatch(most, wanted) => format!("at most {most} of its items may match {}", quoted(wanted)),
            Problem::Rule(before, rule, after) => format!("{before} {}{after}", quoted(rule)),
            Problem::Plain(words) => words.into(),
        };
        Self { path: shortened(&path, 200), words }
    }
}

impl Display for Fault {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}: {}", if self.path.is_empty() { "(top level)" } else { &self.path }, self.words)
    }
}

/// Such as `items[2].qty`. It is worked out from the root, so that a check that finds nothing keeps no path.
fn path(root: Node, value: Node) -> String {
    let mut path = String::new();
    let mut outer = root;
    while address(outer) != address(value)
        && let Some((position, inner)) = outer.children().enumerate().find(|(_, child)| encloses(*child, value))
    {
        if outer.is_array() {
            path.push_str(&format!("[{position}]"));
        } else {
            push_key(&mut path, &inner.key());
        }
        outer = inner;
    }
    path
}

fn push_key(path: &mut String, key: &str) {
    let key = shortened(key, 64);
    if !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-$@".contains(c)) {
        path.extend([if path.is_empty() { "" } else { "." }, &key]);
    } else {
        path.push_str(&format!("[{key:?}]"));
    }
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
