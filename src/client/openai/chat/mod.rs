//! Chat Completions.

mod history;
mod reply;
mod request;

pub use request::prepare;
