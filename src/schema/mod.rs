//! JSON Schema, as far as the upstream's constrained decoding needs it.

mod allowance;
mod check;
mod draft;
mod form;
mod members;
mod reduce;
mod references;
mod shape;
pub mod tool;
mod types;
mod uri;
mod walk;

pub use allowance::Allowance;
pub use check::{Checked, Fault, check};
pub use form::{InputForm, ONLY_PROPERTY};
pub use reduce::{Complexity, Reduced, reduce};
pub use shape::fits;
pub use walk::{Walk, keyword};
