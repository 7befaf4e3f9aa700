//! Clients of Anthropic's own Messages API.

mod reply;
mod request;

pub use reply::{StreamWriter, WholeWriter};
pub use request::{prepare, prepare_batch, prepare_count};
