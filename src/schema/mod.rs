//! JSON Schema: checking what the model wrote against the client's schema, and writing that schema as the upstream
//! takes it. `docs/schemas.md` describes both.
//!
//! - `check` has the [`Validator`], which judges and mends a value.
//! - `rewrite` has [`ToolSchema`], which a tool's schema becomes, and [`reduce`], which gives the subset that the
//!   upstream can enforce.
//! - `resolve` has what both need in order to read a schema, and the [`Allowance`] from which they pay for it.

mod check;
mod resolve;
mod rewrite;

pub use check::{Checked, Coverage, Fault, Follower, Strictness, Validator, fingerprint, same_value};
pub use resolve::allowance::Allowance;
pub use rewrite::{Complexity, InputForm, ONLY_PROPERTY, Reduced, ToolSchema, grammar, reduce, reduce_answer};
