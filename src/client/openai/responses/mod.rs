//! The Responses API, without state.

mod input;
mod item;
mod reply;
mod request;

pub use request::prepare;
