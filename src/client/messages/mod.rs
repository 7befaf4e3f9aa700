//! Clients of Anthropic's own Messages API.

mod batch;
mod reply;
mod request;

pub use batch::prepare as prepare_batch;
pub use reply::{StreamWriter, WholeWriter};
pub use request::{prepare, prepare_count, prepare_vertex, prepare_vertex_count};
