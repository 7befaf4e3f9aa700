//! Checks a value against a JSON Schema, and mends what has only one reading.
//!
//! The schema is interpreted where it lies in its [`Document`]: nothing is compiled but patterns, and a valid value
//! needs next to no memory. [`checker`] holds the recursion, and each group of keywords has a file beside it.

mod arrays;
mod checker;
mod combinations;
mod decimal;
mod ecma;
mod equality;
mod fault;
mod findings;
mod formats;
mod mend;
mod objects;
mod pattern;
mod scalars;
mod tags;
mod verdict;

pub use equality::{fingerprint, same_value};
pub use fault::Fault;

use crate::{
    json::{Document, Json, Node},
    limits,
    schema::Allowance,
};
use checker::{Checker, Schema};
use verdict::Verdict;

/// How much of a schema binds the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// All of it.
    Strict,
    /// All but `format` and `pattern`, on which validators disagree.
    Loose,
}

/// How much of what the schema says about a value was checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Complete,
    /// A rule that bears on the value is not understood, such as a remote reference.
    UnknownRule,
    /// The check reached a limit on work or depth.
    Unfinished,
}

/// What a check made of a value.
pub struct Checked {
    /// The one valid value that an invalid one can have meant.
    pub mended: Option<Json<'static>>,
    /// The first few places that were mended, such as `lines[2].qty`.
    pub mended_paths: Vec<String>,
    /// Some faults of each kind. There are none if the value is valid or was mended.
    pub faults: Vec<Fault>,
    /// All the faults, listed or not.
    pub fault_count: usize,
    pub coverage: Coverage,
}

impl Checked {
    fn new(faults: Vec<Fault>, coverage: Coverage) -> Self {
        Self { mended: None, mended_paths: Vec::new(), fault_count: faults.len(), faults, coverage }
    }
}

/// Checks all the values of one request, within one bound on work.
pub struct Validator {
    allowance: Allowance,
}

impl Validator {
    /// For a request with this many bytes of schemas.
    pub fn for_input(bytes: usize) -> Self {
        Self { allowance: Allowance::for_input(bytes) }
    }

    /// Allows for the work that this many further bytes of input may take.
    pub fn earn(&mut self, bytes: usize) {
        self.allowance.earn(bytes);
    }

    /// Checks the JSON text `value` against the JSON text `schema`.
    pub fn check(&mut self, value: &str, schema: &str, _strictness: Strictness) -> Checked {
        let allowance = &mut self.allowance;
        allowance.spend_on_text(value.len() + schema.len());
        let Ok(value) = Document::parse(value) else {
            return Checked::new(vec![Fault::not_json()], Coverage::Complete);
        };
        let Ok(schema) = Document::parse(schema) else { return Checked::new(Vec::new(), Coverage::UnknownRule) };
        let mut schema = Schema::new(schema.root(), allowance);
        let (verdict, findings) = Checker::run(&mut schema, value.root());
        let faults = findings.faults(value.root());
        let mended = findings.mended(value.root()).and_then(|mended| finish_mending(mended, &mut schema));
        let coverage = match verdict {
            _ if allowance.is_spent() => Coverage::Unfinished,
            Verdict::Unknown => Coverage::UnknownRule,
            Verdict::Pass | Verdict::Fail => Coverage::Complete,
        };
        match mended {
            Some(_) => Checked { mended, ..Checked::new(Vec::new(), coverage) },
            None => Checked::new(faults, coverage),
        }
    }
}

/// Mends a value further until it is valid, since taking JSON out of a string can bring more faults to light.
fn finish_mending(mut text: String, schema: &mut Schema) -> Option<Json<'static>> {
    for _ in 0..limits::MENDING_ROUNDS {
        schema.allowance.spend_on_text(text.len());
        let document = Document::parse(&text).ok()?;
        let value: Node = document.root();
        let (verdict, findings) = Checker::run(schema, value);
        if verdict != Verdict::Fail {
            return (!schema.allowance.is_spent()).then(|| Json::from(value).into_owned());
        }
        text = findings.mended(value)?;
    }
    None
}
