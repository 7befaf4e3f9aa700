//! JSON Schema: checking what the model wrote against the client's schema, and writing that schema as the upstream
//! takes it. `docs/schemas.md` describes both.
//!
//! A [`Validator`] judges and mends a value. [`ToolSchema`] is what a tool's schema becomes, and [`reduce`] gives the subset
//! that the upstream can enforce. All of them pay for their work from an [`Allowance`].

mod allowance;
mod check;
mod draft;
mod flatten;
mod form;
mod members;
mod modernise;
mod reduce;
mod references;
mod rewrite;
mod subset;
mod tool;
mod types;
mod uri;
mod walk;
mod wrap;

pub use allowance::Allowance;
pub use check::{Checked, Coverage, Fault, Strictness, Validator, fingerprint, same_value};
pub use form::{InputForm, ONLY_PROPERTY};
pub use reduce::{Complexity, Reduced, reduce};
pub use tool::ToolSchema;
