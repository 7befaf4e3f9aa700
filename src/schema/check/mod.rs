//! Checks a value against a JSON Schema, and mends what has only one reading.
//!
//! Each part of the schema that a value reaches is read once into a [`plan`], and a valid value needs next to no
//! memory. Start at [`validator`] and [`passes`]. [`checker`] holds the recursion, and each group of keywords
//! has a file beside it. [`reading`], [`retype`] and [`envelope`] say what a slip meant, and [`mend`] edits the text.

mod arrays;
mod branch_index;
mod checker;
mod closest;
mod combinations;
mod decimal;
mod declared;
mod envelope;
mod equality;
mod fault;
mod findings;
mod follow;
mod formats;
mod key_order;
mod mend;
mod objects;
mod passes;
mod pattern;
mod plan;
mod reading;
mod retype;
mod scalars;
mod schemas;
mod validator;
mod verdict;

pub use equality::{fingerprint, same_value};
pub use fault::Fault;
pub use follow::Follower;
pub use validator::Validator;

use crate::json::Json;

/// How much of a schema binds the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// All of it.
    Strict,
    /// All but `format` and `pattern`, on which validators disagree.
    Loose,
}

/// How sure it is that a value without faults is valid.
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
    /// The one valid value that a slip can have meant. A valid value can hold a slip too, as `9000.0` for an integer.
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
    fn faultless(coverage: Coverage) -> Self {
        Self { mended: None, mended_paths: Vec::new(), faults: Vec::new(), fault_count: 0, coverage }
    }
}
