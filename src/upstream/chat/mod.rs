//! An upstream that speaks OpenAI's Chat Completions.
//!
//! A Chat client's request is edited in place, and the others' are [translated](translate) from Messages. From there on
//! both are a [`Request`].

mod calls;
mod carried;
mod force;
mod history;
mod question;
mod reply;
mod request;
mod translate;
mod usage;

pub use force::force;
pub use question::ask_again;
pub use reply::{AS_SENT, CHECKED, Completion, Reading};
pub use request::Request;
pub use translate::translate;
