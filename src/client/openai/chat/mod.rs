//! Chat Completions.

mod reply;
mod request;

pub use request::prepare;
