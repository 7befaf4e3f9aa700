//! Clients of Anthropic's own Messages API.

mod asked;
mod batch;
mod reply;
mod request;
mod to_chat;

pub use batch::prepare as prepare_batch;
pub use request::{prepare, prepare_count, prepare_vertex, prepare_vertex_count};
