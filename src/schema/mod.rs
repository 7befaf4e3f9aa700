//! JSON Schema, as far as the upstream's constrained decoding needs it.

mod reduce;
mod shape;
pub mod tool;
mod walk;

pub use reduce::{Complexity, Reduced, reduce};
pub use shape::fits;
pub use walk::{Walk, keyword};
