//! Writes a client's schema as Anthropic's API takes it.

mod flatten;
mod form;
mod modernise;
mod reduce;
mod rewritten;
mod subset;
mod tool;
mod walk;
mod wrap;

pub use form::{InputForm, ONLY_PROPERTY};
pub use reduce::{Complexity, Reduced, reduce};
pub use tool::ToolSchema;
