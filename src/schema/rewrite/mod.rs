//! Writes a client's schema as an upstream takes it.

mod alternatives;
mod flatten;
mod form;
mod further_keys;
pub mod grammar;
mod modernise;
mod nullable;
mod original;
mod outdated;
mod rebase;
mod reduce;
mod rewritten;
mod subset;
mod tool;
mod top_type;
mod type_names;
mod walk;
mod wrap;

pub use form::{InputForm, ONLY_PROPERTY};
pub use reduce::{Complexity, Reduced, reduce, reduce_answer};
pub use tool::ToolSchema;
