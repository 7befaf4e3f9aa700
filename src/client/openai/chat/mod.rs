//! Chat Completions.

mod history;
mod relay;
mod relay_reply;
mod reply;
mod request;

pub use request::prepare;
