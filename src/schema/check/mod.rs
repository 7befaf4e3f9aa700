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

pub use fault::Fault;

use super::Allowance;
use crate::{
    json::{Document, Json, Node},
    limits,
};
use checker::{Checker, Schema};
use verdict::Verdict;

/// What a check made of a value.
pub enum Checked {
    /// It breaks no rule that could be checked.
    Valid,
    /// It was invalid, and this is the one valid value that it can have meant.
    Mended(Json<'static>),
    /// It is invalid for these reasons, of which there is at least one.
    Invalid(Vec<Fault>),
}

/// Checks the JSON text `value` against the JSON text `schema`.
///
/// A rule that cannot be checked fails no value: a remote reference, a pattern with a backreference, an unknown format, or
/// whatever is left when `allowance` runs out.
pub fn check(value: &str, schema: &str, allowance: &mut Allowance) -> Checked {
    allowance.spend_on_text(value.len());
    let Ok(value) = Document::parse(value) else { return Checked::Invalid(vec![Fault::not_json()]) };
    allowance.spend_on_text(schema.len());
    if allowance.is_spent() {
        return Checked::Valid;
    }
    let Ok(schema) = Document::parse(schema) else { return Checked::Valid };
    let mut schema = Schema::new(schema.root(), allowance);
    let (verdict, findings) = Checker::run(&mut schema, value.root());
    if verdict != Verdict::Fail {
        return Checked::Valid;
    }
    let faults = findings.faults(value.root());
    let mended = findings.mended(value.root());
    match mended.and_then(|mended| finish_mending(mended, &mut schema)) {
        Some(valid) => Checked::Mended(valid),
        None => Checked::Invalid(faults),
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
