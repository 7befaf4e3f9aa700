//! The Responses API, without state.

mod echo;
mod input;
mod item;
mod reply;
mod request;

pub use request::prepare;
pub(super) use request::read;
